package script

import (
	"math"

	"go.starlark.net/starlark"

	"github.com/rltrain/rltrain/kernels/trace"
)

// The library's functions of each number.

func init() {
	library["pi"], library["inf"], library["nan"] = starlark.Float(math.Pi), starlark.Float(math.Inf(1)), starlark.Float(math.NaN())
	for name, f := range ofOne {
		provide(name+"(x)", func(t *tracer, args []value) value {
			return t.elementwise(func(x []trace.Value) trace.Value { return f(numeric(x[0])) }, args...)
		})
	}
	for name, f := range ofTwo {
		provide(name+"(a, b)", func(t *tracer, args []value) value {
			return t.elementwise(func(x []trace.Value) trace.Value { return f(x[0], x[1]) }, args...)
		})
	}
	provide("where(condition, a?, b?)", func(t *tracer, args []value) value {
		if !given(args[2]) {
			panic(t.errorf("where cannot list the places that hold; %s", changingLength))
		}
		return t.elementwise(func(x []trace.Value) trace.Value {
			if !isBool(x[1]) || !isBool(x[2]) {
				return pick(x[0].To(trace.Bool), numeric(x[1]), numeric(x[2]))
			}
			return pick(x[0].To(trace.Bool), x[1], x[2])
		}, args...)
	})
	provide("clip(a, low?, high?)", func(t *tracer, args []value) value {
		for i, sign := range []int{-1, 1} {
			if !given(args[1+i]) {
				args[1+i] = starlark.Float(math.Inf(sign))
			}
		}
		return t.elementwise(func(x []trace.Value) trace.Value { return minimum(maximum(x[0], x[1]), x[2]) }, args...)
	})
	provide("round(x, decimals?)", func(t *tracer, args []value) value {
		decimals := 0
		if given(args[1]) {
			decimals = t.whole(args[1], "decimals")
		}
		up, down := trace.Const(math.Pow10(max(decimals, 0))), trace.Const(math.Pow10(max(-decimals, 0))) // both whole, and so exact
		return t.elementwise(func(x []trace.Value) trace.Value { return numeric(x[0]).Mul(up).Div(down).Round().Mul(down).Div(up) }, args[0])
	})
	provide("isclose(a, b, rtol?, atol?)", func(t *tracer, args []value) value {
		for i, usual := range []starlark.Float{1e-5, 1e-8} {
			if !given(args[2+i]) {
				args[2+i] = usual
			}
		}
		return t.elementwise(func(x []trace.Value) trace.Value {
			a, b := numeric(x[0]), numeric(x[1])
			return a.Sub(b).Abs().LessEqual(numeric(x[2]).Mul(b.Abs()).Add(numeric(x[3]))).And(b.IsFinite()).Or(a.Equal(b))
		}, args...)
	})
	provide("interp(x, xs, ys)", (*tracer).interpolate)
	provide("searchsorted(a, x, side?)", func(t *tracer, args []value) value {
		edges, right := t.numbers(t.withAxes(args[0], "searchsorted")), args[2] == starlark.String("right")
		if given(args[2]) && !right && args[2] != starlark.String("left") {
			panic(t.errorf(`side must be "left" or "right"`))
		}
		return t.elementwise(func(x []trace.Value) trace.Value {
			return t.sum(len(edges), func(i int) trace.Value {
				if t.handle(1); right {
					return numeric(edges[i]).LessEqual(numeric(x[0]))
				}
				return numeric(edges[i]).Less(numeric(x[0]))
			})
		}, args[1])
	})
}

func sin(x trace.Value) trace.Value { sin, _ := x.SinCos(); return sin }
func cos(x trace.Value) trace.Value { _, cos := x.SinCos(); return cos }

// otherLeg is sqrt(1 - x^2), which loses nothing near 1.
func otherLeg(x trace.Value) trace.Value { return one.Sub(x).Mul(x.Plus(1)).Sqrt() }

