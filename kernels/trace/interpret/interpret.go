// Package interpret runs a traced function in portable Go. It is the reference for the emitters, and what runs where there is
// none.
//
// It is exported only because its neighbours import it, and may change in any release.
package interpret

import (
	"math"
	"math/bits"
	"unsafe"

	"github.com/rltrain/rltrain/kernels/trace"
)

type kernel struct {
	*trace.Function
	partners  []int // the other end of a block, or the head of a Break's loop
	variables []int // where each starts
	slots     int
}

// Compile prepares a function.
func Compile(f *trace.Function) trace.Kernel {
	k := &kernel{Function: f, partners: make([]int, len(f.Code)), slots: len(f.Code)}
	var heads []int
	for at, i := range f.Code {
		switch i.Op {
		case trace.OpIf, trace.OpRepeat:
			heads = append(heads, at)
		case trace.OpBreak:
			k.partners[at] = heads[len(heads)-1]
		case trace.OpEnd:
			head := heads[len(heads)-1]
			k.partners[at], k.partners[head], heads = head, at, heads[:len(heads)-1]
		default:
		}
	}
	for _, v := range f.Variables {
		k.variables, k.slots = append(k.variables, k.slots), k.slots+v.Len
	}
	return k
}

func (k *kernel) Lanes() int        { return 1 }
func (k *kernel) ScratchBytes() int { return 8 * k.slots }

func (k *kernel) Run(scratch []byte, spans []trace.Span) {
	slots := unsafe.Slice((*uint64)(unsafe.Pointer(&scratch[0])), k.slots)
	slots[0] = 0
	for s := range spans {
		for row := range spans[s].Count {
			k.row(slots, &spans[s], row)
		}
	}
}

func (k *kernel) row(slots []uint64, span *trace.Span, row int) {
	for at := 1; at < len(k.Code); at++ {
		i := &k.Code[at]
		a, b := slots[i.A], slots[i.B]
		element := func(n int) int { return int(min(uint32(i.Index)+uint32(a), uint32(n-1))) }
		switch i.Op {
		case trace.OpConst:
			slots[at] = i.Bits
		case trace.OpRow:
			slots[at] = uint64(span.First + row)
		case trace.OpParameter:
			slots[at] = uint64(uint32(span.Parameters[i.N]))
		case trace.OpSelect:
			if slots[at] = b; a == 0 {
				slots[at] = slots[i.C]
			}
		case trace.OpReinterpret:
			slots[at] = a
		case trace.OpLoad, trace.OpStore:
			argument := &k.Arguments[i.N]
			offset := row*argument.Row + element(argument.Len)*argument.Element
			switch wide, load := argument.Type == trace.Float64, i.Op == trace.OpLoad; {
			case wide && load:
				slots[at] = *(*uint64)(unsafe.Add(span.Arguments[i.N], 8*offset))
			case wide:
				*(*uint64)(unsafe.Add(span.Arguments[i.N], 8*offset)) = b
			case load:
				slots[at] = uint64(*(*uint32)(unsafe.Add(span.Arguments[i.N], 4*offset)))
			default:
				*(*uint32)(unsafe.Add(span.Arguments[i.N], 4*offset)) = uint32(b)
			}
		case trace.OpInit:
			for e := range k.Variables[i.N].Len {
				slots[k.variables[i.N]+e] = b
			}
		case trace.OpGet:
			slots[at] = slots[k.variables[i.N]+element(k.Variables[i.N].Len)]
		case trace.OpSet:
			slots[k.variables[i.N]+element(k.Variables[i.N].Len)] = b
		case trace.OpIf:
			if a == 0 {
				at = k.partners[at]
			}
		case trace.OpRepeat:
			slots[at] = 0
		case trace.OpBreak:
			if a != 0 {
				at = k.partners[k.partners[at]]
			}
		case trace.OpEnd:
			if head := k.partners[at]; k.Code[head].Op == trace.OpRepeat {
				if slots[head]++; slots[head] < uint64(k.Code[head].N) {
					at = head
				}
			}
		default:
			switch k.Code[i.A].Type {
			case trace.Float32:
				slots[at] = ofFloats(i, math.Float32frombits(uint32(a)), math.Float32frombits(uint32(b)))
			case trace.Float64:
				slots[at] = ofFloats(i, math.Float64frombits(a), math.Float64frombits(b))
			default:
				slots[at] = ofIntegers(i, int32(a), int32(b))
			}
		}
	}
}

func truth(holds bool) uint64 {
	if holds {
		return 1
	}
	return 0
}

func encode[T float32 | float64 | int32](t trace.Type, x T) uint64 {
	switch t {
	case trace.Float32:
		return uint64(math.Float32bits(float32(x)))
	case trace.Float64:
		return math.Float64bits(float64(x))
	default:
		return uint64(uint32(int32(x)))
	}
}

func ofFloats[T float32 | float64](i *trace.Instruction, a, b T) uint64 {
	switch i.Op {
	case trace.OpDiv:
		a /= b
	case trace.OpNeg:
		a = -a
	case trace.OpAbs:
		a = T(math.Abs(float64(a)))
	case trace.OpSqrt:
		a = T(math.Sqrt(float64(a)))
	case trace.OpFloor:
		a = T(math.Floor(float64(a)))
	case trace.OpRound:
		a = T(math.RoundToEven(float64(a)))
	default:
		return ofNumbers(i, a, b)
	}
	return encode(i.Type, a)
}

func ofIntegers(i *trace.Instruction, a, b int32) uint64 {
	switch i.Op {
	case trace.OpDiv:
		a /= max(b, 1)
	case trace.OpAnd:
		a &= b
	case trace.OpOr:
		a |= b
	case trace.OpXor:
		a ^= b
	case trace.OpNot:
		if i.Type == trace.Bool {
			return truth(a == 0)
		}
		a = ^a
	case trace.OpShiftLeft:
		a <<= b & 31
	case trace.OpShiftRight:
		a = int32(uint32(a) >> (b & 31))
	case trace.OpRotateLeft:
		a = int32(bits.RotateLeft32(uint32(a), i.N))
	default:
		return ofNumbers(i, a, b)
	}
	return uint64(uint32(a))
}

func ofNumbers[T float32 | float64 | int32](i *trace.Instruction, a, b T) uint64 {
	switch i.Op {
	case trace.OpAdd:
		a += b
	case trace.OpSub:
		a -= b
	case trace.OpMul:
		a *= b
	case trace.OpLess:
		return truth(a < b)
	case trace.OpLessEqual:
		return truth(a <= b)
	case trace.OpEqual:
		return truth(a == b)
	default:
	}
	return encode(i.Type, a)
}
