package amd64

import "github.com/rltrain/rltrain/kernels/trace/lanes"

// Elements that do not lie side by side are moved a lane at a time, since the instructions that gather and scatter are slower
// than that on many processors.

// quad is the number of lanes that one instruction can pick from.
const quad = xmm / wordBytes

// baseRegisters point to the first lane's row in the arguments that were used last.
var baseRegisters = [...]register{r11, r12, r13, r15}

// bases says which argument each of baseRegisters is for, counting from 1.
type bases struct {
	arguments [len(baseRegisters)]int
	oldest    int
}

func (r *routine) base(argument int) register {
	for k, held := range r.bases.arguments {
		if held == argument+1 {
			return baseRegisters[k]
		}
	}
	k := r.bases.oldest
	r.bases.arguments[k], r.bases.oldest = argument+1, (k+1)%len(baseRegisters)
	r.findRow(baseRegisters[k], argument)
	return baseRegisters[k]
}

// findRow points a register to element 0 of rowInSpan.
func (r *routine) findRow(to register, argument int) {
	start := at(argumentList, argument*pointerBytes)
	if stride := r.Function.Arguments[argument].Row; stride == 0 {
		r.scalar(load64, to, start)
	} else {
		r.scalarWith(multiplyBy, to, direct(rowInSpan), stride*wordBytes)
		r.scalar(add64, to, start)
	}
}

// access is where the lanes' elements lie.
type access struct {
	first                     operand // the first lane's, apart from what pointers and indices add
	laneStride, elementStride int     // in bytes
	pointers, indices         operand // of the lanes, in memory, unless the lanes share one
}

// together is whether the elements lie a fixed number of bytes apart.
func (a access) together(stride int) bool {
	return !a.pointers.memory && !a.indices.memory && a.laneStride == stride
}

// access does the work that all lanes share.
func (r *routine) access(i lanes.Instruction) (a access) {
	if i.Local {
		a = access{first: r.slot(i.N), laneStride: wordBytes, elementStride: r.size}
	} else {
		layout := r.Function.Arguments[i.N].Layout
		switch a.elementStride = layout.Element * wordBytes; r.Rows {
		case lanes.Mixed:
			a.first, a.pointers = at(rdx, 0), r.pointer(int(i.N), 0)
		case lanes.Consecutive:
			a.first, a.laneStride = at(r.base(int(i.N)), 0), layout.Row*wordBytes
		case lanes.OneRow:
			a.first = at(r.base(int(i.N)), 0)
		}
	}
	offset, index := int(i.Index)*a.elementStride, r.operand(i.B)
	switch {
	case i.B.Kind == lanes.Absent && max(offset, -offset) < reach:
		a.first = a.first.plus(offset)
		return a
	case i.B.Kind == lanes.Absent:
		r.scalarWith(setTo, 0, direct(rax), int(i.Index))
	case !i.Uniform:
		a.indices = r.inMemory(index, secondSpare) // scatter writes to the first
		return a
	case index.memory:
		r.scalar(load32, rax, index)
	default:
		r.vector(vmovdStore, xmm, index.base, 0, direct(rax))
	}
	a.first = r.scaled(a.first, a.elementStride)
	return a
}

// scaled adds rax strides to an address.
func (r *routine) scaled(address operand, stride int) operand {
	if stride == wordBytes {
		return address.indexed(rax, wordBytes)
	}
	r.scalarWith(multiplyBy, rax, direct(rax), stride)
	return address.indexed(rax, 1)
}

// element is one lane's.
func (r *routine) element(a access, lane int) operand {
	address := a.first.plus(lane * a.laneStride)
	if a.pointers.memory {
		r.scalar(load64, rdx, a.pointers.plus(lane*pointerBytes))
	}
	if a.indices.memory {
		r.scalar(load32, rax, a.indices.plus(lane*wordBytes))
		return r.scaled(address, a.elementStride)
	}
	return address
}

func (r *routine) load(i lanes.Instruction) {
	to, a := register(i.To.Number), r.access(i)
	switch {
	case a.together(0):
		r.vector(vbroadcastss, r.size, to, 0, a.first)
		return
	case a.together(wordBytes):
		r.vector(vmovups, r.size, to, 0, a.first)
		return
	}
	for first, part := 0, to; first < r.lanes(); first, part = first+quad, r.spare {
		r.vector(vmovss, xmm, part, 0, r.element(a, first))
		for k := 1; k < quad; k++ {
			r.vector(vinsertps, xmm, part, part, r.element(a, first+k), byte(k<<4))
		}
		if first > 0 {
			r.vector(vinsertf128, r.size, to, to, direct(part), byte(first/quad))
		}
	}
}

func (r *routine) store(i lanes.Instruction) {
	value, mask, a := register(i.A.Number), i.C, r.access(i)
	switch {
	case r.Rows == lanes.OneRow && !i.Local:
		r.vector(vmovssStore, xmm, value, 0, a.first)
	case !a.together(wordBytes):
		r.scatter(a, value, mask)
	case mask.Kind == lanes.Absent:
		r.vector(vmovupsStore, r.size, value, 0, a.first)
	case r.size == zmm:
		r.toK1(mask)
		r.masked(vmovupsStore, zmm, value, 0, a.first, k1)
	default:
		r.vector(vmaskmovps, r.size, value, register(mask.Number), a.first)
	}
}

// scatter sends the lanes that are masked off to the start of the scratch memory, since a branch would be hard to predict.
func (r *routine) scatter(a access, value register, mask lanes.Operand) {
	switch {
	case mask.Kind == lanes.Absent:
	case r.size == zmm:
		r.toK1(mask)
		r.vector(kmovw, xmm, laneBits, 0, direct(k1))
	default:
		r.vector(vmovmskps, r.size, laneBits, 0, r.operand(mask))
	}
	for lane, part := 0, value; lane < r.lanes(); lane++ {
		if lane > 0 && lane%quad == 0 {
			part = r.spare
			r.vector(vextractf128, r.size, value, 0, direct(part), byte(lane/quad))
		}
		address := r.element(a, lane)
		if mask.Kind != lanes.Absent {
			r.scalar(lea, rdx, address)
			r.scalarWith(testWith, 0, direct(laneBits), 1<<lane)
			r.scalar(cmovz, rdx, direct(scratchBase))
			address = at(rdx, 0)
		}
		if lane%quad == 0 {
			r.vector(vmovssStore, xmm, part, 0, address)
		} else {
			r.vector(vextractps, xmm, part, 0, address, byte(lane%quad))
		}
	}
}
