package ppo

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/learning"
	"github.com/rltrain/rltrain/envs/task"
	"github.com/rltrain/rltrain/kernels/random"
)

const (
	// evalEnvs is the most episodes that a seed plays at once.
	evalEnvs = learning.EvalEnvs
	// evalSteps is how many steps the device takes before the host looks for ended episodes.
	evalSteps = 32
)

// deviceEvaluator is an evaluator for a built-in environment.
type deviceEvaluator struct {
	scores
	plan                          *backend.Plan
	task                          *task.Task
	envs                          backend.Envs
	round                         backend.Tensor
	reward, terminated, truncated backend.Tensor
	reset, advance                backend.Program
	trail                         *trail // nil unless the first seed is watched
	// keys are those of the seeds' episodes. They stand in the plan's only while it plays, as training draws on that too.
	keys, trainingKeys []random.Key

	// The host's side, made by the first play.
	open                []bool // [seeds][envs]
	rewards             []float32
	ends, cuts, numbers []int32
	playing             []int32
}

func newDeviceEvaluator(plan *backend.Plan, t *task.Task, p *policy, episodes int, stochastic bool, watch learning.Watch) *deviceEvaluator {
	envs := min(episodes, evalEnvs)
	floats := func(width int) backend.Tensor { return plan.Tensor(backend.Float32, envs*width) }
	e := &deviceEvaluator{
		plan: plan, task: t, scores: scores{episodes: episodes}, round: plan.Tensor(backend.Int32, 1),
		envs: backend.Envs{
			Simulator: t.Simulator, Purpose: random.EvalResets, Limit: p.maxEpisodeSteps,
			Options: plan.Tensor(backend.Float32, t.Simulator.Shape().Options), State: floats(t.Simulator.Shape().State),
			Elapsed: plan.Tensor(backend.Int32, envs), Episodes: plan.Tensor(backend.Int32, envs),
		},
		reward:     floats(evalSteps),
		terminated: plan.Tensor(backend.Int32, evalSteps*envs),
		truncated:  plan.Tensor(backend.Int32, evalSteps*envs),
	}
	observation, output, control := floats(p.Actor.Inputs()), floats(p.Head.Outputs()), floats(p.Head.Actions())
	step := plan.Counter()
	e.reset = plan.Program(p.observations.Freeze(), backend.Reset{Envs: e.envs, Observation: observation})
	var before, after []backend.Op
	if watch.State != nil || watch.Step != nil {
		e.trail = newTrail(plan, e.envs, watch)
		before, after = e.trail.record(step, observation, control)
	}
	body := slices.Concat(before, p.perceive(observation, observation),
		[]backend.Op{backend.Forward{Network: p.Actor, Input: observation, Output: output}},
		p.sample(plan, backend.Sample{
			Head: p.Head, Output: output, Greedy: !stochastic,
			Stream: backend.Stream{Purpose: random.EvalActions, Round: e.round}, Step: step, Low: p.low, High: p.high,
			Action: floats(p.Head.Actions()), LogProb: floats(1), Control: control,
		}),
		[]backend.Op{backend.Step{
			Envs: e.envs, Control: control, Reward: e.reward.Each(step, envs),
			Terminated: e.terminated.Each(step, envs), Truncated: e.truncated.Each(step, envs),
			Next: floats(p.Actor.Inputs()), Observation: observation,
			// A reset would replace the last state before it is seen. What follows an episode's end counts for nothing.
			NoReset: watch.State != nil,
		}}, after)
	e.advance = plan.Program(backend.Repeat{Counter: step, Times: evalSteps, Body: body})
	return e
}

func (e *deviceEvaluator) configure(machine backend.Machine, agents []Agent) error {
	options := map[*config.Config][]float32{}
	e.keys, e.trainingKeys = make([]random.Key, len(agents)), make([]random.Key, len(agents))
	for i, a := range agents {
		e.keys[i] = random.SeedKey(a.episodeSeed())
		if _, known := options[a.Config]; !known {
			env := a.Config.EvalEnv()
			own, err := worldOf(env)
			if err != nil {
				return err
			}
			options[a.Config] = own.task.OptionValues(env.Options)
		}
	}
	return writeEach(machine, e.envs.Options, agents, func(a Agent) []float32 { return options[a.Config] })
}

