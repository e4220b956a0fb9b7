package trace

import (
	"cmp"
	"maps"
	"slices"
)

// Gradient asks for the derivatives by each element of By, which is a whole argument, to be stored in Into.
type Gradient struct{ By, Into Array }

// Detached is a, which derivatives take for a constant.
func (a Value) Detached() Value {
	if a.b == nil {
		return a
	}
	return a.b.compute(Instruction{Op: opSlope, Type: a.typ, A: a.b.operand(a, a.typ)})
}

// WithSlope is a, with the given derivative by x and no other.
func (a Value) WithSlope(x, slope Value) Value {
	if x.b == nil {
		return a
	}
	b, t := x.b, a.typ
	return b.compute(Instruction{Op: opSlope, Type: t, A: b.operand(a, t), B: b.operand(x, t), C: b.operand(slope, t)})
}

// Differentiate records the derivatives of y, in reverse mode, and may not lie in a loop. It goes through arithmetic, Select
// and Sum. Where y depends on the arguments in a way that it cannot follow, such as through a variable, an If or a float's
// bits, it panics, unless that dependence is [Value.Detached].
//
// The side of a Select that is not taken gets a derivative of 0, so a slope there must be finite.
func (b *Builder) Differentiate(y Value, gradients ...Gradient) {
	if b.current.loop != 0 {
		b.fail("a derivative cannot be taken in a loop")
	}
	d := &derivation{Builder: b, into: map[int]Array{}, fixed: map[int][]Value{}}
	for _, g := range gradients {
		if _, twice := d.into[g.By.number]; twice || g.By.b != b || g.By.home != nil || g.By.n != g.By.whole || g.By.written != 0 || g.Into.n != g.By.n {
			b.fail("a derivative is taken once, by a whole argument that has not been written, and goes into an array as long")
		}
		d.into[g.By.number], d.fixed[g.By.number] = g.Into, make([]Value, g.By.n)
	}
	for ref, i := range b.function.Code {
		if i.Op == OpLoad && (i.A != 0 || b.blocks[ref].loop != 0) {
			delete(d.fixed, i.N)
		}
	}
	result := b.operand(y, b.typeOf(y))
	d.findDependents()
	for _, g := range gradients {
		if d.fixed[g.By.number] == nil {
			b.Each(g.Into.n, func(i Value) { g.Into.Store(i, Const(0)) })
		}
	}
	d.sweep(map[Ref]Value{result: Const(1)}, result, 1)
	for _, g := range gradients {
		g.Into.SetValues(d.fixed[g.By.number]...)
	}
}

// derivation is one call of Differentiate. An adjoint is the derivative of the result by a value.
type derivation struct {
	*Builder
	into map[int]Array
	// fixed holds the derivatives by an argument that is read only at constant indices and in no loop, until they are whole.
	fixed   map[int][]Value
	depends []bool // for each instruction, on the arguments
}

func (d *derivation) findDependents() {
	code := d.function.Code
	d.depends = make([]bool, len(code))
	variables, arguments := make([]bool, len(d.variables)), make([]bool, len(d.arguments))
	for number := range d.into {
		arguments[number] = true
	}
	for changed := true; changed; {
		changed = false
		mark := func(flag *bool, depends bool) {
			if depends && !*flag {
				*flag, changed = true, true
			}
		}
		for ref, i := range code {
			switch i.Op {
			case OpInit, OpSet:
				mark(&variables[i.N], d.depends[i.B])
			case OpStore:
				mark(&arguments[i.N], d.depends[i.B])
			case OpGet:
				mark(&d.depends[ref], variables[i.N])
			case OpLoad:
				mark(&d.depends[ref], arguments[i.N])
			case opSlope:
				mark(&d.depends[ref], d.depends[i.B])
			default:
				stepwise := i.Op == OpFloor || i.Op == OpRound || i.Type == Bool || i.Op == OpConvert && i.Type == Int32
				mark(&d.depends[ref], !stepwise && (d.depends[i.A] || d.depends[i.B] || d.depends[i.C]))
			}
		}
	}
}

// accumulate takes the zero Value for a sum with no terms yet.
func accumulate(sum, term Value) Value {
	if sum == (Value{}) {
		return term
	}
	return sum.Add(term)
}

