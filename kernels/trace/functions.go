package trace

import "math"

// These are made of the operations that round alike everywhere, so no target has a version of its own. The polynomials are
// minimax fits, lowest power first.

func polynomial(x Value, coefficients ...float64) Value {
	sum := Const(coefficients[len(coefficients)-1])
	for i := len(coefficients) - 2; i >= 0; i-- {
		sum = sum.Mul(x).Plus(coefficients[i])
	}
	return sum
}

// log(2) in two parts, of which the first has so few bits that its multiples are exact.
const (
	ln2High = 45426.0 / 65536
	ln2Low  = math.Ln2 - ln2High
)

// Exp is e to the power of a Float32.
func (a Value) Exp() Value {
	if a.b == nil {
		return constant(a.typ, math.Exp(a.k))
	}
	// With a = n log(2) + r, it is 2^n exp(r). The power comes in two halves, so that neither leaves the normal numbers.
	x := a.as(Float32).Clip(Const(-104), Const(89))
	n := x.Times(math.Log2E).Round()
	r := x.Sub(n.Times(ln2High)).Sub(n.Times(ln2Low))
	biased := unary(OpConvert, Int32, n).Plus(2 * 127)
	half := biased.ShiftRight(Const(1))
	power := func(exponent Value) Value { return exponent.ShiftLeft(Const(23)).FromBits() }
	y := polynomial(r, 1, 1, 0.49999994, 0.16666521, 0.04166839, 0.008368716, 0.0013814602).Mul(power(half)).Mul(power(biased.Sub(half)))
	return y.withSlope(a, y)
}

// Log is the natural logarithm of a Float32.
func (a Value) Log() Value {
	if a.b == nil {
		return constant(a.typ, math.Log(a.k))
	}
	// With a = 2^n (1 + f) and 1 + f within a factor of sqrt(2) of 1, it is n log(2) + log(1 + f).
	denormal := a.Below(0x1p-126)
	bits := Select(denormal, a.Times(0x1p23), a).Bits().Add(Const(1).Bits().Sub(Const(math.Sqrt2 / 2).Bits()))
	n := bits.ShiftRight(Const(23)).To(Float32).Sub(Select(denormal, Const(127+23), Const(127)))
	f := bits.And(Const(1<<23 - 1)).Add(Const(math.Sqrt2 / 2).Bits()).FromBits().Plus(-1)
	rest := polynomial(f, -0.4999999, 0.3333395, -0.25001755, 0.19962072, -0.16570508, 0.14917974, -0.14307521, 0.08734841)
	y := rest.Mul(f.Square()).Add(n.Times(ln2Low)).Add(f).Add(n.Times(ln2High))
	edge := Select(a.Equal(Const(0)), Const(math.Inf(-1)), Select(a.Below(0), Const(math.NaN()), a))
	return Select(a.Above(0).And(a.Below(math.Inf(1))), y, edge).withSlope(a, Const(1).Div(a))
}

// SinCos is the sine and the cosine. In Float32 they are within 4e-7 for angles of up to 1e4.
func (a Value) SinCos() (sin, cos Value) {
	if a.b == nil {
		return constant(a.typ, math.Sin(a.k)), constant(a.typ, math.Cos(a.k))
	}
	terms := 6
	if a.typ == Float64 {
		terms = 10
	}
	// The angle is halves * pi + r. The leading part of pi has so few bits that its product is exact.
	const leading = 3.140625
	halves := a.Times(1 / math.Pi).Round()
	r := a.Sub(halves.Times(leading)).Sub(halves.Times(math.Pi - leading))
	odd := halves.Sub(halves.Times(0.5).Round().Times(2)).Square()
	sign := odd.Times(-2).Plus(1)

	// Taylor series on [-pi/2, pi/2]: the sum of (-r²)^i / (first + 2i)!, by Horner's rule.
	series := func(first int) (sum Value) {
		for i := terms; i >= 0; i-- {
			if term := Const(1 / math.Gamma(float64(first+2*i+1))); i == terms {
				sum = term
			} else {
				sum = term.Sub(sum.Mul(r.Square()))
			}
		}
		return sum
	}
	sin, cos = series(1).Mul(r.Mul(sign)), series(0).Mul(sign)
	return sin.withSlope(a, cos), cos.withSlope(a, sin.Neg())
}
