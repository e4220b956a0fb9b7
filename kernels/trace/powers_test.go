package trace_test

import (
	"math"
	"slices"
	"testing"

	"github.com/rltrain/rltrain/kernels/trace"
	"github.com/rltrain/rltrain/kernels/trace/tracetest"
)

func within(got float32, want, places float64) bool {
	return got == float32(want) || tracetest.Same(got, float32(want)) || math.Abs(float64(got)-want) <= places*lastPlace(float32(want))
}

func withEdges(xs []float32) []float32 {
	for _, x := range edges {
		xs = append(xs, float32(x), float32(-x))
	}
	return xs
}

func TestLog2Log1pAndExpm1(t *testing.T) {
	xs := withEdges(append(spread[float32](-149, 128), spread[float32](-6, 6)...))
	for name, c := range map[string]struct {
		traced func(value) value
		want   func(float64) float64
	}{"log2": {value.Log2, math.Log2}, "log1p": {value.Log1p, math.Log1p}, "expm1": {value.Expm1, math.Expm1}} {
		for i, got := range apply(xs, func(_ *trace.Builder, x value) value { return c.traced(x) }) {
			if want := c.want(float64(xs[i])); !within(got, want, 4) {
				t.Fatalf("%s(%v) is %v, want %v", name, xs[i], got, want)
			}
		}
	}
}

func applyToPairs(as, bs []float32, f func(a, b value) value) []float32 {
	ys := make([]float32, len(as))
	tracetest.Run(len(as), func(_ *trace.Builder, a []trace.Array) { a[2].Set(0, f(a[0].At(0), a[1].At(0))) }, as, bs, ys)
	return ys
}

func everyPair(numbers []float32) (as, bs []float32) {
	for _, a := range numbers {
		as, bs = append(as, slices.Repeat([]float32{a}, len(numbers))...), append(bs, numbers...)
	}
	return as, bs
}

func TestAtan2(t *testing.T) {
	ys, xs := everyPair(withEdges(spread[float32](-8, 8)[:200]))
	for i, got := range applyToPairs(ys, xs, trace.Atan2) {
		if want := math.Atan2(float64(ys[i]), float64(xs[i])); !within(got, want, 4) {
			t.Fatalf("atan2(%v, %v) is %v, want %v", ys[i], xs[i], got, want)
		}
	}
}

func TestPow(t *testing.T) {
	as, bs := everyPair(append(spread[float32](-4, 4)[:100], 0, 1, -1, 2, -2, 3, 7, 10, 0.5, 15, 127, 128, 201, -201, 1e6, 0.999))
	for i, got := range applyToPairs(as, bs, value.Pow) {
		a, b := float64(as[i]), float64(bs[i])
		want := math.Pow(a, b)
		places := 8 + math.Abs(b) + 3*math.Abs(math.Log(math.Abs(want))) // as much as rounding a or b would change
		if want == math.Trunc(want) && b == math.Trunc(b) && math.Abs(want) <= 1<<24 {
			places = 0
		}
		if !within(got, want, places) && !(math.Abs(want) < 0x1p-126 && math.Abs(float64(got)) < 0x1p-126) {
			t.Fatalf("pow(%v, %v) is %v, want %v", a, b, got, want)
		}
	}
}
