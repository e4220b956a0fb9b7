package cpu

import (
	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/kernels/random"
)

// Products are converted before they are added throughout, so that no compiler fuses them.

func corrupt(w *worker, op *backend.Corrupt) {
	s, key := at[backend.CorruptionSettings](w, &op.Settings), w.stream(&op.Stream)
	reported := w.floats(&op.Reported)
	copy(reported, w.floats(&op.Clean))
	for t := range len(reported) / op.Envs {
		if float32(t) < s.From || float32(t) >= s.To {
			continue
		}
		probability := s.Probability + float32(s.Slope*float32(t))
		for i := t * op.Envs; i < (t+1)*op.Envs; i++ {
			if key.Uniform(uint32(i), 0) < probability {
				reported[i] = spoil(reported[i], s, key, uint32(i))
			}
		}
	}
}

func spoil(reward float32, s *backend.CorruptionSettings, key random.Key, sample uint32) float32 {
	switch s.Kind {
	case backend.CorruptUniform:
		return reward + float32(s.Scale*(2*key.Uniform(sample, 1)-1))
	case backend.CorruptGaussian:
		return reward + float32(s.Scale*key.Normal(sample, 1))
	case backend.CorruptFlip:
		return -reward
	case backend.CorruptSpike:
		if key.Uniform(sample, 1) < 0.5 {
			return -s.Scale
		}
		return s.Scale
	default:
		return 0
	}
}

func episodes(w *worker, op *backend.Episodes) {
	clean, reported := w.floats(&op.Clean), w.floats(&op.Reported)
	terminated, truncated := w.ints(&op.Rollout.Terminated), w.ints(&op.Rollout.Truncated)
	running := w.doubles(&op.Running)
	recent := at[struct {
		ended    float64
		episodes [backend.RecentEpisodes]struct{ clean, length float64 }
	}](w, &op.Recent)

	var stats backend.EpisodeStats
	var latest [backend.RecentEpisodes]float64 // a ring
	for t := range op.Rollout.Steps {
		for env := range op.Rollout.Envs {
			i, open := t*op.Rollout.Envs+env, (*[3]float64)(running[3*env:])
			open[0] += float64(clean[i])
			open[1] += float64(reported[i])
			open[2]++
			if terminated[i]|truncated[i] != 0 {
				slot := &recent.episodes[uint64(recent.ended)%backend.RecentEpisodes]
				slot.clean, slot.length = open[0], open[2]
				recent.ended++
				latest[int(stats.Finished)%len(latest)] = open[1]
				if op.Shortest.Present() {
					stats.Efficiency += min(1, float64(w.floats(&op.Shortest)[i])/open[2])
				}
				stats.Terminated += float64(terminated[i])
				stats.Finished++
				stats.ReportedReturn += open[1]
				*open = [3]float64{}
			}
		}
	}

	count := min(recent.ended, backend.RecentEpisodes)
	for _, episode := range recent.episodes[:int(count)] {
		stats.Return += episode.clean
		stats.Length += episode.length
	}
	stats.Return /= count
	stats.Length /= count
	stats.ReportedReturn /= stats.Finished
	stats.Efficiency /= stats.Finished
	if op.Returns.Present() {
		first := max(int(stats.Finished)-len(latest), 0)
		for k := range int(stats.Finished) - first {
			w.doubles(&op.Returns)[k] = latest[(first+k)%len(latest)]
		}
	}
	*at[backend.EpisodeStats](w, &op.Stats) = stats
}

func discount(w *worker, op *backend.Discount) {
	gamma, rewards, returns, running := w.float(&op.Gamma), w.floats(&op.Reward), w.floats(&op.Returns), w.floats(&op.Running)
	terminated, truncated := w.ints(&op.Rollout.Terminated), w.ints(&op.Rollout.Truncated)
	for t := range op.Rollout.Steps {
		for env := range running {
			i := t*len(running) + env
			running[env] = float32(running[env]*gamma) + rewards[i]
			returns[i] = running[env]
			if terminated[i]|truncated[i] != 0 {
				running[env] = 0
			}
		}
	}
}

func advantages(w *worker, op *backend.Advantages) {
	gamma, envs := w.float(&op.Gamma), op.Rollout.Envs
	decay := gamma * w.float(&op.Lambda)
	rewards, values, finalValues := w.floats(&op.Reward), w.floats(&op.Value), w.floats(&op.FinalValue)
	terminated, truncated := w.ints(&op.Rollout.Terminated), w.ints(&op.Rollout.Truncated)
	deltas, advantages, targets := w.floats(&op.Delta), w.floats(&op.Advantage), w.floats(&op.Target)

	for i := len(rewards) - 1; i >= 0; i-- {
		var after, trace float32
		switch {
		case terminated[i] != 0:
		case truncated[i] != 0:
			after = finalValues[i]
		default:
			after = values[i+envs]
			if i+envs < len(rewards) {
				trace = advantages[i+envs]
			}
		}
		deltas[i] = rewards[i] + float32(gamma*after) - values[i]
		advantages[i] = deltas[i] + float32(decay*trace)
		targets[i] = advantages[i] + values[i]
	}
}
