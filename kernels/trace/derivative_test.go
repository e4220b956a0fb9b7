package trace_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	g "gorgonia.org/gorgonia"

	"github.com/rltrain/rltrain/kernels/trace"
	"github.com/rltrain/rltrain/kernels/trace/tracetest"
)

// expression is one formula, for the tracer and for gorgonia. Gorgonia has no loops or branches, so it gets each Sum written
// out and only the side of a Select that is taken. An expression may use the turn of the innermost Sum, and an earlier value.
type expression struct {
	traced func(s scope, turn, earlier value) value
	graph  func(s *graph, turn int, earlier node) node
}

const width = 5

// scope has a row's own numbers, shared ones, and a changing index.
type scope struct {
	*trace.Builder
	inputs [2]trace.Array
	index  value
}

// node carries its number along, which decides a Select. Constants are plain numbers that gorgonia never folds.
type node struct {
	*g.Node
	x float64
}

type graph struct {
	*g.ExprGraph
	inputs [2][width]node
	index  int
	leaves int
}

func (s *graph) number(x float64) node {
	s.leaves++
	return node{g.NewScalar(s.ExprGraph, g.Float64, g.WithName(fmt.Sprint("x", s.leaves)), g.WithValue(x)), x}
}

func add(a, b node) node { return node{g.Must(g.Add(a.Node, b.Node)), a.x + b.x} }
func mul(a, b node) node { return node{g.Must(g.Mul(a.Node, b.Node)), a.x * b.x} }

var unaries = []struct {
	traced   func(value) value
	graph    func(*g.Node) (*g.Node, error)
	plain    func(float64) float64
	positive bool // its operand is made so
}{
	{value.Neg, g.Neg, func(x float64) float64 { return -x }, false},
	{value.Abs, g.Abs, math.Abs, false},
	{value.Tanh, g.Tanh, math.Tanh, false},
	{func(x value) value { return x.Tanh().Exp() }, func(x *g.Node) (*g.Node, error) { return g.Exp(g.Must(g.Tanh(x))) }, func(x float64) float64 { return math.Exp(math.Tanh(x)) }, false},
	{func(x value) value { sin, _ := x.SinCos(); return sin }, g.Sin, math.Sin, false},
	{func(x value) value { _, cos := x.WrapAngle().SinCos(); return cos }, g.Cos, math.Cos, false},
	{value.Log, g.Log, math.Log, true},
	{value.Sqrt, g.Sqrt, math.Sqrt, true},
	{trace.Const(1).Div, g.Inverse, func(x float64) float64 { return 1 / x }, true},
}

func randomLeaf(rng *rand.Rand) expression {
	input, offset, k := rng.IntN(2), rng.IntN(width), rng.NormFloat64()
	switch rng.IntN(7) {
	case 0:
		return expression{
			func(scope, value, value) value { return trace.Const(k).To(trace.Float64) },
			func(s *graph, _ int, _ node) node { return s.number(k) },
		}
	case 1:
		return expression{func(_ scope, _, earlier value) value { return earlier }, func(_ *graph, _ int, earlier node) node { return earlier }}
	case 2: // this index is often out of range
		return expression{
			func(s scope, turn, _ value) value { return s.inputs[input].Load(s.index.Add(turn)) },
			func(s *graph, turn int, _ node) node { return s.inputs[input][min(uint(s.index+turn), width-1)] },
		}
	case 3:
		return expression{
			func(s scope, turn, _ value) value { return s.inputs[input].Load(turn.Rem(trace.Const(width))) },
			func(s *graph, turn int, _ node) node { return s.inputs[input][turn%width] },
		}
	}
	return expression{
		func(s scope, _, _ value) value { return s.inputs[input].At(offset) },
		func(s *graph, _ int, _ node) node { return s.inputs[input][offset] },
	}
}

