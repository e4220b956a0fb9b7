package backendtest

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/kernels/random"
)

// run is the reference for a program.
func (s *seed) run(ops []backend.Op) {
	for _, op := range ops {
		if s.active() {
			s.apply(op)
		}
	}
}

func (s *seed) apply(op backend.Op) {
	switch op := op.(type) {
	case backend.Repeat:
		for turn := range op.Times {
			s.counters[op.Counter] = s.counter(op.Within)*op.Times + turn
			s.run(op.Body)
		}
	case backend.When:
		s.gates = append(s.gates, op.Flag)
		s.run(op.Body)
		s.gates = s.gates[:len(s.gates)-1]
	case backend.Copy:
		copy(s.bytes(op.To), s.bytes(op.From))
	case backend.Clear:
		clear(s.bytes(op.Tensor))
	case backend.Shuffle:
		permutation := s.stream(op.Stream).Permutation(uint32(s.counter(op.Epoch)), uint32(op.Order.Len))
		for i := range op.Order.Len {
			s.put(op.Order, i, float64(permutation.At(uint32(i))), exact)
		}
	case backend.Map:
		for row := range op.Rows {
			s.plain.maps[op.Function](s, row)
		}
	case backend.Reduce:
		s.reduce(op)
	case backend.Episodes:
		s.episodes(op)
	case backend.Forward:
		s.forward(op)
	case backend.Backward:
		s.backward(op)
	case backend.Adam:
		s.adam(op)
	case backend.Rollout:
		s.apply(backend.Repeat(op))
	case backend.Minibatch:
		for _, pass := range op.Passes {
			s.pass(pass)
		}
	default:
		panic(fmt.Sprintf("backendtest: no reference for %T", op))
	}
}

func controlCases() []testCase {
	cases := []testCase{
		{"Repeat/empty", func(*rig) []backend.Op { return nil }},
		{"Repeat/nested", nestedLoops},
		{"Repeat/long", longLoop},
		{"Repeat/going on", loopGoesOn},
		{"Active/many seeds", stopManySeeds},
		{"Active/cleared in a loop", stopInLoop},
		{"When/nested", nestedGates},
		{"When/closed in a loop", closeInLoop},
		{"When/a flag for each turn", flagsByTurn},
		{"When/every operation", everyOperationGated},
	}
	cases = append(cases, atSizes("Copy", copyAndClear)...)
	return append(cases, atSizes("Shuffle", shuffleCase)...)
}

func atSizes(name string, build func(r *rig, n int) []backend.Op) []testCase {
	var cases []testCase
	for _, n := range sizes {
		cases = append(cases, testCase{fmt.Sprintf("%s/%d", name, n), func(r *rig) []backend.Op { return build(r, n) }})
	}
	return cases
}

func copyAndClear(r *rig, n int) []backend.Op {
	var ops []backend.Op
	for _, elements := range []backend.Type{backend.Float32, backend.Int32, backend.Float64} {
		from := r.input("From", elements, n, normal(0, 1000))
		ops = append(ops,
			backend.Copy{From: from, To: r.tensor("To", elements, n)},
			backend.Clear{Tensor: from.Slice(n/3, n-n/2)})
	}
	return ops
}

// nestedLoops has operations before, between and after loops, two that share a counter, and one of no turns.
func nestedLoops(r *rig) []backend.Op {
	const outerTurns, innerTurns, n = 3, 5, 7
	outer, inner := r.plan.Counter(), r.plan.Counter()
	rows, columns := r.floats("rows", outerTurns*n, normal(0, 1)), r.floats("columns", innerTurns*n, normal(0, 1))
	totals := r.doubles("Totals", outerTurns*n, cycle(0))
	crossed := r.doubles("crossed", innerTurns*n, cycle(0))
	copied := r.output("copied", outerTurns*n)
	return []backend.Op{
		backend.Clear{Tensor: rows.Slice(0, 1)},
		backend.Repeat{Counter: outer, Times: outerTurns, Body: []backend.Op{
			backend.Repeat{Counter: inner, Times: innerTurns, Body: []backend.Op{
				r.accumulate(columns.Each(inner, n), totals.Each(outer, n)),
				r.accumulate(rows.Each(outer, n), crossed.Each(inner, n)),
			}},
			backend.Copy{From: rows.Each(outer, n), To: copied.Each(outer, n)},
			backend.Repeat{Counter: inner, Times: 1, Body: []backend.Op{
				backend.Copy{From: rows.Each(outer, n), To: columns.Each(inner, n)},
			}},
		}},
		backend.Repeat{Counter: outer, Times: 0, Body: []backend.Op{backend.Clear{Tensor: copied}}},
		backend.Clear{Tensor: columns.Slice(n, 1)},
	}
}

// longLoop has a prime number of turns, so a backend that unrolls loops has some left over.
func longLoop(r *rig) []backend.Op {
	const turns = 263
	turn := r.plan.Counter()
	return []backend.Op{backend.Repeat{Counter: turn, Times: turns, Body: []backend.Op{
		r.accumulate(r.floats("Values", turns, normal(0, 1)).Each(turn, 1), r.doubles("Totals", 1, cycle(0))),
	}}}
}

// stopManySeeds has more seeds than a block has threads.
func stopManySeeds(r *rig) []backend.Op {
	r.plan.Seeds = 301
	return []backend.Op{
		r.closeAbove(r.plan.Active, r.setting("Value", 2, 1, 0.5, math.NaN(), math.Inf(1)), r.setting("Limit", 1)),
		backend.Clear{Tensor: r.output("reached", 1)},
	}
}

