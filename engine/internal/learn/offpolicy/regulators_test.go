package offpolicy_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/rltrain/rltrain/backend/testbackends"
	"github.com/rltrain/rltrain/regulate"
)

// probe turns the knobs as a test says.
type probe struct {
	regulate.Hooks
	turn func(*regulate.Knobs)
}

func init() {
	regulate.Register("probe", func(*regulate.Settings) regulate.Regulator { return &probe{} })
}

func (*probe) Variables() []regulate.Variable { return nil }

func (p *probe) BeforeAdvantages(_ regulate.Signals, k *regulate.Knobs) {
	if p.turn != nil {
		p.turn(k)
	}
}

// turn takes an iteration in which the first regulator, a probe, turns the knobs. They act in the next.
func (l learner) turn(knobs func(*regulate.Knobs)) {
	p := l.Seeds[0].Regulators[0].(*probe)
	p.turn = knobs
	l.advance(1)
	p.turn = nil
}

func TestMetaTrustScalesTheLearningRate(t *testing.T) {
	each(t, builtIn, func(t *testing.T, r run) {
		// The twin has no regulator, and is given each rate by hand.
		l, twin, scale := start(t, onCPU(t, 1), r.with("regulator=meta-trust regulator.meta-trust.initial_trust=0.5")), start(t, onCPU(t, 1), r), 1.0
		for c := twin.Agents[0].Config; !l.Done(); twin.advance(1) {
			rate, line := 0.003*scale, l.advance(1)[0]
			if scale = l.figure(line, "meta-trust/lr_scale"); line.LearningRate != rate || !(scale < 0.7 && l.figure(line, "meta-trust/vpes") > 0) {
				t.Errorf("the rate should be %v in %+v", rate, line)
			}
			c.SAC.LearningRate, c.TD3.LearningRate, c.DQN.LearningRate = rate, rate, rate
		}
		testbackends.Expect(t, "the parameters", l.peek(l.Model.Parameters), 0, twin.peek(twin.Model.Parameters)...)
	})
}

func TestConfidenceAndReflectionTurnEachLearnersExploration(t *testing.T) {
	// Each takes an iteration, and works out from what the learner did the level that it had.
	levels := map[run]func(l, unregulated learner) (level, tolerance float64){
		sac.with(stillTemperature): func(l, _ learner) (level, tolerance float64) { return 1 + l.entropyTarget(), 1e-5 },
		td3.with(".learning_rate=0 .action_noise=normal"): func(l, unregulated learner) (level, tolerance float64) {
			l.advance(1)
			unregulated.advance(1)
			return l.peek(l.kept("action_noise"))[0] / unregulated.peek(unregulated.kept("action_noise"))[0], 1e-5
		},
		dqn.with(".learning_rate=0 .iteration_steps=3000 .train_freq=100 steps=9000 .exploration_final_eps=0"): func(l, _ learner) (level, tolerance float64) {
			l.fixActor(1, 0)
			l.advance(1)
			return 2 * floats.Sum(l.peek(l.Collector.Action)) / 3000, 0.04
		},
	}
	for r, levelOf := range levels {
		for kind, words := range map[string]string{"confidence": "min_epsilon=0.2 regulator.confidence.max_epsilon=0.4", "reflection": "initial_epsilon=0.7"} {
			l, unregulated := start(t, onCPU(t, 1), r.with(fmt.Sprintf("regulator=%s regulator.%[1]s.%s", kind, words))), start(t, onCPU(t, 1), r)
			unregulated.advance(2)
			want := l.figure(l.advance(2)[0], kind+"/epsilon")
			if got, tolerance := levelOf(l, unregulated); !(math.Abs(got-want) <= tolerance && want > 0.1 && want < 0.9) {
				t.Errorf("%s asked for %v, and %s explored at %v", kind, want, r.value("algorithm"), got)
			}
		}
	}
}

func TestEpsilonFollowsTheHighestLevelAndThenItsScheduleAgain(t *testing.T) {
	l := start(t, onCPU(t, 1), dqn.with("regulator=probe,confidence regulator.confidence.min_epsilon=0.25 regulator.confidence.max_epsilon=0.25"))
	for level, want := range map[float64]float64{0.125: 0.25, 0.75: 0.75} {
		l.turn(func(k *regulate.Knobs) { k.Explore(level, 0) })
		if got := l.figure(l.advance(1)[0], "epsilon"); got != want {
			t.Errorf("epsilon is %v under the levels %v and 0.25", got, level)
		}
	}
	l = start(t, onCPU(t, 1), dqn.with("regulator=probe"))
	l.turn(func(k *regulate.Knobs) { k.Explore(0, 0) })
	if asked, after := l.figure(l.advance(1)[0], "epsilon"), l.figure(l.advance(1)[0], "epsilon"); asked != 0 || after != 0.5 {
		t.Errorf("epsilon is %v and then %v, want 0 and the schedule's 0.5", asked, after)
	}
}

func TestSkipUpdateLeavesAllThatIsLearntForAnIteration(t *testing.T) {
	each(t, everyRun, func(t *testing.T, r run) {
		l := start(t, onCPU(t, 1), r.with("regulator=probe"))
		l.turn((*regulate.Knobs).SkipUpdate)
		for _, skipped := range []bool{true, false} {
			before := l.saved(0)
			l.advance(1)
			changed := differing(before, l.saved(0))
			for name, want := range map[string]bool{"parameters": !skipped, "targets": !skipped, "adam.mean": !skipped, "adam.value_steps": !skipped, "records": true} {
				if slices.Contains(changed, name) != want {
					t.Errorf("skipped is %v, and %v changed", skipped, changed)
				}
			}
		}
	})
}

func TestClipRewardsBoundsWhatIsDrawnAndNotWhatIsStored(t *testing.T) {
	each(t, everyRun, func(t *testing.T, r run) {
		l := start(t, onCPU(t, 1), r.with("regulator=probe .n_steps=2"))
		l.turn(func(k *regulate.Knobs) { k.ClipRewards(0.25) })
		l.advance(1)
		l.checkBatch(2, scaling{unscaled.observation, func(raw float64, _ int) float64 { return max(-0.25, min(raw, 0.25)) }})
		l.advance(1)
		l.checkBatch(2, unscaled)
		if !slices.ContainsFunc(l.buffer()[:45-24], func(s step) bool { return math.Abs(s.reward) > 0.25 }) {
			t.Error("the buffer holds no reward beyond the clip")
		}
	})
}

func TestAKnobThatTheLearnerLacksIsRefusedByName(t *testing.T) {
	addEntropy, explore := func(k *regulate.Knobs) { k.AddEntropy(0.1) }, func(k *regulate.Knobs) { k.Explore(0.5, 0) }
	for _, c := range []struct {
		run
		turn func(*regulate.Knobs)
		want string
	}{
		{sac, addEntropy, "turned the knob AddEntropy, which sac lacks"},
		{td3, addEntropy, "turned the knob AddEntropy, which td3 lacks"},
		{dqn, addEntropy, "turned the knob AddEntropy, which dqn lacks"},
		{sac.with(".ent_coef=0.1"), explore, "turned the knob Explore, which sac lacks"},
		{td3.with(".action_noise=none"), explore, "turned the knob Explore, which td3 lacks"},
		{dqn, func(k *regulate.Knobs) { k.Explore(1.5, 0) }, "gave a knob a value that is out of its range"},
	} {
		l := start(t, onCPU(t, 1), c.with("regulator=probe"))
		l.advance(1)
		l.Seeds[0].Regulators[0].(*probe).turn = c.turn
		l.failsCleanly("^regulator probe " + c.want)
	}
}
