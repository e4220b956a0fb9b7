package ptx

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/rltrain/rltrain/kernels/trace"
)

// array is elements in memory, so many bytes apart.
type array struct {
	base        string
	len, stride int
}

// changing stands for an index that is not known until the function runs.
const changing = -1

// index is the element that an instruction reaches, or changing.
func (a array) index(i trace.Instruction) int {
	if i.A != 0 {
		return changing
	}
	return int(min(uint32(i.Index), uint32(a.len-1)))
}

// place is the operand that addresses an instruction's element.
func (e *emitter) place(a array, i trace.Instruction) string {
	index := a.index(i)
	switch {
	case index == changing:
		sum := e.values[i.A]
		if i.Index != 0 {
			sum = e.compute(trace.Int32, "add.s32", sum, strconv.Itoa(int(i.Index)))
		}
		return e.placeAt(a, e.compute(trace.Int32, "min.u32", sum, strconv.Itoa(a.len-1)))
	case index*a.stride > math.MaxInt32: // too far for an offset
		return e.placeAt(a, strconv.Itoa(index))
	}
	return fmt.Sprintf("[%s+%d]", a.base, index*a.stride)
}

func (e *emitter) placeAt(a array, index string) string {
	if a.stride > math.MaxInt32 {
		return "[" + e.compute(address, "mad.lo.u64", e.compute(address, "cvt.u64.u32", index), strconv.Itoa(a.stride), a.base) + "]"
	}
	return "[" + e.compute(address, "mad.wide.u32", index, strconv.Itoa(a.stride), a.base) + "]"
}

// Arguments
//
// PTX cannot say that arguments do not overlap, so the driver moves no load above a store to another. A thread that copies
// would then wait for memory once for each element. So stores wait here a little, to let the loads after them go first, and
// what has just been stored is not loaded again.

// patience is the most instructions that a store waits for, each keeping its value in a register.
const patience = 48

type store struct {
	argument, index      int
	opcode, place, value string
}

func (e *emitter) argument(n int) (a array, suffix string) {
	argument := e.f.Arguments[n]
	t := types[argument.Type]
	return array{"%argument" + strconv.Itoa(n), argument.Len, argument.Element * t.bytes}, e.spaces[n].String() + "." + t.name
}

func (e *emitter) load(i trace.Instruction) string {
	a, suffix := e.argument(i.N)
	index := a.index(i)
	if value, found := e.stored[i.N][index]; found {
		return value
	}
	if slices.ContainsFunc(e.waiting, func(s store) bool { return s.argument == i.N && (s.index == changing || index == changing) }) {
		e.flushStores()
	}
	return e.compute(i.Type, "ld."+suffix, e.place(a, i))
}

func (e *emitter) store(i trace.Instruction) {
	a, suffix := e.argument(i.N)
	s := store{i.N, a.index(i), "st." + suffix, e.place(a, i), e.values[i.B]}
	switch e.waiting = append(e.waiting, s); {
	case s.index == changing:
		delete(e.stored, i.N)
	case e.stored[i.N] == nil:
		e.stored[i.N] = map[int]string{s.index: s.value}
	default:
		e.stored[i.N][s.index] = s.value
	}
}

func (e *emitter) ageStores() {
	if len(e.waiting) > 0 {
		e.waited++
	}
	if e.waited > patience {
		e.flushStores()
	}
}

func (e *emitter) flushStores() {
	for _, s := range e.waiting {
		e.emit(s.opcode, s.place, s.value)
	}
	e.waiting, e.waited = e.waiting[:0], 0
}

// Variables

// declareVariables gives each a register, and returns the declarations of those that are arrays in local memory.
func (e *emitter) declareVariables() string {
	var declarations []byte
	for n, v := range e.f.Variables {
		if bytes := types[v.Type].bytes; v.Len > 1 {
			declarations = fmt.Appendf(declarations, "\t.local .align %d .b8 variable%d[%d];\n", bytes, n, v.Len*bytes)
			e.variables = append(e.variables, e.compute(address, "mov.u64", "variable"+strconv.Itoa(n)))
		} else {
			e.variables = append(e.variables, e.register(v.Type))
		}
	}
	return string(declarations)
}

func (e *emitter) local(n int) array {
	v := e.f.Variables[n]
	return array{e.variables[n], v.Len, types[v.Type].bytes}
}

// storable is a value as memory holds it, where a Bool is an Int32.
func (e *emitter) storable(t trace.Type, value string) (opcode, operand string) {
	if t == trace.Bool {
		t, value = trace.Int32, e.compute(trace.Int32, "selp.s32", "1", "0", value)
	}
	return "st.local." + types[t].name, value
}

func (e *emitter) fill(n int, value string) {
	const mostWrittenOut = 32
	v := e.f.Variables[n]
	if v.Len == 1 {
		e.emit("mov."+types[v.Type].name, e.variables[n], value)
		return
	}
	opcode, value := e.storable(v.Type, value)
	if v.Len > mostWrittenOut {
		e.emit(opcode, e.placeAt(e.local(n), e.repeat(v.Len)), value)
		e.end()
		return
	}
	for index := range int32(v.Len) {
		e.emit(opcode, e.place(e.local(n), trace.Instruction{Index: index}), value)
	}
}

func (e *emitter) get(i trace.Instruction) string {
	switch v := e.f.Variables[i.N]; {
	case v.Len == 1:
		return e.compute(v.Type, "mov."+types[v.Type].name, e.variables[i.N])
	case v.Type == trace.Bool:
		return e.compute(v.Type, "setp.ne.s32", e.compute(trace.Int32, "ld.local.s32", e.place(e.local(i.N), i)), "0")
	default:
		return e.compute(v.Type, "ld.local."+types[v.Type].name, e.place(e.local(i.N), i))
	}
}

func (e *emitter) set(i trace.Instruction) {
	v := e.f.Variables[i.N]
	if v.Len == 1 {
		e.fill(i.N, e.values[i.B])
		return
	}
	opcode, value := e.storable(v.Type, e.values[i.B])
	e.emit(opcode, e.place(e.local(i.N), i), value)
}
