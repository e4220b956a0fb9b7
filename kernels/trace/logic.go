package trace

import (
	"math"
	"math/bits"
)

func compare(op Op, a, b Value, fold func(a, b float64) bool) Value {
	a, b = match(a, b)
	if a.require(a.typ != Bool, "a comparison"); a.b == nil && b.b == nil {
		return Truth(fold(a.k, b.k))
	}
	return binary(op, Bool, a, b)
}

// Less is a < b.
func (a Value) Less(b Value) Value {
	return compare(OpLess, a, b, func(a, b float64) bool { return a < b })
}

// LessEqual is a <= b.
func (a Value) LessEqual(b Value) Value {
	return compare(OpLessEqual, a, b, func(a, b float64) bool { return a <= b })
}

// Equal is a == b.
func (a Value) Equal(b Value) Value {
	return compare(OpEqual, a, b, func(a, b float64) bool { return a == b })
}

// NotEqual is a != b.
func (a Value) NotEqual(b Value) Value { return a.Equal(b).Not() }

// Greater is a > b.
func (a Value) Greater(b Value) Value { return b.Less(a) }

// Below is a < k.
func (a Value) Below(k float64) Value { return a.Less(Const(k)) }

// Above is a > k.
func (a Value) Above(k float64) Value { return Const(k).Less(a) }

// IsFinite is whether a float is neither infinite nor NaN.
func (a Value) IsFinite() Value { return a.Abs().Below(math.Inf(1)) }

// Select is a where the condition holds, and b elsewhere. What is not selected has no effect, even if it is NaN.
func Select(condition, a, b Value) Value {
	a, b = match(a, b)
	if condition = condition.as(Bool); condition.b == nil {
		if condition.k != 0 {
			return a
		}
		return b
	}
	builder := condition.b
	if made := builder.function.Code[condition.ref]; made.Op == OpNot {
		return Select(builder.value(made.A), b, a)
	}
	t := builder.typeOf(a)
	return builder.compute(Instruction{
		Op: OpSelect, Type: t, A: builder.operand(condition, Bool), B: builder.operand(a, t), C: builder.operand(b, t),
	})
}

func bitwise(op Op, a, b Value, fold func(a, b uint32) uint32) Value {
	a, b = match(a, b)
	a.require(!a.typ.float(), "logic")
	if a.b == nil {
		a, b = b, a
	}
	switch {
	case a.b == nil:
		return constant(a.typ, float64(int32(fold(a.word(), b.word()))))
	case b.b != nil:
	case a.typ == Bool && fold(0, b.word()) == fold(1, b.word()):
		return b
	case a.typ == Bool && fold(1, b.word()) == 1, b.IsZero() && op != OpAnd:
		return a
	}
	return binary(op, a.typ, a, b)
}

// And is a && b of Bools, and a & b of Int32s.
func (a Value) And(b Value) Value {
	return bitwise(OpAnd, a, b, func(a, b uint32) uint32 { return a & b })
}

// Or is a || b of Bools, and a | b of Int32s.
func (a Value) Or(b Value) Value {
	return bitwise(OpOr, a, b, func(a, b uint32) uint32 { return a | b })
}

// Xor is a != b of Bools, and a ^ b of Int32s.
func (a Value) Xor(b Value) Value {
	return bitwise(OpXor, a, b, func(a, b uint32) uint32 { return a ^ b })
}

// Not is !a of a Bool, and ^a of an Int32.
func (a Value) Not() Value {
	a.require(!a.typ.float(), "logic")
	switch {
	case a.b != nil:
		return unary(OpNot, a.typ, a)
	case a.typ == Bool:
		return Truth(a.k == 0)
	}
	return Integer(^int(a.k))
}

func shift(op Op, a, by Value, fold func(a, by uint32) uint32) Value {
	if a, by = a.as(Int32), by.as(Int32).And(Const(31)); a.b == nil && by.b == nil {
		return Integer(int(int32(fold(a.word(), by.word()))))
	}
	return binary(op, Int32, a, by)
}

// ShiftLeft shifts an Int32 by the lowest five bits of another.
func (a Value) ShiftLeft(by Value) Value {
	return shift(OpShiftLeft, a, by, func(a, by uint32) uint32 { return a << by })
}

// ShiftRight is the reverse of ShiftLeft, and shifts in zeros.
func (a Value) ShiftRight(by Value) Value {
	return shift(OpShiftRight, a, by, func(a, by uint32) uint32 { return a >> by })
}

// RotateLeft rotates the bits of an Int32.
func (a Value) RotateLeft(by int) Value {
	switch a, by = a.as(Int32), by&31; {
	case by == 0:
		return a
	case a.b == nil:
		return Integer(int(int32(bits.RotateLeft32(a.word(), by))))
	}
	return a.b.compute(Instruction{Op: OpRotateLeft, Type: Int32, A: a.b.operand(a, Int32), N: by})
}
