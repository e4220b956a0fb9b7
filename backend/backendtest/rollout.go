package backendtest

import (
	"fmt"
	"math"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/kernels/random"
)

func (s *seed) ends(rollout backend.EpisodeEnds, i int) bool {
	return s.at(rollout.Terminated, i) != 0 || s.at(rollout.Truncated, i) != 0
}

func (s *seed) corrupt(op backend.Corrupt) {
	key, f := s.stream(op.Stream), s.floats(op.Settings)
	settings := backend.CorruptionSettings{Kind: f[0], Probability: f[1], Slope: f[2], Scale: f[3], From: f[4], To: f[5]}
	scale := float64(settings.Scale)
	for i, reward := range s.values(op.Clean) {
		step := float32(i / op.Envs)
		acts := settings.From <= step && step < settings.To
		if !acts || key.Uniform(uint32(i), 0) >= settings.Probability+float32(settings.Slope*step) {
			s.put(op.Reported, i, reward, exact)
			continue
		}
		u, n := float64(key.Uniform(uint32(i), 1)), float64(key.Normal(uint32(i), 1))
		s.near(op.Reported, i, []float64{
			backend.CorruptUniform:  reward + scale*(2*u-1),
			backend.CorruptGaussian: reward + scale*n,
			backend.CorruptFlip:     -reward,
			backend.CorruptDrop:     0,
			backend.CorruptSpike:    math.Copysign(scale, u-0.5),
		}[int(settings.Kind)], single)
	}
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

func (s *seed) discount(op backend.Discount) {
	running := s.values(op.Running)
	for i, reward := range s.values(op.Reward) {
		env := i % op.Rollout.Envs
		running[env] = running[env]*s.number(op.Gamma) + reward
		s.near(op.Returns, i, running[env], single)
		if s.ends(op.Rollout, i) {
			running[env] = 0
		}
	}
	s.set(op.Running, single, running...)
}

// advantages sums each sample's trace forwards, as the definition has it, and not by the usual recurrence.
func (s *seed) advantages(op backend.Advantages) {
	gamma, lambda, envs := s.number(op.Gamma), s.number(op.Lambda), op.Rollout.Envs
	deltas := s.values(op.Reward)
	for i := range deltas {
		after := s.at(op.Value, i+envs)
		if s.at(op.Rollout.Terminated, i) != 0 {
			after = 0
		} else if s.at(op.Rollout.Truncated, i) != 0 {
			after = s.at(op.FinalValue, i)
		}
		deltas[i] += gamma*after - s.at(op.Value, i)
	}
	s.set(op.Delta, single, deltas...)

	for i := range deltas {
		advantage, weight := 0.0, 1.0
		for later := i; later < len(deltas); later += envs {
			advantage += weight * deltas[later]
			weight *= gamma * lambda
			if s.ends(op.Rollout, later) {
				break
			}
		}
		s.near(op.Advantage, i, advantage, single)
		s.near(op.Target, i, advantage+s.at(op.Value, i), single)
	}
}

func rolloutCases() []testCase {
	cases := []testCase{{"Advantages/worked example", workedAdvantages}, {"Episodes/none ended", noEpisodes}}
	for _, shape := range [][2]int{{1, 1}, {7, 17}, {65, 1}, {17, 65}, {2, 300}, {550, 2}} {
		add := func(name string, build func(r *rig, steps, envs int) []backend.Op) {
			cases = append(cases, testCase{
				fmt.Sprintf("%s/%dx%d", name, shape[0], shape[1]),
				func(r *rig) []backend.Op { return build(r, shape[0], shape[1]) },
			})
		}
		add("Corrupt", corruptCase)
		add("Episodes", episodesCase)
		add("Discount", discountCase)
		add("Advantages", advantagesCase)
	}
	return cases
}

// rollout gives the last seed so many ends that one rollout overwrites the recent episodes several times.
func (r *rig) rollout(steps, envs int) backend.EpisodeEnds {
	ends := func(s *seed, i int) float64 { return chance(bySeed(0.02, 0.1, 0.4)(s, i))(s, i) }
	terminated := r.ints("Terminated", steps*envs, ends)
	truncated := r.ints("Truncated", steps*envs, func(s *seed, i int) float64 { return ends(s, i) * (1 - s.at(terminated, i)) })
	return backend.EpisodeEnds{Steps: steps, Envs: envs, Terminated: terminated, Truncated: truncated}
}

// corruptCase gives a seed to each kind under each schedule.
func corruptCase(r *rig, steps, envs int) []backend.Op {
	const kinds = backend.CorruptSpike + 1
	n := float32(steps)
	schedules := []backend.CorruptionSettings{
		{Probability: 0, To: n},
		{Probability: 1, To: n},
		{Probability: 1, From: float32(steps / 3), To: float32(2 * steps / 3)},
		{Probability: 0.1, Slope: 0.8 / n, From: -5, To: 1e9},
		{Probability: 0.9, Slope: -0.9 / n, From: 0.2 * n, To: 0.8 * n},
	}
	r.plan.Seeds = 1 + kinds*len(schedules)
	settings := r.output("Settings", 6)
	r.fills = append(r.fills, func(s *seed) {
		chosen := schedules[s.variant/kinds]
		chosen.Kind, chosen.Scale = float32(s.variant%kinds), 1+4*s.rng.Float32()
		copy(s.bytes(settings), backend.Bytes([]backend.CorruptionSettings{chosen}))
	})
	return []backend.Op{backend.Corrupt{
		Envs: envs, Stream: r.stream(random.Corruption), Settings: settings,
		Clean: r.floats("Clean", steps*envs, normal(0, 1)), Reported: r.output("Reported", steps*envs),
	}}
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
		Rollout: r.rollout(steps, envs),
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

func discountCase(r *rig, steps, envs int) []backend.Op {
	return []backend.Op{backend.Discount{
		Rollout: r.rollout(steps, envs), Gamma: r.setting("Gamma", 0.99, 0, 1),
		Reward: r.floats("Reward", steps*envs, normal(0, 1)), Returns: r.output("Returns", steps*envs),
		Running: r.floats("Running", envs, normal(0, 3)),
	}}
}

func advantagesCase(r *rig, steps, envs int) []backend.Op {
	n, rollout := steps*envs, r.rollout(steps, envs)
	finalValue := func(s *seed, i int) float64 {
		if s.at(rollout.Truncated, i) == 0 {
			return math.NaN()
		}
		return s.rng.NormFloat64()
	}
	return []backend.Op{backend.Advantages{
		Rollout: rollout, Gamma: r.setting("Gamma", 0.99, 1, 0.9), Lambda: r.setting("Lambda", 0.95, 1, 0),
		Reward: r.floats("Reward", n, normal(0, 1)), Value: r.floats("Value", n+envs, normal(0, 1)),
		FinalValue: r.floats("FinalValue", n, finalValue),
		Delta:      r.output("Delta", n), Advantage: r.output("Advantage", n), Target: r.output("Target", n),
	}}
}

// workedAdvantages has a time limit at its second step. Taking it for a termination would give 0.8 and -2, letting the
// trace through 2.339 and 1.42, and bootstrapping from the next episode 3.635 and 4.3.
func workedAdvantages(r *rig) []backend.Op {
	advantage := r.output("Advantage", 3)
	r.expect(advantage, 2.825, 2.5, -2.4)
	return []backend.Op{backend.Advantages{
		Rollout: backend.EpisodeEnds{
			Steps: 3, Envs: 1, Terminated: r.ints("Terminated", 3, cycle(0)), Truncated: r.ints("Truncated", 3, cycle(0, 1, 0)),
		},
		Gamma: r.setting("Gamma", 0.9), Lambda: r.setting("Lambda", 0.5),
		Reward: r.floats("Reward", 3, cycle(1)), Value: r.floats("Value", 4, cycle(2, 3, 7, 4)),
		FinalValue: r.floats("FinalValue", 3, cycle(math.NaN(), 5, math.NaN())),
		Delta:      r.output("Delta", 3), Advantage: advantage, Target: r.output("Target", 3),
	}}
}
