package main

import (
	"fmt"
	"strings"

	"github.com/mmcloughlin/avo/attr"
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/ir"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const (
	floatBytes   = 4
	featureBytes = 64 * floatBytes // one feature of a panel
	laneGroup    = 16              // what kernels.Padded rounds up to

	wideLabel = ir.Label("avx512")
)

// emitter adds control flow and width-generic vector operations to avo. As in Go's assembler, the destination of an
// instruction comes last, and its sources come in the reverse of Intel's order.
type emitter struct {
	*build.Context
	wide      bool // emitting AVX-512
	paired    bool // emitting for pairs of bfloat16s
	labels    int
	constants map[uint32]int // the index of each word in the table of constants
}

// function starts a routine.
func (e *emitter) function(name, signature, doc string) {
	e.Function(name)
	e.Attributes(attr.NOSPLIT)
	e.SignatureExpr(signature)
	e.Doc(strings.Split(name+" "+doc, "\n")...)
	e.Pragma("noescape")
	e.wide, e.paired, e.labels = false, false, 0
	e.align(64)
}

// align pads the code to a multiple of so many bytes. Otherwise a loop's speed moves by a few per cent with wherever the linker
// puts it.
func (e *emitter) align(bytes uint8) {
	e.Instruction(&ir.Instruction{Opcode: "PCALIGN", Operands: []operand.Op{operand.U8(bytes)}})
}

// routine emits body for both widths, behind a first parameter that chooses.
func (e *emitter) routine(name, parameters, results, doc string, body func()) {
	e.function(name, fmt.Sprintf("func(wide bool, %s) %s", parameters, results), doc)
	e.CMPB(e.argument("wide"), operand.U8(0))
	e.JNE(operand.LabelRef(wideLabel))
	body()
	e.leave()
	e.Label(string(wideLabel))
	e.wide = true
	body()
	e.leave()
}

// withoutDenormals makes body treat numbers under 1.2e-38 as zero. Processors take several times as long over those,
// and the gradients of a confident policy are full of them. Go never preempts assembly, so no other code sees the mode.
func (e *emitter) withoutDenormals(body func()) {
	const flushResults, flushOperands = 1 << 15, 1 << 6
	saved, changed := e.AllocLocal(4), e.AllocLocal(4)
	e.VSTMXCSR(saved)
	mode := e.GP32()
	e.MOVL(saved, mode)
	e.ORL(operand.U32(flushResults|flushOperands), mode)
	e.MOVL(mode, changed)
	e.VLDMXCSR(changed)
	body()
	e.VLDMXCSR(saved)
}

func (e *emitter) leave() {
	e.VZEROUPPER()
	e.RET()
}

// argument is where a parameter lies. A routine may change it there.
func (e *emitter) argument(name string) operand.Mem {
	parameter, err := e.Param(name).Resolve()
	if err != nil {
		panic(err)
	}
	return parameter.Addr
}

// integer loads a parameter that is an int or a pointer.
func (e *emitter) integer(name string) reg.GPVirtual { return e.copyOf(e.argument(name)) }

func (e *emitter) copyOf(source operand.Op) reg.GPVirtual {
	r := e.GP64()
	e.MOVQ(source, r)
	return r
}

func (e *emitter) zeroInteger() reg.GPVirtual {
	r := e.GP64()
	e.XORQ(r, r)
	return r
}

func imm(n int) operand.Op { return operand.I32(n) }

func at(base reg.Register) operand.Mem { return operand.Mem{Base: base} }

// element addresses base[index] in an array of float32.
func element(base, index reg.Register) operand.Mem { return at(base).Idx(index, floatBytes) }

// symbol addresses a variable of package kernels.
func symbol(name string) operand.Mem {
	return operand.NewDataAddr(operand.Symbol{Name: "·" + name}, 0)
}

func (e *emitter) newLabel(name string) operand.LabelRef {
	e.labels++
	return operand.LabelRef(fmt.Sprintf("%s%d", name, e.labels))
}

func (e *emitter) place(label operand.LabelRef) { e.Label(string(label)) }

// repeat runs body count times, at least once, and uses count up.
func (e *emitter) repeat(count operand.Op, body func()) {
	top := e.newLabel("repeat")
	e.align(32)
	e.place(top)
	body()
	e.DECQ(count)
	e.JNZ(top)
}

// consume runs body, and then takes step from left, for as long as left is at least need.
func (e *emitter) consume(left operand.Op, need, step int, body func()) {
	top, done := e.newLabel("while"), e.newLabel("done")
	e.CMPQ(left, imm(need))
	e.JLT(done)
	e.align(32)
	e.place(top)
	body()
	e.SUBQ(imm(step), left)
	e.CMPQ(left, imm(need))
	e.JGE(top)
	e.place(done)
}

// branch runs yes if the named bool parameter is set, and otherwise no.
func (e *emitter) branch(flag string, yes, no func()) { e.cases(flag, no, yes) }

// cases runs the body that the named uint8 parameter counts to, from 0.
func (e *emitter) cases(parameter string, bodies ...func()) {
	done := e.newLabel("done")
	last := len(bodies) - 1
	for i, body := range bodies[:last] {
		next := e.newLabel("case")
		e.CMPB(e.argument(parameter), operand.U8(i))
		e.JNE(next)
		body()
		e.JMP(done)
		e.place(next)
	}
	bodies[last]()
	e.place(done)
}

// eachElement runs body over count consecutive floats, a vector at a time. The mask is nil except at a ragged end.
func (e *emitter) eachElement(count operand.Op, body func(index reg.Register, live mask)) {
	left, index := e.copyOf(count), e.zeroInteger()
	e.consume(left, e.lanes(), e.lanes(), func() {
		body(index, nil)
		e.ADDQ(imm(e.lanes()), index)
	})
	e.consume(left, 1, e.lanes(), func() { body(index, e.firstLanes(left)) })
}

// eachLane runs body on the vectors that cover the parameter n's lanes, with the index of each one's first lane.
func (e *emitter) eachLane(body func(lane reg.Register)) {
	lane, top := e.zeroInteger(), e.newLabel("lanes")
	e.align(32)
	e.place(top)
	body(lane)
	e.ADDQ(imm(e.lanes()), lane)
	e.CMPQ(lane, e.argument("n"))
	e.JLT(top)
}

// operand addresses element index of the named pointer parameter.
func (e *emitter) operand(name string, index reg.Register) operand.Mem {
	return element(e.integer(name), index)
}
