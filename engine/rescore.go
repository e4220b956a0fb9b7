package engine

import (
	"context"

	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/learn"
)

// freshBit turns the seed of an evaluation's episodes into one that is far from any of its run's.
const freshBit = 1 << 30

// Rescore plays every seed's policy on episodes of its own, or on those of eval.seed, and returns the outcomes in the order
// of the seeds. The episodes are those of training's evaluations, or others if fresh. cfg is as [Policy.Evaluate] takes it.
func (s *Policies) Rescore(ctx context.Context, cfg *config.Config, fresh bool, monitor Monitor) ([]Outcome, error) {
	cfg, err := s.run.playable(ctx, cfg, false)
	if err != nil {
		return nil, err
	}
	plays := make([]learn.Play, s.run.Config.Seeds)
	for i := range plays {
		seed := s.run.Config.Seed + int64(i)
		if plays[i] = (learn.Play{Config: cfg, Arrays: s.arraysOf(seed), EpisodeSeed: cfg.Eval.EpisodeSeed(seed)}); fresh {
			plays[i].EpisodeSeed ^= freshBit
		}
	}
	played, err := s.run.play(ctx, plays, false, learn.Watch{}, monitor)
	if err != nil {
		return nil, err
	}
	outcomes := make([]Outcome, len(played))
	for i := range played {
		outcomes[i] = outcomeOf(cfg, played[i])
	}
	return outcomes, nil
}
