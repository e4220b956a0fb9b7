package regulate

import (
	"fmt"
	"math"
)

func init() { Register("meta-trust", newMetaTrust) }

// metaTrust scales the learning rate by a trust that rises slowly while the variance of the TD errors (VPES) is under
// its moving average, and falls faster otherwise (arXiv 2601.20193).
type metaTrust struct {
	Hooks
	beta, etaUp, etaDown, minScale, maxScale, failSafeBelow float64

	window                                       []moments // newest first; NaN until filled
	vpes, average, trend, trust, scale, failSafe float64
}

// moments describes the TD errors of one rollout.
type moments struct{ mean, variance float64 }

func newMetaTrust(s *Settings) Regulator {
	nan := math.NaN()
	m := &metaTrust{
		window:        make([]moments, s.Integer("window", 1, 1, 1000)),
		beta:          s.Number("beta", 0.1, 0, 1),
		trust:         s.Number("initial_trust", 1, 0, 1),
		etaUp:         s.Number("eta_up", 0.02, 0, 1),
		etaDown:       s.Number("eta_down", 0.05, 0, 1),
		minScale:      s.Number("min_scale", 0.1, 0, 1000),
		maxScale:      s.Number("max_scale", 1, 0, 1000),
		failSafeBelow: s.Number("fail_safe_below", 0.3, 0, 1),
		vpes:          nan, average: nan, trend: nan, scale: nan,
	}
	s.requireOrder("scale", m.minScale, m.maxScale)
	for i := range m.window {
		m.window[i] = moments{nan, nan}
	}
	return m
}

func (m *metaTrust) BeforeUpdate(s Signals, k *Knobs) {
	m.vpes, m.trend = math.NaN(), math.NaN()
	if known(s.TDMean) && known(s.TDVariance) {
		copy(m.window[1:], m.window)
		m.window[0] = moments{s.TDMean, s.TDVariance}
		m.vpes = pooledVariance(m.window)
		m.moveTrust()
	}

	m.scale, m.failSafe = max(m.maxScale*m.trust, m.minScale), 0
	k.ScaleRate(m.scale)
	if m.trust < m.failSafeBelow {
		k.LimitScale(1)
		m.scale, m.failSafe = min(m.scale, 1), 1
	}
}

func (m *metaTrust) moveTrust() {
	if math.IsNaN(m.average) {
		m.average, m.trend = m.vpes, 0
		return
	}
	// This is average = (1-beta) average + beta VPES and trend = average - VPES, in the order in which rounding cannot
	// give a steady VPES a positive trend.
	m.trend = float64((1 - m.beta) * (m.average - m.vpes))
	m.average = m.vpes + m.trend
	if m.trend > 0 {
		m.trust += m.etaUp
	} else {
		m.trust -= m.etaDown
	}
	// Rounded, so that 14 falls of 0.05 from 1 land on the threshold of 0.3 and not just under it.
	m.trust = math.Round(clamp(m.trust, 0, 1)*1e12) / 1e12
}

// pooledVariance is the population variance over rollouts of equal size: the mean of their variances plus the variance
// of their means.
func pooledVariance(window []moments) float64 {
	var n int
	var mean, total float64
	for ; n < len(window) && known(window[n].mean); n++ {
		mean += window[n].mean
	}
	mean /= float64(n)
	for _, rollout := range window[:n] {
		total += rollout.variance + float64((rollout.mean-mean)*(rollout.mean-mean))
	}
	return total / float64(n)
}

func (m *metaTrust) Variables() []Variable {
	variables := []Variable{
		{Name: "vpes", Value: &m.vpes, Logged: true},
		{Name: "vpes_ema", Value: &m.average, Logged: true},
		{Name: "trend", Value: &m.trend, Logged: true},
		{Name: "trust", Value: &m.trust, Logged: true},
		{Name: "lr_scale", Value: &m.scale, Logged: true},
		{Name: "fail_safe", Value: &m.failSafe, Logged: true},
	}
	for i := range m.window {
		variables = append(variables,
			Variable{Name: fmt.Sprint("td_mean_", i), Value: &m.window[i].mean},
			Variable{Name: fmt.Sprint("td_variance_", i), Value: &m.window[i].variance})
	}
	return variables
}
