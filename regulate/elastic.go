package regulate

import "math"

func init() { Register("elastic", newElastic) }

// elastic slows learning after an update whose gradients were larger than usual, and hastens it after a smaller one.
type elastic struct {
	Hooks
	beta, minScale, maxScale float64

	average, latest, scale float64 // the first two are of the gradient norm, and NaN before the first update
}

func newElastic(s *Settings) Regulator {
	e := &elastic{
		beta:     s.Number("beta", 0.1, 0, 1),
		minScale: s.Number("min_scale", 0.5, 0, 1000),
		maxScale: s.Number("max_scale", 2, 0, 1000),
		average:  math.NaN(), latest: math.NaN(), scale: math.NaN(),
	}
	s.requireOrder("scale", e.minScale, e.maxScale)
	return e
}

func (e *elastic) BeforeUpdate(_ Signals, k *Knobs) {
	ratio := e.average / e.latest
	if math.IsNaN(ratio) { // no update yet, or every gradient so far was zero
		ratio = 1
	}
	e.scale = clamp(ratio, e.minScale, e.maxScale)
	k.ScaleRate(e.scale)
}

func (e *elastic) AfterUpdate(s Signals) {
	if !known(s.GradNorm) {
		return
	}
	e.latest = s.GradNorm
	if math.IsNaN(e.average) {
		e.average = e.latest
	}
	e.average += float64(e.beta * (e.latest - e.average))
}

func (e *elastic) Variables() []Variable {
	return []Variable{
		{Name: "grad_norm_ema", Value: &e.average, Logged: true},
		{Name: "lr_scale", Value: &e.scale, Logged: true},
		{Name: "grad_norm", Value: &e.latest},
	}
}
