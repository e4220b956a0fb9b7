package kernels

import "math"

// NormRows normalises each row of y, [rows][len(gain)], in place, and applies the activation.
func (isa ISA) NormRows(y, gain, bias []float32, epsilon float32, activation Activation) {
	width := len(gain)
	require(width > 0 && len(bias) == width && len(y) > 0 && len(y)%width == 0, "NormRows")
	for first := 0; first < len(y); first += width {
		row := y[first:][:width]
		var sum, squares float32
		for _, v := range row {
			sum += v
		}
		mean := sum / float32(width)
		for _, v := range row {
			squares = mulAdd(v-mean, v-mean, squares)
		}
		scale := 1 / float32(math.Sqrt(float64(squares/float32(width)+epsilon)))
		for f, v := range row {
			row[f] = mulAdd((v-mean)*scale, gain[f], bias[f])
		}
	}
	isa.activate(y, activation)
}
