package collect

import (
	"slices"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/internal/learn/guard"
	"github.com/rltrain/rltrain/envs/task"
	"github.com/rltrain/rltrain/kernels/random"
	"github.com/rltrain/rltrain/kernels/trace"
	"github.com/rltrain/rltrain/nn"
)

// Rollout is the device's memory of an iteration's experience, and of all that collecting it keeps between iterations.
type Rollout struct {
	Plan      *backend.Plan
	Shape     Shape
	Policy    *Policy
	Dials     Embedded[Dials]
	Gauges    Embedded[Gauges]
	Returns   *backend.Record[[backend.RecentEpisodes]float64] // as backend.Episodes writes them
	Estimator *guard.Estimator                                 // nil without a guard
	Envs      task.Envs                                        // unless they run on the host

	// The experience, [steps][envs]. Those with one more row end on what follows the last step.
	Ends               backend.EpisodeEnds
	Observation, Input backend.Tensor // one more row; Input is the observation as the networks take it
	Next               backend.Tensor // what each step led to before any reset
	Action, LogProb    backend.Tensor
	ActionMask         backend.Tensor // if the task has one
	NextMask           backend.Tensor // the one that goes with Next, if the rollout is in rounds too
	Clean, Reported    backend.Tensor // rewards from the environment, and after corruption
	Repaired, Reward   backend.Tensor // after a guard, and after scaling
	shortest           backend.Tensor // the episode's shortest path, if the task has one

	// These are of a script, if it needs them.
	progress backend.Tensor // [steps]
	failed   backend.Tensor // [steps][envs]: NaN from an environment's failure on, so that Check finds it
	infos    *infos

	playing                                   backend.Op // takes all steps on the device, and learns nothing
	rounds                                    rounds
	rewards                                   nn.Normalizer
	openEpisodes, recentEpisodes, openReturns backend.Tensor
	recentSuccesses, recentMeans              backend.Tensor // of a user's own environments, as a tally keeps them
}

// NewRollout adds the tensors to the plan.
func NewRollout(plan *backend.Plan, s Shape, networks Networks, dials Embedded[Dials], gauges Embedded[Gauges]) *Rollout {
	r := &Rollout{Plan: plan, Shape: s, Policy: NewPolicy(plan, s, networks), Dials: dials, Gauges: gauges}
	r.Returns = backend.NewRecord[[backend.RecentEpisodes]float64](plan)
	r.rewards, r.rounds = r.newRewardNormalizer(), r.newRounds()
	ints := func(n int) backend.Tensor { return plan.Tensor(backend.Int32, n) }
	doubles := func(n int) backend.Tensor { return plan.Tensor(backend.Float64, n) }
	if s.Task.Hosted == nil {
		r.Envs = task.NewEnvs(plan, s.Task, s.frames, random.Resets, 1, s.Envs)
	} else {
		r.recentSuccesses, r.recentMeans = doubles(backend.RecentEpisodes), doubles(2)
	}
	r.openEpisodes, r.recentEpisodes, r.openReturns = doubles(3*s.Envs), doubles(1+2*backend.RecentEpisodes), r.floats(s.Envs)

	samples, width := s.Samples(), s.Network.Observations
	r.Ends = backend.EpisodeEnds{Steps: s.Steps, Envs: s.Envs, Terminated: ints(samples), Truncated: ints(samples)}
	r.Observation = plan.Matrix(backend.Float32, samples+s.Envs, width)
	r.Input = r.floatsOr(r.Observation, s.normalizeObs)
	r.Next = plan.Matrix(backend.Float32, samples, width)
	r.Action, r.LogProb = plan.Matrix(backend.Float32, samples, r.Policy.action.Columns()), r.floats(samples)
	r.ActionMask = plan.Matrix(backend.Float32, samples, s.Task.Spaces().MaskWidth())
	if s.RoundSteps > 0 {
		r.NextMask = plan.Matrix(backend.Float32, samples, s.Task.Spaces().MaskWidth())
	}
	r.Clean = r.floats(samples)
	r.Reported = r.floatsOr(r.Clean, s.corrupt)
	r.Repaired = r.floatsOr(r.Reported, s.guarded)
	r.Reward = r.floats(samples)
	if s.Task.ShortestPath {
		r.shortest = r.floats(samples)
	}
	if script := s.Task.Script; script != nil {
		if script.Curriculum {
			r.progress = r.floats(s.Steps)
		}
		if r.Envs.Failures.Present() {
			r.failed = r.floats(samples)
		}
		r.infos = newInfos(r, script.Infos)
	}
	if s.guarded {
		r.Estimator = guard.NewEstimator(plan, guard.Rollout{
			Segments: s.Network.Segments, Observation: r.ActedOn(r.Observation), Next: r.Next, Action: r.Action, Terminated: r.Ends.Terminated,
			Reported: r.Reported, Repaired: r.Repaired,
			Iteration: r.dial(&dials.Layout.Iteration), Alarm: r.dial(&dials.Layout.Alarm),
		}, s.newNormalizer)
	}
	return r
}

// State is all that outlives an iteration, but for the policy's. Checkpoints hold these names.
func (r *Rollout) State() []nn.Part {
	state := []nn.Part{
		nn.Whole("reward.stats", r.rewards.Stats), nn.Whole("reward.returns", r.openReturns),
		nn.Whole("episodes.open", r.openEpisodes), nn.Whole("episodes.recent", r.recentEpisodes),
	}
	if r.Shape.Task.Hosted == nil {
		state = slices.Concat(state, r.envState(), r.infos.state())
	} else {
		successes := nn.Whole("episodes.successes", r.recentSuccesses)
		successes.Optional = true
		state = append(state, successes)
	}
	if r.Estimator != nil {
		state = append(state, r.Estimator.State()...)
	}
	return state
}

// envState is where the environments on the device stand.
func (r *Rollout) envState() []nn.Part {
	return slices.DeleteFunc([]nn.Part{
		nn.Whole("env.state", r.Envs.State), nn.Whole("env.elapsed", r.Envs.Elapsed), nn.Whole("env.episodes", r.Envs.Episodes),
		nn.Whole("env.observation", r.Latest(r.Observation)), nn.Whole("env.mask", r.Envs.Mask), nn.Whole("env.failures", r.Envs.Failures),
	}, func(part nn.Part) bool { return !part.Tensor.Present() })
}

// Latest is the last rows of Observation or Input, where one rollout ends and the next begins.
func (r *Rollout) Latest(t backend.Tensor) backend.Tensor {
	return t.Slice(r.Shape.Samples(), r.Shape.Envs)
}

// ActedOn is the other rows.
func (r *Rollout) ActedOn(t backend.Tensor) backend.Tensor { return t.Slice(0, r.Shape.Samples()) }

// MaskOf is which classes a sample's action could take. It is empty unless the task says.
func (r *Rollout) MaskOf(row *backend.Row, sample trace.Value) trace.Array {
	if !r.ActionMask.Present() {
		return trace.Array{}
	}
	return row.Pick(r.ActionMask, sample)
}

func (r *Rollout) floats(n int) backend.Tensor { return r.Plan.Tensor(backend.Float32, n) }

// floatsOr is a new tensor like source if their contents can differ, and otherwise source itself.
func (r *Rollout) floatsOr(source backend.Tensor, differs bool) backend.Tensor {
	if !differs {
		return source
	}
	return r.floats(source.Len).Reshape(source.Width())
}
