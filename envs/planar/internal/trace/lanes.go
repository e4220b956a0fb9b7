package trace

import (
	"fmt"
	"strconv"
)

// instruction is one operation on whole vectors, in which a Cond is a lane of all ones or all zeros.
type instruction struct {
	name     string    // of an x86 instruction or of a macro
	operands []*vector // in the assembler's order; only the first may be in memory
	result   *vector
	to       *variable // that the operand is stored in
	// jump ends a straight run of code: it is the label that the instruction may go to, or else a whole line.
	jump string
}

// vector is a value in every lane.
type vector struct {
	constant *float32
	read     *variable // that it is a copy of
	made     int       // by this instruction
	uses     []int
}

// lowering turns a program's branches into masks, which say which lanes a statement is for. It still jumps over a
// statement that is for none.
type lowering struct {
	usages       map[*node]*usage
	instructions []instruction
	vectors      map[*node]*vector
	constants    map[float32]*vector
	labels       int

	mask     *variable // nil while all lanes run
	loopMask *variable
	loopEnd  string
	depth    int
	// declared is the mask at each variable's first value. Under that mask, the other lanes' values are never needed.
	declared map[*variable]*variable
}

func (p *Program) lower() []instruction {
	l := &lowering{usages: p.usages(), vectors: map[*node]*vector{}, constants: map[float32]*vector{}, declared: map[*variable]*variable{}}
	l.block(p.body)
	return l.instructions
}

func (l *lowering) add(i instruction) *vector {
	for _, operand := range i.operands {
		operand.uses = append(operand.uses, len(l.instructions))
	}
	if i.result != nil {
		i.result.made = len(l.instructions)
	}
	l.instructions = append(l.instructions, i)
	return i.result
}

func (l *lowering) compute(name string, operands ...*vector) *vector {
	return l.add(instruction{name: name, operands: operands, result: &vector{}})
}

func (l *lowering) load(v *variable) *vector { return l.add(instruction{result: &vector{read: v}}) }

func (l *lowering) store(v *variable, value *vector) {
	l.add(instruction{to: v, operands: []*vector{value}})
}

func (l *lowering) constant(k float32) *vector {
	if l.constants[k] == nil {
		l.constants[k] = &vector{constant: &k}
	}
	return l.constants[k]
}

func (l *lowering) value(v Value) *vector {
	switch {
	case v.node == nil:
		return l.constant(float32(v.k + 0)) // as in the other forms, a zero has no sign
	case v.k < 0:
		return l.compute("VMULPS", l.vectors[v.node], l.constant(-1))
	}
	return l.vectors[v.node]
}

func (l *lowering) node(n *node) *vector {
	operand := func(i int) *vector { return l.value(n.operands[i]) }
	switch n.op {
	case opRead, opReadFlag:
		return l.load(n.variable)
	case opFalse:
		return l.constant(0)
	case opSqrt:
		return l.compute("VSQRTPS", operand(0))
	case opNot:
		return l.compute("NOT", operand(0))
	case opSelect:
		return l.compute("SELECT", operand(1), operand(2), operand(0))
	}
	name := map[operation]string{
		opAdd: "VADDPS", opSub: "VSUBPS", opMul: "VMULPS", opDiv: "VDIVPS", opLess: "LESS", opAnd: "VANDPS", opOr: "VORPS", opXor: "VXORPS",
	}[n.op]
	return l.compute(name, operand(1), operand(0))
}

func (l *lowering) block(b *block) {
	for _, statement := range b.statements {
		switch s := statement.(type) {
		case *node:
			if u := l.usages[s]; u != nil {
				if u.afterBreak {
					panic("trace: in lanes, only a Var can carry a value out of a loop with a Break")
				}
				l.vectors[s] = l.node(s)
			}
		case assignment:
			l.assign(s.to, l.value(s.value))
		case exit:
			if l.mask != l.loopMask {
				panic("trace: in lanes, a Break must not lie in an If")
			}
			l.skipIfNone(l.mask, l.compute("VANDNPS", l.load(l.mask), l.value(s.when.value())), l.loopEnd)
		case *block:
			outer, loopMask, loopEnd := l.mask, l.loopMask, l.loopEnd
			if s.turns > 0 {
				l.loop(s)
			} else {
				l.branch(s)
			}
			l.mask, l.loopMask, l.loopEnd = outer, loopMask, loopEnd
		}
	}
}

func (l *lowering) assign(to *variable, value *vector) {
	if _, seen := l.declared[to]; !seen && to.array == "" {
		l.declared[to] = l.mask
	}
	if l.mask != l.declared[to] {
		value = l.compute("SELECT", value, l.load(to), l.load(l.mask))
	}
	l.store(to, value)
}

// skipIfNone gives a mask a new value, and jumps if that holds no lane.
func (l *lowering) skipIfNone(mask *variable, lanes *vector, label string) {
	l.store(mask, lanes)
	l.add(instruction{name: "IF_NONE", operands: []*vector{lanes}, jump: label})
}

func (l *lowering) label() string {
	l.labels++
	return "l" + strconv.Itoa(l.labels)
}

func (l *lowering) branch(b *block) {
	lanes, end := l.value(b.condition.value()), l.label()
	if l.mask != nil {
		lanes = l.compute("VANDPS", l.load(l.mask), lanes)
	}
	l.mask = &variable{}
	l.skipIfNone(l.mask, lanes, end)
	l.block(b)
	l.add(instruction{jump: end + ":"})
}

func (l *lowering) loop(b *block) {
	counter, start, end := "R"+strconv.Itoa(8+l.depth), l.label(), l.label()
	if b.breaks() {
		lanes := l.compute("NOT", l.constant(0))
		if l.mask != nil {
			lanes = l.load(l.mask)
		}
		l.mask = &variable{}
		l.store(l.mask, lanes)
		l.loopMask = l.mask
	}
	l.loopEnd = end
	l.add(instruction{jump: fmt.Sprintf("MOVQ $%d, %s; %s:", b.turns, counter, start)})
	l.depth++
	l.block(b)
	l.depth--
	l.add(instruction{jump: fmt.Sprintf("DECQ %s; JNZ %s; %s:", counter, start, end)})
}
