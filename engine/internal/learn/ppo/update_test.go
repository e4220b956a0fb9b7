package ppo

import (
	"errors"
	"math"
	"slices"
	"strconv"
	"testing"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/backend/testbackends"
	"github.com/rltrain/rltrain/engine/internal/learn"
	"github.com/rltrain/rltrain/engine/internal/learn/collect"
)

func near(got, want, tolerance float64) bool {
	return math.Abs(got-want) <= tolerance*(1+math.Abs(want))
}

func TestItLearns(t *testing.T) {
	c := configure(t, "steps", "20000", "env.n_envs", "8", "env.max_episode_steps", "200", "network.hidden", "[16]",
		"ppo.n_steps", "64", "ppo.batch_size", "128", "ppo.n_epochs", "4", "ppo.learning_rate", "0.01", "ppo.gamma", "0.95")
	l := start(t, onCPU(t, 2), agentsOf(c, 1, 2, 3))
	finish(t, l)
	for _, result := range l.Results() {
		// A random policy lasts about 22 steps.
		if result.Status != learn.Finished || result.Steps != 20480 || !(result.EvalReturn > 100 && result.TrainReturn > 70) {
			t.Errorf("CartPole was not learnt: %+v", result)
		}
	}
}

func TestEveryBackendFollowsTheCPUsLosses(t *testing.T) {
	for name, pairs := range map[string][]string{"discrete": nil, "continuous": busy} {
		t.Run(name, func(t *testing.T) {
			agents := agentsOf(configure(t, slices.Concat(pairs, []string{"ppo.learning_rate", "0.01"})...), 1, 2)
			want := finish(t, start(t, onCPU(t, 1), agents))
			testbackends.Each(t, func(t *testing.T, b backend.Backend) {
				got := finish(t, start(t, b, agents))
				if len(got) != len(want) {
					t.Fatalf("%d metrics, want %d", len(got), len(want))
				}
				numbers := func(m learn.Metrics) []float64 {
					return []float64{m.Figures[policyLoss], m.Figures[valueLoss], m.Figures[entropy], 100 * m.Figures[approxKL], m.Figures[gradNorm], m.EpisodeReturn, 100 * m.LearningRate}
				}
				for i := range want {
					if !slices.EqualFunc(numbers(got[i]), numbers(want[i]), func(a, b float64) bool { return near(a, b, 1e-3) }) {
						t.Errorf("got %+v\nwant %+v", got[i], want[i])
					}
				}
				if last := len(want) - 1; !near(got[last].EvalReturn, want[last].EvalReturn, 1e-3) {
					t.Errorf("evaluation return %v, want %v", got[last].EvalReturn, want[last].EvalReturn)
				}
			})
		})
	}
}

func TestAPolicysFirstRatioIsOneInBFloat16(t *testing.T) {
	testbackends.Each(t, func(t *testing.T, b backend.Backend) {
		for env, envs := range map[string]string{"CartPole-v1": "1", "Pendulum-v1": "9"} { // a lone row, and a panel
			c := configure(t, "env.id", env, "env.n_envs", envs, "steps", "20", "network.precision", "bf16", "network.ortho_init", "false",
				"ppo.learning_rate", "0", "ppo.clip_range", "1e-30", "ppo.batch_size", "20", "ppo.n_epochs", "1")
			l, err := builder.Load(b, agentsOf(c, 1))
			if errors.Is(err, errors.ErrUnsupported) {
				t.Skip(err)
			}
			must(t, err)
			must(t, l.Init(t.Context()))
			if m := advance(t, l)[0]; m.Figures[approxKL] != 0 || m.Figures[clipFraction] != 0 {
				t.Errorf("%s: KL %v and clip fraction %v at a learning rate of 0", env, m.Figures[approxKL], m.Figures[clipFraction])
			}
			must(t, l.Close())
		}
	})
}

func TestTheUpdateSeesTheInputsThatTheRolloutSaw(t *testing.T) {
	testbackends.Each(t, func(t *testing.T, b backend.Backend) {
		for _, env := range []string{"CartPole-v1", "Pendulum-v1"} {
			c := configure(t, "env.id", env, "ppo.learning_rate", "0", "env.normalize_obs", "true", "network.ortho_init", "false")
			l := start(t, b, agentsOf(c, 1))
			for _, m := range finish(t, l) {
				if m.Figures[approxKL] != 0 || m.Figures[clipFraction] != 0 {
					t.Errorf("%s, iteration %d: KL %v and clip fraction %v at a learning rate of 0", env, m.Iteration, m.Figures[approxKL], m.Figures[clipFraction])
				}
			}
			if count := peek[float64](t, l, l.rollout.Policy.Observations.Stats, 0)[0]; !near(count, 240.0001, 1e-12) {
				t.Errorf("%s: the statistics took in %v observations of 240", env, count)
			}
		}
	})
}

