package cpu

import (
	"math"

	"github.com/rltrain/rltrain/backend"
)

func moments(w *worker, op *backend.Moments) {
	values, out := w.floats(&op.Values), at[backend.MeanVariance](w, &op.Out)
	if !op.Rows.Present() {
		*out = columnMoments(values, 0, 1)
		return
	}
	rows := w.ints(&op.Rows)
	// Scattered rows are slow to read, so one pass measures them from the first. That is within sqrt(n) deviations of
	// their mean, and so the subtraction at the end loses at most log2(n) of the 53 bits.
	origin, n := float64(values[rows[0]]), float64(len(rows))
	var sum, squares float64
	for _, row := range rows {
		x := float64(values[row]) - origin
		sum, squares = sum+x, squares+square(x)
	}
	*out = backend.MeanVariance{Mean: origin + sum/n, Variance: max(squares/n-square(sum/n), 0)}
}

func columnMoments(matrix []float32, column, width int) backend.MeanVariance {
	rows := float64(len(matrix) / width)
	var sum, squares float64
	for i := column; i < len(matrix); i += width {
		sum += float64(matrix[i])
	}
	mean := sum / rows
	for i := column; i < len(matrix); i += width {
		squares += square(float64(matrix[i]) - mean)
	}
	return backend.MeanVariance{Mean: mean, Variance: squares / rows}
}

// runningStats takes apart a tensor laid out as backend.Track's Stats.
func runningStats(w *worker, t *backend.Tensor) (count *float64, means, variances []float64) {
	stats := w.doubles(t)
	width := len(stats) / 2
	return &stats[0], stats[1 : 1+width], stats[1+width:]
}

func track(w *worker, op *backend.Track) {
	values := w.floats(&op.Values)
	count, means, variances := runningStats(w, &op.Stats)
	n := float64(len(values) / len(means))
	total := *count + n
	for column := range means {
		batch := columnMoments(values, column, len(means))
		shift := batch.Mean - means[column]
		variances[column] = (float64(variances[column]**count) + float64(batch.Variance*n) + shift*shift**count*n/total) / total
		means[column] += shift * n / total
	}
	*count = total
}

func scaling(w *worker, op *backend.Scaling) {
	count, means, variances := runningStats(w, &op.Stats)
	out := w.floats(&op.Out)
	for column, mean := range means {
		epsilon := backend.Epsilon(*count, mean, variances[column])
		if !op.Center {
			mean = 0
		}
		out[column], out[len(means)+column] = float32(mean), float32(1/math.Sqrt(variances[column]+epsilon))
	}
}

func normalize(w *worker, op *backend.Normalize) {
	in, out, scaling, bound := w.floats(&op.In), w.floats(&op.Out), w.floats(&op.Scaling), w.float(&op.Clip)
	width := len(scaling) / 2
	shifts, factors := scaling[:width], scaling[width:]
	for row := 0; row < len(in); row += width {
		for column, shift := range shifts {
			out[row+column] = clip((in[row+column]-shift)*factors[column], -bound, bound)
		}
	}
}

func varianceWeights(w *worker, op *backend.VarianceWeights) {
	spread, weights := at[backend.MeanVariance](w, &op.Moments), w.floats(&op.Weight)
	sum := 0.0
	for i, delta := range w.floats(&op.Delta) {
		weights[i] = 1
		if spread.Variance > 0 {
			weights[i] = float32(1 / (1 + square(float64(delta)-spread.Mean)/spread.Variance))
		}
		sum += float64(weights[i])
	}
	scale := float32(float64(len(weights)) / sum)
	for i := range weights {
		weights[i] *= scale
	}
}