func randomExpression(rng *rand.Rand, depth int) expression {
	if depth <= 0 {
		return randomLeaf(rng)
	}
	a, b := randomExpression(rng, depth-1), randomExpression(rng, depth-1-rng.IntN(2))
	binary := func(traced func(a, b value) value, plain func(s *graph, a, b node) node) expression {
		return expression{
			func(s scope, i, e value) value { return traced(a.traced(s, i, e), b.traced(s, i, e)) },
			func(s *graph, i int, e node) node { return plain(s, a.graph(s, i, e), b.graph(s, i, e)) },
		}
	}
	switch choice := rng.IntN(12); choice {
	case 0:
		return binary(value.Add, func(_ *graph, a, b node) node { return add(a, b) })
	case 1:
		return binary(value.Sub, func(_ *graph, a, b node) node { return node{g.Must(g.Sub(a.Node, b.Node)), a.x - b.x} })
	case 2:
		return binary(value.Mul, func(_ *graph, a, b node) node { return mul(a, b) })
	case 3:
		return binary(func(a, b value) value { return a.Div(b.Square().Plus(1)) }, func(s *graph, a, b node) node {
			b = add(mul(b, b), s.number(1))
			return node{g.Must(g.Div(a.Node, b.Node)), a.x / b.x}
		})
	case 4:
		return binary(func(a, b value) value { return trace.Select(a.Less(b.Plus(0.1)), a, b) }, func(_ *graph, a, b node) node {
			return map[bool]node{true: a, false: b}[a.x < b.x+0.1]
		})
	case 5:
		return binary(func(a, b value) value { return a.Mul(b.Detached()) }, func(s *graph, a, b node) node { return mul(a, s.number(b.x)) })
	case 6, 7, 8:
		n, sum := 1+rng.IntN(3), (*trace.Builder).RepeatSum
		if choice == 6 {
			sum = (*trace.Builder).Sum
			if depth <= 2 {
				n += 31
			}
		}
		return expression{
			func(s scope, i, e value) value {
				e = b.traced(s, i, e)
				return sum(s.Builder, n, func(i value) value { return a.traced(s, i, e) }).Times(1 / float64(n))
			},
			func(s *graph, i int, e node) node {
				e = b.graph(s, i, e)
				total := s.number(0)
				for i := range n {
					total = add(total, a.graph(s, i, e))
				}
				return mul(total, s.number(1/float64(n)))
			},
		}
	}
	f := unaries[rng.IntN(len(unaries))]
	return expression{
		func(s scope, i, e value) value {
			x := a.traced(s, i, e)
			if f.positive {
				x = x.Square().Plus(0.5)
			}
			return f.traced(x)
		},
		func(s *graph, i int, e node) node {
			x := a.graph(s, i, e)
			if f.positive {
				x = add(mul(x, x), s.number(0.5))
			}
			return node{g.Must(f.graph(x.Node)), f.plain(x.x)}
		},
	}
}

// byGorgonia is the derivatives by the row's own numbers, and then by the shared ones.
func byGorgonia(t *testing.T, e expression, own, shared []float64, index int) (derivatives []float64) {
	s := &graph{ExprGraph: g.NewGraph(), index: index}
	// Gorgonia refuses an input that has no effect, so each is added with a weight of 0.
	var inputs g.Nodes
	unused := s.number(0)
	for n, numbers := range [][]float64{own, shared} {
		for i, x := range numbers {
			s.inputs[n][i] = s.number(x)
			inputs, unused = append(inputs, s.inputs[n][i].Node), add(unused, s.inputs[n][i])
		}
	}
	gradients, err := g.Grad(add(e.graph(s, 0, s.inputs[0][0]), mul(unused, s.number(0))).Node, inputs...)
	if err != nil {
		t.Fatal(err)
	}
	results := make([]g.Value, len(gradients))
	for i, gradient := range gradients {
		g.Read(gradient, &results[i])
	}
	machine := g.NewTapeMachine(s.ExprGraph)
	defer machine.Close() //nolint:errcheck // it holds nothing
	if err := machine.RunAll(); err != nil {
		t.Fatal(err)
	}
	for _, result := range results {
		derivatives = append(derivatives, result.Data().(float64))
	}
	return derivatives
}

func TestDerivativesAgreeWithGorgonia(t *testing.T) {
	const rows = 2
	for seed := range uint64(100) {
		rng := rand.New(rand.NewPCG(seed, 0))
		e, numbers := randomExpression(rng, 1+int(seed%4)), make([]float64, (rows+1)*width)
		for i := range numbers {
			numbers[i] = rng.NormFloat64()
		}
		shared, own, indices := numbers[:width], numbers[width:], []int32{rng.Int32N(width), rng.Int32N(2*width) - 3}
		got := spread[float64](0, 1)[:rows*2*width] // not zeros, since the derivatives must replace them
		tracetest.Run(rows, func(b *trace.Builder, a []trace.Array) {
			y := e.traced(scope{b, [2]trace.Array(a), a[2].At(0)}, trace.Integer(0), a[0].At(0))
			b.Differentiate(y, trace.Gradient{By: a[0], Into: a[3].Slice(0, width)}, trace.Gradient{By: a[1], Into: a[3].Slice(width, width)})
		}, own, tracetest.Shared{Slice: shared}, indices, got)
		for row := range rows {
			for i, want := range byGorgonia(t, e, own[row*width:][:width], shared, int(indices[row])) {
				if got := got[row*2*width+i]; !(math.Abs(got-want) <= 1e-12*(1+math.Abs(want))) {
					t.Errorf("seed %d, row %d: derivative %d is %v, want %v", seed, row, i, got, want)
				}
			}
		}
	}
}

