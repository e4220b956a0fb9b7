package trace

import "math"

// Outside [Builder.Relaxed], nothing here is folded unless the result keeps its bytes.

// Neg is -a.
func (a Value) Neg() Value {
	a.require(a.typ != Bool, "the negative")
	switch {
	case a.typ == Int32:
		return Integer(0).Sub(a)
	case a.b == nil:
		a.k = -a.k
	default:
		a.negated = !a.negated
	}
	return a
}

func (a Value) negative() bool { return a.negated || a.typ.float() && a.b == nil && a.k < 0 }

// loose is whether zeros may be folded without regard to their sign or to a NaN.
func (a Value) loose() bool { return a.typ == Int32 || a.b.relaxed }

// Add is a + b.
func (a Value) Add(b Value) Value {
	a, b = match(a, b)
	a.require(a.typ != Bool, "a sum")
	switch {
	case a.b == nil && b.b == nil:
		return constant(a.typ, a.k+b.k)
	case a.b == nil:
		return b.Add(a)
	case b.IsZero() && a.loose():
		return a
	case a.negated && b.negative() && a.loose():
		return a.Neg().Add(b.Neg()).Neg()
	case b.negative():
		return binary(OpSub, a.typ, a, b.Neg())
	case a.negated:
		return binary(OpSub, a.typ, b, a.Neg())
	}
	return binary(OpAdd, a.typ, a, b)
}

// Sub is a - b.
func (a Value) Sub(b Value) Value {
	switch a, b = match(a, b); {
	case a.typ != Int32:
		return a.Add(b.Neg())
	case b.b == nil:
		return a.Add(constant(Int32, -b.k))
	}
	return binary(OpSub, Int32, a, b)
}

// Mul is a * b.
func (a Value) Mul(b Value) Value {
	a, b = match(a, b)
	a.require(a.typ != Bool, "a product")
	switch {
	case a.b == nil && b.b == nil && a.typ == Int32:
		return Integer(int(int32(a.word() * b.word())))
	case a.b == nil && b.b == nil:
		return constant(a.typ, a.k*b.k)
	case a.b == nil:
		return b.Mul(a)
	case b.IsZero() && a.loose():
		return Const(0).as(b.typ)
	case b.negative():
		return a.Mul(b.Neg()).Neg()
	case a.negated:
		return a.Neg().Mul(b).Neg()
	case b.is(1):
		return a
	}
	return binary(OpMul, a.typ, a, b)
}

// Div is a / b. Int32s divide towards zero, and a divisor under 1 counts as 1.
func (a Value) Div(b Value) Value {
	a, b = match(a, b)
	a.require(a.typ != Bool, "a quotient")
	if a.typ == Int32 {
		b = b.Max(Const(1))
	}
	fraction, _ := math.Frexp(b.k)
	inverse := constant(b.typ, 1/b.k)
	switch {
	case a.b == nil && b.b == nil:
		return constant(a.typ, a.k/b.k)
	case b.is(1):
		return a
	case b.b == nil && a.typ != Int32 && (a.b.relaxed || math.Abs(fraction) == 0.5 && inverse.k*b.k == 1):
		return a.Mul(inverse)
	}
	return binary(OpDiv, a.typ, a, b)
}

// Rem is what dividing Int32s leaves.
func (a Value) Rem(b Value) Value {
	a, b = a.as(Int32), b.as(Int32).Max(Const(1))
	return a.Sub(a.Div(b).Mul(b))
}

// Plus is a + k.
func (a Value) Plus(k float64) Value { return a.Add(Const(k)) }

// Times is a * k.
func (a Value) Times(k float64) Value { return a.Mul(Const(k)) }

// Square is a * a.
func (a Value) Square() Value { return a.Mul(a) }

func (a Value) ofFloat(op Op, fold func(float64) float64) Value {
	a.require(a.typ.float(), "a float's function")
	if a.b == nil {
		return constant(a.typ, fold(a.k))
	}
	return unary(op, a.typ, a)
}

// Abs is the size of a.
func (a Value) Abs() Value {
	if a.typ == Int32 {
		return a.Max(a.Neg())
	}
	return a.ofFloat(OpAbs, math.Abs)
}

// Sqrt is the square root.
func (a Value) Sqrt() Value { return a.ofFloat(OpSqrt, math.Sqrt) }

// Floor rounds down.
func (a Value) Floor() Value { return a.ofFloat(OpFloor, math.Floor) }

// Round gives the nearest whole number, or the even one of two.
func (a Value) Round() Value { return a.ofFloat(OpRound, math.RoundToEven) }

// Min is the smaller, and a where neither is. So it keeps a NaN in a, and passes over one in b.
func (a Value) Min(b Value) Value { return Select(b.Less(a), b, a) }

// Max is the larger, and a where neither is.
func (a Value) Max(b Value) Value { return Select(a.Less(b), b, a) }

// Clip keeps a within bounds, and leaves a NaN as it is.
func (a Value) Clip(low, high Value) Value { return a.Max(low).Min(high) }
