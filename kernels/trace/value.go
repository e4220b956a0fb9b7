package trace

import (
	"fmt"
	"math"
)

// Value is a constant, or the result of an operation. The operands of an operation have one type. The zero Value is the
// untyped constant 0.
type Value struct {
	b       *Builder // nil for a constant
	ref     Ref
	typ     Type
	negated bool // a float's sign is carried along, since a later operation can often take it in for nothing
	k       float64
}

// Const is an untyped constant. Arithmetic among those is done at once, in float64.
func Const(k float64) Value { return Value{k: k} }

// Integer is an Int32 constant.
func Integer(k int) Value { return Value{typ: Int32, k: float64(int32(k))} }

// Truth is a Bool constant.
func Truth(holds bool) Value {
	if holds {
		return Value{typ: Bool, k: 1}
	}
	return Value{typ: Bool}
}

// Type is the value's type.
func (a Value) Type() Type { return a.typ }

// Constant returns the value of a constant.
func (a Value) Constant() (k float64, ok bool) { return a.k, a.b == nil }

// IsZero is whether a is a constant 0.
func (a Value) IsZero() bool { return a.is(0) }

func (a Value) is(k float64) bool { return a.b == nil && a.k == k }

func (t Type) float() bool { return t != Int32 && t != Bool }

// Bytes is the size of a value in memory, where a Bool is an Int32.
func (t Type) Bytes() int {
	if t == Float64 {
		return 8
	}
	return 4
}

func (t Type) String() string {
	return [...]string{"untyped", "float32", "float64", "int32", "bool"}[t]
}

// as gives an untyped constant a type, and insists that any other value has it.
func (a Value) as(t Type) Value {
	switch {
	case a.typ == t:
		return a
	case a.typ != Untyped || t == Bool || t == Int32 && float64(int32(a.k)) != a.k:
		panic(fmt.Sprintf("trace: a value of type %v is used as %v", a.typ, t))
	}
	return constant(t, a.k)
}

// constant rounds a number to a type.
func constant(t Type, k float64) Value {
	switch t {
	case Float32:
		k = float64(float32(k))
	case Int32:
		k = float64(int32(int64(k)))
	default:
	}
	return Value{typ: t, k: k}
}

func (b *Builder) typeOf(v Value) Type {
	if v.typ == Untyped {
		return b.Precision
	}
	return v.typ
}

// match gives two operands one type.
func match(a, b Value) (Value, Value) {
	if a.typ == Untyped {
		return a.as(b.typ), b
	}
	return a, b.as(a.typ)
}

func (a Value) require(ok bool, operation string) {
	if !ok {
		panic(fmt.Sprintf("trace: %s of a value of type %v", operation, a.typ))
	}
}

func unary(op Op, result Type, a Value) Value {
	return a.b.compute(Instruction{Op: op, Type: result, A: a.b.operand(a, a.typ)})
}

// binary takes operands of one type, of which at most one is a constant.
func binary(op Op, result Type, a, b Value) Value {
	builder := a.b
	if builder == nil {
		builder = b.b
	}
	return builder.compute(Instruction{Op: op, Type: result, A: builder.operand(a, a.typ), B: builder.operand(b, a.typ)})
}

// To converts. A Bool is 0 or 1, and a number is true unless it is 0. A float becomes an Int32 by dropping its fraction;
// one that is out of range becomes the nearest that float32 can hold, and a NaN becomes 0.
func (a Value) To(t Type) Value {
	switch {
	case a.typ == t:
		return a
	case t == Untyped:
		return a.as(t) // which panics
	case t == Bool:
		return a.NotEqual(Const(0))
	case a.typ == Bool:
		return Select(a, constant(t, 1), constant(t, 0))
	case t == Int32:
		a = Select(a.LessEqual(Const(math.Inf(1))), a.Clip(Const(math.MinInt32), Const(1<<31-128)), Const(0))
	}
	return a.convert(t)
}

// convert is To of a number that is known to be in range.
func (a Value) convert(t Type) Value {
	if a.b == nil {
		return constant(t, a.k)
	}
	return unary(OpConvert, t, a)
}

// Bits is the bits of a Float32, as an Int32.
func (a Value) Bits() Value {
	if a = a.as(Float32); a.b == nil {
		return Integer(int(int32(math.Float32bits(float32(a.k)))))
	}
	return unary(OpReinterpret, Int32, a)
}

// FromBits is the reverse of Bits.
func (a Value) FromBits() Value {
	if a = a.as(Int32); a.b == nil {
		return constant(Float32, float64(math.Float32frombits(a.word())))
	}
	return unary(OpReinterpret, Float32, a)
}

func (a Value) word() uint32 { return uint32(int32(a.k)) }
