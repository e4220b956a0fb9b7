package ppo

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/backend/testbackends"
	"github.com/rltrain/rltrain/envs"
)

// guarded has rollouts that a guard can judge from the first, and cheap updates.
func guarded(iterations int, pairs ...string) []string {
	return append([]string{
		"regulator", "guard", "env.id", "Pendulum-v1", "env.max_episode_steps", "64", "env.normalize_obs", "true", "env.normalize_reward", "true",
		"env.n_envs", "32", "ppo.n_steps", "64", "ppo.batch_size", "1024", "ppo.n_epochs", "1", "steps", fmt.Sprint(2048 * iterations),
	}, pairs...)
}

func doubles(values []float32) (wide []float64) {
	for _, x := range values {
		wide = append(wide, float64(x))
	}
	return wide
}

// faithfulness is the share of the clean rewards' variance that is in those which PPO learnt from.
func faithfulness(t *testing.T, l *Learner) float64 {
	t.Helper()
	return math.Pow(max(stat.Correlation(doubles(peek[float32](t, l, l.rollout.Clean, 0)), doubles(peek[float32](t, l, l.rollout.Reward, 0)), nil), 0), 2)
}

func TestAGuardActsOnlyWhileRewardsAreCorrupted(t *testing.T) {
	testbackends.Each(t, func(t *testing.T, b backend.Backend) {
		pairs := guarded(3, "env.corruption.window", "[0.3333, 0.6667]")
		plain := start(t, b, agentsOf(configure(t, append(pairs, "regulator", "none")...), 1))
		l := start(t, b, agentsOf(configure(t, pairs...), 1))
		for i, corrupted := range []bool{false, true, false} {
			advance(t, plain)
			advance(t, l)
			if l.Results()[0].Alarmed != corrupted {
				t.Fatalf("iteration %d: %s", i, l.Results()[0].Diagnosis)
			}
			if same := slices.Equal(peek[float32](t, l, l.model.Parameters, 0), peek[float32](t, plain, plain.model.Parameters, 0)); same != (i == 0) {
				t.Errorf("iteration %d: that the policy is plain PPO's is %v", i, same)
			}
			if own, theirs := faithfulness(t, l), faithfulness(t, plain); own < 0.97 || corrupted && theirs > 0.6 {
				t.Errorf("iteration %d: PPO saw %.3f of the clean rewards' variance, and %.3f without a guard", i, own, theirs)
			}
		}
		if got := l.Results()[0]; got.RepairedSteps != 2048 || !strings.Contains(got.Diagnosis, "from step 2,048 to step 4,096") {
			t.Errorf("%d steps were repaired: %s", got.RepairedSteps, got.Diagnosis)
		}
	})
}

func TestAGuardRepairsEveryKindOfCorruption(t *testing.T) {
	for kind, least := range map[string]float64{"uniform": 0.98, "flip": 0.98, "spike": 0.98, "gaussian": 0.98, "drop": 0.9} {
		l := start(t, onCPU(t, 1), agentsOf(configure(t, guarded(4, "env.corruption.kind", kind, "env.corruption.probability", "0.3")...), 1))
		finish(t, l)
		if got := faithfulness(t, l); got < least || l.Results()[0].RepairedSteps != 4*2048 {
			t.Errorf("%s: PPO saw %.3f of the clean rewards' variance. %s", kind, got, l.Results()[0].Diagnosis)
		}
	}
}

// failingAfter fails once it has run a program.
type failingAfter struct {
	backend.Machine
	program backend.Program
}

func (f failingAfter) Run(ctx context.Context, program backend.Program) error {
	if err := f.Machine.Run(ctx, program); err != nil || program != f.program {
		return err
	}
	return errors.ErrUnsupported
}

