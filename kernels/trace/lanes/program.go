// Package lanes turns a traced function into instructions on whole vectors, with a row in each lane. It is the part of
// making machine code that does not depend on the processor: [Lower] turns branches into masks, and [Program.Allocate]
// gives each vector a register.
//
// It is exported only because its neighbours import it, and may change in any release.
package lanes

import "github.com/rltrain/rltrain/kernels/trace"

// Rows says which rows share a vector, and so which values are uniform: the same in all lanes.
type Rows int

// The choices.
const (
	OneRow      Rows = iota // in every lane
	Consecutive             // rows of one span
	Mixed                   // any rows of any spans; one row may fill several lanes
)

// Program is a lowered function. It works on registers, on constants, and on slots, which are vectors in scratch memory.
type Program struct {
	Function  *trace.Function
	Rows      Rows
	Constants []uint32
	// Given is the slot of each OpRow and OpParameter, which must be filled before the program starts.
	Given  []Given
	Labels int

	nodes []node
	slots int // that are not the allocator's
}

// Given is a number that is there before the program starts.
type Given struct {
	Slot      int32
	Parameter int // or -1 for the row's number
}

// Instruction is one step on vectors of 32-bit lanes. A truth value is a lane of all ones or all zeros. Only B may be
// in memory, and To may be the register of any operand.
type Instruction struct {
	Op          Op
	To, A, B, C Operand
	Immediate
}

// Immediate is what an instruction takes besides vectors.
type Immediate struct {
	N int32 // see the Op
	// An access is to argument N or, if it is Local, to the slots from N on. The element is B, or Index if there is no B.
	// It is never out of range.
	Index   int32
	Local   bool
	Uniform bool // B is the same in all lanes
}

// Operand is where a vector lies. The zero Operand is none.
type Operand struct {
	Kind   Kind
	Number int32
}

// Kind is a kind of place.
type Kind uint8

// The kinds.
const (
	Absent Kind = iota
	Register
	Slot
	Constant
)

// Op is what an instruction does.
type Op uint8

// The operations.
const (
	_ Op = iota

	// To = A op B, where the order does not matter.
	AddFloat
	MulFloat
	EqualFloat
	AddInt
	MulInt
	EqualInt
	MinInt
	MaxInt
	MinUnsigned
	And
	Or
	Xor

	// To = A op B.
	SubFloat
	DivFloat
	MinFloat // A if A < B, and otherwise B
	MaxFloat // A if A > B, and otherwise B
	LessFloat
	LessEqualFloat
	SubInt
	DivInt // never traps
	GreaterInt
	AndNot // of B, what is not in A
	ShiftLeft
	ShiftRight

	// To = op B.
	Move
	Sqrt
	Floor
	Round
	ToFloat
	ToInt

	// To = A op N.
	ShiftLeftBy
	ShiftRightBy
	RotateLeftBy

	Select // To = B where C holds, and A elsewhere
	Load   // To = an element
	Turn   // To = the counter in slot N

	Store // A to an element, where C holds if there is a C
	Save  // A to slot N
	Fill  // A to Index slots from N on

	Label      // number N, which only jumps from before it reach
	JumpIfNone // to label N, if A holds in no lane
	Loop       // sets the counter in slot N to 0, and starts a loop
	Again      // counts a turn in slot N, and goes back to that Loop unless it has had Index turns

	// These make no instruction: the vector lies in memory already.
	constant // number N
	saved    // what slot N holds now
)

func (op Op) commutes() bool  { return AddFloat <= op && op <= Xor }
func (op Op) hasEffect() bool { return Store <= op && op <= Again }

// node is an Instruction before registers are allocated.
type node struct {
	op       Op
	operands [3]vector // A, B and C
	Immediate
}

// vector is the place of the node that makes one, or 0 for none.
type vector int32
