package simulate

import (
	"context"
	"errors"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/envs/task"
)

// Transition is what a reset or one step led to, before any further reset.
type Transition struct {
	State, Observation    []float32
	Reward                float32
	Terminated, Truncated bool

	// Only a script has the rest. An info that was not reported is NaN.
	Mask, Infos []float32
	Printed     []string
	// Failure says what it failed of, if anything. The numbers then mean little.
	Failure string
}

// Stepper takes single steps of one environment.
type Stepper struct {
	machine     backend.Machine
	script      *task.Script
	batch       batch
	control     backend.Tensor
	reset, step backend.Program
}

// NewStepper loads one environment, with a seed for its random numbers and the progress of training that it sees.
func NewStepper(b backend.Backend, env *task.Task, cfg *config.Env, seed int64, progress float32) (*Stepper, error) {
	plan, shape := backend.NewPlan(1), env.Simulator.Shape()
	one := newBatch(plan, env, 1)
	one.NoReset, one.Progress = true, plan.Tensor(backend.Float32, 1)
	one.Infos, one.Printed = plan.Matrix(backend.Float32, 1, shape.Infos), plan.Matrix(backend.Float32, 1, shape.Printed)
	s := &Stepper{script: env.Script, batch: one, control: plan.Matrix(backend.Float32, 1, shape.Control)}
	s.reset = plan.Program(plan.Map("reset", 1, func(r *backend.Row) { one.Reset(r, one.Next) }))
	s.step = plan.Program(one.step(plan, s.control))
	var err error
	if s.machine, err = load(b, plan, one.Envs, env, cfg, seed); err != nil {
		return nil, err
	}
	if err := s.machine.Write(one.Progress, 0, backend.Bytes([]float32{progress})); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// Reset begins an episode.
func (s *Stepper) Reset(ctx context.Context) (Transition, error) {
	t, err := s.run(ctx, s.reset)
	t.Reward, t.Terminated, t.Truncated, t.Infos = 0, false, false, nil
	return t, err
}

// Step takes the action from the state. Both must have the environment's widths.
func (s *Stepper) Step(ctx context.Context, state, action []float32) (Transition, error) {
	if err := errors.Join(s.write(s.batch.State, backend.Bytes(state)), s.write(s.control, backend.Bytes(action))); err != nil {
		return Transition{}, err
	}
	return s.run(ctx, s.step)
}

func (s *Stepper) write(t backend.Tensor, data []byte) error {
	if !t.Present() {
		return nil
	}
	return s.machine.Write(t, 0, data)
}

func (s *Stepper) run(ctx context.Context, program backend.Program) (t Transition, err error) {
	b := s.batch
	if err = s.write(b.Printed, backend.Bytes(make([]float32, b.Printed.Len))); err == nil {
		err = s.machine.Run(ctx, program)
	}
	if err != nil {
		return t, err
	}
	r := reader{machine: s.machine}
	t = Transition{
		State: read[float32](&r, b.State), Observation: read[float32](&r, b.Next), Reward: read[float32](&r, b.Reward)[0],
		Terminated: read[int32](&r, b.Terminated)[0] != 0, Truncated: read[int32](&r, b.Truncated)[0] != 0,
		Mask: read[float32](&r, b.Mask), Infos: read[float32](&r, b.Infos),
	}
	if printed := read[float32](&r, b.Printed); len(printed) > 0 && r.err == nil {
		t.Printed = s.script.Print(printed)
	}
	if f := r.failure(b.Envs); f.Code != 0 {
		t.Failure = s.script.Explain(f.Code, f.Detail)
	}
	return t, r.err
}

// Close frees the environment.
func (s *Stepper) Close() error { return s.machine.Close() }
