package interpret

import (
	"math/bits"
	"unsafe"

	"github.com/rltrain/rltrain/kernels/trace"
)

// code is an operation plus the kind of its operands. Those that only move bits are of the kind i32 or f64, by their size.
type code uint8

// Operations that only the interpreter has. A product is rounded before it is added, so they save time and change nothing.
const (
	opCopy       = trace.OpEnd + 1 + iota
	opLoadAt     // at a changing index
	opStoreAt    // likewise
	opAddProduct // c + a*b
	opSubProduct // c - a*b
	opProductSub // a*b - c
	opXorRotated // c ^ a rotated
	opHorner     // three turns of a = k - a*b, with the Float32 constants in index, last and stride
	opMin        // a if a < b, and otherwise b
	opMax        // b if a < b, and otherwise a
	opDraw       // a word of Key{a, b}.At(c, index); last says which
	opStream     // likewise of Key{a, b}.At(index, c)
	opToFloat32  // this and the next two are in the order of the types
	opToFloat64
	opToInt32
	operationsCount = code(opToInt32) + 1
)

const (
	i32 = iota * operationsCount
	f32
	f64

	onIf     = code(trace.OpIf)
	onRepeat = code(trace.OpRepeat)
	onBreak  = code(trace.OpBreak)
	onEnd    = code(trace.OpEnd) // of a loop; an If needs none
)

func in[T any](memory unsafe.Pointer, register uint32) *T { return (*T)(unsafe.Add(memory, register)) }

