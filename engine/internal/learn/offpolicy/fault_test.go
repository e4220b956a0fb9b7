package offpolicy_test

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"testing"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/backend/testbackends"
	"github.com/rltrain/rltrain/engine/internal/learn"
)

// failsCleanly takes an iteration in which the first seed must fail so, and keep all that it had.
func (l learner) failsCleanly(pattern string) {
	l.t.Helper()
	before := l.saved(0)
	l.advance(1)
	if result := l.Results()[0]; result.Status != learn.Failed || !regexp.MustCompile(pattern).MatchString(result.Fault) {
		l.t.Errorf("the seed is %s with the fault %q, want %q", result.Status, result.Fault, pattern)
	}
	if names := slices.DeleteFunc(differing(before, l.saved(0)), regexp.MustCompile(`^fault\.`).MatchString); len(names) > 0 {
		l.t.Errorf("the failed iteration changed %v", names)
	}
}

func TestADivergingSeedFailsAndLeavesTheOthersAlone(t *testing.T) {
	each(t, everyRun, func(t *testing.T, r run) {
		testbackends.Each(t, func(t *testing.T, b backend.Backend) {
			r := r.with("steps=96")
			// Its first update follows step 78, and no environment is to blame.
			l := start(t, b, r.with(".learning_starts=72 .learning_rate=1e30"), r.with("seed=2"))
			l.advance(3)
			l.failsCleanly(`^the policy's output was not finite at step (79|85), in \S+ number 0$`)
			if names := differing(start(t, b, r, r.with("seed=2")).finish().saved(1), l.finish().saved(1)); names != nil {
				t.Errorf("the neighbour's %v differ", names)
			}
		})
	})
}

func TestAFaultInTheLastUpdateIsNamed(t *testing.T) {
	testbackends.Each(t, func(t *testing.T, b backend.Backend) {
		r := td3.with(".learning_starts=47 .gradient_steps=1")
		l := start(t, b, r.with("env.corruption.kind=spike env.corruption.probability=1 env.corruption.scale=1e30"))
		l.advance(1)
		l.failsCleanly("^the loss was not finite at step 48$")

		l = start(t, b, r)
		l.advance(1)
		must(t, l.Machine.Write(l.Model.ValuesOf(l.kept("adam.mean")).Slice(0, 1), 0, backend.Bytes([]float32{float32(math.Inf(1))})))
		l.failsCleanly("^a weight was not finite at step 48$")
	})
}

func TestAnEnvironmentsNaNIsNamedAndReachesNothingThatIsKept(t *testing.T) {
	testbackends.Each(t, func(t *testing.T, b backend.Backend) {
		l := start(t, b, hostedSAC.with(busy).with("env.options.nan_at=29"))
		l.advance(3)
		l.failsCleanly(`^the reward was not finite at step 85, in Drift number 0$`)

		// On the device the seed goes on to learn from it, and the first fault must still be the one that is blamed.
		l = start(t, b, sac.with(busy))
		l.advance(3)
		must(t, l.Machine.Write(l.Collector.Envs.State.Slice(1, 1), 0, backend.Bytes([]float32{0, float32(math.NaN())})))
		l.failsCleanly(`^observation\[0\] was not finite at step 74, in Pendulum-v1 number 1$`)
	})
}

func TestWhatALearnerCannotDoIsRefusedByName(t *testing.T) {
	refusals := map[run]string{
		sac.with("env.id=CartPole-v1"):                         "sac cannot act in CartPole-v1: it needs continuous actions",
		hostedTD3.with("env.options.discrete=true"):            "td3 cannot act in Drift: it needs continuous actions",
		dqn.with("env.id=Pendulum-v1"):                         "dqn cannot act in Pendulum-v1: it needs one discrete action",
		hostedSAC.with("env.options.unbounded=true"):           `sac cannot act in Drift: it needs finite bounds, and action\[1\] goes from 2 to`,
		hostedTD3.with("env.options.unbounded=true"):           `td3 cannot act in Drift: it needs finite bounds, and action\[1\]`,
		sac.with("regulator=confidence .ent_coef=0.1"):         "confidence turns the entropy target.*sac.ent_coef",
		sac.with("regulator=reflection .target_entropy=0"):     "reflection turns the entropy target.*sac.target_entropy",
		td3.with("regulator=reflection .action_noise=none"):    "reflection turns the action noise.*td3.action_noise",
		dqn.with(".gradient_steps=0"):                          "dqn.gradient_steps.*0 would never learn",
		dqn.with("env.n_envs=65536 .train_freq=65536"):         "an iteration would have 4294967296 steps",
		sac.with("env.n_envs=1 .iteration_steps=1 steps=1e12"): "the run would have 500000000000 iterations",
	}
	for _, r := range builtIn {
		for _, kind := range []string{"guard", "kl-adaptive"} {
			refusals[r.with("regulator="+kind)] = kind + " cannot steer " + r.value("algorithm")
		}
	}
	for r, want := range refusals {
		if _, err := r.resolve(t, ""); !regexp.MustCompile(want).MatchString(fmt.Sprint(err)) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
