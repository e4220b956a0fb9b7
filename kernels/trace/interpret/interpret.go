// Package interpret runs a traced function in portable Go. It is the reference for the emitters, and what runs where there is
// none.
//
// A function becomes steps on registers. For many rows a register has a lane for each, and a step is a loop over a list of
// the lanes that reach it, so the cost of choosing the step is shared. A few rows run one by one, on registers of one lane.
//
// It is exported only because its neighbours import it, and may change in any release.
package interpret

import (
	"unsafe"

	"github.com/rltrain/rltrain/kernels/trace"
)

const (
	lanes = 256
	// pitch is the lanes from one register to the next. A power of two would crowd them into a few sets of the cache.
	pitch      = lanes + 16
	fewestRows = 8 // that are worth running together
)

// kernel counts its bytes for one lane. The scratch has the constants, the other registers, the local arrays, and the lists
// of lanes, in that order.
type kernel struct {
	steps     []step
	constants []byte
	broadcast []byte // the constants in every lane, which are used where they lie

	row        uint32 // 0 if it is not used
	parameters []parameter
	arrays     []array

	locals, lists int // where they start
	depth         int // of the innermost block
}

type parameter struct {
	register uint32
	number   int
}

// array is an argument or a local array, whose register holds the address of a row's element 0.
type array struct {
	register uint32
	argument int // or local
	start    int // of a local array
	stride   int // from one row to the next
}

const local = -1

// step is d = op(a, b, c). Its registers are offsets in bytes, for one lane.
type step struct {
	code       code
	d, a, b, c uint32
	reach
}

// reach says that element min(index + b, last) of an array lies that many strides in. In other steps, index is a rotation, a
// number of turns, or the constant half of a draw's position.
type reach struct{ index, last, stride uint32 }

// jump is how many steps on the last one of the body is, or how many back the head is. It shares a field so that a step
// has 32 bytes, and more of a long function stays in the cache.
func (s *step) jump() int { return int(s.last) }

func (k *kernel) Lanes() int { return lanes }

func (k *kernel) ScratchBytes() int { return k.lists*pitch + (k.depth+1)*lanes }

func (k *kernel) Run(scratch []byte, spans []trace.Span) {
	memory, left := unsafe.Pointer(unsafe.SliceData(scratch[:k.ScratchBytes()])), 0
	for s := range spans {
		left += spans[s].Count
	}
	// Rows are gathered from the spans until the lanes are full. Too few at the end run one by one.
	filled := 0
	for s := range spans {
		for span, row := &spans[s], 0; row < span.Count; {
			if left < fewestRows {
				copy(scratch, k.constants)
				k.enter(memory, 1, 0, span, row, 1)
				k.runOne(memory)
				row++
				continue
			}
			n := min(span.Count-row, lanes-filled)
			k.enter(memory, pitch, filled, span, row, n)
			if row, filled = row+n, filled+n; filled == min(left, lanes) {
				lists := scratch[k.lists*pitch:]
				k.runMany(memory, k.steps, append(lists[:0], everyLane[:filled]...), lists[lanes:])
				left, filled = left-filled, 0
			}
		}
	}
}

var everyLane = func() (list [lanes]uint8) {
	for l := range list {
		list[l] = uint8(l)
	}
	return list
}()

// enter gives n lanes of registers so wide to a span's rows. An address is kept as a number; the span keeps its memory alive.
func (k *kernel) enter(memory unsafe.Pointer, width, filled int, span *trace.Span, row, n int) {
	register := func(offset uint32) unsafe.Pointer { return unsafe.Add(memory, int(offset)*width) }
	if k.row != 0 {
		count(at[int32](register(k.row), lane{first: uintptr(filled)}), n, int32(span.First+row), 1)
	}
	for _, p := range k.parameters {
		count(at[int32](register(p.register), lane{first: uintptr(filled)}), n, span.Parameters[p.number], 0)
	}
	for i := range k.arrays {
		a := &k.arrays[i]
		first := uintptr(memory) + uintptr((k.locals+a.start)*width+filled*a.stride)
		if a.argument != local {
			first = uintptr(span.Arguments[a.argument]) + uintptr(row*a.stride)
		}
		count(at[uintptr](register(a.register), lane{first: uintptr(filled)}), n, first, uintptr(a.stride))
	}
}

func count[T int32 | uintptr](to *T, n int, first, step T) {
	if *to = first; n > 1 {
		countMany(to, n, first, step)
	}
}

func countMany[T int32 | uintptr](to *T, n int, first, step T) {
	each(everyLane[:n])(func(l lane) { *at[T](pointer(to), l), first = first, first+step })
}

// runMany runs a block for some lanes, and returns those that met no Break. It keeps the lists of inner blocks in spare.
func (k *kernel) runMany(memory unsafe.Pointer, steps []step, active, spare []uint8) []uint8 {
	constants, end := unsafe.Pointer(unsafe.SliceData(k.broadcast)), uint32(len(k.constants))
	register := func(offset uint32) unsafe.Pointer {
		base := memory
		if offset < end {
			base = constants
		}
		return unsafe.Add(base, int(offset)*pitch)
	}
	for i := 0; i < len(steps); i++ {
		switch s := &steps[i]; s.code {
		case onIf:
			if entering := filter(spare, active, register(s.a), true); len(entering) > 0 {
				k.runMany(memory, steps[i+1:][:s.jump()], entering, spare[lanes:])
			}
			i += s.jump()
		case onRepeat:
			staying := spare[:copy(spare, active)]
			for turn := uint32(0); turn < s.index && len(staying) > 0; turn++ {
				turns := register(s.d)
				each(staying)(func(l lane) { *at[uint32](turns, l) = turn })
				staying = k.runMany(memory, steps[i+1:][:s.jump()-1], staying, spare[lanes:])
			}
			i += s.jump()
		case onBreak:
			if active = filter(active, active, register(s.a), false); len(active) == 0 {
				return nil
			}
		default:
			loops[s.code](s, register(s.d), register(s.a), register(s.b), register(s.c), active)
		}
	}
	return active
}

// filter lists the lanes in which a condition is as wanted. It has no branch to mispredict.
func filter(to, from []uint8, condition unsafe.Pointer, want bool) []uint8 {
	n, flip := uint32(0), truth(!want)
	list := (*[lanes]uint8)(to[:lanes])
	each(from)(func(l lane) {
		list[uint8(n)] = uint8(l.first + l.more)
		n += *at[uint32](condition, l)&1 ^ flip
	})
	return to[:n]
}
