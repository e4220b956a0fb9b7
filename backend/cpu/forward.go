package cpu

import (
	"slices"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/kernels"
)

// fewRows is the number of rows under which a panel, whose vectors span samples, would be mostly padding.
const fewRows = 8

// forward is a backend.Forward.
type forward struct {
	backend.Forward
	*network
	count int
}

func (c *compiler) forward(op backend.Forward) *forward {
	n := c.network(op.Network)
	return &forward{Forward: op, network: n, count: op.Output.Len / n.outputs}
}

func (f *forward) step() step {
	run := f.inParts()
	if f.precision == backend.Single {
		return run
	}
	return func(w *worker) {
		w.rounding.forget()
		run(w)
	}
}

func (f *forward) inParts() step {
	whole := byRows(f.count, f.cost, f.run)
	if f.count != kernels.PanelRows || f.count*f.cost < partCost || f.Kept.Present() {
		return whole
	}
	halves := byParts(f.count, f.count/2, f.run) // of one panel, as a step of hosted environments often is
	return func(w *worker) {
		if len(w.helpers) > 0 {
			halves(w)
		} else {
			whole(w)
		}
	}
}

func (f *forward) runSeeds(w *worker, seeds [][]byte, from, to int) {
	for _, w.slab = range seeds {
		f.run(w, from, to)
	}
}

// run must start at a whole panel if the layers are kept.
func (f *forward) run(w *worker, from, to int) {
	input, output := w.floats(&f.Input), w.floats(&f.Output)
	for first := from; first < to; first += kernels.PanelRows {
		start, end := first, min(first+kernels.PanelRows, to)
		if f.Only.Len > 0 {
			if start, end = needed(w.ints(&f.Only), start, end); start == end {
				continue
			}
		}
		y, rows := output[start*f.outputs:end*f.outputs], end-start
		layers, lanes := w.layers, rows
		if f.Kept.Len > 0 {
			layers, lanes = f.kept(w, &f.Kept, first), kernels.Padded(rows) // Backward needs finite pad lanes
		}
		switch {
		case f.Rows.Len > 0:
			f.isa.Gather(layers[:f.inputs], input, w.ints(&f.Rows)[start:end])
		case lanes < fewRows:
			f.rows(w, y, input[start*f.inputs:end*f.inputs], rows)
			continue
		default:
			f.isa.Load(layers[:f.inputs], input[start*f.inputs:], rows)
		}
		f.isa.Store(y, f.panel(w, layers, lanes, f.Kept.Len > 0), rows)
	}
}

// needed trims the rows that are not marked from both ends of a range.
func needed(marks []int32, start, end int) (int, int) {
	first := slices.IndexFunc(marks[start:end], func(mark int32) bool { return mark != 0 })
	if first < 0 {
		return start, start
	}
	for marks[end-1] == 0 {
		end--
	}
	return start + first, end
}
