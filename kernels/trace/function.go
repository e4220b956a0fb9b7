// Package trace records arithmetic that is described in Go, so that a loss or an environment is written once and runs on
// every backend.
//
// A [Builder] records what happens to one row, and gives a [Function]. The packages below this one run that for many rows:
// interpret in Go, amd64 as machine code with a row in each lane of a vector, and ptx on a GPU with a row in each thread.
// Each operation rounds on its own as IEEE 754 says, so all of them give the same bytes, apart from which NaN a NaN is.
//
// A mistake in a description, such as adding a number to a truth value, panics while it is recorded.
//
// It is exported only because its neighbours import it, and may change in any release.
package trace

import "slices"

// Type is the type of a value.
type Type uint8

// The types. Only a constant can be Untyped, and as in Go it then takes the type of what it meets.
const (
	Untyped Type = iota
	Float32
	Float64
	Int32 // wraps around
	Bool
)

// Function is a finished program over one row. It holds nothing that has no effect, and is never changed.
type Function struct {
	Name       string
	Arguments  []Argument
	Parameters int // the Int32 numbers that it is given by value
	Variables  []Variable
	// Code starts with one OpNone, and then has every OpConst, OpRow and OpParameter.
	Code  []Instruction
	Draws []Draw
}

// Draw notes that an instruction gives a word of [Key.At], so that an interpreter can do in one step all that leads to it.
// It adds nothing to what Code means.
type Draw struct {
	Result    Ref
	Word      int
	Operands  [4]Ref    // the key's two words, i and j; 0 for a constant
	Constants [4]uint32 // the values of those that are
}

// Argument is an array in memory, of any type but Bool. One that is written overlaps no other, and no two rows write one
// element.
type Argument struct {
	Type Type
	Len  int // as one row sees it
	Layout
	Read, Written bool
}

// Layout says that element i of row r lies r*Row + i*Element elements into an argument. With a Row of 0, all rows share it.
// Element is never negative, and fits 32 bits.
type Layout struct{ Row, Element int }

// Variable is a row's own memory. It has more than one element only if a changing index reaches it.
type Variable struct {
	Type Type
	Len  int
}

// Ref is the place in Code of the instruction that made a value, or 0 for none.
//
// A value or a variable that is made in a loop is not used after the loop. One that is made in an If may be used after it,
// and holds anything in the rows that did not enter.
type Ref int32

// Instruction is one step. A, B and C are its operands, in order.
type Instruction struct {
	Op      Op
	Type    Type // of the result, if there is one
	A, B, C Ref
	N       int // see the Op
	// Index, plus A if there is one, is the element of an argument or a variable. The sum wraps and is taken as unsigned,
	// and any past the end stands for the last. With no A, it is in range.
	Index int32
	Bits  uint64 // of a constant; a Bool's are 0 or 1
}

// Op is what an instruction does.
type Op uint8

// The operations. Where a result is called arbitrary, the operation still never traps.
const (
	OpNone Op = iota
	OpConst
	OpRow       // the row's number
	OpParameter // number N

	OpAdd
	OpSub
	OpMul
	OpDiv // of Int32s, towards zero; B is then at least 1
	OpNeg // this and the next four take floats
	OpAbs
	OpSqrt
	OpFloor
	OpRound // to the nearest whole number, or the even one of two

	OpAnd // this and the next three take Bools, or the bits of Int32s
	OpOr
	OpXor
	OpNot
	OpShiftLeft  // by B, which is 0 to 31
	OpShiftRight // likewise, shifting in zeros
	OpRotateLeft // by N, which is 1 to 31

	OpLess // this and the next two are false of a NaN
	OpLessEqual
	OpEqual
	OpSelect // B where A holds, and C elsewhere

	OpConvert     // among Float32, Float64 and Int32; to Int32 towards zero, and arbitrary if that is out of range
	OpReinterpret // the bits of a Float32 as an Int32, or the reverse

	OpLoad  // from argument N
	OpStore // B, to argument N
	OpInit  // makes variable N, with B in every element
	OpGet   // from variable N
	OpSet   // B, to variable N

	OpIf     // runs what lies before its OpEnd, where A holds
	OpRepeat // runs what lies before its OpEnd N times, which is at least once; its result is the turn, from 0
	OpBreak  // lies in a loop and in no If within that, and leaves the loop where A holds
	OpEnd

	// These stand for A, and are gone from a Function.
	opSlope // has the derivative C by B; with no B it has none
	opSum   // is the sum that the loop B adds up, of the term C
)

// Uses is whether any value or argument that the function works on has the type.
func (f *Function) Uses(t Type) bool {
	return slices.ContainsFunc(f.Code, func(i Instruction) bool { return i.Type == t })
}

// WithLayout is the function with one argument laid out differently.
func (f *Function) WithLayout(argument int, layout Layout) *Function {
	changed := *f
	changed.Arguments = slices.Clone(f.Arguments)
	changed.Arguments[argument].Layout = layout
	return &changed
}

// Cost is roughly how many instructions a row takes. A loop with a Break is taken to end early.
func (f *Function) Cost() int {
	const earlyEnd = 3
	type level struct{ turns, cost int }
	levels := []level{{turns: 1}}
	for _, i := range f.Code {
		inner := &levels[len(levels)-1]
		switch inner.cost++; i.Op {
		case OpIf:
			levels = append(levels, level{turns: 1})
		case OpRepeat:
			levels = append(levels, level{turns: i.N})
		case OpBreak:
			inner.turns = min(inner.turns, earlyEnd)
		case OpEnd:
			levels = levels[:len(levels)-1]
			levels[len(levels)-1].cost += inner.turns * inner.cost
		default:
		}
	}
	return levels[0].cost
}
