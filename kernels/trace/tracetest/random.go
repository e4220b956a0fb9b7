package tracetest

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/rltrain/rltrain/kernels/trace"
)

// Options says what a random program may hold.
type Options struct {
	Float64 bool
	Size    int // roughly how many statements; with 0, the seed chooses from 4 to 256
}

// Random makes a program of every operation, with nested control, local arrays, wild indices and awkward numbers. A small
// Size gives one that is easier to debug.
func Random(seed uint64, options Options) *Program {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 0)), numbers: []trace.Type{trace.Float32, trace.Float32, trace.Int32}}
	if options.Float64 {
		g.numbers = append(g.numbers, trace.Float64, trace.Float64)
	}
	if options.Size == 0 {
		options.Size = 4 << g.IntN(7)
	}
	g.rows = pick(g, 1, 2, 3, 7, 8, 9, 15, 16, 17, 31, 33, 65, 131)
	g.describe(options.Size)
	p := &Program{Function: g.trace(fmt.Sprint("random", seed)), Rows: g.rows, description: &g.description}
	for range 1 + g.IntN(3) {
		p.Spans = append(p.Spans, g.span())
	}
	return p
}

func pick[T any](g *generator, from ...T) T { return from[g.IntN(len(from))] }

func (g *generator) oneIn(n int) bool { return g.IntN(n) == 0 }

// number is awkward about one time in so many.
func (g *generator) number(t trace.Type, awkward int) (x float64) {
	switch {
	case t == trace.Bool:
		return float64(g.IntN(2))
	case t == trace.Int32 && g.oneIn(awkward):
		return pick(g, math.MinInt32, math.MaxInt32, -1, 0, 1, 31, 32, 1<<24+1, 1<<30, float64(int32(g.Uint32())), float64(g.Int32()))
	case t == trace.Int32:
		return float64(g.IntN(24) - 4)
	case !g.oneIn(awkward):
		x = 3 * g.NormFloat64()
	case t == trace.Float64 && g.oneIn(4):
		x = pick(g, math.MaxFloat64, math.SmallestNonzeroFloat64, 0x1p-1022, 0x1p1023, 1<<31-0.5, 1<<52+1)
	default:
		x = pick(g, math.NaN(), math.Inf(1), 0, 0, 1, 1, 2, 0.5, 1.5, 2.5, 0.49999997, 1<<23+1, 1<<31, 1<<32, 0x1p127, 0x1p-126,
			1e-40, math.SmallestNonzeroFloat32, math.MaxFloat32)
	}
	if g.oneIn(2) {
		x = -x
	}
	if t == trace.Float32 {
		x = float64(float32(x))
	}
	return x
}

// layout is any kind in which a row has elements of its own.
func (g *generator) layout(n int) trace.Layout {
	return pick(g, []trace.Layout{
		{Row: n, Element: 1}, {Row: n, Element: 1}, {Row: 1, Element: g.rows}, {Row: 1, Element: g.rows + 3},
		{Row: n + 2, Element: 1}, {Row: 2 * n, Element: 2}, {Row: 2, Element: 2 * g.rows},
	}...)
}

func (g *generator) span() Span {
	span := Span{Count: g.rows}
	if g.oneIn(2) {
		span.First = g.IntN(g.rows)
		span.Count = 1 + g.IntN(g.rows-span.First)
	}
	for range parameters {
		span.Parameters = append(span.Parameters, int32(g.number(trace.Int32, 4)))
	}
	for _, argument := range g.arguments {
		buffer := Buffer{Type: argument.Type}
		length := (g.rows-1)*argument.Row + (argument.Len-1)*argument.Element + 1
		buffer.Bytes = slices.Repeat([]byte{0x5A}, 2*Margin+length*buffer.size())
		for row := span.First; row < span.First+span.Count && argument.Read && (argument.Row > 0 || row == span.First); row++ {
			for i := range argument.Len {
				buffer.setNumber(Margin+(row*argument.Row+i*argument.Element)*buffer.size(), g.number(argument.Type, 8))
			}
		}
		span.Buffers = append(span.Buffers, buffer)
	}
	return span
}
