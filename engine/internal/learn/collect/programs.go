package collect

import (
	"slices"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/kernels/random"
)

// resetOps begins new episodes. The host does that for a user's own environments.
func (r *Rollout) resetOps() []backend.Op {
	if r.Shape.Task.Hosted != nil {
		return []backend.Op{backend.Clear{Tensor: r.openEpisodes}, backend.Clear{Tensor: r.openReturns}}
	}
	return []backend.Op{backend.Reset{Envs: r.Envs, Observation: r.Latest(r.Observation)}}
}

// Ops begins a learner's rollout program. It clears all gauges, and fills the rollout as far as the reported rewards.
func (r *Rollout) Ops() []backend.Op {
	ops := slices.Concat([]backend.Op{backend.Clear{Tensor: r.Gauges.Tensor}, r.Policy.Observations.Freeze()}, r.playOps(), r.corruptionOps())
	if r.Estimator != nil {
		ops = append(ops, r.Estimator.TransitionOps()...)
	}
	return ops
}

// playOps plays all steps in every environment. The host has done that for a user's own.
func (r *Rollout) playOps() []backend.Op {
	if r.Shape.Task.Hosted != nil {
		return r.Policy.Perceive(r.actedOn(), r.Input.Slice(0, r.Next.Len))
	}
	envs, width, columns := r.Shape.Envs, r.Policy.Actor.Inputs(), r.Policy.columns
	step := r.Plan.Counter()
	observation, input := r.Observation.Each(step, envs*width), r.Input.Each(step, envs*width)
	output, control := r.floats(envs*r.Policy.outputs), r.floats(envs*columns)

	var shortest backend.Tensor
	if r.shortest.Present() {
		shortest = r.shortest.Each(step, envs)
	}

	play := append(r.Policy.forward(observation, input, output), r.Policy.choose(Choice{
		Output: output, Stream: r.Stream(random.Actions), Step: step,
		Action: r.Action.Each(step, envs*columns), LogProb: r.LogProb.Each(step, envs), Control: control,
	})...)
	play = append(play, backend.Step{
		Envs: r.Envs, Control: control, Reward: r.Clean.Each(step, envs), Readout: shortest,
		Terminated: r.Ends.Terminated.Each(step, envs), Truncated: r.Ends.Truncated.Each(step, envs),
		Next:        r.Next.Each(step, envs*width),
		Observation: r.Observation.Slice(envs*width, r.Next.Len).Each(step, envs*width),
	})
	return []backend.Op{
		backend.Copy{From: r.Latest(r.Observation), To: r.Observation.Slice(0, envs*width)},
		backend.Repeat{Counter: step, Times: r.Shape.Steps, Body: play},
		r.Check(r.Next, FaultObservation),
		r.Check(r.Clean, FaultReward),
		r.Check(r.LogProb, FaultLogProb),
	}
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
	return When(r.Shape.normalizeObs, r.Policy.Observations.Track(r.actedOn()))
}

// When is the operations if they are wanted.
func When(wanted bool, ops ...backend.Op) []backend.Op {
	if !wanted {
		return nil
	}
	return ops
}
