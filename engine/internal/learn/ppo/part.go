package ppo

import (
	"context"
	"errors"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/internal/learn"
	"github.com/rltrain/rltrain/kernels/random"
)

// part is a learn.Seeds: neighbouring seeds of a learner.
type part struct {
	learner *Learner
	agents  []Agent
	seeds   []*seed
	machine backend.Machine // whose transfers count from the first of them
}

// Part is so many of the agents from the first on. Its snapshots are those of a learner of these agents alone.
func (l *Learner) Part(first, count int) learn.Seeds {
	return &part{l, l.agents[first:][:count], l.seeds[first:][:count], shifted{l.machine, first}}
}

type shifted struct {
	backend.Machine
	first int
}

func (s shifted) Read(t backend.Tensor, first int, data []byte) error {
	return s.Machine.Read(t, s.first+first, data)
}

func (s shifted) Write(t backend.Tensor, first int, data []byte) error {
	return s.Machine.Write(t, s.first+first, data)
}

// Init starts every agent from its seed.
func (p *part) Init(ctx context.Context) error {
	l := p.learner
	err := errors.Join(
		writeEach(p.machine, l.policy.observations.Stats, p.agents, func(Agent) []float64 { return l.policy.observations.Initial() }),
		writeEach(p.machine, l.rewards.Stats, p.agents, func(Agent) []float64 { return l.rewards.Initial() }),
		p.initParameters(ctx), p.initEstimator(),
	)
	if err != nil {
		return err
	}
	first := p.seeds[0].slot
	own := func(s *seed) bool { return first <= s.slot && s.slot < first+len(p.seeds) }
	if err := l.run(ctx, l.programs.reset, own); err != nil {
		return err
	}
	return l.run(ctx, l.programs.keepBest, own)
}

func (p *part) initParameters(ctx context.Context) error {
	var machine sync.Mutex
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(p.agents[0].cores())
	for i, agent := range p.agents {
		if groupCtx.Err() != nil {
			break
		}
		group.Go(func() error {
			policy, network := p.learner.policy, &agent.Config.Network
			parameters, err := policy.Initial(groupCtx, random.SeedKey(agent.Seed), network.OrthoInit, network.LogStdInit)
			if err != nil {
				return err
			}
			machine.Lock()
			defer machine.Unlock()
			return p.machine.Write(policy.Parameters, i, backend.Bytes(parameters))
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return ctx.Err()
}

// Done is whether every seed has finished or failed, and has had its last evaluation.
func (p *part) Done() bool { return p.trained() && !slices.ContainsFunc(p.seeds, (*seed).waiting) }

func (p *part) trained() bool { return !slices.ContainsFunc(p.seeds, (*seed).unfinished) }
