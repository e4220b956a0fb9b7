package task

import (
	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/kernels/random"
)

// NewEnvs adds to the plan so many groups of so many environments.
func NewEnvs(plan *backend.Plan, s Simulator, purpose random.Purpose, groups, each int) Envs {
	shape, count := s.Shape(), groups*each
	return Envs{
		Simulator: s, Purpose: purpose,
		Options: plan.Matrix(backend.Float32, groups, shape.Options), Limit: plan.Tensor(backend.Int32, groups),
		State:   plan.Matrix(backend.Float32, count, shape.State),
		Elapsed: plan.Tensor(backend.Int32, count), Episodes: plan.Tensor(backend.Int32, count),
	}
}

// StepInstructions is roughly how many a step of one environment takes. It traces the step.
func StepInstructions(s Simulator) int {
	plan := backend.NewPlan(1)
	one, control := NewEnvs(plan, s, 0, 1, 1), plan.Tensor(backend.Float32, s.Shape().Control)
	return plan.Map("step", 1, func(r *backend.Row) { s.Step(r.Builder, r.Own(one.State), r.Own(control), r.Shared(one.Options)) }).Function.Cost()
}
