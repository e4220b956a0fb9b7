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

// Tanh, ELU and SiLU have passes of their own: as a finish even tanh makes the tiles' code so long that it is slower.
var (
	forwardFinish  = [...]uint8{Identity: finishPlain, Tanh: finishPlain, ReLU: finishReLU, ELU: finishPlain, SiLU: finishPlain}
	backwardFinish = [...]uint8{Identity: finishPlain, Tanh: finishTanhSlope, ReLU: finishReLUSlope, ELU: finishPlain, SiLU: finishPlain}
)

// zero is where sums start that have no bias.
var zero float32

func (isa ISA) denseVector(y, x Panel, w, b []float32, activation Activation, n int) {
	productVector(isa.wide(), y.data(), &w[0], x.data(), &b[0], len(y), Padded(n), len(x),
		featureBytes, floatBytes, len(y)*floatBytes, featureBytes, floatBytes, true, forwardFinish[activation])
	isa.activatePanel(y, y, activation, n)
}

func (isa ISA) denseRowsVector(y, x, w, b []float32, in int, activation Activation, rows int) {
	out := len(b)
	productVector(isa.wide(), &y[0], &x[0], &w[0], &b[0], rows, out, in,
		out*floatBytes, in*floatBytes, floatBytes, out*floatBytes, 0, false, forwardFinish[activation])
	isa.activate(y, activation)
}

func (isa ISA) inputGradVector(x, dy Panel, w []float32, activation Activation, n int) {
	productVector(isa.wide(), x.data(), &w[0], dy.data(), &zero, len(x), Padded(n), len(dy),
		featureBytes, len(dy)*floatBytes, floatBytes, featureBytes, 0, true, backwardFinish[activation])
}

// weightGradVector sums over samples, so its vectors must span outputs: it transposes dy, a scratch panel at a time.
// Outputs too few for that, such as a policy's head, take dot products instead.
func (isa ISA) weightGradVector(dw, db []float32, x, dy, scratch Panel, accumulate bool, n int) {
	wide, out := isa.wide(), len(dy)
	row, transposed := out*floatBytes, out&-isa.Lanes()
	if !accumulate {
		clear(db)
		if transposed < out {
			clear(dw)
		}
	}
	for o := 0; o < transposed; o += PanelRows {
		columns := min(transposed-o, PanelRows)
		transposeVector(wide, scratch.data(), &dy[o][0], &db[o], columns, n)
		start, startRow := &zero, 0
		if accumulate {
			start, startRow = &dw[o], row
		}
		productVector(wide, &dw[o], x.data(), scratch.data(), start, len(x), columns, n,
			row, featureBytes, floatBytes, featureBytes, startRow, !accumulate, finishPlain)
	}
	for o := transposed; o < out; o++ {
		addDotsVector(wide, &dw[o], row, x.data(), &dy[o][0], len(x), n)
		db[o] += isa.Sum(&dy[o], n)
	}
}