func (e *deviceEvaluator) hostBytes() int {
	return e.scores.hostBytes() + 3*e.reward.Bytes() + 5*e.envs.Count() + e.trail.hostBytes()
}

func (*deviceEvaluator) close() error { return nil }

func (e *deviceEvaluator) play(ctx context.Context, machine backend.Machine, mask []int32) error {
	if err := machine.Read(e.plan.Key, 0, backend.Bytes(e.trainingKeys)); err != nil {
		return err
	}
	err := machine.Write(e.plan.Key, 0, backend.Bytes(e.keys))
	if err == nil {
		err = e.playWaves(ctx, machine, mask)
	}
	return cmp.Or(machine.Write(e.plan.Key, 0, backend.Bytes(e.trainingKeys)), err)
}

func (e *deviceEvaluator) playWaves(ctx context.Context, machine backend.Machine, mask []int32) error {
	seeds, envs := len(mask), e.envs.Count()
	if e.open == nil {
		e.rewards, e.ends, e.cuts = make([]float32, seeds*e.reward.Len), make([]int32, seeds*e.reward.Len), make([]int32, seeds*e.reward.Len)
		e.open, e.numbers, e.playing = make([]bool, seeds*envs), make([]int32, seeds*envs), make([]int32, seeds)
	}
	e.start(mask)
	for first := 0; first < e.episodes; first += envs {
		copy(e.playing, mask)
		for i := range e.open {
			e.open[i] = first+i%envs < e.episodes
		}
		wave := int32(first / envs)
		if err := e.run(ctx, machine, e.reset, e.envs.Episodes, wave); err != nil {
			return err
		}
		if e.trail != nil {
			if err := e.trail.begin(machine, first); err != nil {
				return err
			}
		}
		// Waves start far apart in the action stream, so a seed's draws do not depend on how long others played.
		for round := wave << 16; slices.Contains(e.playing, 1); round++ {
			if err := e.report(ctx); err != nil {
				return err
			}
			if err := e.run(ctx, machine, e.advance, e.round, round); err != nil {
				return err
			}
			if err := e.collect(machine, first); err != nil {
				return err
			}
		}
	}
	return nil
}

// run runs a program for the seeds that are still playing, after filling a tensor with a number.
func (e *deviceEvaluator) run(ctx context.Context, machine backend.Machine, program backend.Program, t backend.Tensor, number int32) error {
	numbers := e.numbers[:len(e.playing)*t.Len]
	for i := range numbers {
		numbers[i] = number
	}
	if err := errors.Join(machine.Write(t, 0, backend.Bytes(numbers)), machine.Write(e.plan.Active, 0, backend.Bytes(e.playing))); err != nil {
		return err
	}
	return machine.Run(ctx, program)
}

// collect adds the latest steps' rewards to the open episodes, of which the first has the given number.
func (e *deviceEvaluator) collect(machine backend.Machine, first int) error {
	err := errors.Join(
		machine.Read(e.reward, 0, backend.Bytes(e.rewards)),
		machine.Read(e.terminated, 0, backend.Bytes(e.ends)),
		machine.Read(e.truncated, 0, backend.Bytes(e.cuts)))
	if err != nil {
		return err
	}
	envs := e.envs.Count()
	if e.trail != nil {
		if err := e.trail.follow(machine, e.open[:envs], e.rewards, func(i int) bool { return e.ends[i] != 0 || e.cuts[i] != 0 }); err != nil {
			return err
		}
	}
	for seed, playing := range e.playing {
		if playing == 0 {
			continue
		}
		open, returns := e.open[seed*envs:][:envs], e.returnsOf(seed)[first:]
		for env := range open {
			for step := 0; step < evalSteps && open[env]; step++ {
				i := (seed*evalSteps+step)*envs + env
				returns[env] += float64(e.rewards[i])
				e.progress.Steps++
				if open[env] = e.ends[i] == 0 && e.cuts[i] == 0; !open[env] {
					e.end(seed, first+env, e.success(e.ends[i]))
				}
			}
		}
		if !slices.Contains(open, true) {
			e.playing[seed] = 0
		}
	}
	return nil
}

func (e *deviceEvaluator) success(terminated int32) float64 {
	if !e.task.Goal {
		return math.NaN()
	}
	return float64(terminated)
}
