package ppo

import (
	"context"
	"fmt"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/learn/collect"
	"github.com/rltrain/rltrain/kernels/random"
	"github.com/rltrain/rltrain/kernels/trace"
	"github.com/rltrain/rltrain/nn"
)

// update is what PPO adds to a collect.Shape.
type update struct {
	batch, epochs                int
	normalizeAdvantage, weighted bool
}

func shapeOf(c *config.Config) (collect.Shape, error) {
	s, err := collect.ShapeOf(c, c.PPO.NSteps)
	u := update{
		batch: min(c.PPO.BatchSize, s.Samples()), epochs: c.PPO.NEpochs,
		normalizeAdvantage: c.PPO.NormalizeAdvantage, weighted: c.PPO.SampleWeighting == "td-variance",
	}
	s.Own, s.Figures, s.Sizes = u, figureCount, fmt.Sprintf("ppo.n_steps (%d), ppo.batch_size (%d)", s.Steps, u.batch)
	s.Networks = func(plan *backend.Plan) collect.Networks { return networksOf(nn.NewActorCritic(plan, s.Network)) }
	return s, err
}

// networksOf acts by a draw from the distribution that the actor gives.
func networksOf(m *nn.ActorCritic) collect.Networks {
	return collect.Networks{
		Actor: m.Actor, Parts: m.Parts,
		Initial: func(ctx context.Context, a collect.Agent) ([]float32, error) {
			return m.Initial(ctx, random.SeedKey(a.Seed), a.Config.Network.OrthoInit, a.Config.Network.LogStdInit)
		},
		Choose: func(r *backend.Row, c collect.Choice, action trace.Array) trace.Value {
			policy := m.Head.Policy(r, c.Output, c.Mask)
			if c.Greedy {
				policy.Mode(action)
			} else {
				policy.Sample(action, c.Key, c.Position)
			}
			return policy.LogProb(action)
		},
	}
}
