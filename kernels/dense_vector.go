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

// sumsStart is the start and the startRow of a product that replaces a matrix, or adds to it.
func sumsStart(c []float32, stride int, accumulate bool) (start *float32, startRow int) {
	if accumulate {
		return &c[0], stride * floatBytes
	}
	return &zero, 0
}
