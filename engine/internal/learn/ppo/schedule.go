package ppo

import (
	"math"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/config"
)

// schedule is the factor on a setting once the fraction done of the iterations is over.
func schedule(name string, done float64) float64 {
	switch name {
	case "linear":
		return 1 - done
	case "cosine":
		return (1 + math.Cos(math.Pi*done)) / 2
	default:
		return 1
	}
}

var corruptionKinds = map[string]float32{
	"uniform":  backend.CorruptUniform,
	"gaussian": backend.CorruptGaussian,
	"flip":     backend.CorruptFlip,
	"drop":     backend.CorruptDrop,
	"spike":    backend.CorruptSpike,
}

// corruption restates the run's ramp and window in the steps of one iteration's rollout.
func corruption(c *config.Config, iteration int64) backend.CorruptionSettings {
	noise := c.Env.Corruption
	if noise == nil {
		return backend.CorruptionSettings{}
	}
	rollout := float64(c.PPO.NSteps)
	run, before := float64(c.Iterations())*rollout, float64(iteration)*rollout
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
