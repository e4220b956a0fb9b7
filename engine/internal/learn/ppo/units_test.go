package ppo

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/backend/testbackends"
	"github.com/rltrain/rltrain/engine/internal/learn"
	"github.com/rltrain/rltrain/engine/internal/learn/collect"
	"github.com/rltrain/rltrain/envs"
	"github.com/rltrain/rltrain/envs/host"
)

// pointer is one task in any units. It shows a number from -1 to 1 for one step, and pays for an action that lies as far
// between its bounds.
type pointer struct {
	Offset float64 `toml:"offset"`
	Scale  float64 `toml:"scale"`
	Low    float64 `toml:"low"`
	High   float64 `toml:"high"`
	Pay    float64 `toml:"pay"`
	Last   string  `toml:"last"` // the observation after the step
	Cut    bool    `toml:"cut"`  // whether that truncates, or terminates
	shown  float64
}

func init() {
	envs.Register(envs.Definition[pointer]{
		ID: "Pointer", Defaults: pointer{Scale: 1, Low: -1, High: 1, Pay: 1},
		New: func(p pointer) (envs.Env, error) { return &p, nil },
	})
}

func (p *pointer) Spaces() envs.Spaces {
	return envs.Spaces{Observations: 1, Low: []float32{float32(p.Low)}, High: []float32{float32(p.High)}}
}

func (p *pointer) Reset(random *rand.Rand, observation []float32) error {
	p.shown = float64(random.IntN(17)-8) / 8
	observation[0] = float32(p.Offset + p.Scale*p.shown)
	return nil
}

func (p *pointer) Step(action, observation []float32) (envs.Outcome, error) {
	observation[0] = map[string]float32{"junk": float32(math.NaN()), "huge": 3e38}[p.Last]
	miss := 2*(float64(action[0])-p.Low)/(p.High-p.Low) - 1 - p.shown
	return envs.Outcome{Reward: -p.Pay * math.Abs(miss), Terminated: !p.Cut, Truncated: p.Cut}, nil
}

func pointerRun(pairs ...string) []string {
	return append([]string{
		"env.id", "Pointer", "env.normalize_obs", "true", "env.normalize_reward", "true", "env.rescale_actions", "true",
		"ppo.learning_rate", "0.01", "eval.episodes", "12",
	}, pairs...)
}

func TestATaskIsLearntAlikeInAnyUnits(t *testing.T) {
	testbackends.Each(t, func(t *testing.T, b backend.Backend) {
		train := func(pairs ...string) (*Learner, []learn.Metrics) {
			l := start(t, b, agentsOf(configure(t, pointerRun(pairs...)...), 1))
			return l, finish(t, l)
		}
		plain, want := train()
		variance := peek[float64](t, plain, plain.rollout.Policy.Observations.Stats, 0)[2]
		for name, c := range map[string]struct {
			pairs                 []string
			scale, pay, tolerance float64
		}{
			"an offset":         {[]string{"env.options.offset", "1e6", "env.options.scale", "64.0"}, 64, 1, 0.01},
			"per cent":          {[]string{"env.options.low", "0.0", "env.options.high", "100.0"}, 1, 1, 1e-3},
			"millionths":        {[]string{"env.options.low", "-3e-6", "env.options.high", "-1e-6"}, 1, 1, 1e-3},
			"a tiny signal":     {[]string{"env.options.scale", "1e-9"}, 1e-9, 1, 0.1},
			"a tiny reward":     {[]string{"env.options.pay", "1e-9"}, 1, 1e-9, 0.1},
			"a reward of 1e-3":  {[]string{"env.options.pay", "1e-3"}, 1, 1e-3, 0.03},
			"a reward of 1e+10": {[]string{"env.options.pay", "1e10"}, 1, 1e10, 1e-3},
		} {
			l, got := train(c.pairs...)
			if stored := peek[float64](t, l, l.rollout.Policy.Observations.Stats, 0)[2] / (c.scale * c.scale); !near(stored, variance, 1e-6) {
				t.Errorf("%s: the variance is %v in the task's own units, want %v", name, stored, variance)
			}
			// Epsilon may halve a tiny reward's variance, and with it the critic's loss.
			if ratio := got[0].Figures[valueLoss] / want[0].Figures[valueLoss]; ratio < 0.4 || ratio > 1.1 {
				t.Errorf("%s: the critic's first loss is %v, want %v", name, got[0].Figures[valueLoss], want[0].Figures[valueLoss])
			}
			if last := len(want) - 1; !near(got[last].EvalReturn/c.pay, want[last].EvalReturn, c.tolerance) {
				t.Errorf("%s: the return is %v, want %v", name, got[last].EvalReturn/c.pay, want[last].EvalReturn)
			}
			// Even the first rollout's inputs have a deviation of about 1.
			first := start(t, b, l.Agents)
			advance(t, first)
			mean, spread := stat.PopMeanVariance(doubles(peek[float32](t, first, first.rollout.Input.Slice(0, first.rollout.Next.Len), 0)), nil)
			if math.Abs(mean) > 1e-3 || spread < 0.49 || spread > 1.01 {
				t.Errorf("%s: the first inputs have the mean %v and the variance %v", name, mean, spread)
			}
		}
	})
}

