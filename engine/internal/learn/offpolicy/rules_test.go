package offpolicy_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/backend/testbackends"
)

// fixActor makes the actor give the same outputs whatever it sees.
func (l learner) fixActor(outputs ...float32) {
	l.t.Helper()
	for _, part := range l.Model.Parts(l.Model.Parameters) {
		switch part.Name {
		case "actor.2.weight":
			must(l.t, l.Machine.Write(part.Tensor, 0, make([]byte, part.Tensor.Bytes())))
		case "actor.2.bias":
			must(l.t, l.Machine.Write(part.Tensor, 0, backend.Bytes(outputs)))
		}
	}
}

func column(rows [][]float64, i int) (values []float64) {
	for _, row := range rows {
		values = append(values, row[i])
	}
	return values
}

func TestDQNsTargetIntervalCountsStepsWhateverTheRoundsAndAcrossAResume(t *testing.T) {
	for _, c := range []struct{ envs, frequency, interval int }{{1, 1, 5}, {1, 4, 7}, {3, 2, 17}, {4, 3, 2}, {2, 5, 7}} {
		// An iteration is one round, and each is the work of a new learner.
		r := dqn.with(fmt.Sprintf("env.n_envs=%d .train_freq=%d .target_update_interval=%d .iteration_steps=1 .learning_starts=0 .tau=0.25 steps=999",
			c.envs, c.frequency, c.interval))
		l := start(t, onCPU(t, 1), r)
		want := l.peek(l.Model.Parameters)
		for calls := 0; calls < 11*c.frequency; {
			for range c.frequency { // Stable-Baselines3's DQN._on_step
				if calls++; calls%max(c.interval/c.envs, 1) == 0 {
					floats.Scale(0.75, want)
					floats.AddScaled(want, 0.25, l.peek(l.Model.Parameters))
				}
			}
			l.advance(1)
			l = resumed(t, onCPU(t, 1), r, l.saved(0))
			testbackends.Expect(t, fmt.Sprintf("%+v, after %d steps: the target", c, calls), l.peek(l.kept("targets")), 1e-6, want...)
		}
	}
}

func TestSACsTargetIntervalCountsUpdatesWithinARound(t *testing.T) {
	// The critics stand still, and the targets start from 0, so they show how often they have moved.
	for words, moves := range map[string]float64{".gradient_steps=1": 4, ".gradient_steps=3": 4, ".gradient_steps=4": 8, ".gradient_steps=-1": 8} {
		l := start(t, onCPU(t, 1), sac.with(".learning_rate=0 .tau=0.1 .target_update_interval=3").with(words))
		l.advance(1)
		targets, want := l.Model.ValuesOf(l.kept("targets")), l.peek(l.Model.ValuesOf(l.Model.Parameters))
		must(t, l.Machine.Write(targets, 0, make([]byte, targets.Bytes())))
		l.advance(1)
		floats.Scale(1-math.Pow(0.9, moves), want)
		testbackends.Expect(t, words+": the target", l.peek(targets), 1e-6, want...)
	}
}

func TestTD3sNoiseIsDrawnForEachSampleAndNumberInTheActionsScale(t *testing.T) {
	testbackends.Each(t, func(t *testing.T, b backend.Backend) {
		l := start(t, b, hostedTD3.with(`env.n_envs=500 .train_freq=1 .gradient_steps=1 .batch_size=500 .buffer_size=500 .learning_starts=0
			.action_noise=normal .action_noise_sigma=0.05 .target_policy_noise=0.1 .target_noise_clip=0.25`))
		l.fixActor(0, 0)
		l.advance(1)
		check := func(what string, first, second []float64, deviation float64) {
			for _, values := range [][]float64{first, second} {
				if mean, got := stat.MeanStdDev(values, nil); math.Abs(mean) > 0.2*deviation || math.Abs(got/deviation-1) > 0.12 {
					t.Errorf("%s has the mean %v and the deviation %v, want 0 and %v", what, mean, got, deviation)
				}
			}
			if r := stat.Correlation(first, second, nil); math.Abs(r) > 0.15 {
				t.Errorf("%s of the two numbers has a correlation of %v", what, r)
			}
		}
		// The environment's step tells what it was given. Its bounds are 1 ± 2 and 2.25 ± 0.25.
		var push, lift []float64
		for _, s := range l.buffer() {
			if !s.terminated {
				push = append(push, ((s.next[0]-s.observation[0])/0.2+0.8-1)/2)
				lift = append(lift, (s.next[1]-s.observation[1]-0.1*s.next[0])/0.25)
			}
		}
		check("the exploration's noise", push, lift, 0.05)
		smoothed := l.rows(l.Batch.NextProposed)
		check("the target's noise", column(smoothed, 3), column(smoothed, 4), 0.1)
		if largest := floats.Norm(append(column(smoothed, 3), column(smoothed, 4)...), math.Inf(1)); largest != 0.25 {
			t.Errorf("the target's noise reaches %v, and its clip is 0.25", largest)
		}
	})
}

