package regulate

import "math"

func init() { Register("kl-adaptive", newKLAdaptive) }

// klAdaptive steers the learning rate so that each update's KL divergence stays near a target.
type klAdaptive struct {
	Hooks
	target, tolerance, factor, minRate, maxRate float64

	kl    float64 // of the last iteration's update; NaN if there was none
	scale float64 // on the scheduled rate, so that a schedule still acts
}

func newKLAdaptive(s *Settings) Regulator {
	a := &klAdaptive{
		target:    s.Number("target", 0.01, 1e-9, 1000),
		tolerance: s.Number("tolerance", 2, 1, 1000),
		factor:    s.Number("factor", 1.5, 1, 1000),
		minRate:   s.Number("min_rate", 1e-5, 1e-12, 1),
		maxRate:   s.Number("max_rate", 1e-2, 1e-12, 1),
		kl:        math.NaN(), scale: 1,
	}
	s.requireOrder("rate", a.minRate, a.maxRate)
	return a
}

func (a *klAdaptive) BeforeUpdate(s Signals, k *Knobs) {
	// No scale brings a scheduled rate of zero within the bounds.
	if s.LearningRate > 0 {
		switch {
		case a.kl > a.target*a.tolerance:
			a.scale /= a.factor
		case a.kl < a.target/a.tolerance:
			a.scale *= a.factor
		}
		a.scale = clamp(a.scale, a.minRate/s.LearningRate, a.maxRate/s.LearningRate)
	}
	k.ScaleRate(a.scale)
}

func (a *klAdaptive) AfterUpdate(s Signals) { a.kl = s.KL }

func (a *klAdaptive) Variables() []Variable {
	return []Variable{
		{Name: "lr_scale", Value: &a.scale, Logged: true},
		{Name: "kl", Value: &a.kl},
	}
}
