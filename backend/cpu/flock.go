package cpu

import (
	"slices"

	"github.com/rltrain/rltrain/backend"
)

// Seeds with few environments cannot fill a vector alone. So a worker takes a flock of seeds through a program side by
// side, an operation at a time, and steps all their environments at once.

// program is a compiled one.
type program struct {
	alone step
	// together runs for each of worker.flock, which may hold up to flockSize seeds.
	together  step
	flockSize int
}

func (c *compiler) program(ops []backend.Op) program {
	p := program{alone: c.sequence(ops), flockSize: c.flockSize(ops...)}
	if p.flockSize > 1 {
		p.together = c.together(ops)
	}
	return p
}

// flockSize is how many seeds' environments fill a vector, or 1 if the operations step none in lanes.
func (c *compiler) flockSize(ops ...backend.Op) int {
	size := 1
	for _, op := range ops {
		fits := 1
		switch op := op.(type) {
		case backend.Repeat:
			fits = c.flockSize(op.Body...)
		case backend.Step:
			if c.stepper(op).vectorized != nil {
				fits = c.isa.Lanes() / op.Envs.Count()
			}
		}
		if fits > 1 && (size == 1 || fits < size) {
			size = fits
		}
	}
	return size
}

func (c *compiler) together(ops []backend.Op) step {
	joint := slices.IndexFunc(ops, func(op backend.Op) bool { return c.flockSize(op) > 1 })
	if joint < 0 {
		run := c.sequence(ops)
		return func(w *worker) {
			for _, w.slab = range w.flock {
				run(w)
			}
		}
	}
	before, after := c.together(ops[:joint]), c.together(ops[joint+1:])
	var shared step
	switch op := ops[joint].(type) {
	case backend.Repeat:
		shared = repeatTogether(op, c.together(op.Body))
	case backend.Step:
		shared = c.stepper(op).together
	}
	return func(w *worker) {
		before(w)
		shared(w)
		after(w)
	}
}

func repeatTogether(op backend.Repeat, body step) step {
	return func(w *worker) {
		for turn := 0; turn < op.Times && !w.cancelled(); turn++ {
			w.counters[op.Counter] = turn
			body(w)
		}
		w.counters[op.Counter] = 0
	}
}

func (s *stepper) together(w *worker) {
	lanes := w.envLanes[:0]
	for _, w.slab = range w.flock {
		if *w.active() != 0 {
			lanes = s.appendLanes(lanes, w, 0, s.Count())
		}
	}
	if len(lanes) == 0 || w.cancelled() {
		return
	}
	s.vectorized.StepLanes(lanes)
	for _, w.slab = range w.flock {
		if *w.active() != 0 {
			s.conclude(w, 0, s.Count())
		}
	}
}
