package ppo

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
	"github.com/rltrain/rltrain/engine/internal/learn/collect"
)

// splittable is large enough for spare workers to share every kind of operation that they can.
var splittable = slices.Concat(busy, []string{
	"steps", "4400", "env.n_envs", "1100", "ppo.n_steps", "2", "ppo.batch_size", "1000", "ppo.n_epochs", "1",
	"network.hidden", "[100, 90]", "eval.every", "0",
})

func TestThreadsAndNeighboursChangeNoByte(t *testing.T) {
	for name, pairs := range map[string][]string{
		"discrete": nil, "busy": busy, "splittable": splittable,
		"seeds that share a vector": {"env.id", "Hopper-v5"}, "a vector for each core": {"env.id", "Hopper-v5", "env.n_envs", "13"},
	} {
		t.Run(name, func(t *testing.T) {
			c := configure(t, pairs...)
			alone := start(t, onCPU(t, 1), agentsOf(c, 7))
			finish(t, alone)
			want := stateOf(t, alone, 0)

			for _, run := range []struct {
				threads int
				seeds   []int64
			}{{2, []int64{7}}, {5, []int64{7}}, {1, []int64{3, 7}}, {4, []int64{7, 8}}, {2, []int64{5, 6, 7}}, {1, []int64{1, 2, 3, 4, 5, 6, 7}}} {
				l := start(t, onCPU(t, run.threads), agentsOf(c, run.seeds...))
				finish(t, l)
				if names := differing(want, stateOf(t, l, slices.Index(run.seeds, 7))); names != nil {
					t.Errorf("seeds %v on %d threads: %v differ from those of seed 7 alone", run.seeds, run.threads, names)
				}
			}
		})
	}
}

func TestAgentsThatDifferInNumbersTrainAsOneBatch(t *testing.T) {
	agents := []collect.Agent{
		{Config: configure(t), Seed: 1},
		{Config: configure(t, "steps", "120", "ppo.learning_rate", "0.01", "ppo.gamma", "0.5", "regulator", "meta-trust"), Seed: 1},
		{Config: configure(t, "ppo.target_kl", "1e-9", "ppo.value_loss", "cleanrl", "env.max_episode_steps", "5"), Seed: 1},
	}
	together := start(t, onCPU(t, 2), agents)
	finish(t, together)
	for slot, agent := range agents {
		alone := start(t, onCPU(t, 1), []collect.Agent{agent})
		finish(t, alone)
		if !slices.Equal(peek[float32](t, alone, alone.model.Parameters, 0), peek[float32](t, together, together.model.Parameters, slot)) {
			t.Errorf("agent %d learns otherwise in the batch than alone", slot)
		}
	}

	agents = append(agents, collect.Agent{Config: configure(t, "ppo.n_epochs", "3"), Seed: 1})
	if _, err := builder.Load(onCPU(t, 1), agents); err == nil {
		t.Error("agents of different shapes were accepted")
	}
}

func TestResumeRepeatsAnUnbrokenRun(t *testing.T) {
	testbackends.Each(t, func(t *testing.T, b backend.Backend) {
		agents := agentsOf(configure(t, busy...), 1, 2)
		unbroken := start(t, b, agents)
		advance(t, unbroken)
		advance(t, unbroken)
		snapshot, err := unbroken.Snapshot()
		must(t, err)
		want := finish(t, unbroken)

		resumed := load(t, b, agents)
		must(t, resumed.Restore(snapshot))
		if got := finish(t, resumed); fmt.Sprint(got) != fmt.Sprint(want) {
			t.Errorf("metrics after the resume:\n%v\nwant:\n%v", got, want)
		}
		for slot := range agents {
			if names := differing(stateOf(t, unbroken, slot), stateOf(t, resumed, slot)); names != nil {
				t.Errorf("%v differ after the resume", names)
			}
		}
	})
}

func TestRestoreRefusesAnIncompleteSnapshot(t *testing.T) {
	agents := agentsOf(configure(t, busy...), 1)
	l := start(t, onCPU(t, 1), agents)
	snapshot, err := l.Snapshot()
	must(t, err)
	for i, array := range snapshot {
		if l.Restore(slices.Delete(slices.Clone(snapshot), i, i+1)) == nil {
			t.Errorf("a snapshot without %s was accepted", array.Name)
		}
	}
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

func TestCancellingAnywhereLosesNothing(t *testing.T) {
	agents := agentsOf(configure(t, busy...), 1, 2)
	unbroken := start(t, onCPU(t, 1), agents)
	want := finish(t, unbroken)

	l := start(t, onCPU(t, 2), agents)
	var got []learn.Metrics
	cancellations := 0
	for !l.Done() {
		before := stateOf(t, l, 1)
		for length := int64(0); ; length += 7 {
			ctx := &fuse{Context: t.Context()}
			ctx.left.Store(length)
			metrics, err := l.Iterate(ctx)
			if !errors.Is(err, context.Canceled) {
				must(t, err)
				got = append(got, keep(metrics)...)
				break
			}
			if cancellations++; slices.ContainsFunc(stateOf(t, l, 1), func(a backend.Array) bool { return a.Name == "eval.pending" }) {
				continue // the iteration stands, and its evaluation is to come
			}
			if names := differing(before, stateOf(t, l, 1)); names != nil {
				t.Fatalf("a cancelled iteration changed %v", names)
			}
		}
	}
	if cancellations < 100 {
		t.Errorf("only %d cancellations, which cannot have reached every stage", cancellations)
	}
	if fmt.Sprint(got) != fmt.Sprint(want) || differing(stateOf(t, unbroken, 0), stateOf(t, l, 0)) != nil {
		t.Error("the run differs from one that was never cancelled")
	}
}

func TestEveryEnvironmentOfEverySeedHasItsOwnStream(t *testing.T) {
	l := start(t, onCPU(t, 1), agentsOf(configure(t, "env.n_envs", "4", "eval.episodes", "4"), 1, 2))
	policies, err := l.Policies(false)
	must(t, err)
	var starts []float32
	for slot := range 2 {
		starts = append(starts, peek[float32](t, l, l.rollout.Envs.State, slot)...)
		_, err := evaluateOne(t.Context(), onCPU(t, 1), l.Agents[slot], shareOf(policies, slot), 4, false, learn.Watch{Step: func(step learn.Step) error {
			if step.Number == 0 { // CartPole's observation is its state
				starts = append(starts, step.Observation...)
			}
			return nil
		}})
		must(t, err)
	}
	slices.Sort(starts)
	if distinct := len(slices.Compact(starts)); distinct != 2*2*4*4 {
		t.Errorf("16 first states of 4 numbers hold %d distinct numbers", distinct)
	}
}

func TestAnIterationAllocatesNothing(t *testing.T) {
	for _, threads := range []int{1, 3} {
		l := start(t, onCPU(t, threads), agentsOf(configure(t, slices.Concat(busy, []string{"steps", "1e6"})...), 1, 2))
		ctx := t.Context()
		if n := testing.AllocsPerRun(10, func() { _, _ = l.Iterate(ctx) }); n != 0 {
			t.Errorf("%v allocations an iteration on %d threads", n, threads)
		}
		if steps := l.Results()[0].Steps; steps != 11*60 {
			t.Errorf("%d steps were taken, want 11 iterations of 60", steps)
		}
	}
}
