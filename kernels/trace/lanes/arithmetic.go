package lanes

import "github.com/rltrain/rltrain/kernels/trace"

const (
	allOnes = 1<<32 - 1
	signBit = 1 << 31
)

// direct gives the operations that are one instruction, on floats and on other types.
var direct = [...][2]Op{
	trace.OpAdd: {AddFloat, AddInt}, trace.OpSub: {SubFloat, SubInt}, trace.OpMul: {MulFloat, MulInt}, trace.OpDiv: {DivFloat, DivInt},
	trace.OpOr: {1: Or}, trace.OpXor: {1: Xor}, trace.OpShiftLeft: {1: ShiftLeft}, trace.OpShiftRight: {1: ShiftRight},
	trace.OpLess: {LessFloat}, trace.OpLessEqual: {LessEqualFloat}, trace.OpEqual: {EqualFloat, EqualInt},
	trace.OpSqrt: {Sqrt}, trace.OpFloor: {Floor}, trace.OpRound: {Round}, trace.OpConvert: {ToInt, ToFloat},
}

func (l *lowering) arithmetic(i *trace.Instruction) vector {
	code := l.Function.Code
	a, b, float := l.vectors[i.A], l.vectors[i.B], code[i.A].Type == trace.Float32
	byConstant := code[i.B].Op == trace.OpConst
	switch op := i.Op; {
	case op == trace.OpSelect:
		return l.selection(i)
	case op == trace.OpReinterpret:
		return a
	case op == trace.OpNeg:
		return l.compute(Xor, a, l.constant(signBit))
	case op == trace.OpAbs:
		return l.compute(And, a, l.constant(signBit-1))
	case op == trace.OpNot:
		return l.not(a)
	case op == trace.OpAnd:
		return l.and(a, b)
	case op == trace.OpRotateLeft:
		return l.add(RotateLeftBy, a, 0, 0, Immediate{N: int32(i.N)})
	case op == trace.OpShiftLeft && byConstant:
		return l.add(ShiftLeftBy, a, 0, 0, Immediate{N: int32(code[i.B].Bits)})
	case op == trace.OpShiftRight && byConstant:
		return l.add(ShiftRightBy, a, 0, 0, Immediate{N: int32(code[i.B].Bits)})
	case op == trace.OpLess && !float:
		return l.compute(GreaterInt, b, a)
	case op == trace.OpLessEqual && !float:
		return l.not(l.compute(GreaterInt, a, b))
	case b == 0:
		a, b = 0, a
	}
	if float {
		return l.compute(direct[i.Op][0], a, b)
	}
	return l.compute(direct[i.Op][1], a, b)
}

// complement is what v is the complement of, if anything.
func (l *lowering) complement(v vector) vector {
	if n := &l.nodes[v]; n.op == Xor && n.operands[1] == l.constants[allOnes] {
		return n.operands[0]
	}
	return 0
}

func (l *lowering) not(v vector) vector {
	if of := l.complement(v); of != 0 {
		return of
	}
	return l.compute(Xor, v, l.constant(allOnes))
}

func (l *lowering) and(a, b vector) vector {
	if of := l.complement(a); of != 0 {
		return l.compute(AndNot, of, b)
	}
	if of := l.complement(b); of != 0 {
		return l.compute(AndNot, of, a)
	}
	return l.compute(And, a, b)
}

func (l *lowering) selection(i *trace.Instruction) vector {
	then, otherwise := l.vectors[i.B], l.vectors[i.C]
	if test := &l.Function.Code[i.A]; test.Op == trace.OpLess {
		smaller, larger := MinFloat, MaxFloat
		if i.Type == trace.Int32 {
			smaller, larger = MinInt, MaxInt
		}
		switch {
		case test.A == i.B && test.B == i.C:
			return l.compute(smaller, then, otherwise)
		case test.A == i.C && test.B == i.B:
			return l.compute(larger, then, otherwise)
		}
	}
	return l.blend(l.vectors[i.A], then, otherwise)
}

func (l *lowering) blend(condition, then, otherwise vector) vector {
	switch zero := l.constants[0]; zero {
	case otherwise:
		return l.and(condition, then)
	case then:
		return l.compute(AndNot, condition, otherwise)
	}
	return l.add(Select, otherwise, then, condition, Immediate{})
}
