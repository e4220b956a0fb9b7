package collect

import (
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
	return []backend.Op{r.Plan.Map("reset", r.Shape.Envs, func(env *backend.Row) { r.Envs.Reset(env, r.Latest(r.Observation)) })}
}

// Ops begins a learner's rollout program. It clears all gauges, and fills the rollout as far as the reported rewards.
func (r *Rollout) Ops() []backend.Op {
	if r.Shape.Task.Hosted != nil { // the host has played
		return slices.Concat(r.openingOps(), r.Policy.Perceive(r.ActedOn(r.Observation), r.ActedOn(r.Input)), r.reportOps())
	}
	return slices.Concat(r.openingOps(), []backend.Op{r.play()}, r.checkOps(), r.reportOps())
}

func (r *Rollout) openingOps() []backend.Op {
	ops := []backend.Op{backend.Clear{Tensor: r.Gauges.Tensor}, r.Policy.Observations.Freeze()}
	if r.Shape.Task.Hosted != nil {
		return ops
	}
	return append(ops, backend.Copy{From: r.Latest(r.Observation), To: r.Observation.Slice(0, r.Shape.Envs)})
}

// checkOps blames a step's parts in the order in which one leads to the next.
func (r *Rollout) checkOps() []backend.Op {
	return r.Check(Finite{r.LogProb, FaultLogProb}, Finite{r.Next, FaultObservation}, Finite{r.Clean, FaultReward})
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

// play takes all steps in every built-in environment.
func (r *Rollout) play() backend.Rollout {
	envs, step := r.Shape.Envs, r.Plan.Counter()
	now := func(t backend.Tensor) backend.Tensor { return t.Each(step, envs) }
	outcome := task.Outcome{
		Reward: now(r.Clean), Terminated: now(r.Ends.Terminated), Truncated: now(r.Ends.Truncated),
		Next: now(r.Next), Observation: now(r.Observation.Slice(envs, r.Shape.Samples())),
	}
	if r.shortest.Present() {
		outcome.Readout = now(r.shortest)
	}
	return r.Policy.play(step, r.Shape.Steps, now(r.Observation), now(r.Input), func(env *backend.Row, output trace.Array) {
		turn := env.Turn(step)
		choice := Choice{
			Output: output, Key: env.Stream(r.Stream(random.Actions)), Position: turn.Mul(trace.Integer(envs)).Add(env.Row()),
			Step: turn, Begins: env.Own(r.Envs.Elapsed).At(0).Below(1),
		}
		action, control := env.Local(trace.Float32, r.Action.Width()), env.Local(trace.Float32, r.Action.Width())
		env.Own(now(r.LogProb)).Set(0, r.Policy.act(env, choice, action, control))
		env.Own(now(r.Action)).Copy(action)
		r.Envs.Step(env, control, outcome)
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
		return []backend.Op{episodes}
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
