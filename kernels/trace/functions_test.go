package trace_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/rltrain/rltrain/kernels/random"
	"github.com/rltrain/rltrain/kernels/trace"
	"github.com/rltrain/rltrain/kernels/trace/tracetest"
)

type (
	value = trace.Value
	float interface{ float32 | float64 }
)

const samples = 20_000

var edges = []float64{
	0, 1, math.Inf(1), math.NaN(), math.MaxFloat32, math.MaxFloat64, math.SmallestNonzeroFloat32, math.SmallestNonzeroFloat64,
	0x1p-126, 0x1p-1022, 88.72, 88.73, 103.9, 104, 709.78, 709.79, 745.1, 745.2, math.Sqrt2, math.Sqrt2 / 2, 1 + 0x1p-23, 1 - 0x1p-53,
}

func apply[T float](xs []T, f func(b *trace.Builder, x value) value) []T {
	ys := make([]T, len(xs))
	tracetest.Run(len(xs), func(b *trace.Builder, a []trace.Array) { a[1].Set(0, f(b, a[0].At(0))) }, xs, ys)
	return ys
}

// spread draws numbers of either sign, evenly over the binary exponents from low to high.
func spread[T float](low, high float64) []T {
	rng, xs := rand.New(rand.NewPCG(1, 2)), make([]T, samples)
	for i := range xs {
		xs[i] = T(math.Copysign(math.Exp2(low+(high-low)*rng.Float64()), rng.NormFloat64()))
	}
	return xs
}

// lastPlace is the distance from x to the next T away from 0.
func lastPlace[T float](x T) float64 {
	if size, single := any(max(x, -x)).(float32); single {
		return float64(math.Nextafter32(size, math.MaxFloat32) - size)
	}
	return math.Nextafter(math.Abs(float64(x)), math.MaxFloat64) - math.Abs(float64(x))
}

func checkFunctions[T float](t *testing.T, exponents float64) {
	xs := append(spread[T](-exponents, exponents), spread[T](-6, 10)...)
	for _, x := range edges {
		xs = append(xs, T(x), T(-x))
	}
	for name, c := range map[string]struct {
		traced func(value) value
		want   func(float64) float64
		places float64
	}{
		// On amd64, math.Exp overflows a little early, and math.Log is wrong for denormals.
		"exp": {value.Exp, func(x float64) float64 {
			if x > 709 {
				return math.Exp(x-1) * math.E
			}
			return math.Exp(x)
		}, 2},
		"log": {value.Log, func(x float64) float64 {
			if x < 0x1p-1022 {
				return math.Log(x*0x1p64) - 64*math.Ln2
			}
			return math.Log(x)
		}, 2},
		"tanh": {value.Tanh, math.Tanh, 4},
	} {
		for i, got := range apply(xs, func(_ *trace.Builder, x value) value { return c.traced(x) }) {
			want := T(c.want(float64(xs[i])))
			exact := xs[i] == 0 || name == "log" && xs[i] == 1 || name == "tanh" && want*want == 1 && got*got > 1
			if !tracetest.Same(got, want) && (exact || !(math.Abs(float64(got-want)) <= c.places*lastPlace(want))) {
				t.Fatalf("%s(%v) is %v, want %v", name, xs[i], got, want)
			}
		}
	}
}

func TestExpLogAndTanh(t *testing.T) {
	t.Run("float32", func(t *testing.T) { checkFunctions[float32](t, 150) })
	t.Run("float64", func(t *testing.T) { checkFunctions[float64](t, 1075) })
}

func sinCos[T float](angles []T, relaxed bool) (sin, cos []T) {
	sin, cos = make([]T, len(angles)), make([]T, len(angles))
	tracetest.Run(len(angles), func(b *trace.Builder, a []trace.Array) {
		s, c := a[0].At(0).SinCos()
		if relaxed {
			b.Relaxed(func() { s, c = a[0].At(0).SinCos() })
		}
		a[1].Set(0, s)
		a[2].Set(0, c)
	}, angles, sin, cos)
	return sin, cos
}

func wrapped[T float](angles []T) []T {
	return apply(angles, func(_ *trace.Builder, x value) value { return x.WrapAngle() })
}

