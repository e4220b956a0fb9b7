// Package ptx writes a traced function in PTX, NVIDIA's portable assembly, which a card's driver compiles.
//
// A row is a thread. Every operation on floats names its rounding, which forbids the driver to fuse or approximate it, and
// none flushes denormal numbers. So the results are the interpreter's.
//
// It is exported only because its neighbours import it, and may change in any release.
package ptx

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/rltrain/rltrain/kernels/trace"
)

// Header starts a module for the oldest driver and card that can run a [Func]: CUDA 12.0 and compute capability 7.0.
const Header = ".version 8.0\n.target sm_70\n.address_size 64\n"

// Space is the state space that an argument lies in.
type Space uint8

// The state spaces.
const (
	Global Space = iota
	Shared
)

func (s Space) String() string { return [...]string{"global", "shared"}[s] }

// Func is the text of a .func that runs one row. Its parameters are registers: a .b64 for each argument, which is the address
// of the row's element 0 within that argument's space, then a .b32 for each of the function's parameters, and one for the row.
// Arguments for which no space is given are global.
func Func(name string, f *trace.Function, spaces ...Space) string {
	e := emitter{f: f, spaces: make([]Space, len(f.Arguments)), values: make([]string, len(f.Code)), stored: map[int]map[int]string{}}
	copy(e.spaces, spaces)
	var parameters []string
	for n := range f.Arguments {
		parameters = append(parameters, fmt.Sprintf(".reg .b64 %%argument%d", n))
	}
	for n := range f.Parameters {
		parameters = append(parameters, fmt.Sprintf(".reg .b32 %%parameter%d", n))
	}
	var text strings.Builder
	fmt.Fprintf(&text, ".func %s(%s)\n{\n", name, strings.Join(append(parameters, ".reg .b32 %row"), ", "))
	text.WriteString(e.declareVariables())
	for ref, i := range f.Code {
		e.values[ref] = e.instruction(i)
		e.ageStores()
	}
	e.flushStores()
	for t, count := range e.registers {
		if count > 0 {
			fmt.Fprintf(&text, "\t.reg .%s %s<%d>;\n", types[t].name, types[t].prefix, count)
		}
	}
	return text.String() + e.body.String() + "\tret;\n}\n"
}

// address is the type of an address, which no traced value has.
const address = trace.Bool + 1

var types = [...]struct {
	name   string // in arithmetic
	bits   string // in logic
	prefix string // of its registers
	bytes  int    // in memory
}{
	trace.Float32: {"f32", "b32", "%f", 4},
	trace.Float64: {"f64", "b64", "%fd", 8},
	trace.Int32:   {"s32", "b32", "%r", 4},
	trace.Bool:    {"pred", "pred", "%p", 4},
	address:       {"u64", "b64", "%rd", 8},
}

type emitter struct {
	f         *trace.Function
	spaces    []Space
	body      strings.Builder
	registers [len(types)]int
	values    []string // each instruction's result: a register or a literal
	variables []string // the register that holds each, or its address if it is an array
	blocks    []block  // that are open
	labels    int

	waiting []store
	waited  int
	stored  map[int]map[int]string // since the last label, by argument and index
}

// block is an If or a loop.
type block struct {
	label string
	turn  string // of a loop
	turns int
}

func (e *emitter) emit(opcode string, operands ...string) {
	e.body.WriteString("\t" + opcode + " " + strings.Join(operands, ", ") + ";\n")
}

func (e *emitter) register(t trace.Type) string {
	e.registers[t]++
	return types[t].prefix + strconv.Itoa(e.registers[t]-1)
}

// compute puts an instruction's result in a new register.
func (e *emitter) compute(t trace.Type, opcode string, operands ...string) string {
	result := e.register(t)
	e.emit(opcode, append([]string{result}, operands...)...)
	return result
}

// instruction returns the result, if there is one.
func (e *emitter) instruction(i trace.Instruction) string {
	switch i.Op {
	case trace.OpNone:
	case trace.OpConst:
		return e.constant(i)
	case trace.OpRow:
		return "%row"
	case trace.OpParameter:
		return "%parameter" + strconv.Itoa(i.N)
	case trace.OpLoad:
		return e.load(i)
	case trace.OpStore:
		e.store(i)
	case trace.OpInit:
		e.fill(i.N, e.values[i.B])
	case trace.OpGet:
		return e.get(i)
	case trace.OpSet:
		e.set(i)
	case trace.OpIf:
		e.branch("@!"+e.values[i.A], e.open(block{}).label+"_end")
	case trace.OpRepeat:
		return e.repeat(i.N)
	case trace.OpBreak:
		e.branch("@"+e.values[i.A], e.blocks[len(e.blocks)-1].label+"_end")
	case trace.OpEnd:
		e.end()
	default:
		return e.arithmetic(i)
	}
	return ""
}

func (e *emitter) open(b block) block {
	b.label = "$L" + strconv.Itoa(e.labels)
	e.blocks, e.labels = append(e.blocks, b), e.labels+1
	return b
}

func (e *emitter) branch(guard, label string) {
	e.flushStores()
	e.emit(guard+" bra", label)
}

func (e *emitter) label(name string) {
	e.flushStores()
	clear(e.stored)
	e.body.WriteString(name + ":\n")
}

// repeat opens a loop, and returns its turn.
func (e *emitter) repeat(turns int) string {
	loop := e.open(block{turn: e.compute(trace.Int32, "mov.s32", "0"), turns: turns})
	e.label(loop.label)
	e.emit(".pragma", `"nounroll"`)
	return loop.turn
}

func (e *emitter) end() {
	b := e.blocks[len(e.blocks)-1]
	if e.blocks = e.blocks[:len(e.blocks)-1]; b.turns > 0 {
		e.flushStores() // one of them may store the turn
		e.emit("add.s32", b.turn, b.turn, "1")
		e.branch("@"+e.compute(trace.Bool, "setp.lt.s32", b.turn, strconv.Itoa(b.turns)), b.label)
	}
	e.label(b.label + "_end")
}
