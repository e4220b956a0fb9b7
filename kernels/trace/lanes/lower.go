package lanes

import "github.com/rltrain/rltrain/kernels/trace"

// lowering turns branches into masks, which say which lanes an instruction is for. Arithmetic is done in all lanes, and only
// writes heed the mask. It still jumps over a block that is for no lane.
type lowering struct {
	*Program
	vectors   []vector // of the function's values
	varies    []bool   // see divergence
	splits    map[trace.Ref]bool
	constants map[uint32]vector
	variables []variable
	blocks    []block
	mask      *variable // nil while all lanes run
	// The latest label or loop head, and the latest of those or of jumps.
	joined, branched vector
}

// block is an If or a loop that has not ended.
type block struct {
	outer          *variable // the mask around it
	end            int32     // a label
	counter, turns int32     // of a loop
}

// Lower takes a function that has no Float64, and whose loops an int32 can count.
func Lower(f *trace.Function, rows Rows) *Program {
	l := &lowering{
		Program: &Program{Function: f, Rows: rows, nodes: make([]node, 1, len(f.Code)*5/4+1)},
		vectors: make([]vector, len(f.Code)), constants: map[uint32]vector{}, variables: make([]variable, len(f.Variables)),
	}
	l.varies, l.splits = divergence(f, rows)
	for n, v := range f.Variables {
		l.variables[n].slot = l.reserve(v.Len)
	}
	for ref := range f.Code {
		l.vectors[ref] = l.instruction(trace.Ref(ref))
	}
	return l.Program
}

func (l *lowering) add(op Op, a, b, c vector, immediate Immediate) vector {
	l.nodes = append(l.nodes, node{op, [3]vector{a, b, c}, immediate})
	return vector(len(l.nodes) - 1)
}

func (l *lowering) compute(op Op, a, b vector) vector { return l.add(op, a, b, 0, Immediate{}) }

func (l *lowering) constant(bits uint32) vector {
	if l.constants[bits] == 0 {
		l.constants[bits] = l.add(constant, 0, 0, 0, Immediate{N: int32(len(l.Constants))})
		l.Constants = append(l.Constants, bits)
	}
	return l.constants[bits]
}

func (l *lowering) reserve(slots int) int32 {
	l.slots += slots
	return int32(l.slots - slots)
}

func (l *lowering) given(parameter int) vector {
	slot := l.reserve(1)
	l.Given = append(l.Given, Given{slot, parameter})
	return l.add(saved, 0, 0, 0, Immediate{N: slot})
}

func (l *lowering) instruction(ref trace.Ref) vector {
	switch i := &l.Function.Code[ref]; i.Op {
	case trace.OpNone:
	case trace.OpConst:
		if i.Type == trace.Bool {
			return l.constant(-uint32(i.Bits))
		}
		return l.constant(uint32(i.Bits))
	case trace.OpRow:
		return l.given(-1)
	case trace.OpParameter:
		return l.given(i.N)
	case trace.OpLoad, trace.OpStore:
		return l.accessArgument(i)
	case trace.OpInit, trace.OpGet, trace.OpSet:
		return l.accessVariable(i)
	case trace.OpIf:
		l.open(block{})
		l.narrow(l.vectors[i.A], l.varies[i.A], &variable{})
	case trace.OpRepeat:
		return l.loop(int32(i.N), l.splits[ref])
	case trace.OpBreak:
		l.narrow(l.not(l.vectors[i.A]), l.varies[i.A], l.mask)
	case trace.OpEnd:
		l.close()
	default:
		return l.arithmetic(i)
	}
	return 0
}

func (l *lowering) open(b block) {
	b.outer, b.end = l.mask, int32(l.Labels)
	l.blocks, l.Labels = append(l.blocks, b), l.Labels+1
}

// narrow goes on with the lanes in which a condition holds, and leaves the block if there are none. Unless all lanes
// agree, it keeps them in the mask that it is given.
func (l *lowering) narrow(lanes vector, varies bool, mask *variable) {
	if varies {
		if l.mask != nil {
			lanes = l.and(lanes, l.get(l.mask))
		}
		if mask != l.mask {
			mask.slot = l.reserve(1)
		}
		l.mask = mask
		l.set(mask, lanes)
	}
	l.branched = l.add(JumpIfNone, lanes, 0, 0, Immediate{N: l.blocks[len(l.blocks)-1].end})
}

func (l *lowering) loop(turns int32, splits bool) vector {
	counter := Immediate{N: l.reserve(1)}
	if l.open(block{counter: counter.N, turns: turns}); splits {
		lanes := l.constant(allOnes)
		if l.mask != nil {
			lanes = l.get(l.mask)
		}
		l.mask = &variable{slot: l.reserve(1)}
		l.set(l.mask, lanes)
	}
	l.joined = l.add(Loop, 0, 0, 0, counter)
	l.branched = l.joined
	return l.add(Turn, 0, 0, 0, counter)
}

func (l *lowering) close() {
	b := l.blocks[len(l.blocks)-1]
	if l.blocks, l.mask = l.blocks[:len(l.blocks)-1], b.outer; b.turns > 0 {
		l.add(Again, 0, 0, 0, Immediate{N: b.counter, Index: b.turns})
	}
	l.joined = l.add(Label, 0, 0, 0, Immediate{N: b.end})
	l.branched = l.joined
}
