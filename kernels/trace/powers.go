package trace

import "math"

// These take a Float32 or untyped constants, and have no derivative of their own.

// Log2 is the logarithm to base 2, which is exact for a power of 2.
func (a Value) Log2() Value {
	if a.typ == Untyped {
		return Const(math.Log2(a.k))
	}
	n, _ := splitLog(a.Clip(Const(0x1p-126), Const(0x1p126)))
	n = n.Min(Const(126)) // of a NaN
	return a.Mul(powerOfTwo(n.Neg())).Log().Times(math.Log2E).Add(n)
}

// Log1p is log(1 + a), which loses nothing of a small a.
func (a Value) Log1p() Value {
	if a.typ == Untyped {
		return Const(math.Log1p(a.k))
	}
	// The quotient makes up for the rounding of the sum.
	sum := a.Plus(1)
	return Select(sum.Equal(Const(1)).Or(a.Equal(Const(math.Inf(1)))), a, sum.Log().Mul(a.Div(sum.Plus(-1))))
}

// Expm1 is exp(a) - 1, likewise.
func (a Value) Expm1() Value {
	if a.typ == Untyped {
		return Const(math.Expm1(a.k))
	}
	n, f := splitExp(a.Clip(Const(-20), Const(20)))
	return Select(a.Above(20), a.Exp(), powerOfTwo(n).Mul(f).Add(powerOfTwo(n).Plus(-1)))
}

// Trunc drops the fraction.
func (a Value) Trunc() Value { return Select(a.Below(0), a.Neg().Floor().Neg(), a.Floor()) }

// Pow is a to the power of b. A whole power under 128 is a product, and so is exact where the type can hold it.
func (a Value) Pow(b Value) Value {
	const productBits = 7
	if a.typ == Untyped && b.typ == Untyped {
		return Const(math.Pow(a.k, b.k))
	}
	if b.is(0.5) {
		return a.Sqrt()
	}
	odd := func(n Value) Value { return n.Times(0.5).Floor().Times(2).NotEqual(n) }
	whole := Select(b.Abs().Below(1<<productBits), b.Trunc(), Const(0))
	// Dividing last keeps 10^-2 as near as it can be to 0.01.
	product, factor, bits := Const(1), a.Abs(), whole.Abs()
	for range productBits {
		product = Select(odd(bits), product.Mul(factor), product)
		factor, bits = factor.Square(), bits.Times(0.5).Floor()
	}
	fraction := b.Sub(whole)
	rest := Select(fraction.Equal(Const(0)), Const(1), a.Abs().Log().Mul(fraction).Exp())
	size := Select(whole.Below(0), rest.Div(product), rest.Mul(product))
	ofNegative := Select(b.Floor().Equal(b), Select(odd(b), size.Neg(), size), Const(math.NaN()))
	return Select(a.Below(0), ofNegative, size)
}
