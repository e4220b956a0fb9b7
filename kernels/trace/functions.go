package trace

import "math"

// These are made of the operations that round alike everywhere, so no target has a version of its own. Of an untyped constant,
// they are those of package math.

// polynomial takes the lowest power first.
func polynomial(x Value, coefficients ...float64) Value {
	sum := Const(coefficients[len(coefficients)-1])
	for i := len(coefficients) - 2; i >= 0; i-- {
		sum = sum.Mul(x).Plus(coefficients[i])
	}
	return sum
}

// taylor is 1/first!, 1/(first+step)!, and so on up to 1/last!.
func taylor(first, last, step int) (coefficients []float64) {
	for n, factorial := 0, 1.0; n <= last; n, factorial = n+1, factorial*float64(n+1) {
		if n >= first && (n-first)%step == 0 {
			coefficients = append(coefficients, 1/factorial)
		}
	}
	return coefficients
}

// log(2) in two parts, of which the first has so few bits that its multiples are exact.
const (
	ln2High = 45426.0 / 65536
	ln2Low  = math.Ln2 - ln2High
)

// powerOfTwo is 2^n, for a float n that is a whole number from -126 to 127.
func powerOfTwo(n Value) Value {
	return n.convert(Int32).Plus(127).ShiftLeft(Const(23)).FromBits().To(n.typ)
}

// splitExp gives exp(x) as 2^n (1 + f).
func splitExp(x Value) (n, f Value) {
	coefficients := []float64{1, 0.49999994, 0.16666521, 0.04166839, 0.008368716, 0.0013814602} // a minimax fit
	if x.typ == Float64 {
		coefficients = taylor(1, 13, 1)
	}
	n = x.Times(math.Log2E).Round()
	r := x.Sub(n.Times(ln2High)).Sub(n.Times(ln2Low))
	return n, polynomial(r, coefficients...).Mul(r)
}

// Exp is e to the power of a, within 2 units in the last place.
func (a Value) Exp() Value {
	if a.typ == Untyped {
		return Const(math.Exp(a.k))
	}
	// 2^n comes in parts, so that none leaves the normal numbers of Float32.
	if a.typ == Float64 {
		n, f := splitExp(a.Clip(Const(-746), Const(710)))
		sixteenth := n.Times(1.0 / 16).Round()
		half := powerOfTwo(sixteenth).Square().Square().Square()
		y := f.Plus(1).Mul(powerOfTwo(n.Sub(sixteenth.Times(16)))).Mul(half).Mul(half)
		return y.WithSlope(a, y)
	}
	n, f := splitExp(a.Clip(Const(-104), Const(89)))
	half := n.Times(0.5).Floor()
	y := f.Plus(1).Mul(powerOfTwo(half)).Mul(powerOfTwo(n.Sub(half)))
	return y.WithSlope(a, y)
}

// Tanh is the hyperbolic tangent, within 4 units in the last place and never beyond 1.
func (a Value) Tanh() Value {
	if a.typ == Untyped {
		return Const(math.Tanh(a.k))
	}
	// It is t / (t + 2), where t = exp(2a) - 1 is summed so that a small one loses nothing.
	n, f := splitExp(a.Abs().Min(Const(20)).Times(2))
	t := powerOfTwo(n).Mul(f).Add(powerOfTwo(n).Plus(-1))
	size := t.Div(t.Plus(2))
	y := Select(a.Above(0), size, Select(a.Below(0), size.Neg(), a))
	return y.WithSlope(a, Const(1).Sub(y.Square()))
}

// splitLog gives a positive, normal Float32 as 2^n m, with m within a factor of sqrt(2) of 1.
func splitLog(x Value) (n, m Value) {
	least := Const(math.Sqrt2 / 2).Bits()
	bits := x.Bits().Add(Const(1).Bits().Sub(least))
	return bits.ShiftRight(Const(23)).To(Float32).Plus(-127), bits.And(Const(1<<23 - 1)).Add(least).FromBits()
}

// Log is the natural logarithm, within 2 units in the last place.
func (a Value) Log() Value {
	// With a = 2^n (1 + f), it is n log(2) + f + rest.
	var n, f, rest Value
	switch a.typ {
	case Untyped:
		return Const(math.Log(a.k))
	case Float64:
		x := a
		for e := 512; e >= 64; e /= 2 { // into the range of Float32
			large, small := x.Above(math.Ldexp(1, e)), x.Below(math.Ldexp(1, -e))
			x = Select(large, x.Times(math.Ldexp(1, -e)), Select(small, x.Times(math.Ldexp(1, e)), x))
			n = n.Add(large.To(Float64).Sub(small.To(Float64)).Times(float64(e)))
		}
		exponent, _ := splitLog(x.To(Float32))
		n, f = n.Add(exponent.To(Float64)), x.Mul(powerOfTwo(exponent.Neg()).To(Float64)).Plus(-1)
		// log(1 + f) is 2 atanh(s), and 2s is f - sf.
		s := f.Div(f.Plus(2))
		series := polynomial(s.Square(), 2.0/3, 2.0/5, 2.0/7, 2.0/9, 2.0/11, 2.0/13, 2.0/15, 2.0/17, 2.0/19, 2.0/21)
		rest = series.Mul(s.Square()).Sub(f).Mul(s)
	default:
		denormal := a.Below(0x1p-126)
		exponent, m := splitLog(Select(denormal, a.Times(0x1p23), a))
		n, f = Select(denormal, exponent.Plus(-23), exponent), m.Plus(-1)
		minimax := polynomial(f, -0.4999999, 0.3333395, -0.25001755, 0.19962072, -0.16570508, 0.14917974, -0.14307521, 0.08734841)
		rest = minimax.Mul(f.Square())
	}
	y := rest.Add(n.Times(ln2Low)).Add(f).Add(n.Times(ln2High))
	edge := Select(a.Equal(Const(0)), Const(math.Inf(-1)), Select(a.Below(0), Const(math.NaN()), a))
	return Select(a.Above(0).And(a.Below(math.Inf(1))), y, edge).WithSlope(a, Const(1).Div(a))
}
