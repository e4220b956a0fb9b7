package kernels

// Activation is the function that follows a layer. A NaN stays NaN in each.
type Activation int

// The activations.
const (
	Identity Activation = iota
	Tanh
	ReLU
)

// Dense applies a layer to a panel. The weights w are [len(x)][len(y)], row-major.
//
//	s = b[o]; for i in order: s += x[i][l] * w[i][o]
//	y[o][l] = activation(s)
func (isa ISA) Dense(y, x Panel, w, b []float32, activation Activation, n int) {
	in, out := len(x), len(y)
	require(validCount(n) && in > 0 && out > 0 && len(w) == in*out && len(b) == out, "Dense")
	if isa != Portable {
		isa.denseVector(y, x, w, b, activation, n)
		return
	}
	for o := range y {
		row := y[o][:n]
		for l := range row {
			row[l] = b[o]
		}
		for i := range x {
			addScaled(row, x[i][:], w[i*out+o])
		}
		activate(row, activation)
	}
}

// DenseRows is Dense on row-major matrices, x [rows][in] and y [rows][len(b)], and gives a row the same bytes. It
// is the faster of the two for a few rows.
func (isa ISA) DenseRows(y, x, w, b []float32, activation Activation, rows int) {
	out := len(b)
	require(rows > 0 && out > 0 && len(w) >= out, "DenseRows")
	in := len(w) / out
	require(len(w) == in*out && len(x) == rows*in && len(y) == rows*out, "DenseRows")
	if isa != Portable {
		isa.denseRowsVector(y, x, w, b, activation, rows)
		return
	}
	for r := range rows {
		row := y[r*out:][:out]
		copy(row, b)
		for i, v := range x[r*in:][:in] {
			addScaled(row, w[i*out:], v)
		}
	}
	activate(y, activation)
}

// DenseInputGrad takes a gradient back through a layer, and through the activation that produced the layer's input x.
// The pad lanes of dx are zero if those of dy are zero and those of x are finite.
//
//	dx[i][l] = (sum over o of w[i][o] * dy[o][l]) * slope, which is 1, 1 - x[i][l]², or whether x[i][l] > 0
func (isa ISA) DenseInputGrad(dx, dy, x Panel, w []float32, activation Activation, n int) {
	in, out := len(dx), len(dy)
	require(validCount(n) && in > 0 && out > 0 && len(x) == in && len(w) == in*out, "DenseInputGrad")
	if isa != Portable {
		isa.inputGradVector(dx, dy, x, w, activation, n)
		return
	}
	for i := range dx {
		row := dx[i][:Padded(n)]
		clear(row)
		for o := range dy {
			addScaled(row, dy[o][:], w[i*out+o])
		}
		for l, v := range x[i][:len(row)] {
			if activation == Tanh {
				row[l] *= mulAdd(-v, v, 1)
			} else if activation == ReLU && v <= 0 {
				row[l] = 0
			}
		}
	}
}

// ScratchFeatures is the size of the panel that DenseWeightGrad works in.
const ScratchFeatures = PanelRows

// DenseWeightGrad writes a layer's gradient, or adds to it if accumulate is set. The pad lanes of dy must be zero,
// and those of x finite.
//
//	dw[i][o] = sum over l of x[i][l] * dy[o][l]
//	db[o] = sum over l of dy[o][l]
func (isa ISA) DenseWeightGrad(dw, db []float32, x, dy, scratch Panel, accumulate bool, n int) {
	in, out := len(x), len(dy)
	require(validCount(n) && in > 0 && out > 0 && len(dw) == in*out && len(db) == out &&
		len(scratch) >= ScratchFeatures, "DenseWeightGrad")
	if isa != Portable {
		isa.weightGradVector(dw, db, x, dy, scratch, accumulate, n)
		return
	}
	if !accumulate {
		clear(dw)
		clear(db)
	}
	for o := range dy {
		db[o] += isa.Sum(&dy[o], n)
		for i := range x {
			var sum float32
			for l, v := range dy[o][:n] {
				sum = mulAdd(x[i][l], v, sum)
			}
			dw[i*out+o] += sum
		}
	}
}

func addScaled(y, x []float32, scale float32) {
	for i, v := range x[:len(y)] {
		y[i] = mulAdd(v, scale, y[i])
	}
}

func activate(y []float32, activation Activation) {
	for i, v := range y {
		if activation == Tanh {
			y[i] = tanh(v)
		} else if activation == ReLU && v < 0 {
			y[i] = 0
		}
	}
}
