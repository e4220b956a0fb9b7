package kernels

// Activation is the function that follows a layer. A NaN stays NaN in each.
type Activation int

// The activations.
const (
	Identity Activation = iota
	Tanh
	ReLU
	ELU
	SiLU
)

// Activate applies ELU or SiLU to a panel in place, and notes its slopes. SiLU's cannot be found from its outputs.
//
//	y[f][l], slopes[f][l] = activation(y[f][l]), activation'(y[f][l])
func (isa ISA) Activate(y, slopes Panel, activation Activation, n int) {
	require(validCount(n) && len(y) > 0 && len(slopes) == len(y) && (activation == ELU || activation == SiLU), "Activate")
	isa.activatePanel(y, slopes, activation, n)
}

// Multiply takes a gradient back through what Activate did. Pad lanes stay zero where the slopes are finite.
//
//	dy[f][l] *= slopes[f][l]
func (isa ISA) Multiply(dy, slopes Panel, n int) {
	require(validCount(n) && len(dy) > 0 && len(slopes) == len(dy), "Multiply")
	if isa != Portable {
		multiplyVector(isa.wide(), dy.data(), slopes.data(), Padded(n), len(dy))
		return
	}
	for f := range dy {
		for l, slope := range slopes[f][:n] {
			dy[f][l] *= slope
		}
	}
}

// activatePanel writes each slope before its output, so y itself may stand for slopes that are not wanted.
func (isa ISA) activatePanel(y, slopes Panel, activation Activation, n int) {
	switch {
	case isa == Portable:
		for f := range y {
			activateScalars(y[f][:n], slopes[f][:n], activation)
		}
	case Padded(n) == PanelRows: // one long loop is faster
		isa.activateVector(y.data(), slopes.data(), activation, len(y)*PanelRows, 1)
	default:
		isa.activateVector(y.data(), slopes.data(), activation, Padded(n), len(y))
	}
}

// activate is for numbers that lie end to end.
func (isa ISA) activate(y []float32, activation Activation) {
	if isa == Portable {
		activateScalars(y, y, activation)
	} else {
		isa.activateVector(&y[0], &y[0], activation, len(y), 1)
	}
}

// activateVector leaves ReLU out, because the routine that made y has applied it.
func (isa ISA) activateVector(y, slopes *float32, activation Activation, count, features int) {
	switch activation {
	case Tanh:
		tanhVector(isa.wide(), y, count, features)
	case ELU:
		eluVector(isa.wide(), y, slopes, count, features)
	case SiLU:
		siluVector(isa.wide(), y, slopes, count, features)
	}
}

func activateScalars(y, slopes []float32, activation Activation) {
	switch activation {
	case Tanh:
		for i, x := range y {
			y[i] = tanh(x)
		}
	case ReLU:
		rectify(y)
	case ELU:
		for i, x := range y {
			slopes[i], y[i] = elu(x)
		}
	case SiLU:
		for i, x := range y {
			slopes[i], y[i] = silu(x)
		}
	}
}

func rectify(y []float32) {
	for i, x := range y {
		if x < 0 {
			y[i] = 0
		}
	}
}
