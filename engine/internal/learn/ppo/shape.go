package ppo

import (
	"context"
	"fmt"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/learn/collect"
	"github.com/rltrain/rltrain/kernels/random"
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
		Choose: func(c collect.Choice) []backend.Op {
			head := m.Head
			head.Mask = c.Mask
			return []backend.Op{backend.Sample{
				Head: head, Output: c.Output, Greedy: c.Greedy, Stream: c.Stream, Step: c.Step, Low: c.Low, High: c.High,
				Action: c.Action, LogProb: c.LogProb, Control: c.Control,
			}}
		},
	}
}
