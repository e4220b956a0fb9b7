package backend_test

import (
	"errors"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/kernels/trace"
)

const rows, turns = 4, 5

// parts makes operations that keep to the contract, for a test to spoil.
type parts struct {
	*backend.Plan
	turn backend.Counter
}

func newParts() parts {
	plan := backend.NewPlan(1)
	return parts{plan, plan.Counter()}
}

func (p parts) floats(n int) backend.Tensor { return p.Tensor(backend.Float32, n) }

func (p parts) ints(n int) backend.Tensor { return p.Tensor(backend.Int32, n) }

func (p parts) loop(body ...backend.Op) backend.Repeat {
	return backend.Repeat{Counter: p.turn, Times: turns, Body: body}
}

func (p parts) rollout(body ...backend.Op) backend.Op { return backend.Rollout(p.loop(body...)) }

func gate(flag backend.Tensor, body ...backend.Op) backend.Op {
	return backend.When{Flag: flag, Body: body}
}

type viewer = func(r *backend.Row, t backend.Tensor) trace.Array

var own, column, shared viewer = (*backend.Row).Own, (*backend.Row).Column, (*backend.Row).Shared

// move has each of n rows take the first number of one view to another.
func (p parts) move(n int, read viewer, from backend.Tensor, write viewer, to backend.Tensor) backend.Map {
	return p.Map("move", n, func(r *backend.Row) { write(r, to).Set(0, read(r, from).At(0).To(to.Type.Traced())) })
}

// forward goes from 2 numbers to 3 to 1, with the last 13 of 14 parameters.
func (p parts) forward() backend.Forward {
	layers := []backend.Layer{backend.Dense{In: 2, Out: 3, Weight: 1, Bias: 7}, backend.Tanh, backend.Dense{In: 3, Out: 1, Weight: 10, Bias: 13}}
	return backend.Forward{Network: backend.Network{Layers: layers, Parameters: p.floats(14)}, Input: p.floats(2 * rows), Output: p.floats(rows)}
}

func (p parts) backward() backend.Backward {
	of := p.forward()
	of.Kept = p.floats(of.Network.Kept(rows))
	return backend.Backward{Of: of, OutputGradient: p.floats(rows), Gradient: p.floats(14), InputGradient: p.floats(2 * rows)}
}

// pass has a loss that does what else it is given.
func (p parts) pass(also func(r *backend.Row)) backend.Pass {
	of := p.forward()
	return p.Pass(of.Network, of.Input, p.ints(rows), p.floats(14), backend.Objective{
		Name: "loss", Figures: p.floats(1),
		Loss: func(r *backend.Row, output trace.Array, _ trace.Value) (trace.Value, []trace.Value) {
			also(r)
			return output.At(0).Square(), output.Values()
		},
	})
}

func nothing(*backend.Row) {}

func minibatch(passes ...backend.Pass) backend.Op { return backend.Minibatch{Passes: passes} }

func (p parts) adam() backend.Adam {
	return backend.Adam{
		Parameters: p.floats(3), Gradient: p.floats(3), Mean: p.floats(3), Square: p.floats(3), Steps: p.Tensor(backend.Float64, 1),
		LearningRate: p.floats(1), Norm: p.floats(1), MaxNorm: p.floats(1), Constants: p.Tensor(backend.Float64, 3),
	}
}

// with changes a part.
func with[T any](part T, change func(part *T)) T {
	change(&part)
	return part
}

// verdicts checks each operation, whose key is a piece of the error that it must get, or else starts with "fine".
func verdicts(t *testing.T, p parts, ops map[string]backend.Op) {
	t.Helper()
	for want, op := range ops {
		p.Programs = [][]backend.Op{{op}}
		err := p.Check()
		if fine := strings.HasPrefix(want, "fine"); fine != (err == nil) || !fine && !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
		if errors.Is(err, backend.ErrTooLong) != strings.Contains(want, "2147483648") {
			t.Errorf("%v is of the wrong kind", err)
		}
	}
}

func TestAnErrorNamesTheProgramTheOperationAndTheOperand(t *testing.T) {
	p := newParts()
	p.Program()
	p.Program(backend.Clear{}, p.loop(backend.Clear{}, backend.Clear{}, p.move(1, own, p.floats(1), own, p.floats(turns-1).Each(p.turn, 1))))
	const want = `backend: program 1, operation 1.2 (Map "move"): Operands[0] has 4 windows, for a loop of 5 turns`
	if err := p.Check(); err == nil || err.Error() != want {
		t.Errorf("got %v, want %s", err, want)
	}
	if backend.NewPlan(0).Check() == nil {
		t.Error("a plan of no seeds passed")
	}
}

