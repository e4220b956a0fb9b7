package offpolicy_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/backend/testbackends"
	"github.com/rltrain/rltrain/engine/internal/learn"
)

func TestThreadsAndNeighboursChangeNoByte(t *testing.T) {
	// This is large enough for spare workers to share the operations of one seed.
	const splittable = "env.n_envs=150 steps=600 .buffer_size=450 .batch_size=600 network.hidden=[100,90]"
	each(t, append(slices.Clone(everyRun), sac.with(splittable), td3.with(splittable), dqn.with(splittable)), func(t *testing.T, r run) {
		r = r.with(busy)
		want := start(t, onCPU(t, 1), r.with("seed=7")).finish().saved(0)
		for _, c := range []struct{ threads, first, seeds int }{{2, 7, 1}, {5, 7, 1}, {1, 6, 2}, {4, 7, 2}, {2, 5, 3}} {
			l := start(t, onCPU(t, c.threads), r.with(fmt.Sprintf("seed=%d seeds=%d", c.first, c.seeds))).finish()
			if names := differing(want, l.saved(7-c.first)); names != nil {
				t.Errorf("%+v: %v differ from those of seed 7 alone", c, names)
			}
		}
	})
}

func TestAgentsThatDifferInNumbersTrainAsOneBatch(t *testing.T) {
	for r, own := range map[run]string{
		sac: ".ent_coef=0.1 .target_update_interval=2", td3: ".policy_delay=2 .action_noise=normal", dqn: ".target_update_interval=5 .max_grad_norm=0.1",
	} {
		runs := []run{r, r.with(own), r.with("steps=72 .learning_starts=40 .gamma=0.5 .tau=0.3 regulator=meta-trust")}
		together := start(t, onCPU(t, 2), runs...).finish()
		for slot, one := range runs {
			if names := differing(start(t, onCPU(t, 1), one).finish().saved(0), together.saved(slot)); names != nil {
				t.Errorf("%s, agent %d: %v differ from its own alone", r.value("algorithm"), slot, names)
			}
		}
	}
}

func TestResumingWithAScheduleAndRegulatorsRepeatsAnUnbrokenRun(t *testing.T) {
	each(t, []run{sac, td3, dqn.with(".exploration_fraction=0.9")}, func(t *testing.T, r run) {
		r = r.with(busy).with(".lr_schedule=linear eval.episodes=2 eval.every=48")
		testbackends.Each(t, func(t *testing.T, b backend.Backend) {
			unbroken := start(t, b, r)
			unbroken.advance(3) // the ring has wrapped
			l := resumed(t, b, r, unbroken.saved(0))
			for !unbroken.Done() {
				if got, want := fmt.Sprint(l.advance(1)), fmt.Sprint(unbroken.advance(1)); got != want {
					t.Errorf("the metrics are\n%s\nwant\n%s", got, want)
				}
			}
			if names := differing(unbroken.saved(0), l.saved(0)); names != nil {
				t.Errorf("%v differ", names)
			}
		})
	})
}

func TestALengthenedRunGoesOnAsALongerOneWould(t *testing.T) {
	each(t, builtIn, func(t *testing.T, r run) {
		r = r.with(".n_steps=3 steps=168")
		want := start(t, onCPU(t, 1), r).finish().saved(0)
		// The first's ring holds its whole run, and so has fewer rows.
		for _, steps := range []string{"steps=48", "steps=96"} {
			saved := start(t, onCPU(t, 1), r.with(steps)).finish().saved(0)
			if names := differing(want, resumed(t, onCPU(t, 1), r, saved).finish().saved(0)); names != nil {
				t.Errorf("from %s: %v differ", steps, names)
			}
		}
	})
}

// fuse is a context that is cancelled once it has been consulted so many times.
type fuse struct {
	context.Context
	left atomic.Int64
}

func (f *fuse) Err() error {
	if f.left.Add(-1) < 0 {
		return context.Canceled
	}
	return nil
}

