package ppo

import (
	"fmt"
	"slices"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/learn/guard"
	"github.com/rltrain/rltrain/envs/host"
	"github.com/rltrain/rltrain/envs/task"
	"github.com/rltrain/rltrain/nn"
)

// shape is the part of a config that decides the tensors and the programs. Seeds of one learner share it.
type shape struct {
	task                       *task.Task
	recipe                     host.Recipe // of a user's own environment, which all seeds then make alike
	evalWorld                  world
	network                    nn.Architecture
	rescaling                  host.Rescaling // of the actions
	envs, steps, batch, epochs int
	evalEpisodes               int

	normalizeObs, normalizeReward, normalizeAdvantage bool
	corrupt, guarded, weighted, keepBest              bool
	gymnasiumRewards                                  bool // whether they are normalised, and as Gymnasium does it
}

func shapeOf(c *config.Config) (shape, error) {
	trained, err := worldOf(c.Env)
	evalWorld := trained
	if err == nil && len(c.Eval.Options) > 0 {
		evalWorld, err = worldOf(c.EvalEnv())
	}
	if err != nil {
		return shape{}, err
	}
	spaces := trained.task.Spaces()
	activation := backend.Tanh
	if c.Network.Activation == "relu" {
		activation = backend.ReLU
	}
	var rescaling host.Rescaling
	if c.Env.RescaleActions {
		rescaling = spaces.Action.Rescaling()
	}
	return shape{
		task: trained.task, recipe: trained.recipe, evalWorld: evalWorld, rescaling: rescaling,
		network: nn.Architecture{
			Observations: spaces.Observation.Width(), Hidden: c.Network.Hidden,
			Activation: activation, Segments: segmentsOf(spaces.Action),
		},
		envs: c.Env.NEnvs, steps: c.PPO.NSteps, batch: min(c.PPO.BatchSize, c.RolloutSize()), epochs: c.PPO.NEpochs,
		evalEpisodes: c.Eval.Episodes,

		normalizeObs:       c.Env.NormalizeObs,
		normalizeReward:    c.Env.NormalizeReward,
		gymnasiumRewards:   c.Env.NormalizeReward && c.Env.RewardNormalizer == "gymnasium",
		normalizeAdvantage: c.PPO.NormalizeAdvantage,
		corrupt:            c.Env.Corruption != nil,
		guarded:            slices.ContainsFunc(c.Regulators, func(r config.Regulator) bool { return r.Kind == guard.Kind }),
		weighted:           c.PPO.SampleWeighting == "td-variance",
		keepBest:           c.Eval.Every > 0 && c.Eval.Episodes > 0,
	}, nil
}

// segmentsOf gives each discrete number of an action a distribution of its own. A bit's is a categorical of two.
func segmentsOf(action host.Space) (segments []backend.Segment) {
	if action.Type == host.Box {
		return []backend.Segment{{Distribution: backend.Gaussian, Size: action.Columns()}}
	}
	for _, count := range action.Choices() {
		segments = append(segments, backend.Segment{Distribution: backend.Categorical, Size: count})
	}
	return segments
}

// key takes the task by its name and sizes, since the registry need not return the same pointer twice.
func (s shape) key() string {
	id, sizes := s.task.ID, s.task.Spaces().Text()
	if s.task.Hosted == nil {
		sizes = fmt.Sprint(s.task.Simulator.Shape())
	}
	evaluated := s.evalWorld.key()
	s.task, s.evalWorld = nil, world{}
	return fmt.Sprintf("%s %s %s %#v", id, sizes, evaluated, s)
}

// Shape is the same for configs that can train as one batch.
func Shape(c *config.Config) (string, error) {
	s, err := shapeOf(c)
	if err != nil {
		return "", err
	}
	return s.key(), nil
}

// Architecture is the shape of the networks that a config trains.
func Architecture(c *config.Config) (nn.Architecture, error) {
	s, err := shapeOf(c)
	return s.network, err
}