// sweep hands adjoints back through the instructions from last down to first.
func (d *derivation) sweep(adjoints map[Ref]Value, last, first Ref) {
	for ref := last; ref >= first; ref-- {
		adjoint, reached := adjoints[ref]
		if !reached || !d.depends[ref] {
			continue
		}
		i := d.function.Code[ref]
		if d.blocks[ref].closed || i.Type == Int32 {
			d.fail("a derivative cannot go through an If or an integer")
		}
		give := func(to Ref, share Value) {
			if d.depends[to] {
				adjoints[to] = accumulate(adjoints[to], share)
			}
		}
		a, b, result := d.value(i.A), d.value(i.B), d.value(ref)
		switch adjoint = adjoint.as(i.Type); i.Op {
		case OpAdd:
			give(i.A, adjoint)
			give(i.B, adjoint)
		case OpSub:
			give(i.A, adjoint)
			give(i.B, adjoint.Neg())
		case OpMul:
			give(i.A, adjoint.Mul(b))
			give(i.B, adjoint.Mul(a))
		case OpDiv:
			give(i.A, adjoint.Div(b))
			give(i.B, adjoint.Div(b).Mul(result).Neg())
		case OpNeg:
			give(i.A, adjoint.Neg())
		case OpAbs:
			give(i.A, Select(a.Below(0), adjoint.Neg(), Select(a.Above(0), adjoint, Const(0))))
		case OpSqrt:
			give(i.A, adjoint.Times(0.5).Div(result))
		case OpSelect:
			give(i.B, Select(a, adjoint, Const(0)))
			give(i.C, Select(a, Const(0), adjoint))
		case OpConvert:
			give(i.A, adjoint.To(a.typ))
		case opSlope:
			give(i.B, adjoint.Mul(d.value(i.C)))
		case opSum:
			d.throughSum(i, adjoint, give)
		default:
			d.arrive(i, adjoint)
		}
	}
}

// arrive adds an adjoint to the derivative by the element that was loaded.
func (d *derivation) arrive(load Instruction, adjoint Value) {
	into, asked := d.into[load.N]
	if load.Op != OpLoad || !asked {
		d.fail("a derivative cannot go through a variable or a store")
	}
	if sums := d.fixed[load.N]; sums != nil {
		sums[load.Index] = accumulate(sums[load.Index], adjoint)
		return
	}
	index := Integer(int(load.Index))
	if load.A != 0 {
		// Into may be part of a longer array, so the index is brought to the element that the load took.
		index = index.Add(d.value(load.A))
		index = Select(index.Below(0), Integer(into.n-1), index.Min(Integer(into.n-1)))
	}
	into.Store(index, into.Load(index).Add(adjoint))
}

// throughSum records a second loop, which makes each term again and hands the sum's adjoint back through it.
func (d *derivation) throughSum(sum Instruction, adjoint Value, give func(Ref, Value)) {
	head, term, turns := sum.B, sum.C, d.function.Code[sum.B].N
	if term < head { // the same at every turn
		give(term, adjoint.Times(float64(turns)))
		return
	}
	if d.blocks[term] != d.blocks[head] {
		d.fail("a derivative cannot go through an If")
	}

	// What comes from outside the loop gets a share of each turn.
	totals := map[Ref]Var{}
	for _, i := range d.function.Code[head+1 : term+1] {
		for _, operand := range []Ref{i.A, i.B, i.C} {
			if _, seen := totals[operand]; !seen && operand < head && d.depends[operand] {
				totals[operand] = d.Var(constant(d.function.Code[operand].Type, 0))
			}
		}
	}
	var reached []Ref
	d.Repeat(turns, func(turn Value) {
		again := d.repeatTerm(head, term, turn.ref)
		adjoints := map[Ref]Value{again: adjoint}
		d.sweep(adjoints, again, turn.ref)
		for _, ref := range slices.Sorted(maps.Keys(totals)) {
			if share, found := adjoints[ref]; found {
				totals[ref].Add(share)
				reached = append(reached, ref)
			}
		}
	})
	for _, ref := range reached {
		give(ref, totals[ref].Get())
	}
}

// repeatTerm records a loop's body again for another turn, as far as its term, and returns the new term.
func (d *derivation) repeatTerm(head, term, turn Ref) Ref {
	copies, variables := map[Ref]Ref{head: turn}, map[int]*memory{}
	copyOf := func(ref Ref) Ref { return cmp.Or(copies[ref], ref) }
	mustBeUnchanged := func(m *memory) {
		if m.written > head {
			d.fail("a derivative cannot go through a Sum whose term uses memory that has been written since it began")
		}
	}
	for ref := head + 1; ref <= term; ref++ {
		i := d.function.Code[ref]
		if i.Op.given() {
			continue
		}
		i.A, i.B, i.C = copyOf(i.A), copyOf(i.B), copyOf(i.C)
		copies[ref] = Ref(len(d.blocks))
		switch own := variables[i.N]; {
		case i.Op == OpIf || i.Op == OpRepeat:
			d.open(i)
		case i.Op == OpEnd:
			d.close()
		case i.Op == OpInit:
			variables[i.N] = d.local(d.value(i.B), d.variables[i.N].whole).memory
		case i.Op == OpLoad || i.Op == OpStore:
			mustBeUnchanged(d.arguments[i.N])
			d.record(i)
		case i.Op != OpGet && i.Op != OpSet:
			d.record(i)
		case own == nil:
			mustBeUnchanged(d.variables[i.N])
			d.record(i)
		default:
			if i.N = own.number; i.Op == OpSet {
				own.written = copies[ref]
			}
			d.record(i)
		}
		d.depends = append(d.depends, make([]bool, len(d.blocks)-len(d.depends))...)
		d.depends[copies[ref]] = d.depends[ref]
	}
	return copies[term]
}
