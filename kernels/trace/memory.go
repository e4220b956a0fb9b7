package trace

// Array is all or a part of an argument, or of a row's own memory. No index can leave the whole: one that would reaches its
// last element.
type Array struct {
	*memory
	start Value
	n     int
}

// memory is an argument or a variable.
type memory struct {
	b      *Builder
	number int
	typ    Type
	whole  int
	home   *block // that a variable was made in; nil for an argument
	// The latest write, and the latest at a changing index.
	written, scattered Ref
}

// Argument adds an array in memory, of which a row sees n elements.
func (b *Builder) Argument(t Type, n int, layout Layout) Array {
	if t == Untyped || t == Bool || layout.Element < 0 {
		b.fail("an argument of type %v, with elements %d apart", t, layout.Element)
	}
	m := &memory{b: b, number: len(b.arguments), typ: t, whole: n}
	b.function.Arguments, b.arguments = append(b.function.Arguments, Argument{Type: t, Len: n, Layout: layout}), append(b.arguments, m)
	return Array{m, Integer(0), n}
}

// Local makes an array of the row's own, which is zeroed each time that the function comes here.
func (b *Builder) Local(t Type, n int) Array { return b.local(Const(0).To(t), n) }

func (b *Builder) local(first Value, n int) Array {
	m := &memory{b: b, number: len(b.variables), typ: b.typeOf(first), whole: n, home: b.current}
	b.variables, m.written = append(b.variables, m), b.record(Instruction{Op: OpInit, N: m.number, B: b.operand(first, m.typ)})
	return Array{m, Integer(0), n}
}

// Len is the number of elements.
func (a Array) Len() int { return a.n }

// Slice is the n elements from start on.
func (a Array) Slice(start, n int) Array {
	if start < 0 || n < 0 || start+n > a.n {
		a.b.fail("slice [%d, %d) of an array of %d", start, start+n, a.n)
	}
	return a.Window(Integer(start), n)
}

// Window is Slice from a place that may change.
func (a Array) Window(start Value, n int) Array {
	a.start, a.n = a.start.Add(start), n
	return a
}

// element is an instruction that reaches element i.
func (a Array) element(onArgument, onVariable Op, i Value) Instruction {
	if i = i.as(Int32); i.b == nil && (i.k < 0 || int(i.k) >= a.n) {
		a.b.fail("element %v of an array of %d", i.k, a.n)
	}
	access := Instruction{Op: onArgument, N: a.number}
	if a.home != nil {
		a.b.mustOutliveNoLoop(a.home)
		access.Op = onVariable
	}
	switch {
	case a.whole == 0:
		a.b.fail("an element of an empty array")
	case a.whole == 1:
	case a.start.b == nil && i.b == nil:
		access.Index = int32(min(a.start.word()+i.word(), uint32(a.whole-1)))
	case a.start.b == nil:
		access.Index, access.A = int32(a.start.k), a.b.operand(i, Int32)
	case i.b == nil:
		access.Index, access.A = int32(i.k), a.b.operand(a.start, Int32)
	default:
		access.A = a.b.operand(a.start.Add(i), Int32)
	}
	return access
}

// Load is the value that element i has now.
func (a Array) Load(i Value) Value {
	load := a.element(OpLoad, OpGet, i)
	if load.Type = a.typ; a.home != nil {
		return a.b.value(a.b.record(load))
	}
	return a.b.compute(load)
}

// Store changes element i.
func (a Array) Store(i, v Value) {
	store := a.element(OpStore, OpSet, i)
	store.B = a.b.operand(v, a.typ)
	switch a.written = a.b.record(store); {
	case store.A != 0:
		a.scattered = a.written
	case a.home == nil:
		a.b.known[Instruction{Op: OpLoad, Type: a.typ, N: a.number, Index: store.Index}] = result{store.B, a.written}
	}
}

// stillHolds is whether a load would give what it did at an earlier place. The rest of a loop may yet store anything.
func (b *Builder) stillHolds(load Instruction, since Ref) bool {
	m := b.arguments[load.N]
	return since > b.current.loop && since > m.scattered && (load.A == 0 || since > m.written)
}

// At is Load at a fixed place.
func (a Array) At(i int) Value { return a.Load(Integer(i)) }

// Set is Store at a fixed place.
func (a Array) Set(i int, v Value) { a.Store(Integer(i), v) }

// Values loads every element.
func (a Array) Values() []Value {
	values := make([]Value, a.n)
	for i := range values {
		values[i] = a.At(i)
	}
	return values
}

// SetValues stores the first elements.
func (a Array) SetValues(values ...Value) {
	for i, v := range values {
		a.Set(i, v)
	}
}

// Copy stores every element of another array.
func (a Array) Copy(from Array) { a.b.Each(from.n, func(i Value) { a.Store(i, from.Load(i)) }) }

// Var is a value that can change.
type Var struct{ array Array }

// Var makes a variable, which takes its first value each time that the function comes here.
func (b *Builder) Var(first Value) Var { return Var{b.local(first, 1)} }

// Get is the value that the variable has now.
func (v Var) Get() Value { return v.array.At(0) }

// Set changes the variable.
func (v Var) Set(value Value) { v.array.Set(0, value) }

// Add adds to the variable.
func (v Var) Add(value Value) {
	was := v.Get()
	if sum := was.Add(value); sum != was {
		v.Set(sum)
	}
}
