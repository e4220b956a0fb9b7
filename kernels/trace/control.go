package trace

// unrolled is the most turns that Each and Sum write out one by one.
const unrolled = 32

func (b *Builder) nest(head Instruction, body func(head Ref)) {
	loop := head.Op == OpRepeat
	b.current = &block{parent: b.current, loop: loop, known: map[expression]Ref{}}
	if loop {
		b.loopEdges++
		defer func() { b.loopEdges++ }()
	}
	body(b.record(head))
	b.record(Instruction{Op: OpEnd})
	b.current.closed, b.current = true, b.current.parent
}

// If runs body where the condition holds. A value that is made in it may be used later, under the same condition.
func (b *Builder) If(condition Value, body func()) {
	switch condition = condition.as(Bool); {
	case condition.b != nil:
		b.nest(Instruction{Op: OpIf, A: b.operand(condition, Bool)}, func(Ref) { body() })
	case condition.k != 0:
		body()
	}
}

// Repeat runs body so many times, with an Int32 turn at 0, 1, and so on. It stays a loop.
func (b *Builder) Repeat(turns int, body func(turn Value)) {
	if turns > 0 {
		b.nest(Instruction{Op: OpRepeat, Type: Int32, N: turns}, func(head Ref) { body(b.value(head)) })
	}
}

// Break leaves the innermost Repeat where the condition holds. No If may lie between the two.
func (b *Builder) Break(condition Value) {
	if !b.current.loop {
		b.fail("a Break must lie in a Repeat, and in no If within that")
	}
	b.record(Instruction{Op: OpBreak, A: b.operand(condition, Bool)})
}

// Each is Repeat without a Break. A few turns are written out, so that their indices are constants.
func (b *Builder) Each(n int, body func(i Value)) {
	if n > unrolled {
		b.Repeat(n, body)
		return
	}
	for i := range n {
		body(Integer(i))
	}
}

// Sum adds up n terms in order. It is the one loop that [Builder.Differentiate] goes through, so term must change nothing.
func (b *Builder) Sum(n int, term func(i Value) Value) (sum Value) {
	if n <= unrolled {
		for i := range n {
			if next := term(Integer(i)); i == 0 {
				sum = next
			} else {
				sum = sum.Add(next)
			}
		}
		return sum
	}
	// The total's type is known only once the term is, so it is mended then.
	total := b.Var(Const(0))
	start := len(b.function.Code) - 1
	loop := Instruction{Op: opSum}
	b.Repeat(n, func(i Value) {
		next := term(i)
		loop.Type = b.typeOf(next)
		loop.B, loop.C = i.ref, b.operand(next, loop.Type)
		total.array.typ, b.function.Variables[total.array.number].Type = loop.Type, loop.Type
		zero := b.operand(Const(0), loop.Type)
		b.function.Code[start].B = zero
		total.Set(total.Get().Add(next))
	})
	loop.A = total.Get().ref
	return b.value(b.record(loop))
}