// runOne runs one row. The common steps are written out here, and the others take their loop with a list of one lane.
func (k *kernel) runOne(m unsafe.Pointer) {
	steps := k.steps
	for i := 0; uint(i) < uint(len(steps)); i++ {
		// So few cases become comparisons, which a processor predicts better than the second switch's table of jumps.
		s := &steps[i]
		switch s.code {
		case f32 + code(opSubProduct):
			*in[float32](m, s.d) = *in[float32](m, s.c) - float32(*in[float32](m, s.a)**in[float32](m, s.b))
			continue
		case f32 + code(trace.OpMul):
			*in[float32](m, s.d) = *in[float32](m, s.a) * *in[float32](m, s.b)
			continue
		case f32 + code(trace.OpAdd):
			*in[float32](m, s.d) = *in[float32](m, s.a) + *in[float32](m, s.b)
			continue
		case f32 + code(opAddProduct):
			*in[float32](m, s.d) = *in[float32](m, s.c) + float32(*in[float32](m, s.a)**in[float32](m, s.b))
			continue
		}
		switch s.code {
		case onIf:
			if *in[uint32](m, s.a) == 0 {
				i += s.jump()
			}
		case onRepeat:
			*in[uint32](m, s.d) = 0
		case onBreak:
			if *in[uint32](m, s.a) != 0 {
				i += s.jump()
			}
		case onEnd:
			if *in[uint32](m, s.a)++; *in[uint32](m, s.a) < s.index {
				i -= s.jump()
			}

		case i32 + code(opCopy):
			*in[uint32](m, s.d) = *in[uint32](m, s.a)
		case i32 + code(trace.OpSelect):
			*in[uint32](m, s.d) = choose(*in[uint32](m, s.a) != 0, *in[uint32](m, s.b), *in[uint32](m, s.c))
		case i32 + code(trace.OpLoad):
			*in[uint32](m, s.d) = *element[uint32](unsafe.Add(m, s.a), lane{}, int(s.index)*int(s.stride))
		case i32 + code(trace.OpStore):
			*element[uint32](unsafe.Add(m, s.a), lane{}, int(s.index)*int(s.stride)) = *in[uint32](m, s.c)

		case f64 + code(opCopy):
			*in[uint64](m, s.d) = *in[uint64](m, s.a)
		case f64 + code(trace.OpSelect):
			*in[uint64](m, s.d) = choose(*in[uint32](m, s.a) != 0, *in[uint64](m, s.b), *in[uint64](m, s.c))
		case f64 + code(trace.OpLoad):
			*in[uint64](m, s.d) = *element[uint64](unsafe.Add(m, s.a), lane{}, int(s.index)*int(s.stride))
		case f64 + code(trace.OpStore):
			*element[uint64](unsafe.Add(m, s.a), lane{}, int(s.index)*int(s.stride)) = *in[uint64](m, s.c)

		case i32 + code(trace.OpAdd):
			*in[uint32](m, s.d) = *in[uint32](m, s.a) + *in[uint32](m, s.b)
		case i32 + code(trace.OpSub):
			*in[uint32](m, s.d) = *in[uint32](m, s.a) - *in[uint32](m, s.b)
		case i32 + code(trace.OpMul):
			*in[uint32](m, s.d) = *in[uint32](m, s.a) * *in[uint32](m, s.b)
		case i32 + code(opAddProduct):
			*in[uint32](m, s.d) = *in[uint32](m, s.c) + *in[uint32](m, s.a)**in[uint32](m, s.b)
		case i32 + code(trace.OpLess):
			*in[uint32](m, s.d) = truth(*in[int32](m, s.a) < *in[int32](m, s.b))
		case i32 + code(trace.OpEqual):
			*in[uint32](m, s.d) = truth(*in[uint32](m, s.a) == *in[uint32](m, s.b))
		case i32 + code(trace.OpShiftLeft):
			*in[uint32](m, s.d) = *in[uint32](m, s.a) << (*in[uint32](m, s.b) & 31)
		case i32 + code(trace.OpShiftRight):
			*in[uint32](m, s.d) = *in[uint32](m, s.a) >> (*in[uint32](m, s.b) & 31)
		case i32 + code(opLoadAt):
			*in[uint32](m, s.d) = *element[uint32](unsafe.Add(m, s.a), lane{}, s.offset(*in[uint32](m, s.b)))
		case i32 + code(opStoreAt):
			*element[uint32](unsafe.Add(m, s.a), lane{}, s.offset(*in[uint32](m, s.b))) = *in[uint32](m, s.c)
		case i32 + code(trace.OpAnd):
			*in[uint32](m, s.d) = *in[uint32](m, s.a) & *in[uint32](m, s.b)
		case i32 + code(trace.OpOr):
			*in[uint32](m, s.d) = *in[uint32](m, s.a) | *in[uint32](m, s.b)
		case i32 + code(trace.OpXor):
			*in[uint32](m, s.d) = *in[uint32](m, s.a) ^ *in[uint32](m, s.b)
		case i32 + code(opXorRotated):
			*in[uint32](m, s.d) = *in[uint32](m, s.c) ^ bits.RotateLeft32(*in[uint32](m, s.a), int(s.index))

		case i32 + code(opMin):
			*in[int32](m, s.d) = min(*in[int32](m, s.a), *in[int32](m, s.b))
		case i32 + code(opMax):
			*in[int32](m, s.d) = max(*in[int32](m, s.a), *in[int32](m, s.b))

		case f32 + code(trace.OpSub):
			*in[float32](m, s.d) = *in[float32](m, s.a) - *in[float32](m, s.b)
		case f32 + code(trace.OpDiv):
			*in[float32](m, s.d) = *in[float32](m, s.a) / *in[float32](m, s.b)
		case f32 + code(trace.OpLess):
			*in[uint32](m, s.d) = truth(*in[float32](m, s.a) < *in[float32](m, s.b))
		case f32 + code(opHorner):
			*in[float32](m, s.d) = s.terms().horner(*in[float32](m, s.a), *in[float32](m, s.b))
		case f32 + code(trace.OpLessEqual):
			*in[uint32](m, s.d) = truth(*in[float32](m, s.a) <= *in[float32](m, s.b))
		case f32 + code(trace.OpEqual):
			*in[uint32](m, s.d) = truth(*in[float32](m, s.a) == *in[float32](m, s.b))
		case f32 + code(opMin):
			*in[uint32](m, s.d) = choose(*in[float32](m, s.a) < *in[float32](m, s.b), *in[uint32](m, s.a), *in[uint32](m, s.b))
		case f32 + code(opMax):
			*in[uint32](m, s.d) = choose(*in[float32](m, s.a) < *in[float32](m, s.b), *in[uint32](m, s.b), *in[uint32](m, s.a))

		case f64 + code(trace.OpAdd):
			*in[float64](m, s.d) = *in[float64](m, s.a) + *in[float64](m, s.b)
		case f64 + code(trace.OpSub):
			*in[float64](m, s.d) = *in[float64](m, s.a) - *in[float64](m, s.b)
		case f64 + code(trace.OpMul):
			*in[float64](m, s.d) = *in[float64](m, s.a) * *in[float64](m, s.b)
		case f64 + code(trace.OpDiv):
			*in[float64](m, s.d) = *in[float64](m, s.a) / *in[float64](m, s.b)
		case f64 + code(opAddProduct):
			*in[float64](m, s.d) = *in[float64](m, s.c) + float64(*in[float64](m, s.a)**in[float64](m, s.b))
		case f64 + code(opSubProduct):
			*in[float64](m, s.d) = *in[float64](m, s.c) - float64(*in[float64](m, s.a)**in[float64](m, s.b))
		case f64 + code(trace.OpLess):
			*in[uint32](m, s.d) = truth(*in[float64](m, s.a) < *in[float64](m, s.b))

		default:
			loops[s.code](s, unsafe.Add(m, s.d), unsafe.Add(m, s.a), unsafe.Add(m, s.b), unsafe.Add(m, s.c), everyLane[:1])
		}
	}
}