// The derivative of the logarithm of a sum of exponentials is their softmax.
func TestDerivativeThroughNestedSumsWithTheirOwnVariables(t *testing.T) {
	const segments, classes = 3, 4
	logits, got := spread[float32](-1, 7)[:segments*classes], make([]float32, segments*classes)
	tracetest.Run(1, func(b *trace.Builder, a []trace.Array) {
		y := b.RepeatSum(segments, func(s value) value {
			segment := a[0].Window(s.Times(classes), classes)
			most := b.Var(segment.At(0))
			b.Repeat(classes, func(i value) { b.If(segment.Load(i).Greater(most.Get()), func() { most.Set(segment.Load(i)) }) })
			sum := b.RepeatSum(classes, func(i value) value { return segment.Load(i).Sub(most.Get().Detached()).To(trace.Float64).Exp() })
			return sum.Log().To(trace.Float32).Add(most.Get().Detached())
		})
		b.Differentiate(y, trace.Gradient{By: a[0], Into: a[1]})
	}, logits, got)
	for i, logit := range logits {
		sum := 0.0
		for _, other := range logits[i/classes*classes:][:classes] {
			sum += math.Exp(float64(other - logit))
		}
		if !(math.Abs(float64(got[i])-1/sum) < 2e-7) {
			t.Errorf("derivative %d is %v, want %v", i, got[i], 1/sum)
		}
	}
}

func mustPanic(t *testing.T, name, want string, describe func(b *trace.Builder, a []trace.Array)) {
	t.Helper()
	defer func() {
		if got := fmt.Sprint(recover()); !strings.Contains(got, want) {
			t.Errorf("%s: the panic is %q, want one with %q", name, got, want)
		}
	}()
	tracetest.Run(1, describe, make([]float32, 2), make([]float32, 2), make([]float32, 2))
}

func TestADependenceThatCannotBeFollowedPanics(t *testing.T) {
	for name, y := range map[string]func(b *trace.Builder, x value, other trace.Array) value{
		"a variable": func(b *trace.Builder, x value, _ trace.Array) value { return b.Var(x).Get() },
		"a later turn": func(b *trace.Builder, x value, _ trace.Array) value {
			first, second := b.Var(trace.Const(0)), b.Var(trace.Const(0))
			b.Repeat(2, func(value) { second.Set(first.Get()); first.Set(x) })
			return second.Get()
		},
		"a store": func(b *trace.Builder, x value, other trace.Array) value { other.Store(b.Row(), x); return other.At(0) },
		"an If": func(b *trace.Builder, x value, _ trace.Array) (y value) {
			b.If(x.Above(0), func() { y = x.Square() })
			return trace.Select(x.Above(0), y, x)
		},
		"an If in a Sum": func(b *trace.Builder, x value, _ trace.Array) value {
			return b.RepeatSum(2, func(value) (y value) { b.If(x.Above(0), func() { y = x.Square() }); return y })
		},
		"bits": func(_ *trace.Builder, x value, _ trace.Array) value { return x.Bits().Plus(1).FromBits() },
		"a variable in a Sum": func(b *trace.Builder, x value, _ trace.Array) value {
			return b.RepeatSum(2, func(value) value { return b.Var(x).Get() })
		},
		"a Sum whose argument changes": func(b *trace.Builder, x value, other trace.Array) value {
			defer other.Set(0, trace.Const(1))
			return b.RepeatSum(2, func(i value) value { return other.Load(i).Mul(x) })
		},
		"a Sum whose variable changes": func(b *trace.Builder, x value, _ trace.Array) value {
			count := b.Var(trace.Const(0))
			return b.RepeatSum(2, func(value) value { defer count.Add(trace.Const(1)); return count.Get().Mul(x) })
		},
	} {
		mustPanic(t, name, "a derivative cannot go through", func(b *trace.Builder, a []trace.Array) {
			b.Differentiate(y(b, a[0].At(0), a[2]), trace.Gradient{By: a[0], Into: a[1]})
		})
	}
}
