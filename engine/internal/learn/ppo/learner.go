package ppo

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"time"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/learn"
)

// Agent is one seed and its settings, which must be valid.
type Agent struct {
	Config *config.Config
	Seed   int64
}

// cores is how many the host's own work may use.
func (a Agent) cores() int { return cmp.Or(a.Config.Threads, runtime.GOMAXPROCS(0)) }

func seedsOf(agents []Agent) (seeds []int64) {
	for _, a := range agents {
		seeds = append(seeds, a.Seed)
	}
	return seeds
}

// AgentsOf lists the seeds of runs.
func AgentsOf(runs ...*config.Config) (agents []Agent) {
	for _, c := range runs {
		for i := range int64(c.Seeds) {
			agents = append(agents, Agent{Config: c, Seed: c.Seed + i})
		}
	}
	return agents
}

// Learner is a learn.Learner for agents of one shape.
type Learner struct {
	*tensors
	part      // all of its seeds
	programs  programs
	hosted    *hostedRollout // nil unless the environment is a user's own
	evaluator evaluator      // nil if evaluation is off
	// takeTurns is whether a user's environment has shown that training's instances must close before evaluation has any.
	takeTurns   bool
	warnedOfCut bool

	mask    []int32
	metrics []learn.Metrics
	times   []time.Duration // of each program that is a stage
}

// layOut plans the agents' memory, and allocates little.
func layOut(agents []Agent) (*Learner, error) {
	s, err := commonShape(agents)
	if err != nil {
		return nil, err
	}
	return layOutAs(s, agents), nil
}

func layOutAs(s shape, agents []Agent) *Learner {
	plan := backend.NewPlan(len(agents))
	l := &Learner{tensors: newTensors(plan, s), mask: make([]int32, len(agents))}
	l.part = part{learner: l, agents: agents}
	l.programs = l.compile()
	if e := l.estimator; e != nil {
		e.predict, e.fit = plan.Program(l.predictOps()...), plan.Program(l.fitOps()...)
	}
	if s.task.Hosted != nil {
		l.hosted = l.newHostedRollout(agents[0].cores())
		l.hosted.recipe.Seeds = seedsOf(agents)
	}
	if s.evalEpisodes > 0 {
		l.evaluator = newEvaluator(plan, s, l.policy, agents, s.evalEpisodes, false, learn.Watch{})
	}
	return l
}

// Memory is how many bytes New would take for the agents, on the device and the host together, or a *TooLargeError.
func Memory(b backend.Backend, agents []Agent) (int64, error) {
	l, err := layOut(agents)
	if err != nil {
		return 0, err
	}
	return l.checkMemory(b)
}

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

// New plans the agents' memory and loads it, or returns a *TooLargeError. Call Init or Restore next.
func New(b backend.Backend, agents []Agent) (*Learner, error) {
	l, err := layOut(agents)
	if err == nil {
		_, err = l.checkMemory(b)
	}
	if err != nil {
		return nil, err
	}

	l.times = make([]time.Duration, len(l.plan.Programs))
	l.metrics = make([]learn.Metrics, 0, len(agents))
	for i, agent := range agents {
		s, err := newSeed(agent, l.shape.task)
		if err != nil {
			return nil, err
		}
		s.slot, s.dials, s.gauges, s.returns = i, &l.dials.Seeds[i], &l.gauges.Seeds[i], l.returns.Seeds[i][:]
		l.seeds = append(l.seeds, s)
	}
	if l.machine, err = b.Load(l.plan); err != nil {
		return nil, err
	}
	if err = l.policy.configure(l.machine, agents); err == nil && l.evaluator != nil {
		err = l.evaluator.configure(l.machine, agents)
	}
	if err != nil {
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
		if other, err := shapeOf(agent.Config); err != nil || other.key() != first.key() {
			return shape{}, fmt.Errorf("seed %d cannot train in one batch with seed %d: their shapes differ", agent.Seed, agents[0].Seed)
		}
	}
	return first, nil
}

// Close frees the learner's memory, and closes a user's environments.
func (l *Learner) Close() (err error) {
	if l.hosted != nil {
		err = l.hosted.close()
	}
	if l.evaluator != nil {
		err = errors.Join(err, l.evaluator.close())
	}
	return errors.Join(err, l.machine.Close())
}
