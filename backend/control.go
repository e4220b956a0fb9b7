package backend

import (
	"maps"
	"slices"
)

// Repeat runs Body Times times, with Counter at 0, 1, and so on.
type Repeat struct {
	Counter Counter
	Times   int
	Body    []Op
	// Within is optional: the counter of the nearest loop around this one. Counter then goes on from one turn of that to the
	// next, and starts at Within * Times. No other loop of the program may have it.
	Within Counter
}

func (op Repeat) declare(d *declaration) { d.body(op.enter(d), op.Body) }

// enter is the scope of the loop's body.
func (op Repeat) enter(d *declaration) scope {
	d.require(op.Counter > 0 && int(op.Counter) < d.plan.Counters, "Counter %d is not one that the plan made", op.Counter)
	d.require(d.turns[op.Counter] == 0, "Counter %d is that of an enclosing loop", op.Counter)
	d.require(op.Times >= 0, "Times is %d", op.Times)
	d.indexes("Times", op.Times)
	d.require(op.Within == 0 || op.Within == d.loop, "Within is %d, which is not the counter of the nearest loop", op.Within)
	within, used := d.within[op.Counter]
	d.require(!used || within == 0 && op.Within == 0, "Counter %d goes on through a loop, and is that of two", op.Counter)
	d.within[op.Counter] = op.Within
	inner := d.scope
	inner.loop, inner.turns = op.Counter, maps.Clone(d.turns)
	inner.turns[op.Counter] = max(op.Times*d.turns[op.Within], 1)
	d.indexes("the number of turns in all", inner.turns[op.Counter])
	return inner
}

// When runs Body for the seeds whose Flag is not 0. The flag is read before each operation, so one that clears it skips the
// rest. Only a Map of one row may write it there. Gates lie at most MaxGates deep.
type When struct {
	Flag Tensor // Int32
	Body []Op
}

func (op When) declare(d *declaration) {
	d.reads("Flag", op.Flag, Int32, 1)
	if d.require(len(d.gates) < MaxGates, "Flag makes a gate within %d others", MaxGates) {
		inner := d.scope
		inner.gates = append(slices.Clip(d.gates), op.Flag)
		d.body(inner, op.Body)
	}
}

// MaxGates is how many When operations may lie one within another.
const MaxGates = 3
