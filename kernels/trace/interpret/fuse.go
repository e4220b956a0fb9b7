package interpret

import (
	"slices"

	"github.com/rltrain/rltrain/kernels/trace"
)

// Each step costs a choice, and loads and a store in every lane, so one that does several instructions is cheaper.

// useDraws makes one instruction of each draw whose position is half constant. Its operands are registers, which may be literals.
func (c *compiler) useDraws() {
	for _, d := range c.Draws {
		draw, fixed := trace.Instruction{Op: opDraw, Type: trace.Int32, N: d.Word}, 3
		if d.Operands[fixed] != 0 {
			draw.Op, fixed = opStream, 2
		}
		if d.Operands[fixed] != 0 {
			continue
		}
		operand := func(n int) trace.Ref {
			if d.Operands[n] == 0 {
				return trace.Ref(c.literal(trace.Int32, uint64(d.Constants[n])))
			}
			return d.Operands[n]
		}
		draw.A, draw.B, draw.C, draw.Index = operand(0), operand(1), operand(2+3-fixed), int32(d.Constants[fixed])
		c.Code[d.Result] = draw
	}
}

// countUses drops the arithmetic that only led to a draw.
func (c *compiler) countUses() {
	c.uses = make([]int, len(c.registers))
	for ref, i := range slices.Backward(c.Code) {
		if c.uses[ref] == 0 && (i.Op >= trace.OpAdd && i.Op <= trace.OpReinterpret || i.Op == opDraw || i.Op == opStream) {
			c.Code[ref] = trace.Instruction{}
			continue
		}
		c.uses[i.A]++
		c.uses[i.B]++
		c.uses[i.C]++
	}
}

// fuse takes in the step that makes an operand, if nothing else needs that and no edge of a block lies between them.
func (c *compiler) fuse(i trace.Instruction, s *step) trace.Op {
	for _, f := range [...]struct {
		outer, inner, fused trace.Op
		operand, other      trace.Ref
	}{
		{trace.OpAdd, trace.OpMul, opAddProduct, i.B, i.A}, {trace.OpAdd, trace.OpMul, opAddProduct, i.A, i.B},
		{trace.OpSub, trace.OpMul, opSubProduct, i.B, i.A}, {trace.OpSub, trace.OpMul, opProductSub, i.A, i.B},
		{trace.OpXor, trace.OpRotateLeft, opXorRotated, i.A, i.B},
	} {
		if i.Op == f.outer && c.Code[f.operand].Op == f.inner && c.uses[f.operand] == 1 && f.operand > c.straight {
			inner := &c.steps[f.operand]
			s.a, s.b, s.c, s.index, *inner = inner.a, inner.b, uint32(f.other), inner.index, step{}
			return f.fused
		}
	}
	return i.Op
}

// fuseHorner makes one step of three terms of a polynomial, as a sine has them.
func (c *compiler) fuseHorner(third *step) {
	isTerm := func(s *step) bool { return s.code == f32+code(opSubProduct) && c.registers[s.c].constant }
	follows := func(s *step) bool {
		return isTerm(s) && s.b == third.b && c.uses[s.a] == 1 && trace.Ref(s.a) > c.straight
	}
	if !follows(third) || !follows(&c.steps[third.a]) {
		return
	}
	second := &c.steps[third.a]
	first := &c.steps[second.a]
	if !isTerm(first) || first.a != third.b && first.b != third.b {
		return
	}
	k := func(s *step) uint32 { return uint32(c.registers[s.c].bits) }
	*third = step{code: f32 + code(opHorner), d: third.d, a: first.a + first.b - third.b, b: third.b, reach: reach{k(first), k(second), k(third)}}
	*first, *second = step{}, step{}
}

// fuseSelect takes in a comparison of the two values themselves, if nothing else needs it.
func (c *compiler) fuseSelect(i trace.Instruction, s *step) trace.Op {
	less, op := c.Code[i.A], opMin
	if less.A != i.B {
		op, i.B, i.C = opMax, i.C, i.B
	}
	if less.A != i.B || less.B != i.C || less.Op != trace.OpLess || c.uses[i.A] != 1 || i.A < c.straight {
		return i.Op
	}
	s.a, s.b, s.c, c.steps[i.A] = uint32(less.A), uint32(less.B), 0, step{}
	return op
}
