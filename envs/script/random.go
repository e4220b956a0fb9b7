package script

import (
	"math"

	"go.starlark.net/starlark"

	"github.com/rltrain/rltrain/kernels/trace"
)

// dice gives each draw in a trace a position of its own in the call's stream. A draw on a side not taken keeps its position,
// so what one side draws never shifts the other's.
type dice struct {
	positions int
	spare     *trace.Value // a position has two words
}

func (t *tracer) nextPosition() trace.Value {
	t.mustRun("a random number")
	t.dice.positions++
	return trace.Integer(t.dice.positions - 1)
}

// word is 31 random bits.
func (t *tracer) word() trace.Value {
	if spare := t.dice.spare; spare != nil {
		t.dice.spare = nil
		return *spare
	}
	words := t.env.Key.At(t.nextPosition(), trace.Integer(0))
	t.dice.spare = new(words[1].ShiftRight(one))
	return words[0].ShiftRight(one)
}

// unit lies between 0 and 1. It is finer near 0, so that a chance of one in a billion still comes true.
func unit(word trace.Value) trace.Value {
	return word.To(trace.Float32).Plus(0.5).Times(0x1p-31).Min(trace.Const(1 - 0x1p-24))
}

// distribution is one of the library's. Its parameters may be arrays, and n follows them.
type distribution struct {
	signature string
	defaults  []float64 // of its parameters, which then are optional
	draw      func(t *tracer, p []trace.Value) trace.Value
}

var distributions = []distribution{
	{"uniform(low?, high?, n?)", []float64{0, 1}, func(t *tracer, p []trace.Value) trace.Value {
		x := p[0].Add(p[1].Sub(p[0]).Mul(unit(t.word())))
		return pick(x.Equal(p[1]), p[0], x) // by rounding; int(uniform(1, 7)) must never be 7
	}},
	{"normal(mean?, std?, n?)", []float64{0, 1}, func(t *tracer, p []trace.Value) trace.Value { return t.normal(p[0], p[1]) }},
	{"lognormal(mean?, sigma?, n?)", []float64{0, 1}, func(t *tracer, p []trace.Value) trace.Value { return t.normal(p[0], p[1]).Exp() }},
	{"gamma(shape, scale?, n?)", []float64{1, 1}, func(t *tracer, p []trace.Value) trace.Value {
		t.mustLie(p[1], 0, math.Inf(1), "gamma's scale", "at least 0")
		return t.logGamma(p[0], "gamma's shape").Exp().Mul(p[1])
	}},
	{"beta(a, b, n?)", nil, func(t *tracer, p []trace.Value) trace.Value {
		a := t.logGamma(p[0], "beta's a")
		return one.Div(t.logGamma(p[1], "beta's b").Sub(a).Exp().Plus(1))
	}},
	{"exponential(scale?, n?)", []float64{1}, func(t *tracer, p []trace.Value) trace.Value {
		t.mustLie(p[0], 0, math.Inf(1), "exponential's scale", "at least 0")
		return unit(t.word()).Log().Mul(p[0]).Neg()
	}},
	{"bernoulli(p, n?)", nil, func(t *tracer, p []trace.Value) trace.Value {
		return unit(t.word()).Less(t.probability(p[0], "bernoulli"))
	}},
	{"geometric(p, n?)", nil, func(t *tracer, p []trace.Value) trace.Value {
		t.mustLie(p[0], math.SmallestNonzeroFloat32, math.Inf(1), "geometric's p", "above 0")
		return unit(t.word()).Log().Div(t.probability(p[0], "geometric").Neg().Log1p()).Floor().Plus(1)
	}},
	{"poisson(rate, n?)", nil, func(t *tracer, p []trace.Value) trace.Value {
		t.mustLie(p[0], 0, maxArray, "poisson's rate", "from 0 to 2^24")
		return t.poisson(p[0])
	}},
	{"binomial(trials, p, n?)", nil, func(t *tracer, p []trace.Value) trace.Value {
		problem := site{before: "binomial's trials must be a whole number from 0 to 2^24, and is ", detailed: true}
		return t.binomial(t.inRange(p[0], maxArray+1, p[0], problem), t.probability(p[1], "binomial"))
	}},
}

func init() {
	for _, d := range distributions {
		provide(d.signature, func(t *tracer, args []value) value {
			for i, k := range d.defaults {
				if !given(args[i]) {
					args[i] = starlark.Float(k)
				}
			}
			return t.draw(args, func(p []trace.Value) trace.Value { return d.draw(t, p) })
		})
	}
	provide("integers(low, high?, n?)", func(t *tracer, args []value) value {
		if !given(args[1]) {
			args[0], args[1] = starlark.MakeInt(0), args[0]
		}
		return t.draw(args, func(p []trace.Value) trace.Value {
			t.failIf(p[0].Floor().NotEqual(p[0]), site{before: "integers' low must be a whole number, and is ", detailed: true}, p[0])
			count := p[1].Sub(p[0])
			problem := site{before: "integers never gives high, so high - low must be a whole number from 1 to 2^24, and is ", detailed: true}
			return p[0].Add(t.integer(t.inRange(count.Plus(-1), maxArray, count, problem).Plus(1)))
		})
	})
	provide("choice(weights, n?, *, p?)", func(t *tracer, args []value) value {
		of, n, p := args[0], args[1], args[2]
		switch _, count := asNumber(of); {
		case len(args[3].(starlark.Tuple)) > 0:
			panic(t.errorf("choice takes one list of weights, as in choice([1, 3, 2]), or items and their chances, as in choice([5, 7], p=[0.1, 0.9])"))
		case count && !given(p):
			return t.call(library["integers"], []value{of, starlark.None, n}, nil)
		case !given(p):
			return t.choice(t.asArray(of), n)
		case count:
			of = t.call(library["arange"], []value{of}, nil)
		}
		items, chances := t.withAxes(of, "choice"), t.asArray(p)
		if items.shape[0] != chances.size() {
			panic(t.errorf("choice is given %d items and %d chances", items.shape[0], chances.size()))
		}
		return t.asType(t.index(items, t.choice(chances, n)), nil)
	})
	provide("permutation(a)", func(t *tracer, args []value) value {
		if _, count := asNumber(args[0]); count {
			args[0] = t.call(library["arange"], args, nil)
		}
		a := t.copyOf(t.withAxes(args[0], "permutation"))
		for i := a.shape[0] - 1; i > 0; i-- {
			here, other := boxed(trace.Const(float64(i))), boxed(t.integer(trace.Const(float64(i+1))))
			front := a.rows(a.start, i+1, 1)
			moved := t.asType(t.index(front, other), nil)
			t.setIndex(front, other, t.index(a, here))
			t.setIndex(a, here, moved)
		}
		return a
	})
}