func TestOverrunsAreRefused(t *testing.T) {
	p := newParts()
	wipe := func(t backend.Tensor) backend.Op { return backend.Clear{Tensor: t} }
	window, long := p.floats(turns).Each(p.turn, 1), p.floats(math.MaxInt32+1)
	move := p.move(rows, own, p.floats(rows), own, p.floats(rows))
	inner := p.Counter()
	goOn := func(windows int) backend.Op {
		return backend.Repeat{Counter: inner, Times: 2, Within: p.turn, Body: []backend.Op{wipe(p.floats(windows).Each(inner, 1))}}
	}
	verdicts(t, p, map[string]backend.Op{
		"fine":                       p.loop(wipe(window)),
		"fine, going on":             p.loop(goOn(2 * turns)),
		"for a loop of 10 turns":     p.loop(goOn(2*turns - 1)),
		"of the nearest loop":        goOn(2 * turns),
		"and is that of two":         p.loop(goOn(2*turns), backend.Repeat{Counter: inner, Times: 2}),
		"fine, and quick":            backend.Repeat{Counter: p.turn, Times: math.MaxInt32, Body: []backend.Op{wipe(long.Each(p.turn, 1))}},
		"fine, in rows":              p.move(1<<16, own, long, own, p.floats(1<<16)),
		"Tensor has 4 windows":       p.loop(wipe(p.floats(2*turns-1).Each(p.turn, 2))),
		"Tensor goes by counter":     wipe(window),
		"Epoch goes by counter":      backend.Shuffle{Stream: backend.Stream{Round: p.ints(1)}, Epoch: p.turn, Order: p.ints(3)},
		"Counters goes by":           p.Map("turn", 1, func(r *backend.Row) { r.Own(p.ints(1)).Set(0, r.Turn(p.turn)) }),
		"of an enclosing loop":       p.loop(p.loop()),
		"Counter 0 is not one":       backend.Repeat{Times: 1},
		"Counter 9 is not one":       backend.Repeat{Counter: 9, Times: 1},
		"Tensor lies outside":        wipe(backend.Tensor{Len: 1, Offset: 1 << 50}),
		"lies outside the slab":      wipe(backend.Tensor{Len: 1, Offset: -4}),
		"outside the slab of":        p.loop(wipe(with(window, func(w *backend.Tensor) { w.Step = 1 << 40 }))),
		"an element's boundary":      wipe(backend.Tensor{Type: backend.Float64, Len: 1, Offset: 132}),
		"the rows reach 5":           with(move, func(m *backend.Map) { m.Rows++ }),
		"Times is -1":                backend.Repeat{Counter: p.turn, Times: -1},
		"Times is 2147483648":        backend.Repeat{Counter: p.turn, Times: math.MaxInt32 + 1},
		"Rows is 2147483648":         p.move(long.Len, own, long, own, long),
		"in a row is 2147483648":     p.move(1, shared, long, own, p.floats(1)),
		"samples is 2147483648":      backend.Reduce{Values: long, Out: p.floats(1)},
		"Order is 2147483648":        backend.Shuffle{Stream: backend.Stream{Round: p.ints(1)}, Order: p.ints(long.Len)},
		"of rows is 2147483648":      with(p.forward(), func(f *backend.Forward) { f.Input, f.Rows = p.floats(2*long.Len), p.ints(rows) }),
		"(<nil>): it is missing":     p.loop(nil),
		"Function is missing":        backend.Map{Rows: 1},
		"Rows is 0":                  with(move, func(m *backend.Map) { m.Rows = 0 }),
		"Operands has 1, for 2":      with(move, func(m *backend.Map) { m.Operands = m.Operands[:1] }),
		"is a constant, and must be": p.Map("write", 1, func(r *backend.Row) { r.Constant([]float32{1}).Set(0, r.Number(p.floats(1))) }),
		"Counters has 1, for 0":      with(move, func(m *backend.Map) { m.Counters = []backend.Counter{0} }),
	})
}

