package ppo

import (
	"slices"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/kernels/random"
	"github.com/rltrain/rltrain/nn"
)

// dials is every number that the host sets for a seed. None is baked into a program, so seeds may differ in them all.
type dials struct {
	Iteration                          int32
	Gamma, Lambda                      float32
	RewardGamma, RewardClip, One       float32 // operations take even constants from tensors
	Alarm                              int32   // of a guard
	LearningRate, MaxGradNorm, KLLimit float32
	ClipRange, EntropyWeight           float32
	ValueClipRange, ValueWeight        float32
	PessimisticValue                   int32
	Corruption                         backend.CorruptionSettings
}

// gauges is every number that the device reports of a seed's iteration.
type gauges struct {
	Episodes                 backend.EpisodeStats
	Delta, Advantage, Target backend.MeanVariance

	// Of the update so far. Totals adds up Minibatch, field by field.
	Totals            struct{ PolicyLoss, Entropy, KL, ClipFraction, ValueLoss, Count float64 }
	EpochKL, GradNorm total

	// Of the latest minibatch.
	MinibatchAdvantage backend.MeanVariance
	Minibatch          struct {
		Policy    backend.PolicyStats
		ValueLoss float32
	}
	Norm float32

	Fault fault
}

// total is the layout of backend.Accumulate's Totals for one value.
type total struct{ Sum, Count float64 }

// mean is NaN if nothing was added.
func (t total) mean() float64 { return t.Sum / t.Count }

// tensors is a learner's memory on the device.
type tensors struct {
	plan    *backend.Plan
	shape   shape
	dials   *backend.Record[dials]
	gauges  *backend.Record[gauges]
	returns *backend.Record[[backend.RecentEpisodes]float64] // as backend.Episodes writes them

	policy    *policy
	optimizer nn.Adam
	rewards   nn.Normalizer
	estimator *estimator   // nil without a guard
	envs      backend.Envs // unless they are a user's own

	openEpisodes, recentEpisodes, openReturns backend.Tensor
	recentSuccesses, recentMeans              backend.Tensor // of a user's own environments, as a tally keeps them

	// The rollout, [steps][envs]. Those with one more row end on what follows its last step.
	rollout                   backend.Rollout
	observation, input, value backend.Tensor // one more row; input is the observation as the networks take it
	next, finalValue          backend.Tensor // what each step led to before any reset, and its value
	action, logProb           backend.Tensor
	actionMask                backend.Tensor // if the task has one
	clean, reported           backend.Tensor // rewards from the environment, and after corruption
	repaired, reward          backend.Tensor // after a guard, and after scaling
	delta, advantage, target  backend.Tensor
	weight, order             backend.Tensor
	shortest                  backend.Tensor // the episode's shortest path, if the task has one

	// state is all that outlives an iteration, and backup its copy from the start of the current one.
	state, backup []nn.Part
	// best is the copy of policy.state() that evaluated best, if one is kept.
	best []nn.Part
}

