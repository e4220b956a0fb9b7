package trace

// unrolled is the most turns that Each and Sum write out one by one.
const unrolled = 32

func (b *Builder) open(head Instruction) Ref {
	b.current = &block{parent: b.current, loop: b.current.loop}
	if b.current.head = b.record(head); head.Op == OpRepeat {
		b.current.loop = b.current.head
	}
	return b.current.head
}

func (b *Builder) close() {
	b.record(Instruction{Op: OpEnd})
	b.current.closed, b.current = true, b.current.parent
}

// If runs body where the condition holds. A value that is made in it may be used later, under the same condition.
func (b *Builder) If(condition Value, body func()) {
	switch condition = condition.as(Bool); {
	case condition.b != nil:
		b.open(Instruction{Op: OpIf, A: b.operand(condition, Bool)})
		body()
		b.close()
	case condition.k != 0:
		body()
	}
}

// unless is a, or where the condition holds, another value that is worked out only there.
func (a Value) unless(condition Value, other func() Value) Value {
	switch b := condition.b; {
	case b != nil:
		v := b.Var(a)
		b.If(condition, func() { v.Set(other()) })
		return v.Get()
	case condition.k != 0:
		return other()
	}
	return a
}

// Repeat runs body so many times, with an Int32 turn at 0, 1, and so on. It stays a loop.
func (b *Builder) Repeat(turns int, body func(turn Value)) {
	if turns > 0 {
		body(b.value(b.open(Instruction{Op: OpRepeat, Type: Int32, N: turns})))
		b.close()
	}
}

// Break leaves the innermost Repeat where the condition holds. No If, Each or Sum may lie between the two.
func (b *Builder) Break(condition Value) {
	if !b.current.isLoop() || b.current == b.unbroken {
		b.fail("a Break must lie in a Repeat, and in no If, Each or Sum within that")
	}
	b.record(Instruction{Op: OpBreak, A: b.operand(condition, Bool)})
}

// withoutBreak records a turn of Each or Sum. Which loop a Break left would depend on whether the turns are written out.
func (b *Builder) withoutBreak(turn func()) {
	defer func(was *block) { b.unbroken = was }(b.unbroken)
	b.unbroken = b.current
	turn()
}

// Each is Repeat without a Break. A few turns are written out, so that their indices are constants.
func (b *Builder) Each(n int, body func(i Value)) {
	turn := func(i Value) { b.withoutBreak(func() { body(i) }) }
	if n > unrolled {
		b.Repeat(n, turn)
		return
	}
	for i := range n {
		turn(Integer(i))
	}
}

// Sum adds up n terms in order, writing out a few as Each does. It is the one loop that [Builder.Differentiate] goes through,
// so a term must not change anything but variables of its own.
func (b *Builder) Sum(n int, term func(i Value) Value) Value {
	if n > unrolled {
		return b.RepeatSum(n, term)
	}
	var sum Value
	b.Each(n, func(i Value) {
		if next := term(i); i.IsZero() {
			sum = next
		} else {
			sum = sum.Add(next)
		}
	})
	return sum
}

// RepeatSum is a Sum that stays a loop.
func (b *Builder) RepeatSum(n int, term func(i Value) Value) Value {
	if n <= 0 {
		return Const(0)
	}
	total, sum := b.Var(Const(0)), Instruction{Op: opSum}
	b.Repeat(n, func(i Value) {
		var next Value
		b.withoutBreak(func() { next = term(i) })
		sum.Type = b.typeOf(next)
		sum.B, sum.C = i.ref, b.operand(next, sum.Type)
		// Only now is the total's type known. It starts at -0, which alone leaves any first term as it is.
		start := b.operand(Const(0).Neg(), sum.Type)
		total.array.typ, b.function.Code[total.array.written].B = sum.Type, start
		total.Add(next)
	})
	sum.A = total.Get().ref
	return b.value(b.record(sum))
}
