package interpret

import (
	"encoding/binary"
	"slices"

	"github.com/rltrain/rltrain/kernels/trace"
)

// compiler numbers the registers until allocate places them: first the instructions' results, and then the rest.
type compiler struct {
	kernel
	*trace.Function
	registers []register
	literals  map[literal]uint32
	// The register of a variable, or that with the address of an array; 0 until it is used.
	variables, arguments []uint32
	uses                 []int     // of each instruction
	heads                []int     // the steps that began the open blocks
	straight             trace.Ref // the latest edge of a block
	localBytes           int
}

type register struct {
	size     int
	constant bool
	bits     uint64
	given    bool // it is set before the first step
}

type literal struct {
	size int
	bits uint64
}

// Compile prepares a function.
func Compile(f *trace.Function) trace.Kernel {
	c := &compiler{
		Function: f, registers: make([]register, len(f.Code)), literals: map[literal]uint32{},
		variables: make([]uint32, len(f.Variables)), arguments: make([]uint32, len(f.Arguments)),
	}
	c.registers[0] = register{size: 8, constant: true}
	c.steps, c.Function = make([]step, len(f.Code)), new(*f)
	c.Code = slices.Clone(f.Code)
	c.useDraws()
	c.countUses()
	for ref := 1; ref < len(f.Code); ref++ {
		c.translate(trace.Ref(ref))
	}
	c.dropCopies()
	c.link()
	c.allocate()
	k := c.kernel
	return &k
}

func (c *compiler) add(r register) uint32 {
	c.registers = append(c.registers, r)
	return uint32(len(c.registers) - 1)
}

func (c *compiler) literal(t trace.Type, bits uint64) uint32 {
	l := literal{t.Bytes(), bits}
	if c.literals[l] == 0 {
		c.literals[l] = c.add(register{size: l.size, constant: true, bits: bits})
	}
	return c.literals[l]
}

// translate writes an instruction's step, if it needs one, in the same place among the steps.
func (c *compiler) translate(ref trace.Ref) {
	i, s, r := c.Code[ref], &c.steps[ref], &c.registers[ref]
	r.size, *s = i.Type.Bytes(), step{d: uint32(ref), a: uint32(i.A), b: uint32(i.B), c: uint32(i.C)}
	if i.Op == opDraw || i.Op == opStream {
		s.code, s.index, s.last = i32+code(i.Op), uint32(i.Index), uint32(i.N)
		return
	}
	op, operands, sign := i.Op, c.Code[i.A].Type, uint64(1)<<(8*r.size-1)
	switch i.Op {
	case trace.OpConst:
		r.constant, r.bits, op = true, i.Bits, trace.OpNone
	case trace.OpRow:
		r.given, c.row, op = true, s.d, trace.OpNone
	case trace.OpParameter:
		r.given, c.parameters, op = true, append(c.parameters, parameter{s.d, i.N}), trace.OpNone
	case trace.OpNeg:
		op, s.b = trace.OpXor, c.literal(i.Type, sign)
	case trace.OpAbs:
		op, s.b = trace.OpAnd, c.literal(i.Type, sign-1)
	case trace.OpNot:
		op, s.b = trace.OpXor, c.literal(i.Type, map[trace.Type]uint64{trace.Bool: 1, trace.Int32: 1<<32 - 1}[i.Type])
	case trace.OpRotateLeft:
		op, s.index = opXorRotated, uint32(i.N) // with register 0, which is 0
	case trace.OpAdd, trace.OpSub, trace.OpXor:
		op = c.fuse(i, s)
	case trace.OpSelect:
		op, operands = c.fuseSelect(i, s), i.Type
	case trace.OpConvert:
		op = opToFloat32 + trace.Op(i.Type-trace.Float32)
	case trace.OpReinterpret:
		op = opCopy
	case trace.OpLoad, trace.OpStore, trace.OpInit, trace.OpGet, trace.OpSet:
		op, operands = c.access(i, s)
	case trace.OpIf, trace.OpRepeat, trace.OpBreak, trace.OpEnd:
		c.straight, s.code, s.index = ref, code(op), uint32(i.N)
		c.control(ref)
		return
	default:
	}
	if op == trace.OpNone {
		*s = step{}
		return
	}
	s.code = kindOf(op, operands) + code(op)
	c.fuseHorner(s)
}

