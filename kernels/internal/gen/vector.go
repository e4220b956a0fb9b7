package main

import (
	"math"

	"github.com/mmcloughlin/avo/attr"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// This file holds all that differs between the widths, but for the product's tiles and the transposition's loads.

// vector is a register of float32 or int32 lanes. Operations that return one leave their operands alone.
type vector = reg.VecVirtual

// mask picks lanes: a vector of all-ones and zeros in AVX2, and a mask register in AVX-512.
type mask = reg.Register

func (e *emitter) lanes() int {
	if e.wide {
		return 16
	}
	return 8
}

func (e *emitter) vectorBytes() int { return e.lanes() * floatBytes }

func (e *emitter) vector() vector {
	if e.wide {
		return e.ZMM()
	}
	return e.YMM()
}

func (e *emitter) mask() mask {
	if e.wide {
		return e.K()
	}
	return e.YMM()
}

var (
	constantTable = operand.NewDataAddr(operand.NewStaticSymbol("constants"), 0)
	laneNumbers   = operand.NewDataAddr(operand.NewStaticSymbol("laneNumbers"), 0)
)

func (e *emitter) declareData() {
	words := make([]uint32, len(e.constants))
	for word, i := range e.constants {
		words[i] = word
	}
	e.StaticGlobal(constantTable.Symbol.Name)
	e.DataAttributes(attr.RODATA | attr.NOPTR)
	for _, word := range words {
		e.AppendDatum(operand.U32(word))
	}
	e.StaticGlobal(laneNumbers.Symbol.Name)
	e.DataAttributes(attr.RODATA | attr.NOPTR)
	for lane := range laneGroup {
		e.AppendDatum(operand.U32(lane))
	}
}

func (e *emitter) broadcast(source operand.Op) vector {
	v := e.vector()
	e.VBROADCASTSS(source, v)
	return v
}

// scalar broadcasts a parameter of 32 bits.
func (e *emitter) scalar(name string) vector {
	return e.broadcast(e.argument(name))
}

func (e *emitter) bits(word uint32) vector {
	if _, ok := e.constants[word]; !ok {
		e.constants[word] = len(e.constants)
	}
	return e.broadcast(constantTable.Offset(e.constants[word] * floatBytes))
}

func (e *emitter) constant(x float32) vector { return e.bits(math.Float32bits(x)) }

func (e *emitter) zero() vector {
	v := e.vector()
	e.VXORPS(v, v, v)
	return v
}

// load reads the live lanes, all if the mask is nil, and zeroes the others without touching their memory.
func (e *emitter) load(source operand.Mem, live mask) vector {
	v := e.vector()
	e.loadInto(v, source, live)
	return v
}

func (e *emitter) loadInto(v vector, source operand.Mem, live mask) {
	switch {
	case live == nil:
		e.VMOVUPS(source, v)
	case e.wide:
		e.VMOVUPS_Z(source, live, v)
	default:
		e.VMASKMOVPS(source, live, v)
	}
}

func (e *emitter) store(target operand.Mem, v vector, live mask) {
	switch {
	case live == nil:
		e.VMOVUPS(v, target)
	case e.wide:
		e.VMOVUPS(v, live, target)
	default:
		e.VMASKMOVPS(v, live, target)
	}
}

// firstLanes picks the lanes under count, which may be negative or past the last.
func (e *emitter) firstLanes(count reg.GPVirtual) mask {
	counts, m := e.vector(), e.mask()
	e.VMOVD(count.As32(), counts.AsX())
	e.VPBROADCASTD(counts.AsX(), counts)
	e.VPCMPGTD(laneNumbers, counts, m)
	return m
}

// predicate is a comparison of VCMPPS. The negated ones hold for NaN.
type predicate uint8

const (
	ordered   predicate = 0x07
	notLess   predicate = 0x15
	notAtMost predicate = 0x16
)

func (e *emitter) compare(a vector, p predicate, b vector) mask {
	m := e.mask()
	e.VCMPPS(operand.U8(p), b, a, m)
	return m
}

// keep zeroes the lanes that m does not pick, whatever they held.
func (e *emitter) keep(m mask, a vector) vector {
	v := e.vector()
	e.keepInto(v, m, a)
	return v
}

func (e *emitter) keepInto(v vector, m mask, a vector) {
	if e.wide {
		e.VMOVAPS_Z(a, m, v)
	} else {
		e.VANDPS(a, m, v)
	}
}

// foldTo8 adds the halves of a wide vector.
func (e *emitter) foldTo8(v vector) vector {
	if !e.wide {
		return v
	}
	half := e.YMM()
	e.VEXTRACTF32X8(operand.U8(1), v, half)
	e.VADDPS(v.AsY(), half, half)
	return half
}

// foldTo4 adds the halves of a vector of 8 lanes.
func (e *emitter) foldTo4(v vector) vector {
	half := e.XMM()
	e.VEXTRACTF128(operand.U8(1), v, half)
	e.VADDPS(v.AsX(), half, half)
	return half
}

// pairUp adds the lanes of a and of b in pairs, within each half of 8: two sums of a, and then two of b.
func (e *emitter) pairUp(a, b vector) vector {
	even, odd := e.YMM(), e.YMM()
	e.VSHUFPS(operand.U8(0b10_00_10_00), b, a, even)
	e.VSHUFPS(operand.U8(0b11_01_11_01), b, a, odd)
	e.VADDPS(odd, even, even)
	return even
}

// addLowest adds the lowest lane to the number that a register points to.
func (e *emitter) addLowest(pointer reg.Register, v vector) {
	sum := e.XMM()
	e.VADDSS(at(pointer), v, sum)
	e.VMOVSS(sum, at(pointer))
}

// total adds all lanes, into the lowest.
func (e *emitter) total(v vector) vector {
	sum := e.foldTo4(e.foldTo8(v))
	e.VHADDPS(sum, sum, sum)
	e.VHADDPS(sum, sum, sum)
	return sum
}

// returnTotal adds all lanes, into the named float32 result.
func (e *emitter) returnTotal(name string, v vector) {
	result, err := e.Return(name).Resolve()
	if err != nil {
		panic(err)
	}
	e.VMOVSS(e.total(v), result.Addr)
}

type instruction = func(...operand.Op)

func (e *emitter) unary(op instruction, a operand.Op) vector {
	v := e.vector()
	op(a, v)
	return v
}

func (e *emitter) binary(op instruction, a vector, b operand.Op) vector {
	v := e.vector()
	op(b, a, v)
	return v
}

func (e *emitter) clone(a vector) vector  { return e.unary(e.VMOVAPS, a) }
func (e *emitter) add(a, b vector) vector { return e.binary(e.VADDPS, a, b) }
func (e *emitter) sub(a, b vector) vector { return e.binary(e.VSUBPS, a, b) }
func (e *emitter) mul(a, b vector) vector { return e.binary(e.VMULPS, a, b) }
func (e *emitter) div(a, b vector) vector { return e.binary(e.VDIVPS, a, b) }
func (e *emitter) abs(a vector) vector    { return e.binary(e.VANDPS, a, e.bits(1<<31-1)) }

// atMost and atLeast keep a NaN in x: the instructions return their last source if either is NaN.
func (e *emitter) atMost(x, limit vector) vector  { return e.binary(e.VMINPS, limit, x) }
func (e *emitter) atLeast(x, limit vector) vector { return e.binary(e.VMAXPS, limit, x) }

func (e *emitter) clip(x, low, high vector) vector { return e.atMost(e.atLeast(x, low), high) }

// addTo is sum += a, in place.
func (e *emitter) addTo(sum, a vector) { e.VADDPS(a, sum, sum) }

// addProduct is sum += a * b, in place and rounded once. It returns sum.
func (e *emitter) addProduct(sum, a vector, b operand.Op) vector {
	e.VFMADD231PS(b, a, sum)
	return sum
}

// subProduct is sum -= a * b, likewise.
func (e *emitter) subProduct(sum, a, b vector) vector {
	e.VFNMADD231PS(b, a, sum)
	return sum
}

// horner is a polynomial, whose coefficients start at the lowest power.
func (e *emitter) horner(x vector, coefficients []vector) vector {
	sum := e.clone(coefficients[len(coefficients)-1])
	for i := len(coefficients) - 2; i >= 0; i-- {
		e.VFMADD213PS(coefficients[i], x, sum)
	}
	return sum
}