func TestEverySampleIsUsedOnceAnEpochAndNoneAlone(t *testing.T) {
	for batch, want := range map[int][]int{20: {20, 20, 20}, 25: {25, 25, 10}, 29: {29, 29, 2}, 59: {60}, 60: {60}, 1000: {60}} {
		l := start(t, onCPU(t, 1), agentsOf(configure(t, "ppo.batch_size", strconv.Itoa(batch)), 1))
		advance(t, l)
		order := peek[int32](t, l, l.order, 0)

		var sizes []int
		var used []int32
		var walk func(ops []backend.Op, turn int)
		walk = func(ops []backend.Op, turn int) {
			for _, op := range ops {
				switch op := op.(type) {
				case backend.Repeat:
					for i := range op.Times {
						walk(op.Body, i)
					}
				case backend.Minibatch:
					rows := op.Passes[0].Rows
					first := (rows.Offset + turn*rows.Step - l.order.Offset) / 4
					sizes, used = append(sizes, rows.Len), append(used, order[first:][:rows.Len]...)
				}
			}
		}
		walk(l.plan.Programs[l.programs.update][0].(backend.When).Body[0].(backend.Repeat).Body, 0)

		slices.Sort(used)
		if !slices.Equal(sizes, want) || len(slices.Compact(used)) != 60 {
			t.Errorf("batch_size %d: minibatches of %v, want %v that cover all 60 samples", batch, sizes, want)
		}
		if steps := peek[float64](t, l, l.optimizer.Steps, 0)[0]; steps != float64(2*len(want)) {
			t.Errorf("batch_size %d: %v steps in two epochs", batch, steps)
		}
	}
}

func TestEqualAdvantagesLeaveFiniteWeights(t *testing.T) {
	testbackends.Each(t, func(t *testing.T, b backend.Backend) {
		// With zero weights, no discount and CartPole's constant reward, every advantage is 1.
		l := start(t, b, agentsOf(configure(t, "ppo.gamma", "0", "ppo.sample_weighting", "td-variance"), 1))
		must(t, l.Machine.Write(l.model.Parameters, 0, make([]byte, l.model.Parameters.Bytes())))
		metrics := advance(t, l)
		if variance := l.gauges.Seeds[0].Advantage.Variance; len(metrics) != 1 || variance != 0 || metrics[0].Figures[policyLoss] != 0 {
			t.Errorf("advantages of variance %v gave %+v and %+v", variance, metrics, l.Results())
		}
	})
}

func TestTargetKLEndsTheUpdateBeforeTheStep(t *testing.T) {
	testbackends.Each(t, func(t *testing.T, b backend.Backend) {
		// The first minibatch has a KL of 0, and the second is past so small a target.
		l := start(t, b, []collect.Agent{
			{Config: configure(t, "ppo.learning_rate", "0.01", "ppo.target_kl", "1e-9"), Seed: 1},
			{Config: configure(t, "ppo.learning_rate", "0.01"), Seed: 1},
		})
		for iteration := 1.0; iteration <= 2; iteration++ {
			metrics := advance(t, l)
			stopped, free := peek[float64](t, l, l.optimizer.Steps, 0)[0], peek[float64](t, l, l.optimizer.Steps, 1)[0]
			if stopped != iteration || free != 6*iteration || len(metrics) != 2 || !(metrics[0].Figures[approxKL] > 0) {
				t.Errorf("after %v iterations: %v steps with a target and %v without; %+v", iteration, stopped, free, metrics)
			}
		}
	})
}

func TestSchedules(t *testing.T) {
	for name, want := range map[string][]float64{
		"constant": {1, 1, 1, 1},
		"linear":   {1, 0.75, 0.5, 0.25},
		"cosine":   {1, 0.8535533906, 0.5, 0.1464466094},
	} {
		c := configure(t, "ppo.learning_rate", "0.01", "ppo.lr_schedule", name, "ppo.clip_range_schedule", name)
		l := start(t, onCPU(t, 1), agentsOf(c, 1))
		for i, factor := range want {
			logged, used := advance(t, l)[0].LearningRate, l.dials.Seeds[0]
			if !near(logged/0.01, factor, 1e-9) || used.Adam.LearningRate != float32(logged) || !near(float64(used.ClipRange)/0.2, factor, 1e-6) {
				t.Errorf("%s, iteration %d: rate %v and dials %+v, want a factor of %v", name, i, logged, used, factor)
			}
		}
	}
}
