package cohort

import (
	"context"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/learn"
	"github.com/rltrain/rltrain/engine/internal/learn/collect"
	"github.com/rltrain/rltrain/engine/internal/policy/folding"
	"github.com/rltrain/rltrain/envs/host"
	"github.com/rltrain/rltrain/nn"
)

// Training completes an algorithm's own with what is the same for every cohort: New, Memory and Shape.
func (b Builder[L]) Training(t learn.Training) learn.Training {
	t.New = func(device backend.Backend, runs ...*config.Config) (learn.Learner, error) {
		return b.Load(device, collect.AgentsOf(runs...))
	}
	t.Memory = func(device backend.Backend, runs ...*config.Config) (int64, error) {
		return b.Memory(device, collect.AgentsOf(runs...))
	}
	t.Shape = func(c *config.Config) (string, error) {
		s, err := b.ShapeOf(c)
		if err != nil {
			return "", err
		}
		return s.Key(), nil
	}
	return t
}

// Policy completes an algorithm's own with all the functions that play and export an actor network.
func (b Builder[L]) Policy(p learn.Policy) learn.Policy {
	p.FromSnapshot, p.Metadata, p.Export = b.PoliciesIn, b.metadata, export
	p.Evaluate = func(ctx context.Context, device backend.Backend, plays []learn.Play, stochastic bool, watch learn.Watch) ([]learn.Evaluation, error) {
		return collect.Evaluate(ctx, device, b.ShapeOf, plays, stochastic, watch)
	}
	p.Network = func(c *config.Config, arrays []backend.Array, r host.Rescaling) (nn.Architecture, []backend.Array, error) {
		s, err := b.ShapeOf(c)
		if err != nil {
			return nn.Architecture{}, nil, err
		}
		if s.Network.Squashes() { // its mapping comes after the tanh, so no layer holds it
			r = host.Rescaling{}
		}
		return s.Network, folding.Unfold(arrays, 1, len(s.Network.Hidden), r), nil
	}
	return p
}
