package collect

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/learn"
	"github.com/rltrain/rltrain/envs/task"
	"github.com/rltrain/rltrain/kernels/random"
	"github.com/rltrain/rltrain/kernels/trace"
)

// EvalSteps is how many steps the device takes before the host looks for ended episodes.
const EvalSteps = 32

// deviceEvaluator is an evaluator for a built-in environment or a script. Several agents that have one policy and the same episodes
// may share one seed of the plan, so that the network takes all their observations at once.
type deviceEvaluator struct {
	scores
	plan          *backend.Plan
	task          *task.Task
	perSeed, envs int // agents for each seed, and environments for each agent

	batch                         task.Envs
	round                         backend.Tensor
	reward, terminated, truncated backend.Tensor // [EvalSteps][perSeed][envs]
	reports                       reports
	reset, advance                backend.Program
	recorder                      *recorder // nil unless the first seed is watched
	// keys are those of the seeds' episodes. They stand in the plan's only while it plays, as training draws on that too.
	keys, trainingKeys []random.Key

	// The host's side, made by the first play.
	open                []bool // [seeds][perSeed][envs]
	rewards             []float32
	ends, cuts, numbers []int32
	playing             []int32
	failures            []task.Failure // [seeds][perSeed][envs]
	limits              []int32        // [seeds][perSeed]
	steps               int64          // that the wave has taken
}

// The host adds these to the 0 and 1 of cuts, for a step after which it gives up an episode.
const (
	cutByFailure = 2 + iota
	cutAsEndless
)

func newDeviceEvaluator(plan *backend.Plan, s *Shape, p *Policy, agents int, stochastic bool, watch learn.Watch) *deviceEvaluator {
	t, frames, episodes := s.evalWorld.task, s.frames, s.EvalEpisodes
	simulator := task.Stacked(t.Simulator, frames)
	perSeed, envs, widths := divideUp(agents, plan.Seeds), min(episodes, learn.EvalEnvs), simulator.Shape()
	rows, step := perSeed*envs, plan.Counter()
	floats := func(width int) backend.Tensor { return plan.Matrix(backend.Float32, rows, width) }
	e := &deviceEvaluator{
		plan: plan, task: t, scores: scores{episodes: episodes}, perSeed: perSeed, envs: envs,
		batch: task.NewEnvs(plan, t, frames, random.EvalResets, perSeed, envs), round: plan.Tensor(backend.Int32, 1),
		reward:     plan.Tensor(backend.Float32, EvalSteps*rows),
		terminated: plan.Tensor(backend.Int32, EvalSteps*rows), truncated: plan.Tensor(backend.Int32, EvalSteps*rows),
	}
	e.reports = newReports(plan, t, rows)
	observation, control := floats(widths.Observation), floats(widths.Control)
	outcome := task.Outcome{
		Reward: e.reward.Each(step, rows), Terminated: e.terminated.Each(step, rows), Truncated: e.truncated.Each(step, rows),
		Next: floats(widths.Observation), Observation: observation, Infos: e.reports.window(step),
		// A reset would replace the last state before it is seen. What follows an episode's end counts for nothing.
		NoReset: watch.State != nil,
	}
	if watch.State != nil || watch.Step != nil {
		e.recorder = newRecorder(plan, watch, e.batch.State.Slice(0, 1), observation, control)
		outcome.Next, control = e.recorder.nexts.window(step, outcome.Next), e.recorder.controls.window(step, control)
	}

	reset := []backend.Op{p.Observations.Freeze()}
	if widths.Fails {
		reset = append(reset, backend.Clear{Tensor: e.batch.Failures})
	}
	e.reset = plan.Program(append(reset, plan.Map("reset", rows, func(env *backend.Row) { e.batch.Reset(env, observation) }))...)
	play := p.play(s, step, EvalSteps, observation, observation, func(env *backend.Row, output trace.Array) {
		choice := Choice{
			Output: output, Greedy: !stochastic, Key: env.Stream(backend.Stream{Purpose: random.EvalActions, Round: e.round}),
			Position: env.Turn(step).Mul(trace.Integer(envs)).Add(env.Row().Rem(trace.Integer(envs))), // as if the agent were alone
		}
		if widths.Mask > 0 {
			choice.Mask = env.Own(e.batch.Mask)
		}
		p.act(env, choice, env.Local(trace.Float32, widths.Control), env.Own(control))
		e.batch.Step(env, env.Own(control), outcome)
	})
	e.advance = plan.Program(e.recorder.record(play))
	return e
}

func divideUp(n, by int) int { return (n + by - 1) / by }

func (e *deviceEvaluator) configure(machine backend.Machine, agents []Agent) error {
	e.keys, e.trainingKeys = make([]random.Key, e.plan.Seeds), make([]random.Key, e.plan.Seeds)
	known, err := optionValues(e.task, agents, (*config.Config).EvalEnv)
	if err != nil {
		return err
	}
	var options []float32
	var limits []int32
	for i := range e.plan.Seeds * e.perSeed {
		a := agents[min(i, len(agents)-1)] // places to spare play for nothing
		options, limits = append(options, known[a.Config]...), append(limits, int32(a.Config.Env.MaxEpisodeSteps))
		e.keys[i/e.perSeed] = random.SeedKey(a.episodeSeed())
	}
	e.limits = limits
	if err := machine.Write(e.batch.Limit, 0, backend.Bytes(limits)); err != nil || !e.batch.Options.Present() {
		return err
	}
	return machine.Write(e.batch.Options, 0, backend.Bytes(options))
}

