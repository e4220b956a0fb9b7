package trace_test

import (
	"math"
	"slices"
	"testing"

	"github.com/rltrain/rltrain/kernels/trace"
	"github.com/rltrain/rltrain/kernels/trace/tracetest"
)

// Package tracetest holds the builder to plain Go on random programs.

func TestOnlyRelaxedFoldsWhatIsNotExact(t *testing.T) {
	minusZero, five := float32(math.Copysign(0, -1)), float32(5)
	for name, c := range map[string]struct {
		f                 func(value) value
		x, exact, relaxed float32
	}{
		"x*0": {func(x value) value { return x.Times(0) }, float32(math.Inf(1)), float32(math.NaN()), 0},
		"x+0": {func(x value) value { return x.Plus(0) }, minusZero, 0, minusZero},
		"x/3": {func(x value) value { return x.Div(trace.Const(3)) }, five, five / 3, five * (1 / float32(3))},
	} {
		got := make([]float32, 2)
		tracetest.Run(1, func(b *trace.Builder, a []trace.Array) {
			b.Relaxed(func() { a[1].Set(0, c.f(a[0].At(0))) })
			a[1].Set(1, c.f(a[0].At(0)))
		}, []float32{c.x}, got)
		if !tracetest.Same(got[0], c.relaxed) || !tracetest.Same(got[1], c.exact) {
			t.Errorf("%s is %v relaxed and %v otherwise, want %v and %v", name, got[0], got[1], c.relaxed, c.exact)
		}
	}
}

func TestAFunctionHoldsOnlyWhatItNeeds(t *testing.T) {
	b, own := trace.New("sparse"), trace.Layout{Row: 2, Element: 1}
	in, out, unused := b.Argument(trace.Float32, 2, own), b.Argument(trace.Float32, 2, own), b.Argument(trace.Float64, 2, own)
	total := b.Var(unused.At(0))
	b.Repeat(9, func(i value) { b.If(i.Above(2), func() { total.Add(unused.Load(i)) }) })
	out.Set(0, in.At(0).Sqrt().Neg().Neg().Times(1))
	out.Set(1, in.At(0).Sqrt().Sub(out.At(0).Neg()))

	f := b.Finish()
	var got []trace.Op
	for _, i := range f.Code[1:] {
		got = append(got, i.Op)
	}
	if want := []trace.Op{trace.OpLoad, trace.OpSqrt, trace.OpStore, trace.OpAdd, trace.OpStore}; !slices.Equal(got, want) {
		t.Errorf("the operations are %v, want %v", got, want)
	}
	if len(f.Variables) > 0 || f.Uses(trace.Float64) || !f.Arguments[0].Read || f.Arguments[1].Read || !f.Arguments[1].Written || f.Arguments[2].Read {
		t.Errorf("the function is %+v", f)
	}
}

func TestMistakesPanicWhileTheyAreRecorded(t *testing.T) {
	for want, describe := range map[string]func(b *trace.Builder, a []trace.Array){
		"int32 is used as float32":   func(b *trace.Builder, a []trace.Array) { a[0].At(0).Add(b.Row()) },
		"untyped is used as int32":   func(b *trace.Builder, _ []trace.Array) { b.Row().Times(0.5) },
		"element 2 of an array of 2": func(_ *trace.Builder, a []trace.Array) { a[0].At(2) },
		"an empty array":             func(b *trace.Builder, _ []trace.Array) { b.Local(trace.Int32, 0).Load(b.Row()) },
		"from the function other":    func(b *trace.Builder, _ []trace.Array) { b.Row().Add(trace.New("other").Row()) },
		"a Break must lie in a Repeat": func(b *trace.Builder, _ []trace.Array) {
			b.Repeat(2, func(i value) { b.If(i.Above(0), func() { b.Break(trace.Truth(true)) }) })
		},
		"Sum within that": func(b *trace.Builder, _ []trace.Array) {
			b.RepeatSum(2, func(i value) value { b.Break(i.Above(0)); return i })
		},
		"no If, Each": func(b *trace.Builder, _ []trace.Array) {
			b.Repeat(2, func(i value) { b.Each(2, func(value) { b.Break(i.Above(0)) }) })
		},
		"an argument of type bool":   func(b *trace.Builder, _ []trace.Array) { b.Argument(trace.Bool, 1, trace.Layout{}) },
		"elements -1 apart":          func(b *trace.Builder, _ []trace.Array) { b.Argument(trace.Int32, 2, trace.Layout{Element: -1}) },
		"int32 is used as untyped":   func(b *trace.Builder, _ []trace.Array) { b.Row().To(trace.Untyped) },
		"the function is finished":   func(b *trace.Builder, _ []trace.Array) { b.Finish(); b.Row() },
		"and not in an If or a loop": func(b *trace.Builder, _ []trace.Array) { b.Repeat(2, func(value) { b.Finish() }) },
		"a derivative is taken once": func(b *trace.Builder, a []trace.Array) {
			b.Differentiate(a[0].At(0), trace.Gradient{By: trace.New("other").Argument(trace.Float32, 2, trace.Layout{}), Into: a[1]})
		},
		"carry a value out": func(b *trace.Builder, _ []trace.Array) {
			var last value
			b.Repeat(2, func(i value) { last = i })
			last.Plus(1)
		},
		"cannot be taken in a loop": func(b *trace.Builder, a []trace.Array) {
			b.Repeat(2, func(value) { b.Differentiate(a[0].At(0), trace.Gradient{By: a[0], Into: a[1]}) })
		},
		"by a whole argument": func(b *trace.Builder, a []trace.Array) {
			b.Differentiate(a[0].At(0), trace.Gradient{By: a[0].Slice(0, 1), Into: a[1].Slice(0, 1)})
		},
	} {
		mustPanic(t, "a mistake", want, describe)
	}
}