func newTensors(plan *backend.Plan, s shape) *tensors {
	t := &tensors{plan: plan, shape: s, dials: backend.NewRecord[dials](plan), gauges: backend.NewRecord[gauges](plan)}
	t.returns = backend.NewRecord[[backend.RecentEpisodes]float64](plan)
	t.policy = newPolicy(plan, s)
	t.optimizer = nn.NewAdam(plan, t.policy.Parameters)
	t.rewards = t.newRewardNormalizer()
	if s.task.Hosted == nil {
		t.envs = t.policy.newEnvs(plan, s.envs, random.Resets)
	}
	t.openEpisodes = plan.Tensor(backend.Float64, 3*s.envs)
	t.recentEpisodes = plan.Tensor(backend.Float64, 1+2*backend.RecentEpisodes)
	t.openReturns = t.floats(s.envs)
	t.addRollout()

	// Checkpoints hold these names.
	t.state = slices.Concat(t.policy.state(), []nn.Part{
		whole("adam.mean", t.optimizer.Mean),
		whole("adam.square", t.optimizer.Square),
		whole("adam.steps", t.optimizer.Steps),
		whole("reward.stats", t.rewards.Stats),
		whole("reward.returns", t.openReturns),
		whole("episodes.open", t.openEpisodes),
		whole("episodes.recent", t.recentEpisodes),
	})
	if s.task.Hosted == nil {
		t.state = append(t.state, whole("env.state", t.envs.State), whole("env.elapsed", t.envs.Elapsed),
			whole("env.episodes", t.envs.Episodes), whole("env.observation", t.latestObservation()))
	} else {
		t.recentSuccesses, t.recentMeans = plan.Tensor(backend.Float64, backend.RecentEpisodes), plan.Tensor(backend.Float64, 2)
		successes := whole("episodes.successes", t.recentSuccesses)
		successes.Optional = true
		t.state = append(t.state, successes)
	}
	if s.guarded {
		t.estimator = t.newEstimator()
		t.state = append(t.state, t.estimator.state()...)
	}
	if s.keepBest {
		t.best = t.twins("best.", t.policy.state())
		t.state = append(t.state, t.best...)
	}
	t.backup = t.twins("backup.", t.state)
	return t
}

func (t *tensors) addRollout() {
	s := t.shape
	samples, width := s.steps*s.envs, t.policy.Actor.Inputs()
	t.rollout = backend.Rollout{
		Steps: s.steps, Envs: s.envs,
		Terminated: t.plan.Tensor(backend.Int32, samples), Truncated: t.plan.Tensor(backend.Int32, samples),
	}
	t.observation = t.floats((samples + s.envs) * width)
	t.input = t.floatsOr(t.observation, s.normalizeObs)
	t.value = t.floats(samples + s.envs)
	t.next, t.finalValue = t.floats(samples*width), t.floats(samples)
	t.action, t.logProb = t.floats(samples*t.policy.Head.Actions()), t.floats(samples)
	t.actionMask = t.floats(samples * s.task.Spaces().MaskWidth())
	t.clean = t.floats(samples)
	t.reported = t.floatsOr(t.clean, s.corrupt)
	t.repaired = t.floatsOr(t.reported, s.guarded)
	t.reward = t.floats(samples)
	t.delta, t.advantage, t.target = t.floats(samples), t.floats(samples), t.floats(samples)
	if s.task.ShortestPath {
		t.shortest = t.floats(samples)
	}
	if s.weighted {
		t.weight = t.floats(samples)
	}
	t.order = t.plan.Tensor(backend.Int32, samples)
}

// latestObservation is where one rollout ends and the next begins.
func (t *tensors) latestObservation() backend.Tensor {
	return t.observation.Slice(t.next.Len, t.observation.Len-t.next.Len)
}

func (t *tensors) dial(field any) backend.Tensor  { return t.dials.Field(field) }
func (t *tensors) gauge(field any) backend.Tensor { return t.gauges.Field(field) }
func (t *tensors) floats(n int) backend.Tensor    { return t.plan.Tensor(backend.Float32, n) }

// floatsOr is a new tensor like source if their contents can differ, and otherwise source itself.
func (t *tensors) floatsOr(source backend.Tensor, differs bool) backend.Tensor {
	if !differs {
		return source
	}
	return t.floats(source.Len)
}

// twins adds a tensor like each of the parts.
func (t *tensors) twins(prefix string, parts []nn.Part) []nn.Part {
	twins := make([]nn.Part, len(parts))
	for i, part := range parts {
		twins[i] = whole(prefix+part.Name, t.plan.Tensor(part.Tensor.Type, part.Tensor.Len))
	}
	return twins
}

func whole(name string, t backend.Tensor) nn.Part {
	return nn.Part{Name: name, Tensor: t, Shape: []int{t.Len}}
}

func copies(from, to []nn.Part) []backend.Op {
	ops := make([]backend.Op, len(to))
	for i := range to {
		ops[i] = backend.Copy{From: from[i].Tensor, To: to[i].Tensor}
	}
	return ops
}
