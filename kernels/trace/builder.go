package trace

import (
	"fmt"
	"math"
)

// Builder records a function.
type Builder struct {
	// Precision is the type of a number that is made of untyped constants alone. It is at first Float32.
	Precision Type

	function Function
	blocks   []*block // that each instruction lies in
	declared []*block // that each variable was made in
	current  *block
	relaxed  bool
	// A load is as good as an earlier one only if no store to its argument, and no edge of a loop, lies between them.
	stores    []int
	loopEdges int
}

// block is the whole function, or the body of an If or a loop.
type block struct {
	parent       *block
	loop, closed bool
	known        map[expression]Ref
}

type expression struct {
	Instruction
	stores, loopEdges int
}

// New starts a function. Errors and profiles show its name.
func New(name string) *Builder {
	b := &Builder{Precision: Float32, function: Function{Name: name}, current: &block{known: map[expression]Ref{}}}
	b.record(Instruction{})
	return b
}

func (b *Builder) fail(format string, args ...any) {
	panic(fmt.Sprintf("trace: %s: %s", b.function.Name, fmt.Sprintf(format, args...)))
}

func (b *Builder) record(i Instruction) Ref {
	b.function.Code, b.blocks = append(b.function.Code, i), append(b.blocks, b.current)
	return Ref(len(b.blocks) - 1)
}

func (b *Builder) value(ref Ref) Value { return Value{b: b, ref: ref, typ: b.function.Code[ref].Type} }

// compute records an operation, unless the same one has certainly been done by then.
func (b *Builder) compute(i Instruction) Value {
	e := expression{Instruction: i}
	if i.Op == OpLoad {
		e.stores, e.loopEdges = b.stores[i.N], b.loopEdges
	}
	root := b.current
	for scope := b.current; scope != nil; root, scope = scope, scope.parent {
		if ref, found := scope.known[e]; found {
			return b.value(ref)
		}
	}
	ref := b.record(i)
	if i.Op.given() {
		b.blocks[ref] = root
	}
	b.blocks[ref].known[e] = ref
	return b.value(ref)
}

// given is whether the result is there before the function starts.
func (op Op) given() bool { return op == OpConst || op == OpRow || op == OpParameter }

// operand is the instruction that holds a value, which must have the type or be an untyped constant.
func (b *Builder) operand(v Value, t Type) Ref {
	if v = v.as(t); v.b == nil {
		bits := uint64(uint32(int32(v.k)))
		switch t {
		case Float32:
			bits = uint64(math.Float32bits(float32(v.k)))
		case Float64:
			bits = math.Float64bits(v.k)
		default:
		}
		return b.compute(Instruction{Op: OpConst, Type: t, Bits: bits}).ref
	}
	if v.b != b {
		b.fail("a value comes from the function %s", v.b.function.Name)
	}
	b.mustOutliveNoLoop(b.blocks[v.ref])
	if v.negated {
		return b.compute(Instruction{Op: OpNeg, Type: t, A: v.ref}).ref
	}
	return v.ref
}

func (b *Builder) mustOutliveNoLoop(home *block) {
	for ; home.closed; home = home.parent {
		if home.loop {
			b.fail("only a variable that was made before a loop can carry a value out of it")
		}
	}
}

// Row is the row's number.
func (b *Builder) Row() Value { return b.compute(Instruction{Op: OpRow, Type: Int32}) }

// Parameter adds an Int32 that the function is given by value.
func (b *Builder) Parameter() Value {
	b.function.Parameters++
	return b.compute(Instruction{Op: OpParameter, Type: Int32, N: b.function.Parameters - 1})
}

// Relaxed records body with folds that are not exact: x+0 is x, x*0 is 0, and x/k is x*(1/k). That turns a general
// description into the sparse code of one robot, but it can hide a NaN.
func (b *Builder) Relaxed(body func()) {
	defer func(was bool) { b.relaxed = was }(b.relaxed)
	b.relaxed = true
	body()
}
