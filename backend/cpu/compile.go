package cpu

import (
	"fmt"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/kernels"
)

// step is an operation bound to its operands. It runs for the worker's seed.
type step func(w *worker)

type compiler struct {
	isa      kernels.ISA
	programs []program
	needs    needs
	err      error
}

func compile(isa kernels.ISA, plan *backend.Plan) (*compiler, error) {
	c := &compiler{isa: isa}
	for _, ops := range plan.Programs {
		c.programs = append(c.programs, c.program(ops))
	}
	return c, c.err
}

// sequence runs operations in order, for as long as the seed is active.
func (c *compiler) sequence(ops []backend.Op) step {
	var steps []step
	for len(ops) > 0 {
		var neighbours []backend.OldBackward
		for _, op := range ops {
			next, ok := op.(backend.OldBackward)
			if !ok {
				break
			}
			neighbours = append(neighbours, next)
		}
		if len(neighbours) > 0 {
			steps, ops = append(steps, c.backward(neighbours)), ops[len(neighbours):]
		} else {
			steps, ops = append(steps, c.operation(ops[0])), ops[1:]
		}
	}
	return func(w *worker) {
		active := w.active()
		for _, run := range steps {
			if *active == 0 || w.cancelled() {
				return
			}
			run(w)
		}
	}
}

func (c *compiler) repeat(op backend.Repeat) step {
	body := c.sequence(op.Body)
	return func(w *worker) {
		active := w.active()
		for turn := 0; turn < op.Times && *active != 0 && !w.cancelled(); turn++ {
			w.counters[op.Counter] = turn
			body(w)
		}
		w.counters[op.Counter] = 0
	}
}

func (c *compiler) operation(op backend.Op) step {
	switch op := op.(type) {
	case backend.Repeat:
		return c.repeat(op)
	case backend.Copy:
		return func(w *worker) { copy(w.bytes(&op.To), w.bytes(&op.From)) }
	case backend.Clear:
		return func(w *worker) { clear(w.bytes(&op.Tensor)) }
	case backend.Accumulate:
		return bind(op, accumulate)
	case backend.StopAbove:
		return bind(op, stopAbove)
	case backend.CheckFinite:
		return bind(op, checkFinite)
	case backend.Shuffle:
		return shuffle(op)
	case backend.Forward:
		return c.forward(op)
	case backend.Sample:
		return c.sample(op)
	case backend.GradientNorm:
		return c.gradientNorm(op)
	case backend.Adam:
		return c.adam(op)
	case backend.Reset:
		return reset(op)
	case backend.Step:
		return c.stepEnvs(op)
	case backend.Corrupt:
		return bind(op, corrupt)
	case backend.Episodes:
		return bind(op, episodes)
	case backend.Discount:
		return bind(op, discount)
	case backend.Advantages:
		return bind(op, advantages)
	case backend.Transitions:
		return bind(op, transitions)
	case backend.Gather:
		return bind(op, gatherValues)
	case backend.Replace:
		return bind(op, replace)
	case backend.Moments:
		return bind(op, moments)
	case backend.Track:
		return bind(op, track)
	case backend.Scaling:
		return bind(op, scaling)
	case backend.Normalize:
		return bind(op, normalize)
	case backend.VarianceWeights:
		return bind(op, varianceWeights)
	default:
		c.err = fmt.Errorf("cpu: unknown operation %T", op)
		return nil
	}
}

func bind[Op any](op Op, run func(*worker, *Op)) step {
	return func(w *worker) { run(w, &op) }
}

// partCost is the least work that is worth handing to another core, in multiply-adds: a few microseconds.
const partCost = 1 << 18

// byRows makes a step of work whose rows are independent, and cost about so many multiply-adds each. Parts are whole
// panels, and few enough rows that cancellation is prompt.
func byRows(rows, cost int, run func(w *worker, from, to int)) step {
	return byGroups(rows, cost, kernels.PanelRows, run)
}

// byGroups is byRows with parts that are multiples of any number of rows.
func byGroups(rows, cost, group int, run func(w *worker, from, to int)) step {
	return byParts(rows, (partCost/max(cost, 1)/group+1)*group, run)
}

func byParts(rows, size int, run func(w *worker, from, to int)) step {
	if rows <= size {
		return func(w *worker) { run(w, 0, rows) }
	}
	part := func(w *worker, i int) {
		if !w.cancelled() {
			run(w, i*size, min((i+1)*size, rows))
		}
	}
	return func(w *worker) { w.split((rows+size-1)/size, part) }
}