func TestAGuardResumesAndRollsBackUnderAnAlarm(t *testing.T) {
	agents := agentsOf(configure(t, guarded(3, "env.corruption.kind", "flip", "env.corruption.probability", "0.3")...), 1, 2)
	unbroken := start(t, onCPU(t, 1), agents)
	advance(t, unbroken)
	snapshot, err := unbroken.Snapshot()
	must(t, err)
	finish(t, unbroken)

	resumed := load(t, onCPU(t, 2), agents)
	must(t, resumed.Restore(snapshot))
	machine := resumed.Machine
	resumed.Machine = failingAfter{machine, resumed.programs.update}
	if _, err := resumed.Iterate(t.Context()); !errors.Is(err, errors.ErrUnsupported) {
		t.Fatalf("got %v", err)
	}
	resumed.Machine = machine
	finish(t, resumed)
	if names := differing(stateOf(t, unbroken, 1), stateOf(t, resumed, 1)); names != nil || !resumed.Results()[1].Alarmed {
		t.Errorf("%v differ. %s", names, resumed.Results()[1].Diagnosis)
	}
}

// lottery pays a smooth reward in units of its own, a prize now and then, and another as it ends. Nothing foretells either.
type lottery struct {
	unit   float64
	random *rand.Rand
}

func init() {
	type options struct {
		Unit float64 `toml:"unit"`
	}
	envs.Register(envs.Definition[options]{ID: "Lottery", New: func(o options) (envs.Env, error) { return &lottery{unit: o.Unit}, nil }})
}

func (*lottery) Spaces() envs.Spaces { return envs.Spaces{Observations: 1, Choices: 2} }

func (l *lottery) Reset(random *rand.Rand, _ []float32) error {
	l.random = random
	return nil
}

func (l *lottery) Step(action, observation []float32) (envs.Outcome, error) {
	observation[0] = l.random.Float32()
	reward, draw := float64(1+action[0]*observation[0]), l.random.Float64()
	if draw < 0.002 || draw > 0.95 {
		reward += 50
	}
	return envs.Outcome{Reward: l.unit * reward, Terminated: draw > 0.95}, nil
}

func TestAGuardBelievesRarePrizesInAnyUnit(t *testing.T) {
	for _, unit := range []string{"0", "1e-30", "1e-17", "1e-9", "1", "1e9"} {
		for _, steps := range []string{"1", "64"} {
			c := configure(t, guarded(12, "env.id", "Lottery", "env.options.unit", unit, "ppo.n_steps", steps, "eval.episodes", "0")...)
			l := start(t, onCPU(t, 1), agentsOf(c, 1))
			finish(t, l)
			if got := l.Results()[0].Diagnosis; !strings.Contains(got, "looked sound") {
				t.Errorf("in units of %s and rollouts of %s steps: %s", unit, steps, got)
			}
		}
	}
}

func TestAGuardKeepsTheRewardOfATerminatingStep(t *testing.T) {
	c := configure(t, guarded(2, "env.id", "Lottery", "env.options.unit", "1", "env.corruption.kind", "uniform")...)
	l := start(t, onCPU(t, 1), agentsOf(c, 1))
	finish(t, l)
	reported, repaired, terminated := peek[float32](t, l, l.rollout.Reported, 0), peek[float32](t, l, l.rollout.Repaired, 0), peek[int32](t, l, l.rollout.Ends.Terminated, 0)
	for i := range reported {
		if ended := terminated[i] == 1; ended && repaired[i] != reported[i] || !ended && math.Abs(float64(repaired[i])-1.5) > 1 {
			t.Fatalf("step %d, terminated %v: %v became %v", i, ended, reported[i], repaired[i])
		}
	}
	if !slices.Contains(terminated, 1) {
		t.Error("no episode terminated")
	}
}

// Whole epochs of these sizes make too few updates.
func TestAGuardJudgesTheFirstOfAnyLargeRollout(t *testing.T) {
	for _, steps := range []string{"82", "108", "192", "333"} {
		l := start(t, onCPU(t, 1), agentsOf(configure(t, guarded(9, "ppo.n_steps", steps, "env.corruption.kind", "spike")...), 1))
		if advance(t, l); !l.Results()[0].Alarmed {
			t.Errorf("%d rewards: %s", l.order.Len, l.Results()[0].Diagnosis)
		}
	}
}