func kindOf(op trace.Op, operands trace.Type) code {
	movesBits := slices.Contains([]trace.Op{opCopy, trace.OpSelect, trace.OpAnd, trace.OpXor, trace.OpLoad, trace.OpStore, opLoadAt, opStoreAt}, op)
	switch {
	case operands == trace.Float64:
		return f64
	case operands == trace.Float32 && !movesBits:
		return f32
	}
	return i32
}

// access gives a copy for a variable of one element. Any other has its address in a, the index in b and the value in c.
func (c *compiler) access(i trace.Instruction, s *step) (trace.Op, trace.Type) {
	var (
		t     trace.Type
		n     int
		place *uint32
		array = array{argument: local, start: c.localBytes}
	)
	if i.Op == trace.OpLoad || i.Op == trace.OpStore {
		a := c.Arguments[i.N]
		t, n, place = a.Type, a.Len, &c.arguments[i.N]
		s.stride, array.argument, array.stride = uint32(a.Element), i.N, a.Row*t.Bytes()
	} else {
		t, n, place = c.Variables[i.N].Type, c.Variables[i.N].Len, &c.variables[i.N]
		s.stride, array.stride = 1, n*t.Bytes()
	}
	reads := i.Op == trace.OpLoad || i.Op == trace.OpGet
	if array.argument == local && n == 1 {
		if *place == 0 {
			*place = c.add(register{size: t.Bytes()})
		}
		if s.a, s.b = *place, 0; !reads {
			s.d, s.a = *place, uint32(i.B)
		}
		return opCopy, t
	}
	if *place == 0 {
		array.register = c.add(register{size: 8, given: true})
		if *place, c.arrays = array.register, append(c.arrays, array); array.argument == local {
			c.localBytes += roundUp(array.stride, 8)
		}
	}
	s.a, s.b, s.c, s.index, s.last = *place, uint32(i.A), uint32(i.B), uint32(i.Index), uint32(n-1)
	if !reads {
		s.d = 0
	}
	switch {
	case i.Op == trace.OpInit:
		return trace.OpInit, t
	case reads && i.A == 0:
		return trace.OpLoad, t
	case reads:
		return opLoadAt, t
	case i.A == 0:
		return trace.OpStore, t
	}
	return opStoreAt, t
}

func roundUp(n, to int) int { return (n + to - 1) / to * to }

// control has the end of a loop count its turns. Until link, the end of an If is a step too.
func (c *compiler) control(ref trace.Ref) {
	s := &c.steps[ref]
	if s.code != onRepeat {
		s.d = 0
	}
	switch s.code {
	case onIf, onRepeat:
		c.heads = append(c.heads, int(ref))
		c.depth = max(c.depth, len(c.heads))
	case onEnd:
		head := c.steps[c.heads[len(c.heads)-1]]
		s.a, s.index, c.heads = head.d, head.index, c.heads[:len(c.heads)-1]
	default:
	}
}

func (s *step) endsLoop() bool { return s.code == onEnd && s.a != 0 }

// link drops the empty steps, and says where each jump goes.
func (c *compiler) link() {
	var open []int // heads, each followed by its Breaks
	steps := c.steps[:0]
	for _, s := range c.steps {
		switch s.code {
		case 0:
			continue
		case onIf, onRepeat, onBreak:
			open = append(open, len(steps))
		case onEnd:
			first := len(open) - 1
			for steps[open[first]].code == onBreak {
				first--
			}
			if s.last = uint32(len(steps) - open[first]); s.endsLoop() {
				steps = append(steps, s)
			}
			for _, from := range open[first:] {
				steps[from].last = uint32(len(steps) - 1 - from)
			}
			open = open[:first]
			continue
		default:
		}
		steps = append(steps, s)
	}
	c.steps = slices.Clone(steps)
}

func (c *compiler) addConstant(r register) {
	bytes := binary.NativeEndian.AppendUint32(nil, uint32(r.bits))
	if r.size == 8 {
		bytes = binary.NativeEndian.AppendUint64(nil, r.bits)
	}
	c.constants, c.broadcast = append(c.constants, bytes...), append(c.broadcast, slices.Repeat(bytes, pitch)...)
}
