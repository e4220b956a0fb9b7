package simulate

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/envs/host"
	"github.com/rltrain/rltrain/envs/task"
	"github.com/rltrain/rltrain/kernels/trace"
)

const (
	benchEnvs = 256 // of a seed
	// benchSteps is the length of the table of actions, and of one program.
	benchSteps = 128
	// Several seeds a thread keep every worker busy; the GPU's fill a card of over a hundred multiprocessors.
	seedsPerThread, seedsOnGPU = 4, 1024
	// A large script gets fewer steps in a program, so that an environment's take about so many operations, and fewer seeds,
	// so that they hold at most so many numbers.
	scriptOperations, scriptNumbers = 1 << 20, 1 << 28
)

// Speed is the result of Bench and BenchHosted.
type Speed struct {
	Envs           int     `json:"envs"`
	Steps          int64   `json:"steps"`
	Seconds        float64 `json:"seconds"`
	StepsPerSecond float64 `json:"steps_per_second"`
}

// Bench steps and resets a batch that fills the backend for at least the given time. The actions are uniform, and
// drawn beforehand so that only the environment is timed. Under a mask, picking among what it allows is timed too.
func Bench(ctx context.Context, b backend.Backend, env *task.Task, cfg *config.Env, least time.Duration) (speed Speed, err error) {
	seeds := seedsPerThread * b.Info().Threads
	if b.Info().Name == "cuda" {
		seeds = seedsOnGPU
	}
	steps, shape := benchSteps, env.Simulator.Shape()
	if env.Script != nil {
		steps = min(max(scriptOperations/max(env.Script.Operations, 1), 1), benchSteps)
		seeds = min(max(scriptNumbers/benchEnvs/(shape.State+2*shape.Observation+shape.Mask+(steps+1)*shape.Control), 1), seeds)
	}
	plan := backend.NewPlan(seeds)
	envs, counter := newBatch(plan, env, benchEnvs), plan.Counter()
	table := plan.Matrix(backend.Float32, steps*benchEnvs, shape.Control)
	reset := plan.Program(plan.Map("reset", benchEnvs, func(r *backend.Row) { envs.Reset(r, envs.Observation) }))
	advance := plan.Program(backend.Repeat{Counter: counter, Times: steps, Body: []backend.Op{
		plan.Map("step", benchEnvs, func(r *backend.Row) {
			control := r.Own(table.Each(counter, benchEnvs))
			if shape.Mask > 0 {
				control = allowedChoices(r, control, r.Own(envs.Mask), env.Spaces().Action.Choices())
			}
			envs.Step(r, control, envs.Outcome)
		}),
	}})
	machine, err := load(b, plan, envs.Envs, env, cfg, 0)
	if err != nil {
		return speed, err
	}
	defer func() { err = errors.Join(err, machine.Close()) }()

	source, actions := rand.New(rand.NewPCG(1, 1)), make([]float32, table.Len)
	for seed := range seeds {
		drawActions(source, env.Spaces(), actions)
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
		speed.Steps += int64(speed.Envs * steps)
	}
	speed.StepsPerSecond = float64(speed.Steps) / speed.Seconds
	for r := (reader{machine: machine}); r.seed < seeds; r.seed++ {
		if f := r.failure(envs.Envs); f.Code != 0 {
			return speed, fmt.Errorf("%s (at step %d of an episode of random actions)", env.Script.Explain(f.Code, f.Detail), f.Step)
		} else if r.err != nil {
			return speed, r.err
		}
	}
	return speed, nil
}

// drawActions gives a masked task a fraction for each number instead, as it cannot be known yet what will be allowed.
func drawActions(source *rand.Rand, spaces host.Spaces, actions []float32) {
	choices, low, high := spaces.Action.Choices(), spaces.Action.Low, spaces.Action.High
	unbounded := NewActions(spaces.Action, source.Uint64())
	for i := range actions {
		switch column := i % spaces.Action.Columns(); {
		case spaces.Masked:
			actions[i] = source.Float32()
		case choices != nil:
			actions[i] = float32(source.IntN(choices[column]))
		case high[column]-low[column] > widestRange:
			actions[i] = unbounded.between(float64(low[column]), float64(high[column]))
		default:
			actions[i] = low[column] + (high[column]-low[column])*source.Float32()
		}
	}
}

// allowedChoices takes, for each number of an action, the choice that lies so far through those that the mask allows.
func allowedChoices(r *backend.Row, fractions, mask trace.Array, choices []int) trace.Array {
	control, first := r.Local(trace.Float32, len(choices)), 0
	for column, count := range choices {
		own := mask.Slice(first, count)
		allowed := r.RepeatSum(count, own.Load)
		left, choice := r.Var(fractions.At(column).Mul(allowed).Floor()), r.Var(trace.Integer(0))
		r.Repeat(count, func(i trace.Value) {
			choice.Set(trace.Select(own.Load(i).Above(0).And(left.Get().Above(-1)), i, choice.Get()))
			left.Add(own.Load(i).Neg())
		})
		control.Set(column, choice.Get().To(trace.Float32))
		first += count
	}
	return control
}
