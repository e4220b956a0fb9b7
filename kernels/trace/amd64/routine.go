package amd64

import (
	"unsafe"

	"github.com/rltrain/rltrain/kernels/trace"
	"github.com/rltrain/rltrain/kernels/trace/lanes"
)

// What the general registers hold. The first three are set by call. Besides these, rax and rdx are for any instruction's
// use, and bases has its own. The stack, and the registers in which Go keeps its frame and its goroutine, are left alone.
const (
	scratchBase  = rbx
	laneList     = r9
	vectorsLeft  = r8
	constantBase = rcx
	argumentList = rsi // the span's
	rowInSpan    = rdi
	laneBits     = r10
)

// The scratch memory starts with two vectors for any instruction's use. For mixed rows, each lane's pointer to each argument
// comes next. The rest is slots.
const (
	firstSpare, secondSpare = 0, zmm
	pointerTable            = 2 * zmm

	wordBytes, pointerBytes = 4, 8
)

// routine is the code of a program for one size of vector, while it is written.
type routine struct {
	*assembler
	*lanes.Program
	avx512 bool
	size   int      // of a vector
	spare  register // the one vector register that the allocator does not have
	slots  int      // where they start

	jumps [][]int // to each label
	loops []int   // the heads of those that have not ended
	bases bases
	inK1  lanes.Operand // the truth values that k1 holds too
}

func (r *routine) lanes() int { return r.size / wordBytes }

// writeRoutine appends the code, and returns where it starts and how much scratch memory it needs.
func (a *assembler) writeRoutine(p *lanes.Program, size int, avx512 bool) (entry, scratchBytes int) {
	r := &routine{assembler: a, Program: p, avx512: avx512, size: size, spare: 15, slots: pointerTable, jumps: make([][]int, p.Labels)}
	if size == zmm {
		r.spare = 31
	}
	if p.Rows == lanes.Mixed {
		r.slots += (len(p.Function.Arguments)*r.lanes()*pointerBytes + zmm - 1) &^ (zmm - 1)
	}
	constants := r.writeConstants()
	entry = len(a.code)
	a.locate(constantBase, constants)

	var slots int
	if p.Rows == lanes.Mixed {
		r.readLanes()
		slots = p.Allocate(int(r.spare), r.instruction)
	} else {
		r.readLane()
		next := len(a.code)
		r.fillGiven()
		slots = p.Allocate(int(r.spare), r.instruction)
		a.scalar(lea, rowInSpan, at(rowInSpan, r.lanes()))
		a.scalar(decrement, 0, direct(vectorsLeft))
		a.jump(ifNotZero, next)
	}
	a.leave()
	return entry, r.slots + slots*size
}

// writeConstants writes each as a whole vector, so that it can be an operand. Just before them lie the lanes' numbers.
func (r *routine) writeConstants() (start int) {
	r.align(zmm)
	for lane := range r.lanes() {
		r.word(lane)
	}
	start = len(r.code)
	for _, bits := range r.Constants {
		for range r.lanes() {
			r.word(int(bits))
		}
	}
	r.align(zmm)
	return start
}

// readLane takes in the first of laneList.
func (r *routine) readLane() {
	r.scalar(load64, rdx, at(laneList, int(unsafe.Offsetof(lane{}.span))))
	r.scalar(load64, rowInSpan, at(laneList, int(unsafe.Offsetof(lane{}.row))))
	r.scalar(load64, argumentList, at(rdx, int(unsafe.Offsetof(trace.Span{}.Arguments))))
}

// readGiven puts a number of the first of laneList into eax.
func (r *routine) readGiven(given lanes.Given) {
	r.scalar(load64, rax, at(laneList, int(unsafe.Offsetof(lane{}.span))))
	if given.Parameter < 0 {
		r.scalar(load32, rax, at(rax, int(unsafe.Offsetof(trace.Span{}.First))))
		r.scalar(add32, rax, direct(rowInSpan))
		return
	}
	r.scalar(load64, rax, at(rax, int(unsafe.Offsetof(trace.Span{}.Parameters))))
	r.scalar(load32, rax, at(rax, given.Parameter*wordBytes))
}

// fillGiven is for rows of one span.
func (r *routine) fillGiven() {
	for _, given := range r.Given {
		r.readGiven(given)
		r.vector(vmovd, xmm, 0, 0, direct(rax))
		r.vector(vbroadcastss, r.size, 0, 0, direct(0))
		if given.Parameter < 0 && r.Rows == lanes.Consecutive {
			r.vector(vpaddd, r.size, 0, 0, at(constantBase, -r.size))
		}
		r.vector(vmovupsStore, r.size, 0, 0, r.slot(given.Slot))
	}
}

// readLanes fills the table of pointers and the given slots, a lane at a time.
func (r *routine) readLanes() {
	const number = laneBits
	r.scalarWith(setTo, 0, direct(number), 0)
	next := len(r.code)
	r.readLane()
	for n, argument := range r.Function.Arguments {
		if argument.Read || argument.Written {
			r.findRow(rax, n)
			r.scalar(store64, rax, r.pointer(n, 0).indexed(number, pointerBytes))
		}
	}
	for _, given := range r.Given {
		r.readGiven(given)
		r.scalar(store32, rax, r.slot(given.Slot).indexed(number, wordBytes))
	}
	r.scalar(lea, laneList, at(laneList, int(unsafe.Sizeof(lane{}))))
	r.scalar(increment, 0, direct(number))
	r.scalarWith(compareWith, 0, direct(number), r.lanes())
	r.jump(ifBelow, next)
}

func (r *routine) slot(n int32) operand { return at(scratchBase, r.slots+int(n)*r.size) }

func (r *routine) pointer(argument, lane int) operand {
	return at(scratchBase, pointerTable+(argument*r.lanes()+lane)*pointerBytes)
}

func (r *routine) operand(o lanes.Operand) operand {
	switch o.Kind {
	case lanes.Slot:
		return r.slot(o.Number)
	case lanes.Constant:
		return at(constantBase, int(o.Number)*r.size)
	default:
		return direct(register(o.Number))
	}
}
