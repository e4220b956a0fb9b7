package trace

import (
	"fmt"
	"math"
)

// Builder records a function.
type Builder struct {
	// Precision is the type of a number that is made of untyped constants alone. It is at first Float32.
	Precision Type

	function             Function
	blocks               []*block // that each instruction lies in
	current              *block
	arguments, variables []*memory
	known                map[Instruction]result
	unbroken             *block // that holds the turn of the innermost Each or Sum
	asked                int
	relaxed, finished    bool
}

// block is the whole function, or the body of an If or a loop.
type block struct {
	parent     *block
	head, loop Ref // its If or Repeat, and the innermost Repeat that it is or lies in
	closed     bool
}

func (b *block) isLoop() bool { return b.head != 0 && b.head == b.loop }

// result is what an operation is known to give, from some instruction on to the end of that one's block.
type result struct{ value, since Ref }

// New starts a function. Errors and profiles show its name.
func New(name string) *Builder {
	b := &Builder{Precision: Float32, function: Function{Name: name}, current: &block{}, known: map[Instruction]result{}}
	b.record(Instruction{})
	return b
}

func (b *Builder) fail(format string, args ...any) {
	panic(fmt.Sprintf("trace: %s: %s", b.function.Name, fmt.Sprintf(format, args...)))
}

func (b *Builder) record(i Instruction) Ref {
	if b.finished {
		b.fail("the function is finished")
	}
	b.function.Code, b.blocks = append(b.function.Code, i), append(b.blocks, b.current)
	return Ref(len(b.blocks) - 1)
}

func (b *Builder) value(ref Ref) Value { return Value{b: b, ref: ref, typ: b.function.Code[ref].Type} }

// compute records an operation, unless its result is known by then.
func (b *Builder) compute(i Instruction) Value {
	b.asked++
	known, found := b.known[i]
	if found && !b.blocks[known.since].closed && (i.Op != OpLoad || b.stillHolds(i, known.since)) {
		return b.value(known.value)
	}
	ref := b.record(i)
	if b.known[i] = (result{ref, ref}); i.Op.given() {
		b.blocks[ref] = b.blocks[0]
	}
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
		if home.isLoop() {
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
// description into the sparse code of one robot, but it can hide a NaN. [Value.SinCos] also takes a shorter way.
func (b *Builder) Relaxed(body func()) {
	defer func(was bool) { b.relaxed = was }(b.relaxed)
	b.relaxed = true
	body()
}

// Recorded is how many instructions there are so far, with those that Finish will drop.
func (b *Builder) Recorded() int { return len(b.blocks) }

// Asked is how many operations have been asked for so far, with those whose results were known.
func (b *Builder) Asked() int { return b.asked }