// lastMinute is a machine whose programs are cancelled only when they have run to their end.
type lastMinute struct{ backend.Machine }

func (m lastMinute) Run(ctx context.Context, program backend.Program) error {
	return errors.Join(m.Machine.Run(context.WithoutCancel(ctx), program), ctx.Err())
}

// cancel tries an iteration with a fuse of the given length, and reports whether that stopped it. It must then have changed nothing.
func (l learner) cancel(length int64) bool {
	l.t.Helper()
	before, ctx := l.saved(0), &fuse{Context: l.t.Context()}
	ctx.left.Store(length)
	_, err := l.Iterate(ctx)
	if !errors.Is(err, context.Canceled) {
		must(l.t, err)
		return false
	}
	if names := differing(before, l.saved(0)); names != nil {
		l.t.Fatalf("a cancelled iteration changed %v", names)
	}
	return true
}

func TestCancellingAnywhereLosesNothing(t *testing.T) {
	each(t, everyRun, func(t *testing.T, r run) {
		r = r.with(busy)
		l, cancellations := start(t, onCPU(t, 2), r), 0
		for !l.Done() {
			for length := int64(0); l.cancel(length); length += 1 + length/8 {
				cancellations++
			}
		}
		if cancellations < 50 {
			t.Errorf("only %d cancellations, which cannot have reached every round", cancellations)
		}
		// A user's own environments begin new episodes.
		if names := differing(start(t, onCPU(t, 1), r).finish().saved(0), l.saved(0)); names != nil && l.Collector.Shape.Task.Hosted == nil {
			t.Errorf("%v differ from those of a run that was never cancelled", names)
		}
	})
}

func TestTheRingHasRoomForAWholeIterationThatIsUndone(t *testing.T) {
	testbackends.Each(t, func(t *testing.T, b backend.Backend) {
		l := start(t, b, td3)
		for machine := l.Machine; !l.Done(); l.advance(1) {
			if l.Machine = (lastMinute{machine}); !l.cancel(0) {
				t.Fatal("the iteration was not cancelled")
			}
			l.Machine = machine
		}
		if names := differing(start(t, b, td3).finish().saved(0), l.saved(0)); names != nil {
			t.Errorf("%v differ from those of a run that was never cancelled", names)
		}
	})
}

func TestEveryEnvironmentOfEverySeedHasItsOwnActions(t *testing.T) {
	each(t, []run{sac, hostedTD3.with(".action_noise=none")}, func(t *testing.T, r run) {
		l := start(t, onCPU(t, 1), r.with("seeds=2 env.n_envs=4 .learning_starts=48"))
		var all []float32
		for range 2 {
			l.advance(1)
			actions := make([]float32, 2*l.Collector.Action.Len)
			must(t, l.Machine.Read(l.Collector.Action, 0, backend.Bytes(actions)))
			all = append(all, actions...)
		}
		slices.Sort(all)
		if n := len(all); len(slices.Compact(all)) != n {
			t.Error("a random action came twice")
		}
	})
}

func TestAStoredPolicyPlaysAsItDidInTraining(t *testing.T) {
	each(t, everyRun, func(t *testing.T, r run) {
		l := start(t, onCPU(t, 1), r.with("env.normalize_obs=true eval.episodes=4")).finish()
		policy, err := l.Policies(false)
		must(t, err)
		for i := range policy {
			policy[i].Shape = policy[i].Shape[1:]
		}
		c := l.Agents[0].Config
		played, err := learn.Of(c).Policy.Evaluate(t.Context(), onCPU(t, 1), []learn.Play{{Config: c, Arrays: policy, EpisodeSeed: c.Seed}}, false, learn.Watch{})
		must(t, err)
		if want := l.Collector.Played(0).Returns; len(want) != 4 || !slices.Equal(played[0].Returns, want) {
			t.Errorf("the returns are %v, and were %v", played[0].Returns, want)
		}
	})
}
