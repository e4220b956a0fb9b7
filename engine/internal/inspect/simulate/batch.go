// Package simulate drives an environment without a learner, through the operations or the batches that training uses.
package simulate

import (
	"errors"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/envs/task"
	"github.com/rltrain/rltrain/kernels/random"
)

// batch is environments, and the tensors of their step.
type batch struct {
	task.Envs
	task.Outcome
}

// newBatch lays out count environments for each seed.
func newBatch(plan *backend.Plan, env *task.Task, count int) batch {
	width := env.Simulator.Shape().Observation
	return batch{task.NewEnvs(plan, env, 1, random.Resets, 1, count), task.Outcome{
		Reward: plan.Tensor(backend.Float32, count), Terminated: plan.Tensor(backend.Int32, count), Truncated: plan.Tensor(backend.Int32, count),
		Next: plan.Matrix(backend.Float32, count, width), Observation: plan.Matrix(backend.Float32, count, width),
	}}
}

func (b batch) step(plan *backend.Plan, control backend.Tensor) backend.Op {
	return plan.Map("step", b.Count(), func(r *backend.Row) { b.Step(r, r.Own(control), b.Outcome) })
}

// load loads a plan, and makes every seed active with a key of its own and the environment's settings.
func load(b backend.Backend, plan *backend.Plan, envs task.Envs, env *task.Task, cfg *config.Env, firstSeed int64) (backend.Machine, error) {
	machine, err := b.Load(plan)
	if err != nil {
		return nil, err
	}
	options := backend.Bytes(env.OptionValues(cfg.Options))
	for seed := 0; seed < plan.Seeds && err == nil; seed++ {
		err = errors.Join(
			machine.Write(plan.Active, seed, backend.Bytes([]int32{1})),
			machine.Write(plan.Key, seed, backend.Bytes([]random.Key{random.SeedKey(firstSeed + int64(seed))})),
			machine.Write(envs.Limit, seed, backend.Bytes([]int32{int32(cfg.MaxEpisodeSteps)})))
		if err == nil && envs.Options.Present() {
			err = machine.Write(envs.Options, seed, options)
		}
	}
	if err != nil {
		return nil, errors.Join(err, machine.Close())
	}
	return machine, nil
}

// reader reads one seed's tensors, and keeps the first error.
type reader struct {
	machine backend.Machine
	seed    int
	err     error
}

func read[T float32 | int32](r *reader, t backend.Tensor) []T {
	values := make([]T, t.Len)
	if t.Present() && r.err == nil {
		r.err = r.machine.Read(t, r.seed, backend.Bytes(values))
	}
	return values
}

// failure is that of the first environment that has one.
func (r *reader) failure(envs task.Envs) task.Failure {
	failures := make([]task.Failure, envs.Failures.Len/task.FailureWords)
	if len(failures) > 0 && r.err == nil {
		r.err = r.machine.Read(envs.Failures, r.seed, backend.Bytes(failures))
	}
	for _, f := range failures {
		if f.Code != 0 {
			return f
		}
	}
	return task.Failure{}
}
