package ppo

import (
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/backend/testbackends"
	"github.com/rltrain/rltrain/engine/internal/learn"
	"github.com/rltrain/rltrain/regulate"
)

// probe turns the knobs as its settings say, and remembers the signals that each hook saw.
type probe struct {
	scale, bonus, clip, skip float64
	seen                     [3]regulate.Signals
}

func init() {
	regulate.Register("probe", func(s *regulate.Settings) regulate.Regulator {
		return &probe{
			scale: s.Number("scale", 1, -9, 9), bonus: s.Number("bonus", 0, 0, 9),
			clip: s.Number("clip", 9, -9, 9), skip: s.Number("skip", 0, 0, 1),
		}
	})
}

func (*probe) Variables() []regulate.Variable { return nil }

func (p *probe) BeforeAdvantages(s regulate.Signals, k *regulate.Knobs) {
	p.seen[0] = s
	k.ClipRewards(p.clip)
}

func (p *probe) BeforeUpdate(s regulate.Signals, k *regulate.Knobs) {
	p.seen[1] = s
	k.ScaleRate(p.scale)
	k.AddEntropy(p.bonus)
	if p.skip == 1 {
		k.SkipUpdate()
	}
}

func (p *probe) AfterUpdate(s regulate.Signals) { p.seen[2] = s }

func TestRegulatorsSeeWhatTheLearnerSees(t *testing.T) {
	c := configure(t, "regulator", "probe", "env.corruption.kind", "flip", "env.corruption.probability", "1")
	l := start(t, onCPU(t, 1), agentsOf(c, 1))
	m, seen := advance(t, l)[0], l.Seeds[0].Regulators[0].(*probe).seen

	if seen[0].Episodes < 3 || !(m.EpisodeReturn > 0) || seen[0].EpisodeReturn != -m.EpisodeReturn || !math.IsNaN(seen[0].TDVariance) {
		t.Errorf("before the advantages: %+v, where the clean return is %v and every reward is flipped", seen[0], m.EpisodeReturn)
	}
	var deltas []float64
	for _, delta := range peek[float32](t, l, l.delta, 0) {
		deltas = append(deltas, float64(delta))
	}
	if mean, variance := stat.PopMeanVariance(deltas, nil); !near(seen[1].TDMean, mean, 1e-12) || !near(seen[1].TDVariance, variance, 1e-12) {
		t.Errorf("before the update: %+v, want TD errors of mean %v and variance %v", seen[1], mean, variance)
	}
	if !math.IsNaN(seen[1].KL) || !(seen[2].KL > 0 && seen[2].GradNorm > 0 && near(seen[2].Entropy, math.Ln2, 0.01)) {
		t.Errorf("around the update: %+v and %+v", seen[1], seen[2])
	}
}

func TestRegulatorsSeeReturnsGoalsAndPaths(t *testing.T) {
	testbackends.Each(t, func(t *testing.T, b backend.Backend) {
		first := func(pairs ...string) (*Learner, regulate.Signals) {
			l := start(t, b, agentsOf(configure(t, append(pairs, "regulator", "probe", "env.corruption.kind", "flip", "env.corruption.probability", "1")...), 1))
			advance(t, l)
			return l, l.Seeds[0].Regulators[0].(*probe).seen[0]
		}
		if _, s := first(); !math.IsNaN(s.SuccessRate) || !math.IsNaN(s.Efficiency) || !near(stat.Mean(s.Returns, nil), s.EpisodeReturn, 1e-12) {
			t.Errorf("in CartPole: %+v", s)
		}
		if _, s := first("env.id", "MountainCar-v0"); s.SuccessRate != 0 || !math.IsNaN(s.Efficiency) || !slices.Equal(s.Returns, []float64{13, 13, 13}) {
			t.Errorf("in MountainCar: %+v", s)
		}

		// Every step but the one to the goal costs 1, so a flipped return tells an episode's length and its end.
		l, s := first("env.id", "Maze-Static-v0", "env.options.layout", `["S.G"]`, "env.max_episode_steps", "6", "env.options.goal_reward", "-0.5",
			"env.options.step_reward", "-1", "env.options.progress_reward", "0")
		var success, efficiency float64
		for _, x := range s.Returns {
			success += 2 * (math.Ceil(x) - x) / float64(s.Episodes)
			efficiency += 2 / math.Ceil(x) / float64(s.Episodes)
		}
		if !(success > 0 && success < 1 && near(s.SuccessRate, success, 1e-12) && near(s.Efficiency, efficiency, 1e-12)) {
			t.Errorf("in a corridor: %+v, want a success of %v and an efficiency of %v", s, success, efficiency)
		}
		if finish(t, l); math.IsNaN(l.Results()[0].SuccessRate) {
			t.Errorf("the result is %+v", l.Results()[0])
		}
	})
}

func TestKnobsActAsTheSettingsThatTheyTurn(t *testing.T) {
	learn := func(pairs ...string) (*Learner, []float32) {
		l := start(t, onCPU(t, 1), agentsOf(configure(t, slices.Concat([]string{"regulator", "probe"}, pairs)...), 1))
		finish(t, l)
		return l, peek[float32](t, l, l.model.Parameters, 0)
	}
	_, plain := learn()
	for _, test := range []struct{ knob, setting []string }{
		{[]string{"regulator.probe.scale", "2"}, []string{"ppo.learning_rate", "6e-4"}},
		{[]string{"regulator.probe.bonus", "0.5"}, []string{"ppo.ent_coef", "0.5"}},
		{[]string{"regulator.probe.skip", "1"}, []string{"ppo.learning_rate", "0"}},
	} {
		_, got := learn(test.knob...)
		if _, want := learn(test.setting...); !slices.Equal(got, want) || slices.Equal(got, plain) {
			t.Errorf("%v does not act as %v", test.knob, test.setting)
		}
	}

	l, _ := learn("regulator.probe.clip", "0.25")
	if rewards := peek[float32](t, l, l.rollout.Reward, 0); slices.Min(rewards) != 0.25 || slices.Max(rewards) != 0.25 {
		t.Errorf("rewards of 1 clipped to 0.25 are %v", rewards)
	}
}

func TestAKnobOutOfRangeFailsTheSeedAndNamesTheRegulator(t *testing.T) {
	for _, key := range []string{"scale", "clip"} {
		l := start(t, onCPU(t, 1), agentsOf(configure(t, "regulator", "meta-trust,probe,elastic", "regulator.probe."+key, "-1"), 1))
		finish(t, l)
		if result := l.Results()[0]; result.Status != learn.Failed || result.Steps != 0 || !strings.HasPrefix(result.Fault, "regulator probe ") {
			t.Errorf("a %s of -1 gave %+v", key, result)
		}
	}
}