func TestTheFirstRolloutCountsOnceAndActsOnWhatItHasSeen(t *testing.T) {
	c := configure(t, pointerRun("env.options.offset", "1e6", "network.ortho_init", "false", "ppo.learning_rate", "0", "ppo.n_steps", "200", "steps", "1200")...)
	l := start(t, onCPU(t, 1), agentsOf(c, 1))
	if m := advance(t, l)[0]; m.Figures[approxKL] > 4e-5 {
		t.Errorf("the update saw other inputs than the rollout: KL %v", m.Figures[approxKL])
	}
	if count := peek[float64](t, l, l.rollout.Policy.Observations.Stats, 0)[0]; count != 600 {
		t.Errorf("the statistics count %v rows", count)
	}

	policies, err := l.Policies(false)
	must(t, err)
	tuned := start(t, onCPU(t, 1), agentsOf(configure(t, pointerRun("env.options.offset", "2e6")...), 1))
	must(t, tuned.SetPolicies(policies))
	advance(t, tuned)
	if stats := peek[float64](t, tuned, tuned.rollout.Policy.Observations.Stats, 0); math.Abs(stats[1]-(600*1e6+60*2e6)/660) > 1 {
		t.Errorf("the statistics that a run started from became %v", stats)
	}
}

func TestAnObservationThatComesWithATerminationIsNeverUsed(t *testing.T) {
	train := func(pairs ...string) *Learner {
		l := start(t, onCPU(t, 1), agentsOf(configure(t, pointerRun(append(pairs, "regulator", "guard")...)...), 1))
		finish(t, l)
		return l
	}
	want := stateOf(t, train(), 0)
	for _, last := range []string{"junk", "huge"} {
		if names := differing(stateOf(t, train("env.options.last", last), 0), want); names != nil {
			t.Errorf("%s: %v differ", last, names)
		}
	}
	// The critic does value what a time limit ends on.
	if got := train("env.options.last", "junk", "env.options.cut", "true").Results()[0]; !strings.HasPrefix(got.Fault, "observation[0] was not finite") {
		t.Errorf("under a time limit: %+v", got)
	}
}

func TestGuardVouchesForNothingInASeedThatFailed(t *testing.T) {
	for fault, want := range map[string]string{"reward": "A reward was not finite", "observation": "The seed failed"} {
		c := configure(t, corridorRun("regulator", "guard", "env.options.fault", fault, "env.options.after", "1500", "ppo.n_steps", "700", "steps", "9000")...)
		l := start(t, onCPU(t, 1), agentsOf(c, 1))
		advance(t, l)
		advance(t, l)
		if before := l.Results()[0].Diagnosis; !strings.Contains(before, "sound") {
			t.Fatalf("before the fault: %s", before)
		}
		finish(t, l)
		if got := l.Results()[0].Diagnosis; !strings.HasPrefix(got, want) || strings.Contains(got, "sound") {
			t.Errorf("%s: %s", fault, got)
		}
	}
}

