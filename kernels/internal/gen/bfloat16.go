package main

import (
	"fmt"

	"github.com/mmcloughlin/avo/ir"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// A pair is two bfloat16s in the place of one float32. The first is in the upper half, which VDPBF16PS adds first.

func (e *emitter) declareBFloat16() {
	const matrices = "dst, src *float32, rows, columns, dstRow, srcRow int"
	e.routine("roundVector", matrices, "", "is dst[i][j] = round(src[i][j]), for i < rows and j < columns. Strides are in bytes.",
		func() { e.withoutDenormals(e.round) })
	e.pairedRoutine("pairRowsVector", matrices,
		"is dst[i/2][j] = pair(src[i][j], src[i+1][j]), for even i < rows and j < columns. An odd row is paired with zeros.", e.pairRows)
	e.pairedRoutine("pairColumnsVector", matrices,
		"is dst[i][j/2] = pair(src[i][j], src[i][j+1]), for i < rows and even j < columns. An odd column is paired with zeros.", e.pairColumns)
	e.pairedRoutine("pairProductVector", productParameters,
		"is productVector for an a and a b of pairs, so that each step of k adds two products.", func() { e.withoutDenormals(e.product) })
}

// pairedRoutine emits body for processors that have AVX512_BF16, and for no others.
func (e *emitter) pairedRoutine(name, parameters, doc string, body func()) {
	e.function(name, fmt.Sprintf("func(%s)", parameters), doc)
	e.wide, e.paired = true, true
	body()
	e.leave()
}

// round gives what VCVTNE2PS2BF16 gives. Multiplying by 1 makes a denormal number zero, and moves a NaN's mark to its upper half.
func (e *emitter) round() {
	one, lowest, almostHalf, upper := e.constant(1), e.bits(1), e.bits(0x7fff), e.bits(0xffff0000)
	e.eachRow(func(dst, src reg.Register) {
		e.eachElement(e.argument("columns"), func(j reg.Register, live mask) {
			x, odd := e.mul(e.load(element(src, j), live), one), e.vector()
			e.VPSRLD(operand.U8(16), x, odd)
			carry := e.keep(e.compare(x, ordered, x), e.binary(e.VPADDD, e.binary(e.VANDPS, odd, lowest), almostHalf))
			e.store(element(dst, j), e.binary(e.VANDPS, e.binary(e.VPADDD, x, carry), upper), live)
		})
	})
}

func (e *emitter) eachRow(body func(dst, src reg.Register)) {
	dst, src := e.integer("dst"), e.integer("src")
	e.repeat(e.integer("rows"), func() {
		body(dst, src)
		e.ADDQ(e.argument("dstRow"), dst)
		e.ADDQ(e.argument("srcRow"), src)
	})
}

// pairs rounds the 32 numbers of two vectors, and puts them in the order that a table gives.
func (e *emitter) pairs(first, second, order vector) vector {
	v := e.vector()
	e.VPERMW(e.binary(e.VPACKUSDW, second, first), order, v) // VCVTNE2PS2BF16
	return v
}

func (e *emitter) pairRows() {
	order, dst, src, next, left := e.load(symbol("rowPairs"), nil), e.integer("dst"), e.integer("src"), e.GP64(), e.integer("rows")
	row := func(second func(j reg.Register, live mask) vector) {
		e.eachElement(e.argument("columns"), func(j reg.Register, live mask) {
			e.store(element(dst, j), e.pairs(e.load(element(src, j), live), second(j, live), order), live)
		})
	}
	srcRow := e.integer("srcRow")
	e.consume(left, 2, 2, func() {
		e.LEAQ(at(src).Idx(srcRow, 1), next)
		row(func(j reg.Register, live mask) vector { return e.load(element(next, j), live) })
		e.LEAQ(at(src).Idx(srcRow, 2), src)
		e.ADDQ(e.argument("dstRow"), dst)
	})
	e.consume(left, 1, 1, func() { row(func(reg.Register, mask) vector { return e.zero() }) })
}

func (e *emitter) pairColumns() {
	order, both := e.load(symbol("columnPairs"), nil), 2*e.lanes()
	e.eachRow(func(dst, src reg.Register) {
		left, j := e.integer("columns"), e.zeroInteger()
		convert := func(first, second, result mask) {
			from := at(src).Idx(j, 2*floatBytes)
			e.store(element(dst, j), e.pairs(e.load(from, first), e.load(from.Offset(e.vectorBytes()), second), order), result)
			e.ADDQ(imm(e.lanes()), j)
		}
		e.consume(left, both, both, func() { convert(nil, nil, nil) })
		e.consume(left, 1, both, func() {
			beyond, pairs := e.GP64(), e.GP64()
			e.LEAQ(at(left).Offset(-e.lanes()), beyond)
			e.LEAQ(at(left).Offset(1), pairs)
			e.SHRQ(operand.U8(1), pairs)
			convert(e.firstLanes(left), e.firstLanes(beyond), e.firstLanes(pairs))
		})
	})
}

// Neither avo nor Go's assembler knows the bfloat16 instructions. Others that use their registers alike stand in for them until
// the registers are allocated. All are EVEX.512.0F38.W0.
var standIns = map[string]struct {
	name           string
	prefix, opcode uint32
}{
	"VPDPWSSD":  {"VDPBF16PS", 0b10, 0x52},      // F3
	"VPACKUSDW": {"VCVTNE2PS2BF16", 0b11, 0x72}, // F2
}

// encodeStandIns writes the bytes of the instructions that were meant, whose operands must be three registers.
func encodeStandIns(function *ir.Function) error {
	for _, instruction := range function.Instructions() {
		meant, ok := standIns[instruction.Opcode]
		if !ok {
			continue
		}
		var numbers [3]uint32
		for i, op := range instruction.Operands {
			r, ok := op.(reg.Physical)
			if !ok || !operand.IsZMM(op) {
				return fmt.Errorf("%s: %s takes %s", function.Name, meant.name, op.Asm())
			}
			numbers[i] = uint32(r.PhysicalIndex())
		}
		rm, v, dst := numbers[0], numbers[1], numbers[2]
		not := func(number uint32, bit int) uint32 { return ^number >> bit & 1 }
		p0 := not(dst, 3)<<7 | not(rm, 4)<<6 | not(rm, 3)<<5 | not(dst, 4)<<4 | 0b10
		p1 := ^v&15<<3 | 0b100 | meant.prefix
		p2 := 0b10<<5 | not(v, 4)<<3
		modRM := 0b11<<6 | dst&7<<3 | rm&7
		instruction.Opcode, instruction.Operands = fmt.Sprintf("LONG $%#08x; WORD $%#04x // %s Z%d, Z%d, Z%d",
			p2<<24|p1<<16|p0<<8|0x62, modRM<<8|meant.opcode, meant.name, rm, v, dst), nil
	}
	return nil
}
