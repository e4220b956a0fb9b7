package kernels

import "math"

// Norm is a layer normalisation. Its forward pass fuses no product and sums in the order of the features, which is what lets
// scalar code give a row the bytes that a panel's vectors do.
type Norm struct {
	Gain, Bias []float32
	Epsilon    float32
}

// Normalize normalises each sample of a panel in place, and applies the activation. It notes the scales and the normalised
// numbers for NormalizeGrad. Where those numbers are not wanted, y itself may stand for them.
//
//	scale[l] = 1 / sqrt(the variance over f of y[f][l] + epsilon)
//	normalized[f][l] = (y[f][l] - their mean) * scale[l]
//	y[f][l] = activation(normalized[f][l] * gain[f] + bias[f])
func (isa ISA) Normalize(y, normalized Panel, scale *Lanes, norm Norm, activation Activation, n int) {
	width := len(y)
	require(validCount(n) && width > 0 && len(normalized) == width && len(norm.Gain) == width && len(norm.Bias) == width, "Normalize")
	if isa == Portable {
		normalizeScalars(y, normalized, scale[:n], norm)
	} else {
		floor := float32(math.Inf(-1))
		if activation == ReLU {
			floor = 0
		}
		normalizeVector(isa.wide(), y.data(), normalized.data(), &scale[0], &norm.Gain[0], &norm.Bias[0], width, Padded(n),
			1/float32(width), norm.Epsilon, floor)
	}
	isa.activatePanel(y, y, activation, n)
}

func normalizeScalars(y, normalized Panel, scale []float32, norm Norm) {
	var means, squares Lanes
	n, share := len(scale), 1/float32(len(y))
	for f := range y {
		for l, v := range y[f][:n] {
			means[l] += v
		}
	}
	for l := range n {
		means[l] = float32(means[l] * share)
	}
	for f := range y {
		for l, v := range y[f][:n] {
			squares[l] = mulAdd(v-means[l], v-means[l], squares[l])
		}
	}
	for l := range scale {
		scale[l] = norm.scale(squares[l], share)
	}
	for f := range y {
		for l, v := range y[f][:n] {
			v = (v - means[l]) * scale[l]
			normalized[f][l], y[f][l] = v, mulAdd(v, norm.Gain[f], norm.Bias[f])
		}
	}
}

func (norm Norm) scale(squares, share float32) float32 {
	return 1 / float32(math.Sqrt(float64(mulAdd(squares, share, norm.Epsilon))))
}

// NormalizeRows is Normalize on a row-major matrix, and gives a row the same bytes. It notes nothing.
func (isa ISA) NormalizeRows(y []float32, norm Norm, activation Activation) {
	width := len(norm.Gain)
	require(width > 0 && len(norm.Bias) == width && len(y) > 0 && len(y)%width == 0, "NormalizeRows")
	share := 1 / float32(width)
	for first := 0; first < len(y); first += width {
		row := y[first:][:width]
		var sum, squares float32
		for _, v := range row {
			sum += v
		}
		mean := float32(sum * share)
		for _, v := range row {
			squares = mulAdd(v-mean, v-mean, squares)
		}
		scale := norm.scale(squares, share)
		for f, v := range row {
			row[f] = mulAdd((v-mean)*scale, norm.Gain[f], norm.Bias[f])
		}
	}
	if activation == ReLU {
		rectify(y)
	} else {
		isa.activate(y, activation)
	}
}

// NormalizeGrad takes a gradient back through Normalize, but not through its activation, in place. It adds to dGain and dBias,
// unless they are empty. The pad lanes of dy must be zero, and stay so if those of the notes are finite.
//
//	dGain[f] += sum over l of dy[f][l] * normalized[f][l]
//	dBias[f] += sum over l of dy[f][l]
//	g[f] = dy[f][l] * gain[f]
//	dy[f][l] = (g[f] - the mean of g - normalized[f][l] * the mean of g * normalized) * scale[l]
func (isa ISA) NormalizeGrad(dy, normalized Panel, scale *Lanes, gain, dGain, dBias []float32, n int) {
	width, learning := len(dy), len(dGain) > 0
	require(validCount(n) && width > 0 && len(normalized) == width && len(gain) == width &&
		len(dBias) == len(dGain) && (!learning || len(dGain) == width), "NormalizeGrad")
	share := 1 / float32(width)
	if isa != Portable {
		if learning {
			normSumsVector(isa.wide(), &dGain[0], &dBias[0], dy.data(), normalized.data(), width, n)
		}
		normalizeGradVector(isa.wide(), dy.data(), normalized.data(), &scale[0], &gain[0], width, Padded(n), share)
		return
	}
	var sums, along Lanes
	for f := range dy {
		var byGain, byBias float32
		for l, d := range dy[f][:n] {
			g, v := float32(d*gain[f]), normalized[f][l]
			byGain, byBias = mulAdd(d, v, byGain), byBias+d
			dy[f][l], sums[l], along[l] = g, sums[l]+g, mulAdd(g, v, along[l])
		}
		if learning {
			dGain[f] += byGain
			dBias[f] += byBias
		}
	}
	for f := range dy {
		for l, g := range dy[f][:n] {
			dy[f][l] = mulAdd(-share, mulAdd(normalized[f][l], along[l], sums[l]), g) * scale[l]
		}
	}
}