func TestSACsLogProbabilityIsFromBeforeTheSquashAndFiniteAtTheBounds(t *testing.T) {
	testbackends.Each(t, func(t *testing.T, b backend.Backend) {
		l := start(t, b, hostedSAC.with(".learning_rate=0 .batch_size=100"))
		l.fixActor(30, -30, -1, 0.5) // tanh gives exactly 1 and -1, from which no sample could be recovered
		line := l.advance(1)[0]
		want := 2*(math.Log(2*math.Pi*math.E)/2+math.Log(1e-6)) - 1 + 0.5
		if got := l.figure(line, "entropy"); !(math.Abs(got-want) < 0.15) {
			t.Errorf("the entropy is %v, want %v", got, want)
		}
		if last := l.buffer()[23].action; !slices.Equal(last, []float64{1, -1}) {
			t.Errorf("the action %v is not at the bounds", last)
		}
	})
}

// entropyTarget takes an iteration, and works out the one that SAC had in it. The temperature must stand still.
func (l learner) entropyTarget() float64 {
	line := l.advance(1)[0]
	return l.figure(line, "entropy") - l.figure(line, "ent_coef_loss")/math.Log(l.figure(line, "ent_coef"))
}

const stillTemperature = ".learning_rate=0 .initial_ent_coef=0.2"

func TestSACsDefaultTargetEntropyIsMinusTheActionsSize(t *testing.T) {
	for r, want := range map[run]float64{sac: -1, hostedSAC: -2, sac.with("env.id=Hopper-v5"): -3, sac.with(".target_entropy=0.5"): 0.5} {
		testbackends.Expect(t, "the target", []float64{start(t, onCPU(t, 1), r.with(stillTemperature)).entropyTarget()}, 1e-5, want)
	}
}

func TestDoubleDQNAndMasksChooseTheNextAction(t *testing.T) {
	online, target := []float64{3, 1, 2}, []float64{10, 30, 20}
	testbackends.Each(t, func(t *testing.T, b backend.Backend) {
		for words, judge := range map[string][]float64{".double=false": target, ".double=true": online} {
			for _, masked := range []bool{false, true} {
				l := start(t, b, hostedDQN.with(words).with(fmt.Sprintf(".learning_rate=0 .tau=0 .batch_size=200 env.options.masked=%v", masked)))
				l.fixActor(10, 30, 20)
				l.advance(1)
				l.fixActor(3, 1, 2)
				l.advance(1)
				want, discounts := l.peek(l.Batch.Reward), l.peek(l.Batch.Discount)
				for i, next := range l.rows(l.Batch.Next) {
					scores := slices.Clone(judge)
					for action, allowed := range (&drift{x: next[0], y: next[1]}).allowed() {
						if masked && !allowed {
							scores[action] = math.Inf(-1)
						}
					}
					want[i] += discounts[i] * target[floats.MaxIdx(scores)]
				}
				testbackends.Expect(t, fmt.Sprintf("%s, masked %v: the target", words, masked), l.peek(l.Batch.Target), 1e-6, want...)
			}
		}
	})
}

func TestTheOneLegalActionIsAlwaysChosen(t *testing.T) {
	testbackends.Each(t, func(t *testing.T, b backend.Backend) {
		// Drift fails at an action that its mask forbids, whether that is random, exploring or greedy.
		l := start(t, b, hostedDQN.with("env.options.masked=true .learning_starts=40 .buffer_size=120 eval.episodes=5")).finish()
		if !slices.ContainsFunc(l.buffer(), func(s step) bool { return s.observation[0] <= -0.2 && s.observation[1] >= 0.2 }) {
			t.Error("no state left only one action")
		}
	})
}

func TestAPolicyFromAnotherRunStartsTheTargetsAndFillsTheBuffer(t *testing.T) {
	r := hostedTD3.with(".action_noise=none .learning_starts=100")
	source := start(t, onCPU(t, 1), r.with("seed=2"))
	source.fixActor(0.5, -1)
	policies, err := source.Policies(false)
	must(t, err)

	l := start(t, onCPU(t, 1), r)
	l.Agents[0].Config.InitFrom = "another run"
	must(t, l.SetPolicies(policies))
	l.advance(1)
	testbackends.Expect(t, "the targets", l.peek(l.kept("targets")), 0, source.peek(source.Model.Parameters)...)
	for _, s := range l.buffer() {
		testbackends.Expect(t, "the action", s.action, 1e-6, math.Tanh(0.5), math.Tanh(-1))
	}
}
