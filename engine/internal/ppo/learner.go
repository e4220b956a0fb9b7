package ppo

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"time"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/learning"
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
	part      // all of its seeds
	programs  programs
	evaluator *evaluator // nil if evaluation is off
	threads   int        // for the first weights

	mask     []int32
	metrics  []learning.Metrics
	evalTime time.Duration
	times    []time.Duration // of each program that is a stage
}

// layOut plans the agents' memory, and allocates little.
func layOut(agents []Agent) (*Learner, error) {
	s, err := commonShape(agents)
	if err != nil {
		return nil, err
	}
	plan := backend.NewPlan(len(agents))
	l := &Learner{tensors: newTensors(plan, s), mask: make([]int32, len(agents))}
	l.part = part{learner: l, agents: agents}
	l.programs = l.compile()
	if s.evalEpisodes > 0 {
		l.evaluator = newEvaluator(plan, l.policy, s.evalEpisodes, false, nil)
	}
	return l, nil
}

// Memory is how many bytes New would take for the agents, on the device and the host together, or a *TooLargeError.
func Memory(b backend.Backend, agents []Agent) (int64, error) {
	l, err := layOut(agents)
	if err != nil {
		return 0, err
	}
	return l.checkMemory(b)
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

	l.threads = cmp.Or(agents[0].Config.Threads, runtime.GOMAXPROCS(0))
	l.times = make([]time.Duration, len(l.plan.Programs))
	l.metrics = make([]learning.Metrics, 0, len(agents))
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
		if other, err := shapeOf(agent.Config); err != nil || other.key() != first.key() {
			return shape{}, fmt.Errorf("seed %d cannot train in one batch with seed %d: their shapes differ", agent.Seed, agents[0].Seed)
		}
	}
	return first, nil
}

// EvalTime is how long Iterate has spent on evaluation.
func (l *Learner) EvalTime() time.Duration { return l.evalTime }

// Close frees the learner's memory.
func (l *Learner) Close() error { return l.machine.Close() }