func TestWrongTypesAndShapesAreRefused(t *testing.T) {
	p := newParts()
	matrix := p.Matrix(backend.Float32, 5, 3)
	verdicts(t, p, map[string]backend.Op{
		"fine: Adam":                       p.adam(),
		"fine: Backward":                   p.backward(),
		"To is Int32, and must be Float32": backend.Copy{From: p.floats(2), To: p.ints(2)},
		"To has 3 elements":                backend.Copy{From: p.floats(2), To: p.floats(3)},
		"Flag is Float32":                  gate(p.floats(1)),
		"Operands[0] is Int32":             with(p.move(1, own, matrix, own, matrix), func(m *backend.Map) { m.Operands[0].Type = backend.Int32 }),
		"Values is Int32":                  backend.Reduce{Values: p.ints(3), Out: p.floats(1)},
		"Values is left out":               backend.Reduce{Out: p.floats(1)},
		"and must have 3":                  backend.Reduce{Values: matrix, Out: p.floats(1)},
		"must be Float64":                  backend.Reduce{Kind: backend.MeanAndVariance, Values: matrix, Out: p.floats(6)},
		"must be Int32":                    backend.Reduce{Kind: backend.FirstNotFinite, Values: matrix, Out: p.floats(3)},
		"Kind 99":                          backend.Reduce{Kind: 99, Values: matrix, Out: p.floats(3)},
		"Terminated is left out":           backend.Episodes{Rollout: backend.EpisodeEnds{Steps: 1, Envs: 1}},
		"Constants is left out":            with(p.adam(), func(a *backend.Adam) { a.Constants = backend.Tensor{} }),
		"Square has 4":                     with(p.adam(), func(a *backend.Adam) { a.Square = p.floats(4) }),
		"Input has 7":                      with(p.forward(), func(f *backend.Forward) { f.Input = p.floats(7) }),
		"Output has 4":                     with(p.forward(), func(f *backend.Forward) { f.Rows = p.ints(3) }),
		"Kept has 9":                       with(p.forward(), func(f *backend.Forward) { f.Kept = p.floats(9) }),
		"Kept does not go with Only":       with(p.backward().Of, func(f *backend.Forward) { f.Only = p.ints(rows) }),
		"Of.Kept is left out":              with(p.backward(), func(b *backend.Backward) { b.Of.Kept = backend.Tensor{} }),
		"both left out":                    backend.Backward{Of: p.backward().Of, OutputGradient: p.floats(rows)},
		": Gradient has 13":                with(p.backward(), func(b *backend.Backward) { b.Gradient = p.floats(13) }),
	})
}

func TestMalformedNetworksAreRefused(t *testing.T) {
	p := newParts()
	first, last := p.forward().Network.Layers[0], p.forward().Network.Layers[2]
	of := func(layers ...backend.Layer) backend.Op {
		return with(p.backward(), func(b *backend.Backward) { b.Of.Network.Layers = layers })
	}
	verdicts(t, p, map[string]backend.Op{
		"fine":                       of(first, last),
		"Of.Network has no layers":   of(),
		"layer 0 is an activation":   of(backend.Tanh, first, last),
		"layer 2 is an activation":   of(first, backend.Tanh, backend.ReLU, last),
		"layer 3 is an activation":   of(first, backend.Tanh, last, backend.Tanh),
		"unknown activation 7":       of(first, backend.Activation(7), last),
		"layer 1 is <nil>":           of(first, nil, last),
		"takes 2 numbers":            of(first, first),
		"layer 0 is 0 by 3":          of(backend.Dense{Out: 3}, last),
		"layer 1 lies outside its":   of(first, backend.Dense{In: 3, Out: 1, Weight: 12}),
		"layer 0 lies outside its":   of(backend.Dense{In: 2, Out: 3, Bias: -1}, last),
		"overlaps Gradient of layer": of(first, backend.Dense{In: 3, Out: 1, Weight: 9, Bias: 13}),
	})
}

