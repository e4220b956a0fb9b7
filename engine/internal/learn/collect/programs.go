package collect

import (
	"math"
	"slices"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/envs/task"
	"github.com/rltrain/rltrain/kernels/random"
	"github.com/rltrain/rltrain/kernels/trace"
)

// resetOps begins new episodes. The host does that for a user's own environments.
func (r *Rollout) resetOps() []backend.Op {
	if r.Shape.Task.Hosted != nil {
		return []backend.Op{backend.Clear{Tensor: r.openEpisodes}, backend.Clear{Tensor: r.openReturns}}
	}
	envs := r.Envs
	if r.progress.Present() {
		envs.Progress = r.floats(1) // which stays 0
	}
	return []backend.Op{r.Plan.Map("reset", r.Shape.Envs, func(env *backend.Row) { envs.Reset(env, r.Latest(r.Observation)) })}
}

// Ops begins a learner's rollout program. It clears all gauges, and fills the rollout as far as the reported rewards.
func (r *Rollout) Ops() []backend.Op {
	if r.Shape.Task.Hosted != nil { // the host has played
		return slices.Concat(r.openingOps(), r.Policy.Perceive(r.ActedOn(r.Observation), r.ActedOn(r.Input)), r.reportOps())
	}
	r.playing = r.play()
	return slices.Concat(r.openingOps(), []backend.Op{r.playing}, r.checkOps(), r.reportOps())
}

func (r *Rollout) openingOps() []backend.Op {
	ops := []backend.Op{backend.Clear{Tensor: r.Gauges.Tensor}, r.Policy.Observations.Freeze()}
	if r.Shape.Task.Hosted != nil {
		return ops
	}
	if r.progress.Present() {
		ops = append(ops, r.Plan.Map("progress", r.Shape.Steps, func(step *backend.Row) {
			dial := step.Shared(r.dial(&r.Dials.Layout.Progress))
			step.Own(r.progress).Set(0, dial.At(0).Add(dial.At(1).Mul(step.Row().To(trace.Float32))).Min(trace.Const(1)))
		}))
	}
	return append(ops, backend.Copy{From: r.Latest(r.Observation), To: r.Observation.Slice(0, r.Shape.Envs)})
}

// checkOps blames a step's parts in the order in which one leads to the next.
func (r *Rollout) checkOps() []backend.Op {
	all := []Finite{{r.LogProb, FaultLogProb}, {r.failed, FaultScript}, {r.Next, FaultObservation}, {r.Clean, FaultReward}}
	return r.Check(slices.DeleteFunc(all, func(f Finite) bool { return !f.Values.Present() })...)
}

// reportOps turns the clean rewards into the reported ones, and shows them to any guard.
func (r *Rollout) reportOps() (ops []backend.Op) {
	if r.Shape.corrupt {
		ops = append(ops, r.corrupt())
	}
	if r.Estimator != nil {
		ops = append(ops, r.Estimator.Describe())
	}
	return ops
}

// play takes all steps in every environment on the device.
func (r *Rollout) play() backend.Rollout {
	envs, count, step := r.Envs, r.Shape.Envs, r.Plan.Counter()
	now := func(t backend.Tensor) backend.Tensor {
		if !t.Present() {
			return t
		}
		return t.Each(step, count)
	}
	outcome := task.Outcome{
		Reward: now(r.Clean), Terminated: now(r.Ends.Terminated), Truncated: now(r.Ends.Truncated),
		Next: now(r.Next), Observation: now(r.Observation.Slice(count, r.Shape.Samples())), NextMask: now(r.NextMask), Readout: now(r.shortest),
	}
	if r.infos != nil {
		outcome.Infos = now(r.infos.reported)
	}
	if r.progress.Present() {
		envs.Progress = r.progress.Each(step, 1)
	}
	return r.Policy.play(&r.Shape, step, r.Shape.Steps, now(r.Observation), now(r.Input), func(env *backend.Row, output trace.Array) {
		turn := env.Turn(step)
		choice := Choice{
			Output: output, Key: env.Stream(r.Stream(random.Actions)), Position: turn.Mul(trace.Integer(count)).Add(env.Row()),
			Step: turn, Begins: env.Own(envs.Elapsed).At(0).Equal(trace.Integer(0)),
		}
		if envs.Mask.Present() {
			choice.Mask = env.Own(envs.Mask)
			env.Own(now(r.ActionMask)).Copy(choice.Mask)
		}
		action, control := env.Local(trace.Float32, r.Action.Width()), env.Local(trace.Float32, r.Action.Width())
		env.Own(now(r.LogProb)).Set(0, r.Policy.act(env, choice, action, control))
		env.Own(now(r.Action)).Copy(action)
		envs.Step(env, control, outcome)
		if r.Shape.Task.Script != nil { // as dropLastObservations does
			env.If(env.Own(outcome.Terminated).At(0).Above(0), func() { env.Own(outcome.Next).Copy(env.Own(now(r.Observation))) })
		}
		if r.failed.Present() {
			env.Own(now(r.failed)).Set(0, trace.Select(env.Own(envs.Failures).At(0).Above(0), trace.Const(math.NaN()), trace.Const(0)))
		}
	})
}

// EpisodeOps belongs in the same program. It adds up the rewards by episode. The logged means of a user's own environments
// are the host's tally.
func (r *Rollout) EpisodeOps() []backend.Op {
	stats := &r.Gauges.Layout.Episodes
	episodes := backend.Episodes{
		Rollout: r.Ends, Clean: r.Clean, Reported: r.Reported, Shortest: r.shortest,
		Running: r.openEpisodes, Recent: r.recentEpisodes, Stats: r.gauge(stats), Returns: r.Returns.Field(&r.Returns.Layout),
	}
	if r.Shape.Task.Hosted == nil {
		return append([]backend.Op{episodes}, r.infos.ops(r)...)
	}
	episodes.Recent = r.Plan.Tensor(backend.Float64, r.recentEpisodes.Len)
	return []backend.Op{
		episodes,
		backend.Copy{From: r.recentMeans.Slice(0, 1), To: r.gauge(&stats.Return)},
		backend.Copy{From: r.recentMeans.Slice(1, 1), To: r.gauge(&stats.Length)},
	}
}

// TrackOps takes the rollout into the observation statistics.
func (r *Rollout) TrackOps() []backend.Op {
	if !r.Shape.normalizeObs {
		return nil
	}
	return r.Policy.Observations.Track(r.ActedOn(r.Observation))
}
