package regulate

import (
	"math"
	"slices"
)

func init() { Register("reflection", newReflection) }

// reflection retunes epsilon and alpha from the confidence score, in two layers. The fast one answers a fall from one
// episode to the next. The reflective one answers a confidence that stays low or slides, and also replays the past.
type reflection struct {
	Hooks
	fast struct {
		drop, low    float64
		window       int
		strong, mild boost
	}
	reflective struct {
		low, steady, decline, stuck float64
		window, after, replays      int
		strong, mild                boost
	}
	decay, growth, successDecay, minEpsilon float64
	memory                                  Memory
	firstAlpha, maxScale, maxEntropy        float64 // by iterations

	score                    *score
	recent                   window // of the confidence
	rates                    Rates
	atLastEnd                float64 // the confidence; NaN until an episode has ended
	fastFirings, reflections float64
	iterations               float64 // in which an episode ended
}

// boost is what a layer does when it fires. A rate that stands above its cap is lowered to it.
type boost struct{ epsilonFactor, epsilonCap, alphaFactor, alphaCap float64 }

func (b boost) apply(r *Rates) {
	r.Epsilon, r.Alpha = min(b.epsilonCap, b.epsilonFactor*r.Epsilon), min(b.alphaCap, b.alphaFactor*r.Alpha)
}

func readBoost(s *Settings, name string, b boost) boost {
	return boost{
		s.Number(name+"_epsilon_factor", b.epsilonFactor, 0, 1000), s.Number(name+"_epsilon_cap", b.epsilonCap, 0, 1),
		s.Number(name+"_alpha_factor", b.alphaFactor, 0, 1000), s.Number(name+"_alpha_cap", b.alphaCap, 0, 1),
	}
}

func newReflection(s *Settings) Regulator {
	r := &reflection{
		decay: s.Number("epsilon_decay", 0.997, 0, 1), growth: s.Number("reflection_growth", 0.005, 0, 1),
		successDecay: s.Number("success_decay", 0.1, 0, 1), minEpsilon: s.Number("epsilon_min", 0.01, 0, 1),
		memory:   Memory{s.Integer("replay_pool", 2000, 1, 1_000_000), s.Number("visit_damping", 0.05, 0, 1000)},
		maxScale: s.Number("max_scale", 2, 0, 1000), maxEntropy: s.Number("max_entropy", 0.02, 0, 1000),
		rates: Rates{s.Number("initial_epsilon", 1, 0, 1), s.Number("initial_alpha", 0.05, 1e-9, 1)},
		score: newScore(s), atLastEnd: math.NaN(),
	}
	fast, slow := &r.fast, &r.reflective
	fast.drop, fast.low = s.Number("fast_threshold", 0.25, 0, 1), s.Number("fast_strong_below", 0.3, 0, 1)
	fast.window = s.Integer("fast_window", 3, 1, 1000)
	fast.strong = readBoost(s, "fast_strong", boost{1.05, 0.9, 1.02, 0.3})
	fast.mild = readBoost(s, "fast_mild", boost{1.03, 0.8, 1.01, 0.25})

	slow.low, slow.steady = s.Number("reflection_threshold", 0.45, 0, 1), s.Number("reflection_variance", 0.1, 0, 1)
	slow.decline, slow.after = s.Number("reflection_decline", 0.15, 0, 1), s.Integer("reflection_after", 10, 0, 1_000_000)
	slow.stuck, slow.window = s.Number("reflection_strong_below", 0.1, 0, 1), s.Integer("reflection_window", 8, 2, 1000)
	slow.strong = readBoost(s, "reflection_strong", boost{1.08, 0.95, 1.03, 0.4})
	slow.mild = readBoost(s, "reflection_mild", boost{1.03, 0.8, 1.01, 0.25})
	slow.replays = s.Integer("replay_batch", 32, 0, 1000)

	r.firstAlpha, r.recent = r.rates.Alpha, newWindow(max(fast.window, slow.window))
	return r
}

// adapt follows a new confidence, so many steps into an episode, and returns whether it reflected.
func (r *reflection) adapt(steps int, ended bool) bool {
	r.recent.push(r.score.confidence)
	reflected := r.needsReflection(steps)
	if reflected {
		r.reflections++
		either(under(r.score.efficiency, r.reflective.stuck), r.reflective.strong, r.reflective.mild).apply(&r.rates)
	}
	if !ended {
		return reflected
	}

	if under(r.fast.drop, r.atLastEnd-r.score.confidence) {
		r.fastFirings++
		either(under(r.recent.last(r.fast.window).mean(), r.fast.low), r.fast.strong, r.fast.mild).apply(&r.rates)
	}
	r.atLastEnd = r.score.confidence
	epsilon := r.decay * r.rates.Epsilon * (1 + float64(r.growth*r.reflections)) * (1 - float64(r.successDecay*r.score.success))
	r.rates.Epsilon = clamp(epsilon, r.minEpsilon, 1)
	return reflected
}

func (r *reflection) needsReflection(steps int) bool {
	layer := &r.reflective
	w, half := r.recent.last(layer.window), layer.window/2
	if len(w) < layer.window {
		return false
	}
	staysLow := under(w.mean(), layer.low) && under(w.variance(), layer.steady)
	return staysLow || steps > layer.after && under(layer.decline, w[:half].mean()-w[half:].mean())
}

func either(severe bool, strong, mild boost) boost {
	if severe {
		return strong
	}
	return mild
}

func (r *reflection) Memory() Memory { return r.memory }

func (r *reflection) AfterStep(s Step, rates *Rates) (replays int) {
	r.rates = *rates
	r.score.observeStep(s)
	if r.adapt(s.Steps, s.Ended) {
		replays = r.reflective.replays
	}
	*rates = r.rates
	return replays
}

// BeforeUpdate takes an iteration for both a step and an episode. It asks for no replays.
func (r *reflection) BeforeUpdate(s Signals, k *Knobs) {
	if r.score.observeIteration(s) {
		r.iterations++
		r.adapt(int(r.iterations), true)
	}
	k.ScaleRate(min(r.rates.Alpha/r.firstAlpha, r.maxScale))
	k.Explore(r.rates.Epsilon, r.maxEntropy)
}

func (r *reflection) Variables() []Variable {
	return slices.Concat(r.score.variables(), []Variable{
		{Name: "epsilon", Value: &r.rates.Epsilon, Logged: true},
		{Name: "alpha", Value: &r.rates.Alpha, Logged: true},
		{Name: "fast_firings", Value: &r.fastFirings, Logged: true},
		{Name: "reflections", Value: &r.reflections, Logged: true},
		{Name: "last_confidence", Value: &r.atLastEnd},
		{Name: "iterations", Value: &r.iterations},
	}, r.recent.variables("confidence"))
}
