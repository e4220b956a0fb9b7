package ptx

import (
	"fmt"
	"strconv"

	"github.com/rltrain/rltrain/kernels/trace"
)

func (e *emitter) constant(i trace.Instruction) string {
	switch i.Type {
	case trace.Float32:
		return fmt.Sprintf("0f%08X", uint32(i.Bits))
	case trace.Float64:
		return fmt.Sprintf("0d%016X", i.Bits)
	case trace.Bool: // a guard cannot be a literal
		return e.compute(trace.Bool, "setp.ne.s32", strconv.FormatUint(i.Bits, 10), "0")
	default:
		return strconv.Itoa(int(int32(i.Bits)))
	}
}

func (e *emitter) arithmetic(i trace.Instruction) string {
	a, b, c := e.values[i.A], e.values[i.B], e.values[i.C]
	switch {
	case i.Op == trace.OpSelect && i.Type == trace.Bool: // selp takes no predicates
		result := e.compute(trace.Bool, "mov.pred", c)
		e.emit("@"+a+" mov.pred", result, b)
		return result
	case i.Op == trace.OpSelect:
		return e.compute(i.Type, "selp."+types[i.Type].name, b, c, a)
	case i.Op == trace.OpRotateLeft:
		return e.compute(i.Type, "shf.l.wrap.b32", a, a, strconv.Itoa(i.N))
	case i.B == 0:
		return e.compute(i.Type, opcode(i.Op, i.Type, e.f.Code[i.A].Type), a)
	}
	return e.compute(i.Type, opcode(i.Op, i.Type, e.f.Code[i.A].Type), a, b)
}

// opcode is that of an operation on one value or two.
func opcode(op trace.Op, result, operand trace.Type) string {
	name, bits := types[operand].name, types[operand].bits
	rounded, product := "rn."+name, "mul.rn."+name
	if operand == trace.Int32 {
		rounded, product = name, "mul.lo.s32"
	}
	switch op {
	case trace.OpAdd:
		return "add." + rounded
	case trace.OpSub:
		return "sub." + rounded
	case trace.OpMul:
		return product
	case trace.OpDiv:
		return "div." + rounded
	case trace.OpNeg:
		return "neg." + name
	case trace.OpAbs:
		return "abs." + name
	case trace.OpSqrt:
		return "sqrt." + rounded
	case trace.OpFloor:
		return "cvt.rmi." + name + "." + name
	case trace.OpRound:
		return "cvt.rni." + name + "." + name
	case trace.OpAnd:
		return "and." + bits
	case trace.OpOr:
		return "or." + bits
	case trace.OpXor:
		return "xor." + bits
	case trace.OpNot:
		return "not." + bits
	case trace.OpShiftLeft:
		return "shl.b32"
	case trace.OpShiftRight:
		return "shr.u32"
	case trace.OpLess:
		return "setp.lt." + name
	case trace.OpLessEqual:
		return "setp.le." + name
	case trace.OpEqual:
		return "setp.eq." + name
	case trace.OpConvert:
		return conversion(result, operand)
	case trace.OpReinterpret:
		return "mov.b32"
	default:
		panic(fmt.Sprintf("ptx: no instruction for operation %d", op))
	}
}

func conversion(to, from trace.Type) string {
	rounding := "rn."
	switch {
	case to == trace.Int32:
		rounding = "rzi."
	case to == trace.Float64 && from == trace.Float32: // it is exact, and PTX then forbids a rounding
		rounding = ""
	}
	return "cvt." + rounding + types[to].name + "." + types[from].name
}
