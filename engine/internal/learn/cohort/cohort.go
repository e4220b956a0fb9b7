// Package cohort trains many seeds side by side in one plan, under any algorithm.
//
// It is all that surrounds an algorithm's iteration: which seeds take part, their regulators, faults and rollback, the
// evaluations that fall due, the best policies, and snapshots. iterate.go is the outer loop.
package cohort

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/internal/learn"
	"github.com/rltrain/rltrain/engine/internal/learn/collect"
	"github.com/rltrain/rltrain/engine/internal/learn/guard"
	"github.com/rltrain/rltrain/nn"
)

// Algorithm is what a cohort asks of the learner that embeds it.
type Algorithm interface {
	learn.Learner
	// Train takes the seeds that are learning through one iteration, by means of Collect, Stage and Each.
	Train(ctx context.Context) error
	// Report adds the algorithm's own figures to the line of a seed that has completed it.
	Report(s *Seed, line *learn.Metrics)

	// Base comes with the embedded cohort.
	Base() *Cohort
}

// Cohort is a learn.Learner for agents of one shape.
type Cohort struct {
	part      // all of its seeds
	Collector *collect.Collector
	// State is all on the device that outlives an iteration, apart from any Ring that the algorithm sets.
	State []nn.Part
	Ring  Ring

	algorithm Algorithm
	shape     *collect.Shape
	best      []nn.Part // the copy of the policy's state that evaluated best, if one is kept
	// save and restore copy the state to and from a backup.
	save, restore, copyBest backend.Program

	collected   []*collect.Seed // the seeds, as the collector and the estimator take them
	guarded     []guard.Seed
	mask        []int32
	metrics     []learn.Metrics
	times       []time.Duration // of each program that is a stage
	warnedOfCut bool
}

// New completes the rollout's plan, and allocates little. The state is the algorithm's own, beside its policy's.
func New(algorithm Algorithm, r *collect.Rollout, agents []collect.Agent, state ...nn.Part) *Cohort {
	c := &Cohort{Collector: collect.NewCollector(r, agents), algorithm: algorithm, shape: &r.Shape, mask: make([]int32, len(agents))}
	c.part = part{whole: c, Agents: agents}
	if r.Shape.KeepBest {
		c.best = nn.Alike(r.Plan, bestPrefix, r.Policy.State())
	}
	c.State = slices.Concat(r.Policy.State(), state, r.State(), c.best)
	backup := nn.Alike(r.Plan, "backup.", c.State)
	c.save, c.restore = r.Plan.Program(nn.Copies(c.State, backup)...), r.Plan.Program(nn.Copies(backup, c.State)...)
	c.copyBest = r.Plan.Program(nn.Copies(r.Policy.State(), c.best)...)
	return c
}

// Base is the cohort itself, for a Builder to find in a learner.
func (c *Cohort) Base() *Cohort { return c }

// Builder makes the learners of one algorithm.
type Builder[L Algorithm] struct {
	ShapeOf collect.ShapeFunc
	// LayOut plans the agents' memory, and ends by calling New.
	LayOut func(collect.Shape, []collect.Agent) L
}

// Memory is how many bytes Load would take, on the device and the host together, or a *collect.TooLargeError.
func (b Builder[L]) Memory(device backend.Backend, agents []collect.Agent) (int64, error) {
	_, bytes, err := b.plan(device, agents)
	return bytes, err
}

// Load plans the agents' memory and loads it, or returns a *collect.TooLargeError. Call Init or Restore next.
func (b Builder[L]) Load(device backend.Backend, agents []collect.Agent) (none L, err error) {
	l, _, err := b.plan(device, agents)
	if err == nil {
		err = l.Base().load(device)
	}
	if err != nil {
		return none, err
	}
	return l, nil
}

func (c *Cohort) load(device backend.Backend) (err error) {
	c.times = make([]time.Duration, len(c.Collector.Plan.Programs))
	c.metrics, c.guarded = make([]learn.Metrics, 0, len(c.Agents)), make([]guard.Seed, len(c.Agents))
	for slot := range c.Agents {
		s, err := c.newSeed(slot)
		if err != nil {
			return err
		}
		c.Seeds, c.collected = append(c.Seeds, s), append(c.collected, &s.inTraining)
	}
	if c.Machine, err = device.Load(c.Collector.Plan); err != nil {
		return err
	}
	if err := c.Collector.Configure(c.Machine, c.Agents); err != nil {
		return errors.Join(err, c.Close())
	}
	return nil
}

func (b Builder[L]) commonShape(agents []collect.Agent) (collect.Shape, error) {
	if len(agents) == 0 {
		return collect.Shape{}, errors.New("no seeds to train")
	}
	first, err := b.ShapeOf(agents[0].Config)
	if err != nil {
		return collect.Shape{}, err
	}
	for _, agent := range agents {
		if agent.Config == agents[0].Config {
			continue
		}
		if other, err := b.ShapeOf(agent.Config); err != nil || other.Key() != first.Key() {
			return collect.Shape{}, fmt.Errorf("seed %d cannot train in one batch with seed %d: their shapes differ", agent.Seed, agents[0].Seed)
		}
	}
	return first, nil
}

// Close frees the memory, and closes a user's environments.
func (c *Cohort) Close() error { return errors.Join(c.Collector.Close(), c.Machine.Close()) }
