package cuda_test

import (
	"bytes"
	"testing"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/backend/testbackends"
	"github.com/rltrain/rltrain/kernels/trace"
	"github.com/rltrain/rltrain/kernels/trace/tracetest"
)

// These are the programs that kernels/trace/ptx gives to NVIDIA's assembler.
func TestRandomProgramsGiveTheInterpretersValues(t *testing.T) {
	b := testbackends.CUDA(t)
	for seed := range uint64(40) {
		p := tracetest.Random(seed, tracetest.Options{Float64: seed%2 == 1})
		t.Run(p.Function.Name, func(t *testing.T) { compareAsMap(t, b, p) })
	}
}

// Random programs seldom end a loop by storing its turn, and have no array so long that a loop fills it.
func TestLoopsThatStoreTheirTurnsOrFillAnArray(t *testing.T) {
	const n = 40
	b := trace.New("loops")
	out, long := b.Argument(trace.Int32, 2*n, trace.Layout{Row: 2 * n, Element: 1}), b.Local(trace.Int32, n)
	long.Store(b.Parameter().Add(b.Parameter()), trace.Integer(7))
	out.Slice(n, n).Copy(long)
	b.Repeat(n, func(turn trace.Value) { out.Store(turn, turn) })
	buffer := tracetest.Buffer{Type: trace.Int32, Bytes: bytes.Repeat([]byte{1}, 2*tracetest.Margin+2*n*backend.Int32.Size())}
	compareAsMap(t, testbackends.CUDA(t), &tracetest.Program{Function: b.Finish(), Rows: 1, Spans: []tracetest.Span{{Buffers: []tracetest.Buffer{buffer}}}})
}

// compareAsMap runs every row, with a seed for each span. A Map's parameters are counters, so it runs in a loop.
func compareAsMap(t *testing.T, b backend.Backend, p *tracetest.Program) {
	t.Helper()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	const turns = 2
	plan := backend.NewPlan(len(p.Spans))
	turn := plan.Counter()
	op := backend.Map{Function: p.Function, Rows: p.Rows, Counters: []backend.Counter{0, turn}}
	var buffers []backend.Tensor
	for _, buffer := range p.Spans[0].Buffers {
		elements := map[trace.Type]backend.Type{trace.Float32: backend.Float32, trace.Float64: backend.Float64, trace.Int32: backend.Int32}[buffer.Type]
		whole, margin := plan.Tensor(elements, len(buffer.Bytes)/elements.Size()), tracetest.Margin/elements.Size()
		buffers, op.Operands = append(buffers, whole), append(op.Operands, whole.Slice(margin, whole.Len-2*margin))
	}
	program := plan.Program(backend.Repeat{Counter: turn, Times: turns, Body: []backend.Op{op}})
	machine, err := b.Load(plan)
	must(err)
	defer func() { must(machine.Close()) }()

	got := p.Inputs()
	transfer := func(move func(backend.Tensor, int, []byte) error) {
		for seed, span := range got {
			for n, buffer := range span.Buffers {
				must(move(buffers[n], seed, buffer.Bytes))
			}
		}
	}
	for seed := range got {
		must(machine.Write(plan.Active, seed, backend.Bytes([]int32{1})))
	}
	transfer(machine.Write)
	must(machine.Run(t.Context(), program))
	transfer(machine.Read)

	for turn := range int32(turns) {
		for s, span := range p.Spans {
			p.Spans[s] = tracetest.Span{Count: p.Rows, Parameters: []int32{0, turn}, Buffers: span.Buffers}
		}
		p.Spans = p.Want()
	}
	must(tracetest.Compare(got, p.Spans))
}
