package interpret

import (
	"math"
	"math/bits"
	"unsafe"

	"github.com/rltrain/rltrain/kernels/random"
	"github.com/rltrain/rltrain/kernels/trace"
)

// loop does a step in some lanes.
type loop func(s *step, d, a, b, c pointer, active []uint8)

type (
	pointer = unsafe.Pointer
	float   interface{ float32 | float64 }
	number  interface{ float | int32 }
	word    interface{ uint32 | uint64 }
)

// lane is the sum of two numbers, of which the second is a constant in an unrolled loop and so becomes part of an address.
type lane struct{ first, more uintptr }

func at[T any](register pointer, l lane) *T {
	var x T
	return (*T)(unsafe.Add(unsafe.Add(register, l.first*unsafe.Sizeof(x)), l.more*unsafe.Sizeof(x)))
}

// each is a loop over the lanes, which is unrolled if the list has no gap. It returns a function because Go inlines a far
// larger one of those, and then the body too.
func each(active []uint8) func(body func(lane)) {
	return func(body func(lane)) {
		l, n := uintptr(0), uintptr(len(active))
		if n >= 8 && uintptr(active[n-1]) == n-1 {
			for ; l+8 <= n; l += 8 {
				body(lane{l, 0})
				body(lane{l, 1})
				body(lane{l, 2})
				body(lane{l, 3})
				body(lane{l, 4})
				body(lane{l, 5})
				body(lane{l, 6})
				body(lane{l, 7})
			}
		}
		for ; l < n; l++ {
			body(lane{first: uintptr(active[l])})
		}
	}
}

func truth(holds bool) uint32 {
	if holds {
		return 1
	}
	return 0
}

func choose[T word](condition bool, a, b T) T {
	if condition {
		b = a
	}
	return b
}

// element is what lies so far into a lane's array, given the register that has its address.
func element[T any](array pointer, l lane, offset int) *T {
	var x T
	return (*T)(unsafe.Add(*at[pointer](array, l), offset*int(unsafe.Sizeof(x))))
}

// offset is that of the step's element, given the changing part of its index.
func (r reach) offset(index uint32) int { return int(min(r.index+index, r.last)) * int(r.stride) }

// loops holds them by their codes.
var loops = func() (all [math.MaxUint8 + 1]loop) {
	for kind, l := range map[code][operationsCount]loop{i32: integerLoops(), f32: floatLoops[float32, uint32](), f64: floatLoops[float64, uint64]()} {
		copy(all[kind:], l[:])
	}
	all[f32+code(opHorner)] = horner
	return all
}()

func numberLoops[T number, W word]() [operationsCount]loop {
	return [operationsCount]loop{
		trace.OpAdd: add[T], trace.OpSub: subtract[T], trace.OpMul: multiply[T],
		opAddProduct: addProduct[T], opSubProduct: subProduct[T], opProductSub: productSub[T],
		trace.OpLess: less[T], trace.OpLessEqual: lessEqual[T], trace.OpEqual: equal[T],
		trace.OpAnd: and[W], trace.OpXor: xor[W], trace.OpSelect: selectWord[W], opCopy: copyWord[W],
		opMin: minimum[T, W], opMax: maximum[T, W],
		opToFloat32: convert[T, float32], opToFloat64: convert[T, float64], opToInt32: convert[T, int32],
		trace.OpLoad: load[W], trace.OpStore: store[W], opLoadAt: loadAt[W], opStoreAt: storeAt[W], trace.OpInit: fill[W],
	}
}

func floatLoops[T float, W word]() [operationsCount]loop {
	l := numberLoops[T, W]()
	l[trace.OpDiv], l[trace.OpSqrt], l[trace.OpFloor], l[trace.OpRound] = divide[T], sqrt[T], floor[T], round[T]
	return l
}

func integerLoops() [operationsCount]loop {
	l := numberLoops[int32, uint32]()
	l[trace.OpDiv], l[trace.OpOr], l[opXorRotated] = divideIntegers, or, xorRotated
	l[trace.OpShiftLeft], l[trace.OpShiftRight], l[opDraw], l[opStream] = shiftLeft, shiftRight, draw, stream
	return l
}