// draw takes a distribution's parameters, and then n.
func (t *tracer) draw(args []value, number func(parameters []trace.Value) trace.Value) value {
	t.mustRun("a random number")
	parameters, n := args[:len(args)-1], args[len(args)-1]
	if given(n) {
		shape := t.shapeOf(n)
		for i, p := range parameters {
			view := t.asArray(p).broadcast(shape)
			if view == nil {
				panic(t.errorf("n asks for %s, and a parameter is %s", describeShape(shape), describe(p)))
			}
			parameters[i] = view
		}
	}
	return t.elementwise(func(p []trace.Value) trace.Value {
		for i := range p {
			p[i] = numeric(p[i])
		}
		return number(p)
	}, parameters...)
}

func (t *tracer) mustLie(x trace.Value, low, high float64, what, allowed string) {
	good := trace.Const(low).LessEqual(x).And(x.LessEqual(trace.Const(high)))
	t.failIf(good.Not(), site{before: what + " must be " + allowed + ", and is ", detailed: true}, x)
}

// probability forgives what float32's rounding can add.
func (t *tracer) probability(p trace.Value, name string) trace.Value {
	const slack = 1e-6
	t.mustLie(p, -slack, 1+slack, name+"'s p", "from 0 to 1")
	return p.Clip(zero, one)
}

func (t *tracer) normal(mean, std trace.Value) trace.Value {
	t.mustLie(std, 0, math.Inf(1), "normal's std", "at least 0")
	return mean.Add(std.Mul(t.env.Key.Normal(t.nextPosition(), trace.Integer(0))))
}

// logGamma is the logarithm of a gamma number, which is often too small for a float32, by Marsaglia and Tsang's method (2000).
func (t *tracer) logGamma(shape trace.Value, what string) trace.Value {
	t.mustLie(shape, 1e-30, maxArray, what, "above 0 and at most 2^24")
	// A shape under 1 is drawn 1 higher, and scaled down by a uniform number's root.
	small, position, logCube := shape.Below(1), t.nextPosition(), t.b.Var(zero)
	d := pick(small, shape.Plus(1), shape).Plus(-1. / 3)
	t.b.If(t.live(), func() {
		t.b.Repeat(mostTries, func(try trace.Value) {
			x, u := t.env.Key.Normal(position, try), t.env.Key.Uniform(position, try.Plus(mostTries))
			y := x.Div(d.Times(9).Sqrt())
			logCube.Set(y.Log1p().Times(3))
			t.b.Break(u.Log().Less(x.Square().Times(0.5).Add(d.Mul(logCube.Get().Sub(y.Plus(3).Mul(y).Plus(3).Mul(y))))))
		})
	})
	return d.Log().Add(logCube.Get()).Add(pick(small, unit(t.word()).Log().Div(shape), zero))
}

// integer is from 0 to count-1.
func (t *tracer) integer(count trace.Value) trace.Value {
	// Scaling is quicker than a remainder, and as even while each value has 2^16 or more of the 2^24 fractions.
	if k, fixed := count.Constant(); fixed && k <= 1<<8 {
		return unit(t.word()).Mul(count).Floor().Min(count.Plus(-1))
	}
	return t.word().Rem(count.To(trace.Int32)).To(trace.Float32)
}

// choice gives an index.
func (t *tracer) choice(of *array, n value) value {
	if len(of.shape) != 1 || of.size() == 0 {
		panic(t.errorf("choice needs one row of weights, and is given %s; .flatten() makes one", describe(of)))
	}
	weights, before, total := t.numbers(of), make([]trace.Value, of.size()), zero
	for i := range weights {
		t.handle(1)
		weights[i] = numeric(weights[i])
		t.mustLie(weights[i], 0, math.MaxFloat32, "each of choice's weights", "finite and at least 0")
		before[i], total = total, total.Add(weights[i])
	}
	t.mustLie(total, math.SmallestNonzeroFloat32, math.MaxFloat32, "the sum of choice's weights", "above 0")
	return t.draw([]value{starlark.False, n}, func([]trace.Value) trace.Value {
		// The last with a weight that starts at or before the target, so that no rounding can lead to a weight of 0.
		target, chosen := unit(t.word()).Mul(total), zero
		for i, weight := range weights {
			t.handle(1)
			chosen = pick(weight.Above(0).And(before[i].LessEqual(target)), trace.Const(float64(i)), chosen)
		}
		return chosen
	})
}
