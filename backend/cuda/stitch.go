package cuda

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/backend/cuda/internal/abi"
	"github.com/rltrain/rltrain/kernels/trace/ptx"
)

// The hooks that kernels/cuda/traced.cuh declares.
const (
	tracedHook = "rl_traced"
	beforeHook = "rl_traced_before"
)

// marker is the line between a kernel and what is appended to it. The emulator interprets what follows.
const marker = "// traced functions\n"

// stitching is what is appended to a kernel's PTX: traced functions, and the hooks through which the kernel calls them. Where
// operands lie is in the frame's table and not in the text, so plans that differ only in that share their machine code.
type stitching []*hook

// hook runs one of its cases for a row. A case is Maps, one after another.
type hook struct {
	name  string
	cases [][]backend.Map
	// loop is the counter that the kernel keeps for itself, if any, and passes as the turn.
	loop backend.Counter
	// shared is how many of each function's first arguments lie in shared memory, and not in the slab.
	shared int
}

// call adds a case to a hook. The table gets each operand's offset, and the step of one that moves.
func (c *compiler) call(h *hook, maps ...backend.Map) abi.Call {
	call := abi.Call{Which: len(h.cases), Operands: len(c.table)}
	h.cases = append(h.cases, maps)
	for _, m := range maps {
		for i, t := range m.Operands {
			if values := m.Constants[i]; values != nil {
				t.Offset = c.constants.place(values)
			}
			if c.table = append(c.table, int64(t.Offset)); t.Counter != 0 {
				c.table = append(c.table, int64(t.Step))
			}
		}
	}
	return call
}

func (s stitching) text() string {
	var text strings.Builder
	text.WriteString(marker)
	for _, h := range s {
		h.write(&text)
	}
	return text.String()
}

const hookOpening = `.func %s(.param .b32 which, .param .b64 slab, .param .b64 shared, .param .b64 table, .param .b64 operands, .param .b32 turn, .param .b32 row)
{
	.reg .pred %%other;
	.reg .b32 %%which, %%turn, %%row, %%parameter<%d>;
	.reg .b64 %%global, %%shared, %%table, %%operands, %%wide_turn, %%wide_row, %%step, %%turns, %%address<%d>;
	ld.param.b32 %%which, [which];
	ld.param.b64 %%global, [slab];
	ld.param.b64 %%shared, [shared];
	ld.param.b64 %%table, [table];
	ld.param.b64 %%operands, [operands];
	ld.param.b32 %%turn, [turn];
	ld.param.b32 %%row, [row];
	cvta.to.global.u64 %%global, %%global;
	cvta.to.global.u64 %%table, %%table;
	cvta.to.global.u64 %%operands, %%operands;
	cvt.u64.u32 %%wide_turn, %%turn;
	cvt.u64.u32 %%wide_row, %%row;
`

// write writes each function, and then the hook. The driver keeps the calls, but allocates the registers of the kernel and
// its functions together, so pasting the bodies in would save nothing else.
func (h *hook) write(text *strings.Builder) {
	g := glue{hook: h}
	if h.shared > 0 {
		g.line("cvta.to.shared.u64 %%shared, %%shared")
	}
	arguments, parameters := 1, 1
	for which, maps := range h.cases {
		last := which == len(h.cases)-1
		if !last {
			g.line("setp.ne.s32 %%other, %%which, %d", which)
			g.line("@%%other bra not_%d", which)
		}
		g.word = 0
		for i, m := range maps {
			name := fmt.Sprintf("%s_%d_%d", h.name, which, i)
			fmt.Fprintf(text, "// %+q\n%s", m.Function.Name, ptx.Func(name, m.Function, slices.Repeat([]ptx.Space{ptx.Shared}, h.shared)...))
			g.call(name, m)
			arguments, parameters = max(arguments, len(m.Operands)), max(parameters, len(m.Counters))
		}
		if g.line("ret"); !last {
			fmt.Fprintf(&g, "not_%d:\n", which)
		}
	}
	if len(h.cases) == 0 {
		g.line("ret")
	}
	fmt.Fprintf(text, hookOpening+"%s}\n", h.name, parameters, arguments, g.String())
}

// glue is the body of a hook.
type glue struct {
	strings.Builder
	*hook
	word int // the case's next one in the table
}

func (g *glue) line(format string, args ...any) { fmt.Fprintf(g, "\t"+format+";\n", args...) }

func (g *glue) call(name string, m backend.Map) {
	var passed []string
	for i, t := range m.Operands {
		address, base := fmt.Sprintf("%%address%d", i), "%global"
		if i < g.shared {
			base = "%shared"
		} else if m.Constants[i] != nil {
			base = "%table"
		}
		g.readOperand(address)
		g.line("add.s64 %s, %[1]s, %s", address, base)
		if t.Counter != 0 {
			g.readOperand("%step")
			g.line("mad.lo.s64 %s, %%step, %s, %[1]s", address, g.turns(t.Counter))
		}
		if argument := m.Function.Arguments[i]; argument.Row != 0 {
			g.line("mad.lo.s64 %s, %%wide_row, %d, %[1]s", address, argument.Row*argument.Type.Bytes())
		}
		passed = append(passed, address)
	}
	for i, counter := range m.Counters {
		passed = append(passed, fmt.Sprintf("%%parameter%d", i))
		g.line("cvt.u32.u64 %%parameter%d, %s", i, g.turns(counter))
	}
	g.line("call %s, (%s)", name, strings.Join(append(passed, "%row"), ", "))
}

func (g *glue) readOperand(register string) {
	g.line("ld.global.nc.b64 %s, [%%operands+%d]", register, 8*g.word)
	g.word++
}

// turns is a register that holds a counter's value.
func (g *glue) turns(counter backend.Counter) string {
	if counter != 0 && counter == g.loop {
		return "%wide_turn"
	}
	g.line("ld.global.b64 %%turns, [%%table+%d]", 8*counter)
	return "%turns"
}

// stackBytes estimates a thread's stack before the driver has compiled: the arrays of all the functions, which may not share
// their memory, and room for the registers that a robot spills.
func (s stitching) stackBytes() int {
	bytes := 768
	for _, h := range s {
		for _, m := range slices.Concat(h.cases...) {
			for _, v := range m.Function.Variables {
				if v.Len > 1 {
					bytes += v.Len * v.Type.Bytes()
				}
			}
		}
	}
	return bytes
}