func add[T number](_ *step, d, a, b, _ pointer, active []uint8) {
	each(active)(func(l lane) { *at[T](d, l) = *at[T](a, l) + *at[T](b, l) })
}

func subtract[T number](_ *step, d, a, b, _ pointer, active []uint8) {
	each(active)(func(l lane) { *at[T](d, l) = *at[T](a, l) - *at[T](b, l) })
}

func multiply[T number](_ *step, d, a, b, _ pointer, active []uint8) {
	each(active)(func(l lane) { *at[T](d, l) = *at[T](a, l) * *at[T](b, l) })
}

func divide[T float](_ *step, d, a, b, _ pointer, active []uint8) {
	each(active)(func(l lane) { *at[T](d, l) = *at[T](a, l) / *at[T](b, l) })
}

func divideIntegers(_ *step, d, a, b, _ pointer, active []uint8) {
	each(active)(func(l lane) { *at[int32](d, l) = *at[int32](a, l) / max(*at[int32](b, l), 1) })
}

// product is rounded. Without the conversion, Go would fuse it with a sum on arm64.
func product[T number](a, b T) T { return T(a * b) } //nolint:unconvert // see above

func addProduct[T number](_ *step, d, a, b, c pointer, active []uint8) {
	each(active)(func(l lane) { *at[T](d, l) = *at[T](c, l) + product(*at[T](a, l), *at[T](b, l)) })
}

func subProduct[T number](_ *step, d, a, b, c pointer, active []uint8) {
	each(active)(func(l lane) { *at[T](d, l) = *at[T](c, l) - product(*at[T](a, l), *at[T](b, l)) })
}

func productSub[T number](_ *step, d, a, b, c pointer, active []uint8) {
	each(active)(func(l lane) { *at[T](d, l) = product(*at[T](a, l), *at[T](b, l)) - *at[T](c, l) })
}

type terms struct{ first, second, third float32 }

func (r reach) terms() terms {
	return terms{math.Float32frombits(r.index), math.Float32frombits(r.last), math.Float32frombits(r.stride)}
}

func (k terms) horner(a, b float32) float32 {
	return k.third - float32((k.second-float32((k.first-float32(a*b))*b))*b)
}

func horner(s *step, d, a, b, _ pointer, active []uint8) {
	k := s.terms()
	each(active)(func(l lane) { *at[float32](d, l) = k.horner(*at[float32](a, l), *at[float32](b, l)) })
}

func sqrt[T float](_ *step, d, a, _, _ pointer, active []uint8) {
	each(active)(func(l lane) { *at[T](d, l) = T(math.Sqrt(float64(*at[T](a, l)))) })
}

func floor[T float](_ *step, d, a, _, _ pointer, active []uint8) {
	each(active)(func(l lane) { *at[T](d, l) = T(math.Floor(float64(*at[T](a, l)))) })
}

func round[T float](_ *step, d, a, _, _ pointer, active []uint8) {
	each(active)(func(l lane) { *at[T](d, l) = T(math.RoundToEven(float64(*at[T](a, l)))) })
}

func convert[From, To number](_ *step, d, a, _, _ pointer, active []uint8) {
	each(active)(func(l lane) { *at[To](d, l) = To(*at[From](a, l)) })
}

func less[T number](_ *step, d, a, b, _ pointer, active []uint8) {
	each(active)(func(l lane) { *at[uint32](d, l) = truth(*at[T](a, l) < *at[T](b, l)) })
}

func lessEqual[T number](_ *step, d, a, b, _ pointer, active []uint8) {
	each(active)(func(l lane) { *at[uint32](d, l) = truth(*at[T](a, l) <= *at[T](b, l)) })
}

func equal[T number](_ *step, d, a, b, _ pointer, active []uint8) {
	each(active)(func(l lane) { *at[uint32](d, l) = truth(*at[T](a, l) == *at[T](b, l)) })
}

