package ppo

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/backend/testbackends"
	"github.com/rltrain/rltrain/engine/internal/learn"
	"github.com/rltrain/rltrain/engine/internal/learn/collect"
)

func TestASeedFailsAloneAndKeepsItsState(t *testing.T) {
	nan := float32(math.NaN())
	testbackends.Each(t, func(t *testing.T, b backend.Backend) {
		agents := agentsOf(configure(t, slices.Concat(busy, []string{"steps", "180"})...), 1, 2)
		healthy := start(t, b, agents)
		finish(t, healthy)

		for want, spoil := range map[string]func(l *Learner) (backend.Tensor, float32){
			"observation[0] was not finite at step 63, in Pendulum-v1 number 2": func(l *Learner) (backend.Tensor, float32) {
				return l.rollout.Envs.State.Reshape(1).Slice(4, 1), nan
			},
			"the TD error was not finite at step 61, in Pendulum-v1 number 0": func(l *Learner) (backend.Tensor, float32) {
				return l.model.Parameters.Slice(l.model.Critic.Stages()[2].Bias, 1), nan
			},
			"the loss was not finite at step 120": func(l *Learner) (backend.Tensor, float32) {
				return l.optimizer.Mean.Slice(l.model.Critic.Stages()[2].Bias, 1), nan
			},
		} {
			l := start(t, b, agents)
			advance(t, l)
			tensor, value := spoil(l)
			must(t, l.Machine.Write(tensor, 0, backend.Bytes([]float32{value})))
			before := stateOf(t, l, 0)

			if metrics := finish(t, l); len(metrics) != 2 || metrics[0].Seed != 2 || metrics[1].Seed != 2 {
				t.Errorf("the metrics are not those of seed 2's last two iterations: %+v", metrics)
			}
			failed, other := l.Results()[0], l.Results()[1]
			if failed.Status != learn.Failed || failed.Fault != want || failed.Steps != 60 || math.IsNaN(failed.EvalReturn) {
				t.Errorf("got %+v, want a failure after 60 steps, with an evaluation, because %s", failed, want)
			}
			changed := slices.DeleteFunc(differing(before, stateOf(t, l, 0)), func(name string) bool { return strings.HasPrefix(name, "fault.") })
			if len(changed) > 0 {
				t.Errorf("%s, and the failed iteration changed %v", want, changed)
			}
			if other.Status != learn.Finished || differing(stateOf(t, healthy, 1), stateOf(t, l, 1)) != nil {
				t.Errorf("%s, and that disturbed the other seed: %+v", want, other)
			}

			snapshot, err := l.Snapshot()
			must(t, err)
			resumed := load(t, b, agents)
			must(t, resumed.Restore(snapshot))
			if !resumed.Done() || fmt.Sprint(resumed.Results()[0]) != fmt.Sprint(failed) {
				t.Errorf("after a resume the failed seed is %+v", resumed.Results()[0])
			}
		}
	})
}

func TestTheLastStepOfAnUpdateIsCheckedToo(t *testing.T) {
	l := start(t, onCPU(t, 1), agentsOf(configure(t, "steps", "60", "ppo.batch_size", "60", "ppo.n_epochs", "1"), 1))
	must(t, l.Machine.Write(l.optimizer.Mean.Slice(0, 1), 0, backend.Bytes([]float32{float32(math.Inf(1))})))
	finish(t, l)
	if fault := l.Results()[0].Fault; fault != "a weight was not finite at step 60" {
		t.Errorf("the fault is %q", fault)
	}
}

func TestARunTooLargeIsRefusedWithTheKeysThatDriveIt(t *testing.T) {
	c := configure(t, "env.n_envs", "4096", "ppo.n_steps", "4096")
	_, err := builder.Load(onCPU(t, 1), slices.Repeat(agentsOf(c, 1), 50_000))
	var tooLarge *collect.TooLargeError
	if !errors.As(err, &tooLarge) || !strings.Contains(err.Error(), "TiB") || !strings.Contains(err.Error(), "env.n_envs (4096)") {
		t.Errorf("got %v", err)
	}
	for want, tooLong := range map[string][]string{
		"more than 2,147,483,647 numbers": {"env.n_envs", "65536", "ppo.n_steps", "4096", "env.id", "Hopper-v5"},
		"iB of memory":                    {"network.hidden", "[65536, 65536, 65536, 65536]"},
	} {
		if _, err := builder.Memory(roomyCard{onCPU(t, 1)}, agentsOf(configure(t, tooLong...), 1)); !errors.Is(err, learn.ErrTooLarge) || !strings.Contains(err.Error(), want) {
			t.Errorf("%v: got %v, want %q", tooLong, err, want)
		}
	}
}

// roomyCard is a GPU with room for any plan.
type roomyCard struct{ backend.Backend }

func (roomyCard) Memory(plan *backend.Plan) (backend.Memory, error) {
	return backend.Memory{Needed: 1, Available: 2}, plan.Check()
}

func TestWhatTheHostKeepsMustFitBesideAGPU(t *testing.T) {
	needed := func(pairs ...string) int64 {
		c := configure(t, slices.Concat([]string{"network.hidden", "[1024, 1024]"}, pairs)...)
		_, err := builder.Load(roomyCard{onCPU(t, 1)}, slices.Repeat(agentsOf(c, 1), 1_000_000))
		tooLarge, refused := errors.AsType[*collect.TooLargeError](err)
		if !refused || !tooLarge.OnHost {
			t.Fatalf("got %v", err)
		}
		return tooLarge.Needed
	}
	// A run with this window was measured to take 135 bytes for each of its 2,000 numbers.
	if more := needed("regulator", "meta-trust", "regulator.meta-trust.window", "1000") - needed(); more < 1_000_000*2000*135 {
		t.Errorf("a million large regulators are planned to take %d bytes", more)
	}
}
