package simulate_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/backend/cpu"
	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/inspect/simulate"
	"github.com/rltrain/rltrain/envs/builtin"
	"github.com/rltrain/rltrain/envs/task"
	"github.com/rltrain/rltrain/kernels"
	"github.com/rltrain/rltrain/kernels/trace"
)

// counting counts the steps that an environment takes under each action, in the last two numbers of its state.
type counting struct{ task.Simulator }

func (c counting) Shape() task.Shape {
	shape := c.Simulator.Shape()
	shape.State += 2
	return shape
}

func (c counting) Reset(b *trace.Builder, state trace.Array, env task.Env) {
	c.Simulator.Reset(b, state.Slice(0, 4), env)
}

func (c counting) Observe(b *trace.Builder, observation, state trace.Array, env task.Env) {
	c.Simulator.Observe(b, observation, state.Slice(0, 4), env)
}

func (c counting) Step(b *trace.Builder, state, control trace.Array, env task.Env) (reward, terminated trace.Value) {
	count := control.At(0).To(trace.Int32).Plus(4)
	state.Store(count, state.Load(count).Plus(1))
	return c.Simulator.Step(b, state.Slice(0, 4), control, env)
}

// watched reads those counts before its machine closes.
type watched struct {
	backend.Backend
	states []float32
}

type closing struct {
	backend.Machine
	before func() error
}

func (c closing) Close() error { return errors.Join(c.before(), c.Machine.Close()) }

func (w *watched) Load(plan *backend.Plan) (backend.Machine, error) {
	machine, err := w.Backend.Load(plan)
	operands := plan.Programs[0][0].(backend.Map).Operands
	state := operands[slices.IndexFunc(operands, func(t backend.Tensor) bool { return t.Width() == 6 })]
	w.states = make([]float32, plan.Seeds*state.Len)
	return closing{machine, func() error { return machine.Read(state, 0, backend.Bytes(w.states)) }}, err
}

func TestBenchReportsOnlyStepsThatItTook(t *testing.T) {
	cartPole, _ := builtin.Lookup("CartPole-v1")
	env, b := *cartPole, &watched{Backend: cpu.New(kernels.Portable, 1)}
	env.Simulator = counting{env.Simulator}
	speed, err := simulate.Bench(t.Context(), b, &env, &config.Env{MaxEpisodeSteps: 500}, 0)
	if err != nil {
		t.Fatal(err)
	}
	const untimedSteps = 128
	var left, right int64
	for state := range slices.Chunk(b.states, 6) {
		left, right = left+int64(state[4]), right+int64(state[5])
	}
	if speed.Steps == 0 || left+right != speed.Steps+int64(speed.Envs)*untimedSteps {
		t.Errorf("took %d steps and reported %+v", left+right, speed)
	}
	if share := float64(left) / float64(left+right); !(share > 0.49 && share < 0.51) {
		t.Errorf("%.3f of the actions pushed left", share)
	}
}
