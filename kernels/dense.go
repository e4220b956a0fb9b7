package kernels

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
		addProducts(row, x.floats(), PanelRows, w[o:], out, in)
		isa.activate(row, activation)
	}
}

// DenseRows is Dense on row-major matrices, x [rows][in] and y [rows][len(b)], and gives a row the same bytes. It
// is the faster of the two for a few rows.
func (isa ISA) DenseRows(y, x, w, b []float32, activation Activation, rows, in int) {
	out := len(b)
	require(rows > 0 && out > 0 && in > 0 && len(w) == in*out && len(x) == rows*in && len(y) == rows*out, "DenseRows")
	if isa != Portable {
		isa.denseRowsVector(y, x, w, b, in, activation, rows)
		return
	}
	for r := range rows {
		row := y[r*out:][:out]
		copy(row, b)
		addProducts(row, w, out, x[r*in:], 1, in)
	}
	isa.activate(y, activation)
}

// DenseInputGrad takes a gradient back through a layer, and through the activation that produced the layer's input x.
// The result takes the place of x, so that fewer panels compete for the cache. Its pad lanes are zero if those of dy are
// zero and those of x were finite. The slopes of ELU and SiLU are left to [ISA.Multiply].
//
//	x[i][l] = (sum over o of w[i][o] * dy[o][l]) * slope, which is 1, 1 - x[i][l]², or whether x[i][l] > 0
func (isa ISA) DenseInputGrad(x, dy Panel, w []float32, activation Activation, n int) {
	in, out := len(x), len(dy)
	require(validCount(n) && in > 0 && out > 0 && len(w) == in*out, "DenseInputGrad")
	if isa != Portable {
		isa.inputGradVector(x, dy, w, activation, n)
		return
	}
	for i := range x {
		input, row := x[i], x[i][:Padded(n)]
		clear(row)
		addProducts(row, dy.floats(), PanelRows, w[i*out:], 1, out)
		for l, v := range input[:len(row)] {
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
	// It sums over samples, so its vectors must span outputs: it transposes dy, a scratch panel at a time. Outputs too few for
	// that, such as a policy's head, take dot products instead.
	transposed := out & -isa.Lanes()
	if !accumulate {
		clear(db)
		if transposed < out {
			clear(dw)
		}
	}
	for o := 0; o < transposed; o += PanelRows {
		columns := min(transposed-o, PanelRows)
		isa.transpose(scratch, dy[o:][:columns], db[o:], n)
		isa.outerProducts(dw[o:], out, x, scratch, columns, accumulate, n)
	}
	for o := transposed; o < out; o++ {
		addDotsVector(isa.wide(), &dw[o], out*floatBytes, x.data(), &dy[o][0], in, n)
		db[o] += isa.Sum(&dy[o], n)
	}
}

// transpose takes features that fill whole vectors, and adds up each on the way.
func (isa ISA) transpose(dst, src Panel, sums []float32, n int) {
	if isa != Portable {
		transposeVector(isa.wide(), dst.data(), src.data(), &sums[0], len(src), n)
		return
	}
	for f := range src {
		sums[f] += isa.Sum(&src[f], n)
		for l, v := range src[f][:n] {
			dst[l][f] = v
		}
	}
}

// outerProducts writes the first columns of dw, whose rows lie stride apart, or adds to them.
//
//	dw[i][o] = sum over l of x[i][l] * transposed[l][o]
func (isa ISA) outerProducts(dw []float32, stride int, x, transposed Panel, columns int, accumulate bool, n int) {
	if isa != Portable {
		start, startRow := sumsStart(dw, stride, accumulate)
		productVector(isa.wide(), &dw[0], x.data(), transposed.data(), start, len(x), columns, n,
			stride*floatBytes, featureBytes, floatBytes, featureBytes, startRow, !accumulate, finishPlain)
		return
	}
	for i := range x {
		row := dw[i*stride:][:columns]
		if !accumulate {
			clear(row)
		}
		addProducts(row, transposed.floats(), PanelRows, x[i][:], 1, n)
	}
}

// addProducts takes four steps in each pass, which spares three loads and stores of y.
//
//	for k < depth in order: y[j] += rows[k*rowStep + j] * scales[k*scaleStep]
func addProducts(y, rows []float32, rowStep int, scales []float32, scaleStep, depth int) {
	term := func(k int) ([]float32, float32) { return rows[k*rowStep:][:len(y)], scales[k*scaleStep] }
	k := 0
	for ; k+4 <= depth; k += 4 {
		x0, s0 := term(k)
		x1, s1 := term(k + 1)
		x2, s2 := term(k + 2)
		x3, s3 := term(k + 3)
		for j, sum := range y {
			y[j] = mulAdd(x3[j], s3, mulAdd(x2[j], s2, mulAdd(x1[j], s1, mulAdd(x0[j], s0, sum))))
		}
	}
	for ; k < depth; k++ {
		x, s := term(k)
		for j, sum := range y {
			y[j] = mulAdd(x[j], s, sum)
		}
	}
}
