package simulate_test

import (
	"sync/atomic"
	"testing"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/backend/cpu"
	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/inspect/simulate"
	"github.com/rltrain/rltrain/envs/builtin"
	"github.com/rltrain/rltrain/kernels"
)

// counting counts the steps that a simulator takes under each action.
type counting struct {
	backend.Simulator
	taken [2]atomic.Int64
}

func (c *counting) Step(states, controls, options, rewards []float32, terminated []int32) {
	for _, control := range controls {
		c.taken[int(control)].Add(1)
	}
	c.Simulator.Step(states, controls, options, rewards, terminated)
}

func TestBenchReportsOnlyStepsThatItTook(t *testing.T) {
	env, _ := builtin.Lookup("CartPole-v1")
	counter := &counting{Simulator: env.Simulator}
	env.Simulator = counter
	speed, err := simulate.Bench(t.Context(), cpu.New(kernels.Portable, 1), env, &config.Env{MaxEpisodeSteps: 500}, 0)
	if err != nil {
		t.Fatal(err)
	}
	const untimedSteps = 128
	left, right := counter.taken[0].Load(), counter.taken[1].Load()
	if speed.Steps == 0 || left+right != speed.Steps+int64(speed.Envs)*untimedSteps {
		t.Errorf("took %d steps and reported %+v", left+right, speed)
	}
	if share := float64(left) / float64(left+right); !(share > 0.49 && share < 0.51) {
		t.Errorf("%.3f of the actions pushed left", share)
	}
}
