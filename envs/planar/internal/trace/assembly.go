package trace

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

// registers is all that AVX2 has, less one for the macros, so that one text serves both widths.
const registers = 15

// argumentVectors is the room in a lanes.Vectors: a position and a speed for each of 16 coordinates.
const argumentVectors = 32

// Assembly is a program for an environment in each lane of a vector, with the same operations in the same order as its
// other forms, and no result. The file that includes Body defines its macros:
//
//	V0 to V14                 the registers
//	M(i), K(i)                vector i of Slots, and number i of Constants
//	STATE(i) and the like     vector i of an argument
//	LESS(b, a, to), NOT(a, to), SELECT(then, otherwise, condition, to), IF_NONE(condition, label)
//
// Loops count in R8 and up.
type Assembly struct {
	Body      string
	Slots     int
	Constants []float32
}

// Assembly writes out a program of single precision. It panics if an argument is too long for the lanes, or if a value
// that is made in a loop with a Break is used after that loop: lanes that have left go on overwriting theirs.
func (p *Program) Assembly() Assembly {
	for _, argument := range p.arguments {
		if argument.size > argumentVectors {
			panic(fmt.Sprintf("trace: %s has %d numbers, and the lanes hold %d", argument.name, argument.size, argumentVectors))
		}
	}
	a := &assembler{code: p.lower(), homes: map[any]string{}, brief: map[*vector]bool{}}
	for a.now = range a.code {
		a.instruction(a.code[a.now])
	}
	a.Body = a.text.String()
	return a.Assembly
}

// assembler keeps in registers the vectors that are needed soonest.
type assembler struct {
	Assembly
	code  []instruction
	now   int
	text  strings.Builder
	held  [registers]*vector
	homes map[any]string   // in memory, of variables and of vectors
	spare []string         // slots that are free again
	brief map[*vector]bool // those that have such a slot
}

func (a *assembler) emit(name string, operands ...string) {
	if list := strings.Join(operands, ", "); name[0] == 'V' {
		fmt.Fprintf(&a.text, "%s %s\n", name, list)
	} else {
		fmt.Fprintf(&a.text, "%s(%s)\n", name, list)
	}
}

func (a *assembler) newSlot() string {
	a.Slots++
	return fmt.Sprintf("M(%d)", a.Slots-1)
}

func (a *assembler) variable(v *variable) string {
	if v.array != "" {
		return fmt.Sprintf("%s(%d)", strings.ToUpper(v.array), v.index)
	}
	if a.homes[v] == "" {
		a.homes[v] = a.newSlot()
	}
	return a.homes[v]
}

// nextUse is the first instruction from the given one on that takes a vector.
func nextUse(v *vector, from int) int {
	if v != nil {
		if i, _ := slices.BinarySearch(v.uses, from); i < len(v.uses) {
			return v.uses[i]
		}
	}
	return math.MaxInt
}

// untilLastUse is whether something holds of an instruction while a vector is needed.
func (a *assembler) untilLastUse(v *vector, holds func(instruction) bool) bool {
	return len(v.uses) > 0 && slices.ContainsFunc(a.code[v.made:v.uses[len(v.uses)-1]], holds)
}

func endsRun(i instruction) bool { return i.jump != "" }

// claim frees the register whose vector is needed last.
func (a *assembler) claim(from int) int {
	r := 0
	for other := range a.held {
		if nextUse(a.held[other], from) > nextUse(a.held[r], from) {
			r = other
		}
	}
	if v := a.held[r]; nextUse(v, from) != math.MaxInt && v.constant == nil && a.homes[v] == "" {
		if len(a.spare) == 0 {
			a.spare = append(a.spare, a.newSlot())
		}
		a.homes[v], a.spare, a.brief[v] = a.spare[len(a.spare)-1], a.spare[:len(a.spare)-1], true
		a.emit("VMOVUPS", name(r), a.homes[v])
	}
	return r
}

func name(register int) string { return fmt.Sprint("V", register) }

func (a *assembler) inRegister(v *vector) string {
	if r := slices.Index(a.held[:], v); r >= 0 {
		return name(r)
	}
	r := a.claim(a.now)
	if a.held[r] = v; v.constant == nil {
		a.emit("VMOVUPS", a.homes[v], name(r))
		return name(r)
	}
	if !slices.Contains(a.Constants, *v.constant) {
		a.Constants = append(a.Constants, *v.constant)
	}
	a.emit("VBROADCASTSS", fmt.Sprintf("K(%d)", slices.Index(a.Constants, *v.constant)), name(r))
	return name(r)
}

func (a *assembler) inMemory(v *vector) bool {
	return v.constant == nil && !slices.Contains(a.held[:], v)
}

func (a *assembler) instruction(i instruction) {
	switch {
	case i.to != nil:
		a.emit("VMOVUPS", a.inRegister(i.operands[0]), a.variable(i.to))
	case i.jump != "" && i.name != "":
		a.emit(i.name, a.inRegister(i.operands[0]), i.jump)
	case i.jump != "":
		a.text.WriteString(i.jump + "\n")
		clear(a.held[:]) // a label is reached from elsewhere too
	case i.result.read == nil:
		a.define(i.result, i.name, a.operands(i)...)
	case a.untilLastUse(i.result, func(later instruction) bool { return endsRun(later) || later.to == i.result.read }):
		a.define(i.result, "VMOVUPS", a.variable(i.result.read))
	default:
		a.homes[i.result] = a.variable(i.result.read)
	}
	for _, v := range i.operands {
		if a.brief[v] && nextUse(v, a.now+1) == math.MaxInt {
			a.spare, a.brief[v] = append(a.spare, a.homes[v]), false
		}
	}
}

// operands leaves the first in memory, if it is there.
func (a *assembler) operands(i instruction) []string {
	operands := slices.Clone(i.operands)
	if commutes := slices.Contains([]string{"VADDPS", "VMULPS", "VANDPS", "VORPS", "VXORPS"}, i.name); commutes && !a.inMemory(operands[0]) {
		slices.Reverse(operands)
	}
	names := make([]string, len(operands))
	for k, v := range slices.Backward(operands) {
		if k == 0 && a.inMemory(v) {
			names[k] = a.homes[v]
		} else {
			names[k] = a.inRegister(v)
		}
	}
	return names
}

// define gives a vector that outlives its run of code a slot of its own.
func (a *assembler) define(v *vector, instruction string, operands ...string) {
	r := a.claim(a.now + 1)
	a.held[r] = v
	a.emit(instruction, append(operands, name(r))...)
	if a.untilLastUse(v, endsRun) {
		a.homes[v] = a.newSlot()
		a.emit("VMOVUPS", name(r), a.homes[v])
	}
}