func and[T word](_ *step, d, a, b, _ pointer, active []uint8) {
	each(active)(func(l lane) { *at[T](d, l) = *at[T](a, l) & *at[T](b, l) })
}

func xor[T word](_ *step, d, a, b, _ pointer, active []uint8) {
	each(active)(func(l lane) { *at[T](d, l) = *at[T](a, l) ^ *at[T](b, l) })
}

func or(_ *step, d, a, b, _ pointer, active []uint8) {
	each(active)(func(l lane) { *at[uint32](d, l) = *at[uint32](a, l) | *at[uint32](b, l) })
}

func shiftLeft(_ *step, d, a, b, _ pointer, active []uint8) {
	each(active)(func(l lane) { *at[uint32](d, l) = *at[uint32](a, l) << (*at[uint32](b, l) & 31) })
}

func shiftRight(_ *step, d, a, b, _ pointer, active []uint8) {
	each(active)(func(l lane) { *at[uint32](d, l) = *at[uint32](a, l) >> (*at[uint32](b, l) & 31) })
}

func xorRotated(s *step, d, a, _, c pointer, active []uint8) {
	by := int(s.index)
	each(active)(func(l lane) { *at[uint32](d, l) = *at[uint32](c, l) ^ bits.RotateLeft32(*at[uint32](a, l), by) })
}

func selectWord[T word](_ *step, d, a, b, c pointer, active []uint8) {
	each(active)(func(l lane) { *at[T](d, l) = choose(*at[uint32](a, l) != 0, *at[T](b, l), *at[T](c, l)) })
}

// minimum chooses between words, since Go would branch to choose between floats.
func minimum[T number, W word](_ *step, d, a, b, _ pointer, active []uint8) {
	each(active)(func(l lane) { *at[W](d, l) = choose(*at[T](a, l) < *at[T](b, l), *at[W](a, l), *at[W](b, l)) })
}

func maximum[T number, W word](_ *step, d, a, b, _ pointer, active []uint8) {
	each(active)(func(l lane) { *at[W](d, l) = choose(*at[T](a, l) < *at[T](b, l), *at[W](b, l), *at[W](a, l)) })
}

func draw(s *step, d, a, b, c pointer, active []uint8) {
	each(active)(func(l lane) { *at[uint32](d, l) = keyAt(a, b, l).At(*at[uint32](c, l), s.index)[s.last] })
}

func stream(s *step, d, a, b, c pointer, active []uint8) {
	each(active)(func(l lane) { *at[uint32](d, l) = keyAt(a, b, l).At(s.index, *at[uint32](c, l))[s.last] })
}

func keyAt(a, b pointer, l lane) random.Key { return random.Key{*at[uint32](a, l), *at[uint32](b, l)} }

func copyWord[T word](_ *step, d, a, _, _ pointer, active []uint8) {
	each(active)(func(l lane) { *at[T](d, l) = *at[T](a, l) })
}

func load[T word](s *step, d, a, _, _ pointer, active []uint8) {
	offset := s.offset(0)
	each(active)(func(l lane) { *at[T](d, l) = *element[T](a, l, offset) })
}

func store[T word](s *step, _, a, _, c pointer, active []uint8) {
	offset := s.offset(0)
	each(active)(func(l lane) { *element[T](a, l, offset) = *at[T](c, l) })
}

func loadAt[T word](s *step, d, a, b, _ pointer, active []uint8) {
	reach := s.reach
	each(active)(func(l lane) { *at[T](d, l) = *element[T](a, l, reach.offset(*at[uint32](b, l))) })
}

func storeAt[T word](s *step, _, a, b, c pointer, active []uint8) {
	reach := s.reach
	each(active)(func(l lane) { *element[T](a, l, reach.offset(*at[uint32](b, l))) = *at[T](c, l) })
}

func fill[T word](s *step, _, a, _, c pointer, active []uint8) {
	each(active)(func(l lane) {
		elements, value := unsafe.Slice(element[T](a, l, 0), s.last+1), *at[T](c, l)
		for i := range elements {
			elements[i] = value
		}
	})
}
