package trace

import "math"

// Value is a real number: a constant, or the result of an operation, perhaps negated. Arithmetic on constants is done at
// once and in float64, and adding 0 or multiplying by 0, 1 or -1 records nothing. That is how a general description
// becomes the sparse code of one robot. The zero Value is the constant 0.
type Value struct {
	node *node
	k    float64 // the constant, or else the result's sign
}

// Const is a constant.
func Const(k float64) Value { return Value{k: k} }

// Constant returns the value of a constant, and panics on any other Value.
func (a Value) Constant() float64 {
	if a.node != nil {
		panic("trace: the value is not a constant")
	}
	return a.k
}

// IsZero is whether a is the constant 0.
func (a Value) IsZero() bool { return a == Value{} }

// Neg is -a.
func (a Value) Neg() Value { return Value{a.node, -a.k} }

// Add is a + b.
func (a Value) Add(b Value) Value {
	switch {
	case a.node == nil && b.node == nil:
		return Const(a.k + b.k)
	case a.IsZero():
		return b
	case b.IsZero():
		return a
	case a.k < 0 && b.k < 0:
		return a.Neg().Add(b.Neg()).Neg()
	case a.k < 0:
		return compute(opSub, b, a.Neg())
	case b.k < 0:
		return compute(opSub, a, b.Neg())
	}
	return compute(opAdd, a, b)
}

// Sub is a - b.
func (a Value) Sub(b Value) Value { return a.Add(b.Neg()) }

// Mul is a * b.
func (a Value) Mul(b Value) Value {
	switch {
	case a.node == nil && b.node == nil:
		return Const(a.k * b.k)
	case a.node == nil:
		return b.Mul(a)
	case b.IsZero():
		return b
	case b.k < 0:
		return a.Mul(b.Neg()).Neg()
	case a.k < 0:
		return a.Neg().Mul(b).Neg()
	case b == Const(1):
		return a
	}
	return compute(opMul, a, b)
}

// Div is a / b.
func (a Value) Div(b Value) Value {
	if b.node == nil {
		return a.Times(1 / b.k)
	}
	return compute(opDiv, a, b)
}

// Plus is a + k.
func (a Value) Plus(k float64) Value { return a.Add(Const(k)) }

// Times is a * k.
func (a Value) Times(k float64) Value { return a.Mul(Const(k)) }

// Square is a * a.
func (a Value) Square() Value { return a.Mul(a) }

// Sqrt is the square root.
func (a Value) Sqrt() Value {
	if a.node == nil {
		return Const(math.Sqrt(a.k))
	}
	return compute(opSqrt, a)
}

// Clip keeps a within bounds, and leaves a NaN as it is.
func (a Value) Clip(low, high float64) Value {
	return Select(a.Below(low), Const(low), Select(a.Above(high), Const(high), a))
}

// Cond is a truth value that is known only when the program runs.
type Cond struct{ node *node }

// Less is a < b. At least one of the two must not be a constant.
func (a Value) Less(b Value) Cond { return decide(opLess, a, b) }

// Below is a < k.
func (a Value) Below(k float64) Cond { return a.Less(Const(k)) }

// Above is a > k.
func (a Value) Above(k float64) Cond { return Const(k).Less(a) }

// And is c && d.
func (c Cond) And(d Cond) Cond { return decide(opAnd, c.value(), d.value()) }

// Or is c || d.
func (c Cond) Or(d Cond) Cond { return decide(opOr, c.value(), d.value()) }

// Xor is c != d.
func (c Cond) Xor(d Cond) Cond { return decide(opXor, c.value(), d.value()) }

// Not is !c.
func (c Cond) Not() Cond { return decide(opNot, c.value()) }

// Select is a where c holds, and b elsewhere.
func Select(c Cond, a, b Value) Value { return compute(opSelect, c.value(), a, b) }

func (c Cond) value() Value { return Value{c.node, 1} }

func decide(op operation, operands ...Value) Cond { return Cond{compute(op, operands...).node} }