func TestMalformedNormalisationsAreRefused(t *testing.T) {
	p := newParts()
	first, last, norm := p.forward().Network.Layers[0], p.forward().Network.Layers[2], backend.LayerNorm{Width: 3, Gain: 14, Bias: 17}
	kept := backend.Network{Layers: []backend.Layer{first, norm, backend.SiLU, last}}.Kept(rows)
	of := func(layers ...backend.Layer) backend.Op {
		return with(p.backward(), func(b *backend.Backward) {
			b.Of.Network, b.Of.Kept, b.Gradient = backend.Network{Layers: layers, Parameters: p.floats(20)}, p.floats(kept), p.floats(20)
		})
	}
	verdicts(t, p, map[string]backend.Op{
		"fine":                        of(first, norm, backend.SiLU, last),
		"layer 0 is a normalisation":  of(norm, first, last),
		"layer 1 is a normalisation":  of(first, norm),
		"layer 2 is a normalisation":  of(first, backend.ELU, norm, last),
		"layer 1 takes 2 numbers":     of(first, backend.LayerNorm{Width: 2, Gain: 14, Bias: 17}, last),
		"layer 1 lies outside its 20": of(first, backend.LayerNorm{Width: 3, Gain: 18, Bias: 14}, last),
		"Gradient of layer 1's gains": of(first, backend.LayerNorm{Width: 3, Gain: 15, Bias: 17}, backend.SiLU, last),
	})
}

func TestOverlapIsRefused(t *testing.T) {
	p := newParts()
	x, other := p.floats(2*rows*turns), p.Counter()
	inTwoLoops := func(op backend.Op) backend.Op {
		return p.loop(backend.Repeat{Counter: other, Times: turns, Body: []backend.Op{op}})
	}
	verdicts(t, p, map[string]backend.Op{
		"fine in place":                      p.move(rows, own, x, own, x),
		"fine a window ahead":                p.loop(backend.Copy{From: x.Each(p.turn, 2), To: x.Slice(2, 2*turns).Each(p.turn, 2)}),
		"fine when rows choose their places": p.Map("ring", rows, func(r *backend.Row) { r.Shared(x).Store(r.Row(), trace.Const(1)) }),
		"To is written, and overlaps From":   backend.Copy{From: x.Slice(0, 2), To: x.Slice(1, 2)},
		"0.0.0 (Copy): To is written":        inTwoLoops(backend.Copy{From: x.Each(p.turn, 1), To: x.Slice(turns-1, turns).Each(other, 1)}),
		"overlaps Operands[1]":               p.move(rows, column, x, own, x),
		"that every row writes":              p.move(rows, own, x, shared, p.floats(1)),
		"overlaps Input":                     with(p.forward(), func(f *backend.Forward) { f.Output = f.Input.Slice(0, rows) }),
		"overlaps Of.Input":                  with(p.backward(), func(b *backend.Backward) { b.InputGradient = b.Of.Input }),
		"Mean is written":                    with(p.adam(), func(a *backend.Adam) { a.Square = a.Mean }),
	})
}

// Windows of one loop overlap exactly if trying every turn finds that they do.
func TestOverlapOfWindowsIsExact(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		p, n := newParts(), 1+rng.IntN(3)
		x := p.floats(60)
		place := func() backend.Tensor {
			rest, step := x.Slice(rng.IntN(20), 40), n+rng.IntN(4)
			return []backend.Tensor{rest, rest.Each(p.turn, step), rest.Each(p.turn, step)}[rng.IntN(3)].Slice(0, n)
		}
		op, overlaps := backend.Copy{From: place(), To: place()}, false
		for turn := range turns {
			apart := op.From.Offset - op.To.Offset + turn*(op.From.Step-op.To.Step)
			overlaps = overlaps || max(apart, -apart) < op.To.Bytes()
		}
		if p.Program(p.loop(op)); (p.Check() != nil) != overlaps {
			t.Fatalf("%+v overlaps: %t, and Check says %v", op, overlaps, p.Check())
		}
	}
}

func TestOnlyAMapOfOneRowWritesAGate(t *testing.T) {
	p := newParts()
	flags, x := p.ints(rows), p.floats(rows)
	flag, one := flags.Slice(1, 1), with(p.forward(), func(f *backend.Forward) { f.Input, f.Output = p.floats(2), p.floats(1) })
	const refusal = " overlaps Active or the flag of an enclosing gate"
	verdicts(t, p, map[string]backend.Op{
		"fine":                          gate(flag, gate(flag, gate(flag, p.move(1, own, x, own, flag), p.move(1, own, x, own, p.Active)))),
		"fine outside the gate":         p.loop(backend.Clear{Tensor: flags}, gate(flag)),
		"a gate within 3 others":        gate(flag, gate(flag, p.loop(gate(flag, gate(flag))))),
		"Tensor" + refusal:              gate(flag, gate(p.ints(1), p.loop(backend.Clear{Tensor: flags}))),
		"To" + refusal:                  backend.Copy{From: flag, To: p.Active},
		`0.0 (Map "move"): Operands[0]`: gate(flag, p.move(rows, own, x, own, flags)),
		`0.1 (Map "move"): Operands[0]`: p.rollout(one, p.move(1, own, x, own, p.Active)),
	})
}

