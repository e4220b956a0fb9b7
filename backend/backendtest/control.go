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
			s.counters[op.Counter] = turn
			s.run(op.Body)
		}
	case backend.Copy:
		copy(s.bytes(op.To), s.bytes(op.From))
	case backend.Clear:
		clear(s.bytes(op.Tensor))
	case backend.Accumulate:
		for i, value := range append(s.values(op.Values), 1) {
			s.near(op.Totals, i, s.at(op.Totals, i)+value, double)
		}
	case backend.StopAbove:
		if s.number(op.Limit) > 0 && s.number(op.Value) > s.number(op.Limit) {
			s.set(s.plan.Active, exact, 0)
		}
	case backend.CheckFinite:
		if i := slices.IndexFunc(s.values(op.Values), func(x float64) bool { return !finite(x) }); i >= 0 {
			s.set(s.plan.Active, exact, 0)
			s.set(op.Fault, exact, float64(op.Code), float64(i))
		}
	case backend.Shuffle:
		permutation := s.stream(op.Stream).Permutation(uint32(s.counter(op.Epoch)), uint32(op.Order.Len))
		for i := range op.Order.Len {
			s.put(op.Order, i, float64(permutation.At(uint32(i))), exact)
		}
	case backend.Forward:
		s.forward(op)
	case backend.Sample:
		s.sample(op)
	case backend.OldBackward:
		s.backward(op)
	case backend.GradientNorm:
		s.gradientNorm(op)
	case backend.Adam:
		s.adam(op)
	case backend.Reset:
		s.reset(op)
	case backend.Step:
		s.step(op)
	case backend.Corrupt:
		s.corrupt(op)
	case backend.Episodes:
		s.episodes(op)
	case backend.Discount:
		s.discount(op)
	case backend.Advantages:
		s.advantages(op)
	case backend.Transitions:
		s.transitions(op)
	case backend.Gather:
		s.gather(op)
	case backend.Replace:
		s.replace(op)
	case backend.Moments:
		s.moments(op)
	case backend.Track:
		s.track(op)
	case backend.Scaling:
		s.scaling(op)
	case backend.Normalize:
		s.normalize(op)
	case backend.VarianceWeights:
		s.varianceWeights(op)
	default:
		panic(fmt.Sprintf("backendtest: no reference for %T", op))
	}
}

func controlCases() []testCase {
	cases := []testCase{
		{"Repeat/empty", func(*rig) []backend.Op { return nil }},
		{"Repeat/nested", nestedLoops},
		{"Repeat/long", longLoop},
		{"StopAbove/edges", stopAboveEdges},
		{"StopAbove/in a loop", stopInLoop},
	}
	cases = append(cases, atSizes("Copy", copyAndClear)...)
	cases = append(cases, atSizes("Accumulate", accumulateCase)...)
	cases = append(cases, atSizes("CheckFinite", checkFiniteCase)...)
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

func accumulateCase(r *rig, n int) []backend.Op {
	op := backend.Accumulate{Values: r.floats("Values", n, normal(0, 1)), Totals: r.doubles("Totals", n+1, normal(1e4, 1))}
	return []backend.Op{op, op}
}

// nestedLoops has operations before, between and after loops, two that share a counter, and one of no turns.
func nestedLoops(r *rig) []backend.Op {
	const outerTurns, innerTurns, n = 3, 5, 7
	outer, inner := r.plan.Counter(), r.plan.Counter()
	rows, columns := r.floats("rows", outerTurns*n, normal(0, 1)), r.floats("columns", innerTurns*n, normal(0, 1))
	totals := r.doubles("Totals", outerTurns*(n+1), cycle(0))
	crossed := r.doubles("crossed", innerTurns*(n+1), cycle(0))
	copied := r.output("copied", outerTurns*n)
	return []backend.Op{
		backend.Clear{Tensor: rows.Slice(0, 1)},
		backend.Repeat{Counter: outer, Times: outerTurns, Body: []backend.Op{
			backend.Repeat{Counter: inner, Times: innerTurns, Body: []backend.Op{
				backend.Accumulate{Values: columns.Each(inner, n), Totals: totals.Each(outer, n+1)},
				backend.Accumulate{Values: rows.Each(outer, n), Totals: crossed.Each(inner, n+1)},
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
		backend.Accumulate{Values: r.floats("Values", turns, normal(0, 1)).Each(turn, 1), Totals: r.doubles("Totals", 2, cycle(0))},
	}}}
}

// stopAboveEdges has more seeds than a block has threads.
func stopAboveEdges(r *rig) []backend.Op {
	r.plan.Seeds = 301
	return []backend.Op{
		backend.StopAbove{
			Value: r.setting("Value", 2, 1, 0.5, 2, 2, math.NaN(), math.Inf(1)),
			Limit: r.setting("Limit", 1, 1, 1, 0, -1, 1, 1),
		},
		backend.Clear{Tensor: r.output("reached", 1)},
	}
}

// stopInLoop stops one seed at once, one halfway through a later turn, and one never.
func stopInLoop(r *rig) []backend.Op {
	const turns = 4
	outer, inner := r.plan.Counter(), r.plan.Counter()
	values := r.floats("Value", turns, cycle(1, 2, 3, 4))
	count := func(name string) backend.Op {
		return backend.Accumulate{Values: values.Each(outer, 1), Totals: r.doubles(name, 2, cycle(0))}
	}
	return []backend.Op{
		backend.Repeat{Counter: outer, Times: turns, Body: []backend.Op{
			backend.Repeat{Counter: inner, Times: 2, Body: []backend.Op{
				count("before"),
				backend.StopAbove{Value: values.Each(outer, 1), Limit: r.setting("Limit", 0.5, 9, 2.5)},
				count("after"),
			}},
		}},
		backend.Clear{Tensor: r.output("reached", 1)},
	}
}

func checkFiniteCase(r *rig, n int) []backend.Op {
	r.plan.Seeds = 6
	values := r.floats("Values", n, cycle(math.MaxFloat32, -math.MaxFloat32, math.SmallestNonzeroFloat32, 0, 1))
	r.fills = append(r.fills, func(s *seed) {
		switch s.variant {
		case 1:
			s.put(values, 0, math.Inf(1), exact)
		case 2:
			s.put(values, n-1, math.Inf(-1), exact)
		case 3:
			s.put(values, s.rng.IntN(n), math.NaN(), exact)
		case 4: // the first of many
			for i := n / 4; i < n; i++ {
				s.put(values, i, math.NaN(), exact)
			}
		}
	})
	fault := r.ints("Fault", 2, cycle(0))
	return []backend.Op{
		backend.CheckFinite{Values: values, Code: 7, Fault: fault},
		backend.CheckFinite{Values: values, Code: 8, Fault: fault},
		backend.Clear{Tensor: r.output("reached", 1)},
	}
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
