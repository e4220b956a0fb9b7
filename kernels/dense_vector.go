package kernels

// The three products of a layer are one assembly routine, productVector, with different strides. It broadcasts the
// elements of its left operand, which may therefore lie any way round, and takes vectors along its right one's rows.

// What productVector does to its sums before it stores them.
const (
	finishPlain = iota
	finishReLU
	finishTanhSlope
	finishReLUSlope
)

// Tanh takes too many registers to be a finish, and has a pass of its own.
var (
	forwardFinish  = [...]uint8{Identity: finishPlain, Tanh: finishPlain, ReLU: finishReLU}
	backwardFinish = [...]uint8{Identity: finishPlain, Tanh: finishTanhSlope, ReLU: finishReLUSlope}
)

// zero is where sums start that have no bias.
var zero float32

func (isa ISA) denseVector(y, x Panel, w, b []float32, activation Activation, n int) {
	productVector(isa.wide(), y.data(), &w[0], x.data(), &b[0], nil, len(y), Padded(n), len(x),
		featureBytes, floatBytes, len(y)*floatBytes, featureBytes, floatBytes, true, forwardFinish[activation])
	if activation == Tanh {
		tanhVector(isa.wide(), y.data(), Padded(n), len(y))
	}
}

func (isa ISA) denseRowsVector(y, x, w, b []float32, in int, activation Activation, rows int) {
	out := len(b)
	productVector(isa.wide(), &y[0], &x[0], &w[0], &b[0], nil, rows, out, in,
		out*floatBytes, in*floatBytes, floatBytes, out*floatBytes, 0, false, forwardFinish[activation])
	if activation == Tanh {
		tanhVector(isa.wide(), &y[0], len(y), 1)
	}
}

func (isa ISA) inputGradVector(dx, dy, x Panel, w []float32, activation Activation, n int) {
	productVector(isa.wide(), dx.data(), &w[0], dy.data(), &zero, x.data(), len(dx), Padded(n), len(dy),
		featureBytes, len(dy)*floatBytes, floatBytes, featureBytes, 0, true, backwardFinish[activation])
}

// weightGradVector sums over samples, so its vectors must span outputs: it transposes dy, a scratch panel at a time.
// Outputs too few for that, such as a policy's head, take dot products instead.
func (isa ISA) weightGradVector(dw, db []float32, x, dy, scratch Panel, accumulate bool, n int) {
	wide, out := isa.wide(), len(dy)
	row, transposed := out*floatBytes, out&-isa.Lanes()
	if !accumulate && transposed < out {
		clear(dw)
		clear(db)
	}
	for o := 0; o < transposed; o += PanelRows {
		columns := min(transposed-o, PanelRows)
		transposeVector(wide, scratch.data(), &dy[o][0], columns, n)
		sum := func(c, a *float32, rows int) {
			start, startRow := &zero, 0
			if accumulate {
				start, startRow = c, row
			}
			productVector(wide, c, a, scratch.data(), start, nil, rows, columns, n,
				row, featureBytes, floatBytes, featureBytes, startRow, !accumulate, finishPlain)
		}
		sum(&dw[o], x.data(), len(x))
		sum(&db[o], &ones[0], 1)
	}
	for o := transposed; o < out; o++ {
		addDotsVector(wide, &dw[o], row, x.data(), &dy[o][0], len(x), n)
		addDotsVector(wide, &db[o], row, &ones[0], &dy[o][0], 1, n)
	}
}
