package simulate

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/envs/task"
)

const (
	benchEnvs = 256 // of a seed
	// benchSteps is the length of the table of actions, and of one program.
	benchSteps = 128
	// Several seeds a thread keep every worker busy; the GPU's fill a card of over a hundred multiprocessors.
	seedsPerThread, seedsOnGPU = 4, 1024
)

// Speed is the result of Bench and BenchHosted.
type Speed struct {
	Envs           int     `json:"envs"`
	Steps          int64   `json:"steps"`
	Seconds        float64 `json:"seconds"`
	StepsPerSecond float64 `json:"steps_per_second"`
}

// Bench steps and resets a batch that fills the backend for at least the given time. The actions are uniform, and
// drawn beforehand so that only the environment is timed.
func Bench(ctx context.Context, b backend.Backend, env *task.Task, cfg *config.Env, least time.Duration) (speed Speed, err error) {
	seeds := seedsPerThread * b.Info().Threads
	if b.Info().Name == "cuda" {
		seeds = seedsOnGPU
	}
	plan := backend.NewPlan(seeds)
	envs, counter := newBatch(plan, env, benchEnvs), plan.Counter()
	table := plan.Matrix(backend.Float32, benchSteps*benchEnvs, env.Simulator.Shape().Control)
	reset := plan.Program(plan.Map("reset", benchEnvs, func(r *backend.Row) { envs.Reset(r, envs.Observation) }))
	advance := plan.Program(backend.Repeat{Counter: counter, Times: benchSteps, Body: []backend.Op{envs.step(plan, table.Each(counter, benchEnvs))}})
	machine, err := load(b, plan, envs.Envs, env, cfg)
	if err != nil {
		return speed, err
	}
	defer func() { err = errors.Join(err, machine.Close()) }()

	source, actions := rand.New(rand.NewPCG(1, 1)), make([]float32, table.Len)
	for seed := range seeds {
		drawActions(source, env, actions)
		if err := machine.Write(table, seed, backend.Bytes(actions)); err != nil {
			return speed, err
		}
	}
	// A program's first run pays for setting it up.
	if err := errors.Join(machine.Run(ctx, reset), machine.Run(ctx, advance)); err != nil {
		return speed, err
	}
	speed.Envs = seeds * benchEnvs
	for start := time.Now(); speed.Seconds == 0 || speed.Seconds < least.Seconds(); speed.Seconds = time.Since(start).Seconds() {
		if err := machine.Run(ctx, advance); err != nil {
			return speed, err
		}
		speed.Steps += int64(speed.Envs) * benchSteps
	}
	speed.StepsPerSecond = float64(speed.Steps) / speed.Seconds
	return speed, nil
}

func drawActions(source *rand.Rand, env *task.Task, actions []float32) {
	for i := range actions {
		if env.Choices > 0 {
			actions[i] = float32(source.IntN(env.Choices))
			continue
		}
		low, high := env.Low[i%len(env.Low)], env.High[i%len(env.Low)]
		actions[i] = low + (high-low)*source.Float32()
	}
}
