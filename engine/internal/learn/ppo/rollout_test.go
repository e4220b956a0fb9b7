package ppo

import (
	"math"
	"slices"
	"testing"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/backend/testbackends"
	"github.com/rltrain/rltrain/envs/direct"
	"github.com/rltrain/rltrain/kernels"
)

// apply is a tanh network in float64.
func apply(network backend.Network, parameters []float32, x []float64) []float64 {
	for i, layer := range network.Stages() {
		y := make([]float64, layer.Out)
		for out := range y {
			y[out] = float64(parameters[layer.Bias+out])
			for in := range x {
				y[out] += x[in] * float64(parameters[layer.Weight+in*layer.Out+out])
			}
			if i < len(network.Stages())-1 {
				y[out] = math.Tanh(y[out])
			}
		}
		x = y
	}
	return x
}

// The second rollout is worked through from its raw observations and actions, so it meets statistics that have moved.
func TestTDErrorsComeFromTheTrueNextObservation(t *testing.T) {
	testbackends.Each(t, func(t *testing.T, b backend.Backend) {
		c := configure(t, "env.normalize_obs", "true", "env.normalize_reward", "true", "env.clip_obs", "1.5",
			"env.n_envs", "12", "steps", "480", "env.max_episode_steps", "17")
		l := start(t, b, agentsOf(c, 1))
		advance(t, l)
		parameters, stats := peek[float32](t, l, l.model.Parameters, 0), peek[float64](t, l, l.rollout.Policy.Observations.Stats, 0)
		value := func(observation []float32) float64 {
			x := make([]float64, 4)
			for i := range x {
				x[i] = min(max((float64(observation[i])-stats[1+i])/math.Sqrt(stats[5+i]+1e-8), -1.5), 1.5)
			}
			return apply(l.model.Critic, parameters, x)[0]
		}
		advance(t, l)

		rewardStats := saved(t, l, "reward.stats") // which have taken this rollout in
		observations, actions := peek[float32](t, l, l.rollout.Observation, 0), peek[float32](t, l, l.rollout.Action, 0)
		truncated := peek[int32](t, l, l.rollout.Ends.Truncated, 0)
		terminations, cartPole := 0, direct.New(kernels.Portable, l.rollout.Envs.Simulator)
		for i, delta := range peek[float32](t, l, l.delta, 0) {
			// CartPole's observation is its state.
			state, reward, terminated := slices.Clone(observations[4*i:][:4]), []float32{0}, []int32{0}
			cartPole.Step(state, actions[i:][:1], l.rollout.Shape.Task.OptionValues(nil), reward, terminated)
			want := float64(reward[0])/math.Sqrt(rewardStats[2]+1e-8) - value(observations[4*i:])
			if terminated[0] == 0 {
				want += c.PPO.Gamma * value(state)
			}
			terminations += int(terminated[0])
			if !near(float64(delta), want, 1e-5) {
				t.Errorf("sample %d (terminated %d, truncated %d): TD error %v, want %v", i, terminated[0], truncated[i], delta, want)
			}
		}
		if terminations == 0 || !slices.Contains(truncated, 1) || !near(rewardStats[0], 480.0001, 1e-12) {
			t.Errorf("%d terminations, truncations %v, and %v returns tracked of 480", terminations, truncated, rewardStats[0])
		}
	})
}

func TestCorruptionKeepsToItsWindowAndRampAcrossIterations(t *testing.T) {
	const envs, steps = 500, 20
	c := configure(t, "steps", "40000", "env.n_envs", "500", "ppo.batch_size", "10000", "ppo.n_epochs", "1", "network.hidden", "[4]",
		"env.corruption.kind", "flip", "env.corruption.probability", "0.1", "env.corruption.final_probability", "0.9",
		"env.corruption.window", "[0.3, 0.6]")
	l := start(t, onCPU(t, 1), agentsOf(c, 1))
	for iteration := range 4 {
		m := advance(t, l)[0]
		if m.EpisodeReturn != m.EpisodeLength {
			t.Errorf("a return of %v in %v steps is not CartPole's clean one", m.EpisodeReturn, m.EpisodeLength)
		}
		for step, rewards := range slices.Collect(slices.Chunk(peek[float32](t, l, l.rollout.Reported, 0), envs)) {
			flipped := float64(len(slices.DeleteFunc(rewards, func(r float32) bool { return r == 1 }))) / envs
			done, want, tolerance := float64(iteration*steps+step)/(4*steps), 0.0, 0.0
			if done >= 0.3 && done < 0.6 {
				want, tolerance = 0.1+0.8*done, 0.08 // 3.5 standard errors
			}
			if math.Abs(flipped-want) > tolerance {
				t.Errorf("%.3f of the rewards were flipped at %.4f of the run, want %.3f", flipped, done, want)
			}
		}
	}
}