var ofOne = map[string]func(x trace.Value) trace.Value{
	"abs": trace.Value.Abs, "floor": trace.Value.Floor, "trunc": trace.Value.Trunc, "square": trace.Value.Square, "sqrt": trace.Value.Sqrt,
	"exp": trace.Value.Exp, "expm1": trace.Value.Expm1, "log": trace.Value.Log, "log2": trace.Value.Log2, "log1p": trace.Value.Log1p,
	"sin": sin, "cos": cos, "tanh": trace.Value.Tanh, "isnan": isNaN, "isfinite": trace.Value.IsFinite,

	"ceil":        func(x trace.Value) trace.Value { return x.Neg().Floor().Neg() },
	"sign":        func(x trace.Value) trace.Value { return pick(x.Above(0), one, pick(x.Below(0), one.Neg(), x)) },
	"tan":         func(x trace.Value) trace.Value { return sin(x).Div(cos(x)) },
	"sinh":        func(x trace.Value) trace.Value { return x.Expm1().Sub(x.Neg().Expm1()).Times(0.5) },
	"cosh":        func(x trace.Value) trace.Value { return x.Exp().Add(x.Neg().Exp()).Times(0.5) },
	"arcsin":      func(x trace.Value) trace.Value { return trace.Atan2(x, otherLeg(x)) },
	"arccos":      func(x trace.Value) trace.Value { return trace.Atan2(otherLeg(x), x) },
	"arctan":      func(x trace.Value) trace.Value { return trace.Atan2(x, one) },
	"radians":     func(x trace.Value) trace.Value { return x.Times(math.Pi / 180) },
	"degrees":     func(x trace.Value) trace.Value { return x.Times(180 / math.Pi) },
	"isinf":       func(x trace.Value) trace.Value { return x.Abs().Equal(trace.Const(math.Inf(1))) },
	"logical_not": func(x trace.Value) trace.Value { return x.Equal(zero) },
	"log10": func(x trace.Value) trace.Value {
		y := x.Log().Times(math.Log10E)
		return pick(trace.Const(10).Pow(y.Round()).Equal(x), y.Round(), y) // so that its floor counts digits
	},
}

func ofNumbers(f func(a, b trace.Value) trace.Value) func(a, b trace.Value) trace.Value {
	return func(a, b trace.Value) trace.Value { return f(numeric(a), numeric(b)) }
}

var ofTwo = map[string]func(a, b trace.Value) trace.Value{
	"minimum": minimum, "maximum": maximum, "pow": ofNumbers(trace.Value.Pow), "power": ofNumbers(trace.Value.Pow), "arctan2": ofNumbers(trace.Atan2),

	"hypot":       ofNumbers(func(a, b trace.Value) trace.Value { return a.Square().Add(b.Square()).Sqrt() }),
	"logical_and": func(a, b trace.Value) trace.Value { return a.To(trace.Bool).And(b.To(trace.Bool)) },
	"logical_or":  func(a, b trace.Value) trace.Value { return a.To(trace.Bool).Or(b.To(trace.Bool)) },
}

// minimum keeps a NaN on either side, as NumPy's does.
func minimum(a, b trace.Value) trace.Value {
	if isBool(a) && isBool(b) {
		return a.And(b)
	}
	return extreme(trace.Value.Min, numeric(a), numeric(b))
}

func maximum(a, b trace.Value) trace.Value {
	if isBool(a) && isBool(b) {
		return a.Or(b)
	}
	return extreme(trace.Value.Max, numeric(a), numeric(b))
}

func extreme(keepingFirstNaN func(a, b trace.Value) trace.Value, a, b trace.Value) trace.Value {
	if isFixed(a) {
		a, b = b, a
	}
	return pick(isNaN(b), b, keepingFirstNaN(a, b))
}

func (t *tracer) interpolate(args []value) value {
	xs, ys := t.numbers(t.withAxes(args[1], "interp")), t.numbers(t.withAxes(args[2], "interp"))
	if len(xs) != len(ys) || len(xs) == 0 {
		panic(t.errorf("interp needs as many ys as xs, and at least one; it is given %d and %d", len(ys), len(xs)))
	}
	return t.elementwise(func(operands []trace.Value) trace.Value {
		x := numeric(operands[0])
		from, start, slope := x, numeric(ys[0]), zero
		for i := range xs {
			t.handle(1)
			at, y, next, passed := numeric(xs[i]), numeric(ys[i]), zero, numeric(xs[i]).LessEqual(x)
			if i+1 < len(xs) {
				next = numeric(ys[i+1]).Sub(y).Div(numeric(xs[i+1]).Sub(at))
			}
			from, start, slope = pick(passed, at, from), pick(passed, y, start), pick(passed, next, slope)
		}
		return start.Add(slope.Mul(x.Sub(from)))
	}, args[0])
}
