package ppo

import (
	"context"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/learn"
	"github.com/rltrain/rltrain/engine/internal/learn/cohort"
	"github.com/rltrain/rltrain/engine/internal/learn/collect"
	"github.com/rltrain/rltrain/nn"
)

// Agent is one seed and its settings.
type Agent = collect.Agent

// AgentsOf lists the seeds of runs.
func AgentsOf(runs ...*config.Config) []Agent { return collect.AgentsOf(runs...) }

var builder = cohort.Builder[*Learner]{ShapeOf: shapeOf, LayOut: layOut}

// New plans the agents' memory and loads it, or returns a *collect.TooLargeError. Call Init or Restore next.
func New(b backend.Backend, agents []Agent) (*Learner, error) { return builder.Load(b, agents) }

// Memory is how many bytes New would take for the agents, on the device and the host together.
func Memory(b backend.Backend, agents []Agent) (int64, error) { return builder.Memory(b, agents) }

// Fits returns a check that a backend can take each of the batches, one at a time.
func Fits(batches ...[]*config.Config) func(backend.Backend) error {
	return func(b backend.Backend) error {
		for _, runs := range batches {
			if _, err := Memory(b, AgentsOf(runs...)); err != nil {
				return err
			}
		}
		return nil
	}
}

// Evaluate is collect.Evaluate for policies of PPO.
func Evaluate(ctx context.Context, b backend.Backend, plays []learn.Play, stochastic bool, watch learn.Watch) ([]learn.Evaluation, error) {
	return collect.Evaluate(ctx, b, shapeOf, plays, stochastic, watch)
}

// PoliciesIn gives what Policies would after a Restore of the snapshot.
func PoliciesIn(c *config.Config, snapshot []backend.Array, best bool) ([]backend.Array, error) {
	return builder.PoliciesIn(c, snapshot, best)
}

// Shape is the same for configs that can train as one batch.
func Shape(c *config.Config) (string, error) {
	s, err := shapeOf(c)
	if err != nil {
		return "", err
	}
	return s.Key(), nil
}

// Architecture is the shape of the networks that a config trains.
func Architecture(c *config.Config) (nn.Architecture, error) {
	s, err := shapeOf(c)
	return s.Network, err
}
