package backendtest

import (
	"fmt"
	"math"

	"github.com/rltrain/rltrain/backend"
)

func (s *seed) ends(rollout backend.EpisodeEnds, i int) bool {
	return s.at(rollout.Terminated, i) != 0 || s.at(rollout.Truncated, i) != 0
}

func (s *seed) episodes(op backend.Episodes) {
	ended := int(s.number(op.Recent))
	var reportedReturns, efficiencies []float64
	var terminated float64
	for i := range op.Clean.Len {
		running := op.Running.Slice(i%op.Rollout.Envs*3, 3)
		clean, reported := s.at(running, 0)+s.at(op.Clean, i), s.at(running, 1)+s.at(op.Reported, i)
		length := s.at(running, 2) + 1
		s.set(running, double, clean, reported, length)
		if s.ends(op.Rollout, i) {
			s.set(op.Recent.Slice(1+2*(ended%backend.RecentEpisodes), 2), double, clean, length)
			s.set(running, exact, 0, 0, 0)
			reportedReturns = append(reportedReturns, reported)
			efficiency := 0.0
			if op.Shortest.Present() {
				efficiency = min(1, s.at(op.Shortest, i)/length)
			}
			efficiencies, terminated = append(efficiencies, efficiency), terminated+s.at(op.Rollout.Terminated, i)
			ended++
		}
	}
	s.put(op.Recent, 0, float64(ended), exact)

	var returns, lengths []float64
	for k := range min(ended, backend.RecentEpisodes) {
		returns, lengths = append(returns, s.at(op.Recent, 1+2*k)), append(lengths, s.at(op.Recent, 2+2*k))
	}
	s.set(op.Stats, double, mean(returns), mean(lengths), float64(len(reportedReturns)), mean(reportedReturns), terminated, mean(efficiencies))
	if op.Returns.Present() {
		latest := reportedReturns[max(len(reportedReturns)-backend.RecentEpisodes, 0):]
		s.set(op.Returns.Slice(0, len(latest)), double, latest...)
	}
}

func episodesCases() []testCase {
	cases := []testCase{{"Episodes/none ended", noEpisodes}}
	for _, shape := range [][2]int{{1, 1}, {7, 17}, {65, 1}, {17, 65}, {2, 300}, {550, 2}} {
		cases = append(cases, testCase{fmt.Sprintf("Episodes/%dx%d", shape[0], shape[1]), func(r *rig) []backend.Op {
			return episodesCase(r, shape[0], shape[1])
		}})
	}
	return cases
}

// episodeEnds gives the last seed so many ends that one rollout overwrites the recent episodes several times.
func (r *rig) episodeEnds(steps, envs int) backend.EpisodeEnds {
	ends := func(s *seed, i int) float64 { return chance(bySeed(0.02, 0.1, 0.4)(s, i))(s, i) }
	terminated := r.ints("Terminated", steps*envs, ends)
	truncated := r.ints("Truncated", steps*envs, func(s *seed, i int) float64 { return ends(s, i) * (1 - s.at(terminated, i)) })
	return backend.EpisodeEnds{Steps: steps, Envs: envs, Terminated: terminated, Truncated: truncated}
}

// episodesCase starts from no episodes, from almost enough, and from more than 32 bits count.
func episodesCase(r *rig, steps, envs int) []backend.Op {
	recent := r.doubles("Recent", 1+2*backend.RecentEpisodes, uniform(1, 50))
	r.fills = append(r.fills, func(s *seed) {
		ended := bySeed(0, 97, 5e9+42)(s, 0)
		s.put(recent, 0, ended, exact)
		clear(s.bytes(recent)[recent.Type.Size()*(1+2*int(min(ended, backend.RecentEpisodes))):])
	})
	op := backend.Episodes{
		Rollout: r.episodeEnds(steps, envs),
		Clean:   r.floats("Clean", steps*envs, normal(1, 1)), Reported: r.floats("Reported", steps*envs, normal(0, 5)),
		Running: r.doubles("Running", 3*envs, below(20)), Recent: recent, Stats: r.tensor("Stats", backend.Float64, 6),
	}
	again := op
	again.Stats, again.Returns = r.tensor("Stats again", backend.Float64, 6), r.tensor("Returns", backend.Float64, backend.RecentEpisodes)
	again.Shortest = r.floats("Shortest", steps*envs, below(20))
	return []backend.Op{op, again}
}

func noEpisodes(r *rig) []backend.Op {
	never, rewards := r.ints("ends", 6, cycle(0)), r.floats("rewards", 6, cycle(1))
	stats := r.tensor("Stats", backend.Float64, 6)
	r.expect(stats, math.NaN(), math.NaN(), 0, math.NaN(), 0, math.NaN())
	return []backend.Op{backend.Episodes{
		Rollout: backend.EpisodeEnds{Steps: 3, Envs: 2, Terminated: never, Truncated: never}, Clean: rewards, Reported: rewards,
		Running: r.doubles("Running", 6, cycle(0)), Recent: r.doubles("Recent", 1+2*backend.RecentEpisodes, cycle(0)), Stats: stats,
	}}
}
