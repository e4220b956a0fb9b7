package collect

import (
	"math"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/kernels/random"
)

var corruptionKinds = map[string]float32{
	"uniform":  backend.CorruptUniform,
	"gaussian": backend.CorruptGaussian,
	"flip":     backend.CorruptFlip,
	"drop":     backend.CorruptDrop,
	"spike":    backend.CorruptSpike,
}

// corruption restates the run's ramp and window in the steps of the seed's next rollout, which has so many.
func (s *Seed) corruption(steps int) backend.CorruptionSettings {
	noise := s.Config.Env.Corruption
	if noise == nil {
		return backend.CorruptionSettings{}
	}
	rollout := float64(steps)
	run, before := float64(s.Planned)*rollout, float64(s.Iterations)*rollout
	slope := (noise.FinalProbability - noise.Probability) / run
	edge := func(fraction float64) float32 { return float32(min(max(math.Round(fraction*run)-before, 0), rollout)) }
	return backend.CorruptionSettings{
		Kind:        corruptionKinds[noise.Kind],
		Probability: float32(noise.Probability + slope*before),
		Slope:       float32(slope),
		Scale:       float32(noise.Scale),
		From:        edge(noise.Window[0]),
		To:          edge(noise.Window[1]),
	}
}

// corruptionOps turns the clean rewards into the reported ones.
func (r *Rollout) corruptionOps() []backend.Op {
	return When(r.Shape.corrupt, backend.Corrupt{
		Envs: r.Shape.Envs, Stream: r.Stream(random.Corruption), Settings: r.dial(&r.Dials.Layout.Corruption),
		Clean: r.Clean, Reported: r.Reported,
	})
}
