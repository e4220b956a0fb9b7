package ppo

import (
	"testing"

	"github.com/rltrain/rltrain/engine/internal/learn"
)

func TestWorkCountsWholeRuns(t *testing.T) {
	// An iteration has 60 samples, in 3 minibatches for each of 2 epochs. The networks have 4*12 + 12*9 + 9*2 and
	// 4*12 + 12*9 + 9 weights, and a step of CartPole's 4 numbers counts for 800 multiply-adds.
	const forward, step = 2 * (174 + 165), 2 * 800
	const sample = step + forward + 2*(3*forward-2*96)
	got, err := work(configure(t, "seeds", "3"), configure(t, "steps", "541"))
	must(t, err)
	want := learn.Work{Operations: (3*4 + 10) * 60 * sample, Cores: 4, Updates: 10 * 6, Steps: 10 * 20, StepOperations: step}
	if got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}

	// A stack widens both first layers, and a critic-only number narrows the actor's again.
	s, err := shapeOf(configure(t, "env.frame_stack", "2"))
	must(t, err)
	s.Network.CriticOnly = []int{0, 4}
	if got, both := operations(s.Network); got != forward+2*(2+4)*12 || both != 3*got-2*(6+8)*12 {
		t.Errorf("a stack counts for %v and %v", got, both)
	}

	got, err = work(configure(t, "env.id", "Corridor", "env.n_envs", "64", "ppo.batch_size", "512"))
	must(t, err)
	if got.Cores != 4 || !got.Hosted || got.StepOperations != 0 {
		t.Errorf("a user's environment, with minibatches of 512 rows, gives %+v", got)
	}
}
