package ppo

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/learning"
	"github.com/rltrain/rltrain/kernels/random"
)

// Agent is one seed and its settings, which must be valid.
type Agent struct {
	Config *config.Config
	Seed   int64
}

// AgentsOf lists a run's seeds.
func AgentsOf(c *config.Config) []Agent {
	agents := make([]Agent, c.Seeds)
	for i := range agents {
		agents[i] = Agent{Config: c, Seed: c.Seed + int64(i)}
	}
	return agents
}

// Learner is a learning.Learner for agents of one shape.
type Learner struct {
	*tensors
	programs  programs
	evaluator *evaluator // nil if evaluation is off
	machine   backend.Machine
	threads   int

	agents   []Agent
	seeds    []*seed
	mask     []int32
	metrics  []learning.Metrics
	evalTime time.Duration
	times    []time.Duration // of each program that is a stage
}

// New plans the agents' memory and loads it, or returns a *TooLargeError. Call Init or Restore next.
func New(b backend.Backend, agents []Agent) (*Learner, error) {
	s, err := commonShape(agents)
	if err != nil {
		return nil, err
	}
	plan := backend.NewPlan(len(agents))
	l := &Learner{tensors: newTensors(plan, s), threads: b.Info().Threads, agents: agents, mask: make([]int32, len(agents))}
	l.programs = l.compile()
	if s.evalEpisodes > 0 {
		l.evaluator = newEvaluator(plan, l.policy, s.evalEpisodes, false)
	}
	if err := l.checkMemory(b); err != nil {
		return nil, err
	}

	l.times = make([]time.Duration, len(plan.Programs))
	l.metrics = make([]learning.Metrics, 0, len(agents))
	for i, agent := range agents {
		s, err := newSeed(agent, l.shape.task)
		if err != nil {
			return nil, err
		}
		s.dials, s.gauges, s.returns = &l.dials.Seeds[i], &l.gauges.Seeds[i], l.returns.Seeds[i][:]
		l.seeds = append(l.seeds, s)
	}
	if l.machine, err = b.Load(plan); err != nil {
		return nil, err
	}
	if err := l.policy.configure(l.machine, agents); err != nil {
		return nil, errors.Join(err, l.Close())
	}
	return l, nil
}

func commonShape(agents []Agent) (shape, error) {
	if len(agents) == 0 {
		return shape{}, errors.New("no seeds to train")
	}
	first, err := shapeOf(agents[0].Config)
	if err != nil {
		return shape{}, err
	}
	for _, agent := range agents {
		if agent.Config == agents[0].Config {
			continue
		}
		if other, err := shapeOf(agent.Config); err != nil || !first.equal(other) {
			return shape{}, fmt.Errorf("seed %d cannot train in one batch with seed %d: their shapes differ", agent.Seed, agents[0].Seed)
		}
	}
	return first, nil
}

// Init starts every agent from its seed.
func (l *Learner) Init(ctx context.Context) error {
	err := errors.Join(
		writeEach(l.machine, l.policy.observations.Stats, l.agents, func(Agent) []float64 { return l.policy.observations.Initial() }),
		writeEach(l.machine, l.rewards.Stats, l.agents, func(Agent) []float64 { return l.rewards.Initial() }),
		l.initParameters(ctx),
	)
	if err != nil {
		return err
	}
	everyone := func(*seed) bool { return true }
	if err := l.run(ctx, l.programs.reset, everyone); err != nil {
		return err
	}
	return l.run(ctx, l.programs.keepBest, everyone)
}

func (l *Learner) initParameters(ctx context.Context) error {
	var machine sync.Mutex
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(max(l.threads, 1))
	for i, agent := range l.agents {
		if groupCtx.Err() != nil {
			break
		}
		group.Go(func() error {
			network := &agent.Config.Network
			parameters, err := l.policy.Initial(groupCtx, random.SeedKey(agent.Seed), network.OrthoInit, network.LogStdInit)
			if err != nil {
				return err
			}
			machine.Lock()
			defer machine.Unlock()
			return l.machine.Write(l.policy.Parameters, i, backend.Bytes(parameters))
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return ctx.Err()
}

// Done is whether every seed has finished or failed.
func (l *Learner) Done() bool { return !slices.ContainsFunc(l.seeds, (*seed).unfinished) }

// EvalTime is how long Iterate has spent on evaluation.
func (l *Learner) EvalTime() time.Duration { return l.evalTime }

// Close frees the learner's memory.
func (l *Learner) Close() error { return l.machine.Close() }