func TestPassesMustStandAlone(t *testing.T) {
	p := newParts()
	first, x := p.pass(nothing), p.floats(rows)
	second := func(change func(*backend.Pass)) backend.Op { return minibatch(first, with(p.pass(nothing), change)) }
	verdicts(t, p, map[string]backend.Op{
		"fine in a gap of the gradient":         second(func(s *backend.Pass) { s.Input, s.Means = first.Input, first.Gradient.Slice(0, 1) }),
		"overlaps Passes[1].Gradient":           second(func(s *backend.Pass) { s.Gradient = first.Gradient }),
		"overlaps Passes[1].Network.Parameters": second(func(s *backend.Pass) { s.Network.Parameters = first.Gradient }),
		"overlaps Passes[1].Loss.Operands[5]": minibatch(first, p.Pass(first.Network, first.Input, first.Rows, p.floats(14), backend.Objective{
			Loss: func(r *backend.Row, output trace.Array, _ trace.Value) (trace.Value, []trace.Value) {
				return output.At(0).Mul(r.Number(first.Means)), nil
			},
		})),
		"Loss.Operands[5] is written":       minibatch(p.pass(func(r *backend.Row) { r.Own(x).Set(0, trace.Const(1)) })),
		"Loss.Operands[2] is 1 of float32":  second(func(s *backend.Pass) { s.Means = p.floats(2) }),
		"Loss.Rows is 4, for a minibatch":   second(func(s *backend.Pass) { s.Rows = p.ints(rows + 1) }),
		"Loss.Function has too few":         second(func(s *backend.Pass) { s.Loss = p.move(rows, own, x, own, x) }),
		"Loss.Operands[1] is never written": second(func(s *backend.Pass) { s.Loss.Function.Arguments[backend.LossOutputGradient].Written = false }),
		"Passes[1].Rows is left out":        second(func(s *backend.Pass) { s.Rows = backend.Tensor{} }),
		"Passes is empty":                   minibatch(),
	})
}

func TestTheRowsOfARolloutMustBeIndependent(t *testing.T) {
	p := newParts()
	seen, rewards := p.floats((turns+1)*2*rows), p.floats(turns*rows)
	policy := with(p.forward(), func(f *backend.Forward) { f.Input = seen.Each(p.turn, 2*rows) })
	observe := func(ahead int) backend.Op {
		return p.move(rows, own, policy.Output, own, seen.Slice(ahead, turns*2*rows).Each(p.turn, 2*rows))
	}
	reward := p.move(rows, own, policy.Output, own, rewards.Each(p.turn, rows))
	recall := func(read viewer) backend.Op { return p.move(rows, read, rewards, own, p.floats(rows)) }
	changed := func(change func(*backend.Forward)) backend.Op {
		return p.rollout(with(policy, change), observe(2*rows))
	}
	verdicts(t, p, map[string]backend.Op{
		"fine": p.rollout(policy, observe(2*rows), reward, recall(column)),
		`rows are not independent: one writes Operands[0] of operation 0.1 (Map "move") where another may reach Input`: p.rollout(policy, observe(2*rows-2)),
		"may reach Operands[1] of operation 0.2": p.rollout(policy, reward, recall(shared)),
		"may reach Operands[1] of operation 0.0": p.rollout(recall(own), policy, reward),
		"may reach Input of operation 0.0":       changed(func(f *backend.Forward) { f.Rows = p.ints(rows) }),
		"one writes Kept":                        changed(func(f *backend.Forward) { f.Kept = p.floats(f.Network.Kept(rows)) }),
		"parameters move":                        changed(func(f *backend.Forward) { f.Network.Parameters = p.floats(turns*14).Each(p.turn, 14) }),
		"overlaps the policy's parameters":       p.rollout(policy, p.move(rows, own, policy.Output, own, policy.Network.Parameters.Slice(0, rows))),
		"Body[1] is neither":                     p.rollout(policy, backend.Clear{Tensor: rewards}),
		"Body[1] has 2 rows":                     p.rollout(policy, p.move(2, own, p.floats(2), own, p.floats(2))),
		"Body has 0 Forwards":                    p.rollout(reward),
		"Body has 2 Forwards":                    p.rollout(policy, policy),
	})
}