func checkAngles[T float](t *testing.T, relaxed bool, largest, bound float64) {
	t.Helper()
	angles := spread[T](-10, math.Log2(largest))
	for _, x := range angles[:samples/4] { // where the reduction and the series are at their worst
		angles = append(angles, T(math.Trunc(float64(x)/(math.Pi/2))*(math.Pi/2)))
	}
	sin, cos := sinCos(angles, relaxed)
	for i, wrap := range wrapped(angles) {
		wantSin, wantCos := math.Sincos(float64(angles[i]))
		if !(max(math.Abs(float64(sin[i])-wantSin), math.Abs(float64(cos[i])-wantCos)) < bound) || !relaxed && max(sin[i], -sin[i], cos[i], -cos[i]) > 1 {
			t.Fatalf("%v has sine %v and cosine %v; want %v and %v", angles[i], sin[i], cos[i], wantSin, wantCos)
		}
		want := math.Atan2(wantSin, wantCos)
		if math.Pi-math.Abs(want) < bound { // either end will do
			want = math.Copysign(want, float64(wrap))
		}
		if !(math.Abs(float64(wrap)-want) < bound) {
			t.Fatalf("%v wraps to %v, want %v", angles[i], wrap, want)
		}
	}
}

func TestSinCosAndWrapAngle(t *testing.T) {
	checkAngles[float32](t, false, 1<<24, 3e-7)
	checkAngles[float64](t, false, 1<<24, 1e-15)
	checkAngles[float32](t, true, 1e4, 4e-7)
	checkAngles[float64](t, true, 1e4, 4e-15)
}

func checkHugeAngles[T float](t *testing.T, largest T) {
	t.Helper()
	angles := append(spread[T](24, math.Log2(float64(largest))), 1<<24, -1e9, 1e20, largest, -largest, T(math.Inf(1)), T(math.NaN()))
	sin, cos := sinCos(angles, false)
	for i, wrap := range wrapped(angles) {
		s, c := float64(sin[i]), float64(cos[i])
		ok := math.Abs(s*s+c*c-1) < 1e-6 && max(s, -s, c, -c) <= 1 && max(wrap, -wrap) <= math.Pi
		if x := float64(angles[i]); math.IsNaN(x) || math.IsInf(x, 0) {
			ok = math.IsNaN(s) && math.IsNaN(c) && math.IsNaN(float64(wrap))
		}
		if !ok {
			t.Fatalf("%v has sine %v and cosine %v, and wraps to %v", angles[i], s, c, wrap)
		}
	}
}

func TestHugeAnglesStayOnTheCircle(t *testing.T) {
	checkHugeAngles[float32](t, math.MaxFloat32)
	checkHugeAngles[float64](t, math.MaxFloat64)
}

func TestKeyDrawsWhatPackageRandomDoes(t *testing.T) {
	seed := random.SeedKey(-7 << 30)
	words, draws := make([]int32, 2*samples), make([]float32, 2*samples)
	tracetest.Run(samples, func(b *trace.Builder, a []trace.Array) {
		key, i, j := trace.Key(a[0].Values()).Stream(random.Resets, b.Row()), b.Row().Neg(), trace.Integer(3)
		bits := key.At(i, j)
		a[1].SetValues(bits[:]...)
		a[2].SetValues(key.Uniform(i, j), key.Normal(i, j))
	}, tracetest.Shared{Slice: []int32{int32(seed[0]), int32(seed[1])}}, words, draws)
	for row := range uint32(samples) {
		key := seed.Stream(random.Resets, row)
		if got, want := (random.Key{uint32(words[2*row]), uint32(words[2*row+1])}), key.At(-row, 3); got != want {
			t.Fatalf("row %d has the bits %x, want %x", row, got, want)
		}
		if got, want := draws[2*row], key.Uniform(-row, 3); got != want {
			t.Fatalf("row %d has the uniform number %v, want %v", row, got, want)
		}
		if got, want := draws[2*row+1], key.Normal(-row, 3); !(math.Abs(float64(got-want)) < 1e-6) {
			t.Fatalf("row %d has the normal number %v, want %v", row, got, want)
		}
	}
}
