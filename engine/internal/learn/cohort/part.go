package cohort

import (
	"context"
	"slices"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/internal/learn"
	"github.com/rltrain/rltrain/engine/internal/learn/collect"
)

// part is a learn.Seeds: neighbouring seeds of a cohort.
type part struct {
	whole   *Cohort
	Agents  []collect.Agent
	Seeds   []*Seed
	Machine backend.Machine // whose transfers count from the first of them
}

// Part is so many of the agents from the first on. Its snapshots are those of a cohort of these agents alone.
func (c *Cohort) Part(first, count int) learn.Seeds {
	return &part{c, c.Agents[first:][:count], c.Seeds[first:][:count], collect.From(c.Machine, first)}
}

// Init starts every agent from its seed.
func (p *part) Init(ctx context.Context) error {
	c := p.whole
	if err := c.Collector.Init(ctx, p.Machine, p.Agents); err != nil {
		return err
	}
	first := p.Seeds[0].Slot
	own := func(s *Seed) bool { return first <= s.Slot && s.Slot < first+len(p.Seeds) }
	if err := c.run(ctx, c.Collector.Reset, own); err != nil {
		return err
	}
	return c.run(ctx, c.copyBest, own)
}

// Done is whether every seed has finished or failed, and has had its last evaluation.
func (p *part) Done() bool { return p.trained() && !slices.ContainsFunc(p.Seeds, (*Seed).waiting) }

func (p *part) trained() bool { return !slices.ContainsFunc(p.Seeds, (*Seed).unfinished) }