func TestAStoredPolicyPlaysAlikeWithAndWithoutRescaling(t *testing.T) {
	testbackends.Each(t, func(t *testing.T, b backend.Backend) {
		for _, pairs := range [][]string{
			pointerRun("env.options.low", "10.0", "env.options.high", "70.0", "env.options.scale", "1e-7"),
			{"env.id", "Pendulum-v1", "ppo.learning_rate", "0.01"},
		} {
			for _, rescaled := range []bool{true, false} {
				c := configure(t, pairs...)
				c.Env.RescaleActions = rescaled
				l := start(t, b, agentsOf(c, 1, 2))
				finish(t, l)
				policies, err := l.Policies(false)
				must(t, err)
				other := *c
				other.Env.RescaleActions = !rescaled
				for _, stochastic := range []bool{false, true} {
					own, err := evaluateOne(t.Context(), b, collect.Agent{Config: c, Seed: 2}, shareOf(policies, 1), c.Eval.Episodes, stochastic, learn.Watch{})
					must(t, err)
					changed, err := evaluateOne(t.Context(), b, collect.Agent{Config: &other, Seed: 2}, shareOf(policies, 1), c.Eval.Episodes, stochastic, learn.Watch{})
					must(t, err)
					if !slices.EqualFunc(own.Returns, changed.Returns, func(a, b float64) bool { return near(a, b, 1e-4) }) {
						t.Errorf("%s, trained with rescaling %v, plays %v, and otherwise %v", c.Env.ID, rescaled, own.Returns, changed.Returns)
					}
				}

				again := start(t, b, l.Agents)
				must(t, again.SetPolicies(policies))
				if !slices.Equal(peek[float32](t, again, l.model.Parameters, 1), peek[float32](t, l, l.model.Parameters, 1)) {
					t.Errorf("%s: the weights changed on their way through a policy file", c.Env.ID)
				}
			}
		}
	})
}

func TestTheFiguresGoByAnEnvironmentsOwnAccount(t *testing.T) {
	l := start(t, onCPU(t, 1), agentsOf(configure(t, pointerRun("env.id", tapped("Pointer"), "env.n_envs", "1", "ppo.batch_size", "20")...), 1))
	advance(t, l)
	latestTap.Batch = &scoring{Batch: latestTap.Batch}
	// After twenty episodes of one step come five games of four: three that give their own account, and two that do not.
	before := l.gauges.Seeds[0].Episodes.Return
	m := advance(t, l)[0]
	rewards, unscored := peek[float32](t, l, l.rollout.Clean, 0), 0.0
	for _, reward := range rewards[12:] {
		unscored += float64(reward)
	}
	if want := (20*before + 3*500 + unscored) / 25; !near(m.EpisodeReturn, want, 1e-9) || l.Results()[0].TrainReturn != m.EpisodeReturn {
		t.Errorf("the return is %v, want %v", m.EpisodeReturn, want)
	}
	if want := (20 + 3*16 + 2*4) / 25.0; m.EpisodeLength != want {
		t.Errorf("the length is %v, want %v", m.EpisodeLength, want)
	}
	if want := []learn.Value{{Name: "success_rate", Value: 2.0 / 25}}; !slices.Equal(m.Values, want) {
		t.Errorf("logged %v, want %v", m.Values, want)
	}
	if signals := l.Seeds[0].Signals; signals.Episodes != 20 || signals.EpisodeReturn > 0 || slices.Max(rewards) > 0 {
		t.Errorf("the learner was paid %v, and regulators saw %+v", rewards, signals)
	}
}

// scoring makes a game of every four episodes.
type scoring struct {
	host.Batch
	steps int
}

func (s *scoring) Step(ctx context.Context, frame *host.Frame) error {
	err := s.Batch.Step(ctx, frame)
	frame.Counted[0], frame.Score[0], frame.Length[0], frame.Success[0] = 0, math.NaN(), math.NaN(), math.NaN()
	if s.steps++; s.steps%4 == 0 {
		frame.Counted[0] = 1
	}
	if s.steps <= 12 {
		frame.Score[0], frame.Length[0], frame.Success[0] = 500, 16, float64(s.steps/4%2)
	}
	return err
}

func TestACheckpointNeedNotHoldSuccesses(t *testing.T) {
	l := start(t, onCPU(t, 1), agentsOf(configure(t, pointerRun()...), 1))
	saved, err := l.Snapshot()
	must(t, err)
	must(t, load(t, onCPU(t, 1), l.Agents).Restore(slices.DeleteFunc(saved, func(a backend.Array) bool { return a.Name == "episodes.successes" })))
}
