package cpu

import (
	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/kernels"
)

// fewestRows is the least that is worth a worker of its own in a rollout: the narrowest vector.
const fewestRows = 8

// rollout is a backend.Rollout. Its rows are independent through the whole loop, so a worker takes some of them through
// every turn and waits for no other.
type rollout struct {
	backend.Rollout
	body       []func(w *worker, seeds [][]byte, from, to int)
	rows, cost int // of one turn, and for one row
	lanes      int // of its costliest Map
	part       task
}

func (c *compiler) rollout(op backend.Rollout) *rollout {
	c.paths.FusedRollout = true
	r, costliest := &rollout{Rollout: op, lanes: 1}, 0
	for _, inner := range op.Body {
		switch inner := inner.(type) {
		case backend.Map:
			m := c.mapping(inner)
			r.body, r.rows, r.cost = append(r.body, m.runSeeds), inner.Rows, r.cost+m.cost
			if m.cost > costliest {
				costliest, r.lanes = m.cost, m.kernel.Lanes()
			}
		case backend.Forward:
			f := c.forward(inner)
			r.body, r.rows, r.cost = append(r.body, f.runSeeds), f.count, r.cost+f.cost
		}
	}
	r.part = func(w *worker, i int) {
		size := r.partRows(w.leader)
		r.play(w, append(w.playing[:0], w.slab), i*size, min((i+1)*size, r.rows))
	}
	return r
}

// seedsPerVector is how many seeds' rows fit in one vector.
func (r *rollout) seedsPerVector() int { return min(max(r.lanes/r.rows, 1), maxGroup) }

// partRows is a panel, or less if that would leave one of the leader's helpers idle.
func (r *rollout) partRows(leader *worker) int {
	if r.Times*r.rows*r.cost < 2*partCost {
		return kernels.PanelRows
	}
	return min(roundUp(divideUp(r.rows, 1+len(leader.helpers)), fewestRows), kernels.PanelRows)
}

// run plays for the worker's seed.
func (r *rollout) run(w *worker) { w.split(divideUp(r.rows, r.partRows(w)), r.part) }

// runGroup plays for the active seeds of the worker's group side by side.
func (r *rollout) runGroup(w *worker) {
	active := w.playing[:0]
	for _, w.slab = range w.group {
		if *at[int32](w, &w.plan.Active) != 0 {
			active = append(active, w.slab)
		}
	}
	if len(active) > 0 {
		r.play(w, active, 0, r.rows)
	}
}

func (r *rollout) play(w *worker, seeds [][]byte, from, to int) {
	w.rounding.forget()
	for turn := 0; turn < r.Times && !w.cancelled(); turn++ {
		w.counters[r.Counter] = w.counters[r.Within]*r.Times + turn
		for _, run := range r.body {
			run(w, seeds, from, to)
		}
	}
	w.counters[r.Counter] = 0
}