func (e *deviceEvaluator) hostBytes() int {
	return e.perSeed*(e.scores.hostBytes()+5*e.envs) + 3*e.reward.Bytes() + e.batch.Failures.Bytes() + e.reports.hostBytes() + e.recorder.hostBytes()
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
	if seeds, rows := e.plan.Seeds, e.perSeed*e.envs; e.open == nil {
		e.rewards, e.ends, e.cuts = make([]float32, seeds*e.reward.Len), make([]int32, seeds*e.reward.Len), make([]int32, seeds*e.reward.Len)
		e.open, e.numbers, e.playing = make([]bool, seeds*rows), make([]int32, seeds*rows), make([]int32, seeds)
		e.failures = make([]task.Failure, seeds*e.batch.Failures.Rows())
	}
	e.start(mask)
	for first := 0; first < e.episodes; first += e.envs {
		for i := range e.open {
			agent := i / e.envs
			e.open[i] = agent < len(mask) && mask[agent] != 0 && first+i%e.envs < e.episodes && !e.outcomes[agent].abandoned()
		}
		if !e.findPlaying() {
			break
		}
		wave := int32(first / e.envs)
		e.steps = 0
		e.reports.begin(e.plan.Seeds)
		if err := e.run(ctx, machine, e.reset, e.batch.Episodes, wave); err != nil {
			return err
		}
		if err := e.recorder.begin(machine, first); err != nil {
			return err
		}
		// Waves start far apart in the action stream, so an agent's draws do not depend on how long others played.
		for round := wave << 16; e.findPlaying(); round++ {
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
		if err := e.reports.enter(&e.scores, first, e.envs); err != nil {
			return err
		}
	}
	return e.report(ctx)
}

// findPlaying marks the seeds that have an open episode, and reports whether any does.
func (e *deviceEvaluator) findPlaying() bool {
	rows := e.perSeed * e.envs
	for seed := range e.playing {
		if e.playing[seed] = 0; slices.Contains(e.open[seed*rows:][:rows], true) {
			e.playing[seed] = 1
		}
	}
	return slices.Contains(e.playing, 1)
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

// collect adds the latest steps to the open episodes, of which an agent's first has the given number.
func (e *deviceEvaluator) collect(machine backend.Machine, first int) error {
	err := errors.Join(
		machine.Read(e.reward, 0, backend.Bytes(e.rewards)),
		machine.Read(e.terminated, 0, backend.Bytes(e.ends)),
		machine.Read(e.truncated, 0, backend.Bytes(e.cuts)),
		e.reports.download(machine))
	if err == nil && len(e.failures) > 0 {
		err = machine.Read(e.batch.Failures, 0, backend.Bytes(e.failures))
	}
	if err != nil {
		return err
	}
	e.giveUp(first)
	ends := func(i int) bool { return e.ends[i] != 0 || e.cuts[i] != 0 }
	if err := e.recorder.follow(machine, e.open[:e.perSeed*e.envs], e.rewards, &e.reports, ends); err != nil {
		return err
	}
	for row := range e.open {
		for step := 0; step < EvalSteps && e.open[row]; step++ {
			i := e.place(row, step)
			e.returnsOf(row / e.envs)[first+row%e.envs] += float64(e.rewards[i])
			e.progress.Steps++
			if e.reports.count(row, i); ends(i) {
				e.conclude(row, i, first+row%e.envs)
			}
		}
	}
	e.steps += EvalSteps
	return nil
}

// place is that of one of a row's latest steps, among the rewards and the ends.
func (e *deviceEvaluator) place(row, step int) int {
	rows := e.perSeed * e.envs
	return row/rows*e.reward.Len + step*rows + row%rows
}

// giveUp marks among the latest steps the one in which an open episode failed, or outlasted the evaluation's patience. If the
// episode has ended before it, nothing reads the mark.
func (e *deviceEvaluator) giveUp(first int) {
	for row, open := range e.open {
		if !open {
			continue
		}
		if left := patience(int(e.limits[row/e.envs])) - e.steps; left <= EvalSteps {
			if i := e.place(row, int(left-1)); e.ends[i] == 0 && e.cuts[i] == 0 {
				e.cuts[i] = cutAsEndless
			}
		}
		if len(e.failures) > 0 && e.failures[row].Code != 0 && int(e.failures[row].Episode) == first/e.envs {
			e.cuts[e.place(row, int(int64(max(e.failures[row].Step, 1))-e.steps-1))] = cutByFailure
		}
	}
}

// conclude closes a row's episode, whose last step has the given place.
func (e *deviceEvaluator) conclude(row, last, episode int) {
	agent := row / e.envs
	o := &e.outcomes[agent]
	switch e.open[row] = false; {
	case e.cuts[last] == cutAsEndless:
		o.cut = patience(int(e.limits[agent]))
	case e.cuts[last] == cutByFailure:
		if e.returnsOf(agent)[episode] = math.NaN(); o.failure.Code == 0 {
			o.failure = e.failures[row]
			o.failure.Episode = int32(episode)
			o.problem = explainEvaluated(e.task, o.failure, "the evaluation")
		}
	case e.task.Goal:
		e.end(agent, episode, float64(e.ends[last]))
	default:
		e.end(agent, episode, e.reports.success(row))
	}
}
