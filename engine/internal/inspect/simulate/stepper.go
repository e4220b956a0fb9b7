package simulate

import (
	"context"
	"errors"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/envs/task"
)

// Transition is what one step led to, before any reset.
type Transition struct {
	State       []float32 `json:"state"`
	Observation []float32 `json:"observation"`
	Reward      float32   `json:"reward"`
	Terminated  bool      `json:"terminated"`
}

// Stepper takes single steps from given states.
type Stepper struct {
	machine backend.Machine
	batch   batch
	control backend.Tensor
	program backend.Program
}

// NewStepper loads one environment.
func NewStepper(b backend.Backend, env *task.Task, cfg *config.Env) (*Stepper, error) {
	plan := backend.NewPlan(1)
	one, control := newBatch(plan, env, 1), plan.Matrix(backend.Float32, 1, env.Simulator.Shape().Control)
	one.NoReset = true
	program := plan.Program(one.step(plan, control))
	machine, err := load(b, plan, one.Envs, env, cfg)
	if err != nil {
		return nil, err
	}
	return &Stepper{machine, one, control, program}, nil
}

// Step takes the action from the state. Both must have the environment's widths.
func (s *Stepper) Step(ctx context.Context, state, action []float32) (Transition, error) {
	err := errors.Join(s.machine.Write(s.batch.State, 0, backend.Bytes(state)), s.machine.Write(s.control, 0, backend.Bytes(action)))
	if err == nil {
		err = s.machine.Run(ctx, s.program)
	}
	if err != nil {
		return Transition{}, err
	}
	t := Transition{State: make([]float32, len(state)), Observation: make([]float32, s.batch.Next.Len)}
	reward, terminated := []float32{0}, []int32{0}
	err = errors.Join(
		s.machine.Read(s.batch.State, 0, backend.Bytes(t.State)),
		s.machine.Read(s.batch.Next, 0, backend.Bytes(t.Observation)),
		s.machine.Read(s.batch.Reward, 0, backend.Bytes(reward)),
		s.machine.Read(s.batch.Terminated, 0, backend.Bytes(terminated)))
	t.Reward, t.Terminated = reward[0], terminated[0] != 0
	return t, err
}

// Close frees the environment.
func (s *Stepper) Close() error { return s.machine.Close() }
