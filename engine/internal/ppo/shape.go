package ppo

import (
	"fmt"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/envs/builtin"
	"github.com/rltrain/rltrain/envs/task"
	"github.com/rltrain/rltrain/nn"
)

// shape is the part of a config that decides the tensors and the programs. Seeds of one learner share it.
type shape struct {
	task                       *task.Task
	network                    nn.Architecture
	envs, steps, batch, epochs int
	evalEpisodes               int

	normalizeObs, normalizeReward, normalizeAdvantage bool
	corrupt, weighted, keepBest                       bool
}

func shapeOf(c *config.Config) (shape, error) {
	env, err := builtin.With(c.Env.ID, c.Env.Options)
	if err != nil {
		return shape{}, err
	}
	segment := backend.Segment{Distribution: backend.Categorical, Size: env.Choices}
	if env.Choices == 0 {
		segment = backend.Segment{Distribution: backend.Gaussian, Size: len(env.Low)}
	}
	activation := backend.Tanh
	if c.Network.Activation == "relu" {
		activation = backend.ReLU
	}
	return shape{
		task: env,
		network: nn.Architecture{
			Observations: env.Simulator.Shape().Observation, Hidden: c.Network.Hidden,
			Activation: activation, Segments: []backend.Segment{segment},
		},
		envs: c.Env.NEnvs, steps: c.PPO.NSteps, batch: min(c.PPO.BatchSize, c.RolloutSize()), epochs: c.PPO.NEpochs,
		evalEpisodes: c.Eval.Episodes,

		normalizeObs:       c.Env.NormalizeObs,
		normalizeReward:    c.Env.NormalizeReward,
		normalizeAdvantage: c.PPO.NormalizeAdvantage,
		corrupt:            c.Env.Corruption != nil,
		weighted:           c.PPO.SampleWeighting == "td-variance",
		keepBest:           c.Eval.Every > 0 && c.Eval.Episodes > 0,
	}, nil
}

// key takes the task by its name and sizes, since the registry need not return the same pointer twice.
func (s shape) key() string {
	id, sizes := s.task.ID, s.task.Simulator.Shape()
	s.task = nil
	return fmt.Sprint(id, sizes, s)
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
