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
	step    backend.Step
	program backend.Program
}

// NewStepper loads one environment.
func NewStepper(b backend.Backend, env *task.Task, cfg *config.Env) (*Stepper, error) {
	plan := backend.NewPlan(1)
	step := newStep(plan, env, 1)
	step.NoReset = true
	program := plan.Program(step)
	machine, err := load(b, plan, step.Envs, env, cfg)
	if err != nil {
		return nil, err
	}
	return &Stepper{machine, step, program}, nil
}

// Step takes the action from the state. Both must have the environment's widths.
func (s *Stepper) Step(ctx context.Context, state, action []float32) (Transition, error) {
	err := errors.Join(s.machine.Write(s.step.Envs.State, 0, backend.Bytes(state)), s.machine.Write(s.step.Control, 0, backend.Bytes(action)))
	if err == nil {
		err = s.machine.Run(ctx, s.program)
	}
	if err != nil {
		return Transition{}, err
	}
	t := Transition{State: make([]float32, len(state)), Observation: make([]float32, s.step.Next.Len)}
	reward, terminated := []float32{0}, []int32{0}
	err = errors.Join(
		s.machine.Read(s.step.Envs.State, 0, backend.Bytes(t.State)),
		s.machine.Read(s.step.Next, 0, backend.Bytes(t.Observation)),
		s.machine.Read(s.step.Reward, 0, backend.Bytes(reward)),
		s.machine.Read(s.step.Terminated, 0, backend.Bytes(terminated)))
	t.Reward, t.Terminated = reward[0], terminated[0] != 0
	return t, err
}

// Close frees the environment.
func (s *Stepper) Close() error { return s.machine.Close() }
