package amd64

import (
	"encoding/binary"
	"math/bits"
)

// The encodings are those of Intel's Software Developer's Manual, volume 2, chapter 2.

// register is the number of a general, vector or mask register. The instruction says which.
type register uint8

const (
	rax register = iota
	rcx
	rdx
	rbx
	rsp
	rbp
	rsi
	rdi
	r8
	r9
	r10
	r11
	r12
	r13
	_ // Go keeps the goroutine here
	r15
)

// operand is a register, or the memory at base + scale*index + offset.
type operand struct {
	base, index register
	scale       uint8 // 0 if there is no index
	memory      bool
	offset      int32
}

func direct(r register) operand { return operand{base: r} }

func at(base register, offset int) operand {
	return operand{base: base, memory: true, offset: int32(offset)}
}

func (o operand) plus(offset int) operand {
	o.offset += int32(offset)
	return o
}

func (o operand) indexed(index register, scale uint8) operand {
	o.index, o.scale = index, scale
	return o
}

// The sizes of vectors, in bytes.
const (
	xmm = 16
	ymm = 32
	zmm = 64
)

// assembler collects machine code.
type assembler struct{ code []byte }

func (a *assembler) bytes(values ...byte) {
	for _, b := range values { //nolint:staticcheck // for so few, this is faster than a copy
		a.code = append(a.code, b)
	}
}

func (a *assembler) word(w int) {
	a.code = append(a.code, byte(w), byte(w>>8), byte(w>>16), byte(w>>24))
}

// align pads with int3.
func (a *assembler) align(boundary int) {
	for len(a.code)%boundary != 0 {
		a.bytes(0xCC)
	}
}

// modRM encodes the two operands that follow an opcode. An offset of one byte counts in units.
func (a *assembler) modRM(reg register, rm operand, unit int32) {
	fields, base := byte(reg&7)<<3, byte(rm.base&7)
	if !rm.memory {
		a.bytes(0xC0 | fields | base)
		return
	}
	const noOffset, shortOffset, longOffset = 0x00, 0x40, 0x80
	mode, short := byte(longOffset), rm.offset>>bits.TrailingZeros32(uint32(unit))
	switch {
	case rm.offset == 0 && base != byte(rbp):
		mode = noOffset
	case int32(int8(short))*unit == rm.offset:
		mode = shortOffset
	}
	// The number of rsp means that a byte of scale, index and base follows, and in that byte that there is no index.
	switch {
	case rm.scale != 0:
		a.bytes(mode|fields|byte(rsp), byte(bits.TrailingZeros8(rm.scale))<<6|byte(rm.index&7)<<3|base)
	case base == byte(rsp):
		a.bytes(mode|fields|byte(rsp), byte(rsp)<<3|base)
	default:
		a.bytes(mode | fields | base)
	}
	switch mode {
	case shortOffset:
		a.bytes(byte(short))
	case longOffset:
		a.word(int(rm.offset))
	}
}

// extensions are the bits R, X and B, which reach the registers from 8 on.
func extensions(reg register, rm operand) byte {
	return byte(reg>>3&1<<2 | rm.index>>3&1<<1 | rm.base>>3&1)
}

// scalar encodes an instruction on general registers.
func (a *assembler) scalar(op scalarOp, reg register, rm operand) {
	rex := extensions(reg, rm)
	if op.wide {
		rex |= 8
	}
	if rex != 0 {
		a.bytes(0x40 | rex)
	}
	if op.code > 0xFF {
		a.bytes(byte(op.code >> 8))
	}
	a.bytes(byte(op.code))
	a.modRM(reg|op.digit, rm, 1)
}

// scalarWith encodes an instruction that ends in a constant of 32 bits.
func (a *assembler) scalarWith(op scalarOp, reg register, rm operand, constant int) {
	a.scalar(op, reg, rm)
	a.word(constant)
}

// vector encodes an instruction on vectors of a size. An instruction with no second source takes 0 for it.
func (a *assembler) vector(op vectorOp, size int, reg, source register, rm operand, immediate ...byte) {
	a.masked(op, size, reg, source, rm, 0)
	a.bytes(immediate...)
}

// masked is vector under a mask register, or under none if that is 0. It uses EVEX only where VEX cannot do.
func (a *assembler) masked(op vectorOp, size int, reg, source register, rm operand, mask register) {
	reg |= op.digit
	rxb, length, unit := extensions(reg, rm), byte(size/ymm), int32(1)
	sourceAndPrefix := byte(^source&15)<<3 | op.prefix
	switch {
	case op.evex || size == zmm || mask != 0 || reg|source|rm.base >= 16:
		rxb |= byte(rm.base >> 4 << 1)
		if op.double {
			sourceAndPrefix |= 0x80
		}
		a.bytes(0x62, ^rxb<<5|byte(^reg&16)|op.table, sourceAndPrefix|4, length<<5|byte(^source&16>>1|mask), op.code)
		unit = op.memoryBytes(size)
	case rxb&3 == 0 && op.table == table0F:
		a.bytes(0xC5, ^rxb&4<<5|length<<2|sourceAndPrefix, op.code)
	default:
		a.bytes(0xC4, ^rxb<<5|op.table, length<<2|sourceAndPrefix, op.code)
	}
	a.modRM(reg, rm, unit)
}

// condition is that of a jump.
type condition byte

const (
	ifBelow   condition = 2
	ifZero    condition = 4
	ifNotZero condition = 5
)

// jump goes to a place in the code. One that goes forward is given any, and mended by land.
func (a *assembler) jump(when condition, target int) (end int) {
	a.bytes(0x0F, 0x80|byte(when))
	a.word(target - len(a.code) - 4)
	return len(a.code)
}

// land makes the jump that ended at a place come here.
func (a *assembler) land(end int) {
	binary.LittleEndian.PutUint32(a.code[end-4:], uint32(len(a.code)-end))
}

// locate puts the address of a place in the code into one of the first eight registers.
func (a *assembler) locate(to register, target int) {
	a.bytes(0x48, 0x8D, byte(to)<<3|byte(rbp))
	a.word(target - len(a.code) - 4)
}

// leave returns. It clears the upper halves of the vectors, which would slow down Go's SSE instructions.
func (a *assembler) leave() { a.bytes(0xC5, 0xF8, 0x77, 0xC3) }
