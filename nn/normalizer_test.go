package nn_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/backend/testbackends"
	"github.com/rltrain/rltrain/nn"
)

func TestEpsilonNeverOutweighsASignal(t *testing.T) {
	for name, c := range map[string]struct{ count, mean, variance, want float64 }{
		"an ordinary column": {100, 5, 1e-6, 1e-8},
		"a tiny signal":      {100, 0, 1e-18, 1e-18},
		"a constant":         {100, 0, 0, 1e-8},
		"float32's rounding": {100, 1, 1e-15, 1e-8},
		"float64's rounding": {100, 0, 1e-33, 1e-8},
		"after a prior":      {100.0001, 0, 1e-18, 1e-8},
	} {
		if got := nn.Epsilon(c.count, c.mean, c.variance); got != c.want {
			t.Errorf("%s: %v, want %v", name, got, c.want)
		}
	}
}

func TestANormalizerTracksAndScales(t *testing.T) {
	testbackends.Each(t, func(t *testing.T, b backend.Backend) {
		for _, shape := range [][2]int{{1, 1}, {65, 4}, {7, 40}, {3, 84 * 84}} {
			rows, width, center := shape[0], shape[1], shape[0] != 7
			plan, source := backend.NewPlan(1), rand.New(rand.NewPCG(3, 4))
			n, clip := nn.NewNormalizer(plan, width, center), plan.Tensor(backend.Float32, 1)
			in := plan.Matrix(backend.Float32, 2*rows, width)
			values := make([]float64, in.Len)
			for i := range values { // plain numbers, equal ones, and ones so far from 0 that a single pass loses their variance
				values[i] = float64([]float32{3, 0, 1}[i%width%3]*float32(source.NormFloat64()) + []float32{0, 0.3, 1e4}[i%width%3])
			}
			ops := slices.Concat(n.Track(in.Slice(0, rows)), n.Track(in.Slice(rows, rows)), []backend.Op{n.Freeze(), n.Apply(in, in, clip)})
			n.Prior = 0
			read := testbackends.Run(t, b, plan, testbackends.Numbers{n.Stats: n.Initial(), in: values, clip: {1.5}}, ops...)

			means, variances := make([]float64, width), make([]float64, width)
			for c := range width {
				means[c], variances[c] = stat.PopMeanVariance(mat.Col(nil, c, mat.NewDense(2*rows, width, values)), nil)
			}
			for i, x := range values {
				mean, variance := means[i%width], variances[i%width]
				values[i] = min(max((x-oneIf(center)*float64(float32(mean)))/math.Sqrt(variance+nn.Epsilon(2, mean, variance)), -1.5), 1.5)
			}
			testbackends.Expect(t, "the statistics", read(n.Stats), 1e-10, slices.Concat([]float64{float64(2 * rows)}, means, variances)...)
			testbackends.Expect(t, "the scaled rows", read(in), 1e-5, values...)
		}
	})
}

func TestANormalizerKeepsNaNAndTinySignals(t *testing.T) {
	testbackends.Each(t, func(t *testing.T, b backend.Backend) {
		// The columns are a tiny signal, float32's rounding, and two of an ordinary size. After a prior, none has an epsilon of its own.
		for count, factor := range map[float64]float64{2048: 1 / math.Sqrt(2e-14), 2048.0001: 1 / math.Sqrt(1e-14+1e-8)} {
			plan := backend.NewPlan(1)
			n, clip, row := nn.NewNormalizer(plan, 4, true), plan.Tensor(backend.Float32, 1), plan.Matrix(backend.Float32, 1, 4)
			inputs := testbackends.Numbers{n.Stats: {count, 0, 1, 0, 0, 1e-14, 1e-14, 1, 1}, clip: {1e9}, row: {1, 2, nan, -inf}}
			read := testbackends.Run(t, b, plan, inputs, n.Freeze(), n.ApplyByRows(row, row, clip))
			testbackends.Expect(t, "the row", read(row), 1e-6, factor, 1/math.Sqrt(1e-14+1e-8), nan, -1e9)
		}
	})
}
