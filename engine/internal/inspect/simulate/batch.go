// Package simulate drives an environment without a learner, through the operations or the batches that training uses.
package simulate

import (
	"errors"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/envs/task"
	"github.com/rltrain/rltrain/kernels/random"
)

// newStep lays out one step of count environments for each seed.
func newStep(plan *backend.Plan, env *task.Task, count int) backend.Step {
	shape := env.Simulator.Shape()
	floats := func(width int) backend.Tensor { return plan.Tensor(backend.Float32, count*width) }
	ints := func() backend.Tensor { return plan.Tensor(backend.Int32, count) }
	return backend.Step{
		Envs: backend.Envs{
			Simulator: env.Simulator, Purpose: random.Resets,
			Options: plan.Tensor(backend.Float32, shape.Options), Limit: plan.Tensor(backend.Int32, 1),
			State: floats(shape.State), Elapsed: ints(), Episodes: ints(),
		},
		Control: floats(shape.Control), Reward: floats(1), Terminated: ints(), Truncated: ints(),
		Next: floats(shape.Observation), Observation: floats(shape.Observation),
	}
}

// load loads a plan, and makes every seed active with a key of its own and the environment's settings.
func load(b backend.Backend, plan *backend.Plan, envs backend.Envs, env *task.Task, cfg *config.Env) (backend.Machine, error) {
	machine, err := b.Load(plan)
	if err != nil {
		return nil, err
	}
	options := backend.Bytes(env.OptionValues(cfg.Options))
	for seed := 0; seed < plan.Seeds && err == nil; seed++ {
		err = errors.Join(
			machine.Write(plan.Active, seed, backend.Bytes([]int32{1})),
			machine.Write(plan.Key, seed, backend.Bytes([]random.Key{random.SeedKey(int64(seed))})),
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