// closing is loops in which a flag is cleared at once for one seed, halfway through a later turn for one, and never for one.
func closing(r *rig, flag backend.Tensor) backend.Op {
	const turns = 4
	outer, inner := r.plan.Counter(), r.plan.Counter()
	value := r.floats("Value", turns, cycle(1, 2, 3, 4)).Each(outer, 1)
	return backend.Repeat{Counter: outer, Times: turns, Body: []backend.Op{
		backend.Repeat{Counter: inner, Times: 2, Body: []backend.Op{
			r.accumulate(value, r.doubles("before", 1, cycle(0))),
			r.closeAbove(flag, value, r.setting("Limit", 0.5, 9, 2.5)),
			r.accumulate(value, r.doubles("after", 1, cycle(0))),
			r.accumulate(r.floats("many", 65, normal(0, 1)), r.doubles("many after", 65, cycle(0))),
		}},
	}}
}

func stopInLoop(r *rig) []backend.Op {
	return []backend.Op{closing(r, r.plan.Active), backend.Clear{Tensor: r.output("reached", 1)}}
}

func closeInLoop(r *rig) []backend.Op {
	flag := r.ints("Flag", 1, cycle(1))
	return []backend.Op{
		backend.When{Flag: flag, Body: []backend.Op{closing(r, flag), backend.Clear{Tensor: r.output("reached inside", 1)}}},
		backend.Clear{Tensor: r.output("reached outside", 1)},
	}
}

// nestedGates gives a seed to each setting of the flags, and has the innermost body clear the outermost flag.
func nestedGates(r *rig) []backend.Op {
	r.plan.Seeds = 2 + 1<<backend.MaxGates
	var flags [backend.MaxGates]backend.Tensor
	for depth := range flags {
		flags[depth] = r.ints("Flag", 1, func(s *seed, _ int) float64 { return -float64(^s.variant & (1 << depth)) })
	}
	ops := []backend.Op{r.closeAbove(flags[0], r.setting("Value", 1), r.setting("Limit", 0, 2, 2))}
	for _, flag := range slices.Backward(flags[:]) {
		before, after := backend.Clear{Tensor: r.output("before", 7)}, backend.Clear{Tensor: r.output("after", 7)}
		ops = []backend.Op{before, backend.When{Flag: flag, Body: ops}, after}
	}
	return append(ops, backend.When{Flag: flags[1]})
}

// flagsByTurn has one gate that moves with the loop, and one that a Map sets at each turn.
func flagsByTurn(r *rig) []backend.Op {
	const turns, n = 7, 3
	turn, due := r.plan.Counter(), r.tensor("due", backend.Int32, 1)
	return []backend.Op{backend.Repeat{Counter: turn, Times: turns, Body: []backend.Op{
		backend.When{Flag: r.ints("Flags", turns, chance(0.5)).Each(turn, 1), Body: []backend.Op{
			backend.Clear{Tensor: r.output("chosen", turns*n).Each(turn, n)},
		}},
		r.openEvery(due, r.ints("period", 1, bySeed(1, 2, 3)), turn),
		backend.When{Flag: due, Body: []backend.Op{backend.Clear{Tensor: r.output("periodic", turns*n).Each(turn, n)}}},
	}}}
}

func everyOperationGated(r *rig) []backend.Op {
	const n = 17
	body := slices.Concat(copyAndClear(r, n), shuffleCase(r, n), viewsCase(r, n), reduceCase(r, n, 3, awkwardSpread), episodesCase(r, 3, 2),
		backwardCase(r, shapes[3], 2), adamCase(r, n), actorAndCritic(r, shapes[3]), r.game(3, []int{9}, training).ops())
	r.checks = nil // they are of seeds that ran
	return []backend.Op{backend.When{Flag: r.ints("Flag", 1, bySeed(1, 0)), Body: body}}
}

func shuffleCase(r *rig, n int) []backend.Op {
	const epochs = 3
	epoch, orders := r.plan.Counter(), r.tensor("Order", backend.Int32, epochs*n)
	r.checks = append(r.checks, func(t *testing.T, got *seed) {
		for i, row := range slices.Sorted(slices.Values(got.row(orders, epochs-1, n))) {
			if row != float64(i) {
				t.Fatalf("the order is no permutation: %v", got.row(orders, epochs-1, n))
			}
		}
	})
	return []backend.Op{backend.Repeat{Counter: epoch, Times: epochs, Body: []backend.Op{
		backend.Shuffle{Stream: r.stream(random.Order), Epoch: epoch, Order: orders.Each(epoch, n)},
	}}}
}

// loopGoesOn has a counter that goes on through the two loops around it.
func loopGoesOn(r *rig) []backend.Op {
	outer, middle, inner := r.plan.Counter(), r.plan.Counter(), r.plan.Counter()
	move := backend.Copy{From: r.floats("From", 3*2*4, normal(0, 1)).Each(inner, 1), To: r.output("To", 3*2*4).Each(inner, 1)}
	innermost := backend.Repeat{Counter: inner, Times: 4, Within: middle, Body: []backend.Op{move}}
	return []backend.Op{backend.Repeat{Counter: outer, Times: 3, Body: []backend.Op{
		backend.Repeat{Counter: middle, Times: 2, Within: outer, Body: []backend.Op{innermost}},
	}}}
}
