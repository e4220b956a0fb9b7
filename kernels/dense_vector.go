package kernels

// The three products of a layer are one assembly routine, productVector, with different strides. It broadcasts the
// elements of its left operand, which may therefore lie any way round, and takes vectors along its right one's rows.

// zero is where sums start that have no bias.
var zero float32

func (isa ISA) denseVector(y, x Panel, w, b []float32, activation Activation, n int) {
	productVector(isa.wide(), y.data(), &w[0], x.data(), &b[0], len(y), Padded(n), len(x),
		featureBytes, floatBytes, len(y)*floatBytes, featureBytes, floatBytes, true)
	count, features := strips(y, n)
	isa.activateVector(y.data(), activation, count, features)
}

func (isa ISA) denseRowsVector(y, x, w, b []float32, activation Activation, rows int) {
	in, out := len(x)/rows, len(b)
	productVector(isa.wide(), &y[0], &x[0], &w[0], &b[0], rows, out, in,
		out*floatBytes, in*floatBytes, floatBytes, out*floatBytes, 0, false)
	isa.activateVector(&y[0], activation, len(y), 1)
}

func (isa ISA) activateVector(y *float32, activation Activation, count, features int) {
	switch activation {
	case Tanh:
		tanhVector(isa.wide(), y, count, features)
	case ReLU:
		reluVector(isa.wide(), y, count, features)
	case Identity:
	}
}

func (isa ISA) inputGradVector(dx, dy, x Panel, w []float32, activation Activation, n int) {
	productVector(isa.wide(), dx.data(), &w[0], dy.data(), &zero, len(dx), Padded(n), len(dy),
		featureBytes, len(dy)*floatBytes, floatBytes, featureBytes, 0, true)
	count, features := strips(dx, n)
	switch activation {
	case Tanh:
		tanhSlopeVector(isa.wide(), dx.data(), x.data(), count, features)
	case ReLU:
		reluSlopeVector(isa.wide(), dx.data(), x.data(), count, features)
	case Identity:
	}
}

// strips cuts a panel's padded lanes into runs: one for each feature, or a single one if they leave no gaps.
func strips(p Panel, n int) (count, features int) {
	if Padded(n) == PanelRows {
		return len(p) * PanelRows, 1
	}
	return Padded(n), len(p)
}

// weightGradVector sums over samples, so its vectors must span outputs: it transposes dy, a scratch panel at a time.
// Outputs too few for that, such as a policy's head, take dot products instead.
func (isa ISA) weightGradVector(dw, db []float32, x, dy, scratch Panel, accumulate bool, n int) {
	wide, out := isa.wide(), len(dy)
	row, transposed := out*floatBytes, out/octet*octet
	if !accumulate && transposed < out {
		clear(dw)
		clear(db)
	}
	for o := 0; o < transposed; o += PanelRows {
		columns := min(transposed-o, PanelRows)
		transposeVector(scratch.data(), &dy[o][0], featureBytes, &consecutive[0], columns/octet, (n+quad-1)/quad)
		sum := func(c, a *float32, rows int) {
			start, startRow := &zero, 0
			if accumulate {
				start, startRow = c, row
			}
			productVector(wide, c, a, scratch.data(), start, rows, columns, n,
				row, featureBytes, floatBytes, featureBytes, startRow, !accumulate)
		}
		sum(&dw[o], x.data(), len(x))
		sum(&db[o], &ones[0], 1)
	}
	for o := transposed; o < out; o++ {
		addDotsVector(wide, &dw[o], row, x.data(), &dy[o][0], len(x), n)
		addDotsVector(wide, &db[o], row, &ones[0], &dy[o][0], 1, n)
	}
}
