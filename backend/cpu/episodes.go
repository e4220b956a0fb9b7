package cpu

import "github.com/rltrain/rltrain/backend"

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
