package trace

import (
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

// withSlope is a, with the given derivative by x and no other.
func (a Value) withSlope(x, slope Value) Value {
	if x.b == nil {
		return a
	}
	b, t := x.b, a.typ
	return b.compute(Instruction{Op: opSlope, Type: t, A: b.operand(a, t), B: b.operand(x, t), C: b.operand(slope, t)})
}

// Differentiate records the derivatives of y, in reverse mode. It goes through arithmetic, Select and Sum. It panics if y
// depends on the arguments in any other way, such as through a variable, unless that dependence is [Value.Detached].
//
// The side of a Select that is not taken gets a derivative of 0, so a slope there must be finite.
func (b *Builder) Differentiate(y Value, gradients ...Gradient) {
	d := &derivation{Builder: b, into: map[int]Array{}, fixed: map[int][]Value{}}
	for _, g := range gradients {
		if g.By.own || g.By.n != b.function.Arguments[g.By.number].Len || g.Into.n != g.By.n || b.stores[g.By.number] > 0 {
			b.fail("a derivative is by a whole argument that has not been written, and goes into an array as long")
		}
		d.into[g.By.number] = g.Into
		moves := func(i Instruction) bool { return i.Op == OpLoad && i.N == g.By.number && i.A != 0 }
		if slices.ContainsFunc(b.function.Code, moves) {
			b.Each(g.Into.n, func(i Value) { g.Into.Store(i, Const(0)) })
		} else {
			d.fixed[g.By.number] = make([]Value, g.By.n)
		}
	}
	result := b.operand(y, b.typeOf(y))
	d.findDependents()
	d.sweep(map[Ref]Value{result: Const(1)}, result, 1)
	for _, g := range gradients {
		g.Into.SetValues(d.fixed[g.By.number]...)
	}
}

// derivation is one call of Differentiate. An adjoint is the derivative of the result by a value.
type derivation struct {
	*Builder
	into map[int]Array
	// fixed holds the derivatives by an argument that only constant indices reach, until they are whole.
	fixed   map[int][]Value
	depends []bool // for each instruction, on the arguments
}

func (d *derivation) findDependents() {
	code := d.function.Code
	d.depends = make([]bool, len(code))
	variables, arguments := make([]bool, len(d.declared)), make([]bool, len(d.stores))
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
			case OpFloor, OpRound:
			default:
				mark(&d.depends[ref], i.Type != Untyped && i.Type.float() && (d.depends[i.A] || d.depends[i.B] || d.depends[i.C]))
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
		if d.blocks[ref].closed {
			d.fail("a derivative cannot go through an If")
		}
		i := d.function.Code[ref]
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
	head, term := sum.B, sum.C
	if term < head { // the same at every turn
		give(term, adjoint.Times(float64(d.function.Code[head].N)))
		return
	}
	body := slices.Clone(d.function.Code[head+1 : term+1])

	// What comes from outside the loop gets a share of each turn, and so does a fixed element.
	outside := map[Ref]Var{}
	for _, i := range body {
		for _, operand := range []Ref{i.A, i.B, i.C} {
			if _, seen := outside[operand]; !seen && operand < head && d.depends[operand] {
				outside[operand] = d.Var(constant(d.function.Code[operand].Type, 0))
			}
		}
	}
	stillFixed := func(i Instruction) bool { return i.Op == OpLoad && d.fixed[i.N] != nil }
	for k, i := range body {
		if stillFixed(i) {
			outside[head+1+Ref(k)] = d.Var(constant(i.Type, 0))
		}
	}
	order := slices.Sorted(maps.Keys(outside))

	// A fixed element is loaded before the new loop, so that it is outside like the others.
	copies := map[Ref]Ref{}
	copyOf := func(ref Ref) Ref {
		if copied, found := copies[ref]; found {
			return copied
		}
		return ref
	}
	again := func(original Ref, i Instruction) {
		i.A, i.B, i.C = copyOf(i.A), copyOf(i.B), copyOf(i.C)
		copies[original] = d.record(i)
		d.depends = append(d.depends, make([]bool, len(d.blocks)-len(d.depends))...)
		d.depends[copies[original]] = d.depends[original]
	}
	for k, i := range body {
		if stillFixed(i) {
			again(head+1+Ref(k), i)
		}
	}
	d.Repeat(d.function.Code[head].N, func(turn Value) {
		copies[head] = turn.ref
		for k, i := range body {
			switch {
			case i.Op >= OpStore && i.Op <= OpEnd && i.Op != OpGet:
				d.fail("a derivative cannot go through a long Sum whose term has a loop, an If or a variable")
			case !stillFixed(i) && !i.Op.given():
				again(head+1+Ref(k), i)
			}
		}
		adjoints := map[Ref]Value{copyOf(term): adjoint}
		d.sweep(adjoints, copyOf(term), turn.ref)
		for _, ref := range order {
			if share, reached := adjoints[copyOf(ref)]; reached {
				outside[ref].Add(share)
			}
		}
	})
	for _, ref := range order {
		if ref < head {
			give(ref, outside[ref].Get())
		} else {
			d.arrive(d.function.Code[ref], outside[ref].Get())
		}
	}
}
