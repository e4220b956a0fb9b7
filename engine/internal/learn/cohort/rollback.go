package cohort

import (
	"context"

	"github.com/rltrain/rltrain/engine/internal/learn/collect"
	"github.com/rltrain/rltrain/envs/task"
)

// An iteration happens wholly or not at all. That lets a signal stop training in the middle of one, and lets a seed
// that fails keep the policy that it began with. Neither the copy nor its return can be cancelled.

// progress is what an iteration changes on the host, apart from the regulators.
type progress struct {
	iterations  int64
	trainReturn float64
	fault       collect.Fault
}

// begin enters the unfinished seeds into an iteration, and remembers how they stood.
func (c *Cohort) begin() error {
	for _, s := range c.Seeds {
		s.Began = s.unfinished()
		if !s.Began {
			continue
		}
		s.before = progress{s.Iterations, s.trainReturn, s.Fault}
		for i, value := range s.state {
			s.variablesBefore[i] = *value
		}
		c.Collector.ResetDials(&s.inTraining)
		s.beforeRollout()
	}
	return c.run(context.Background(), c.save, (*Seed).inIteration)
}

// rollBack returns the seeds to how begin found them.
func (c *Cohort) rollBack() error {
	err := c.run(context.Background(), c.restore, (*Seed).inIteration)
	for _, s := range c.Seeds {
		if s.inIteration() {
			s.rollBack()
		}
	}
	c.Collector.Restart()
	return err
}

// retire rolls back the seeds that have just failed, and leaves them failed.
func (c *Cohort) retire() error {
	for _, s := range c.Seeds {
		if s.justFailed() {
			cause, failure := s.Fault, s.Failure
			s.rollBack()
			s.Fault, s.Failure = cause, failure
		}
	}
	return c.run(context.Background(), c.restore, (*Seed).justFailed)
}

func (s *Seed) rollBack() {
	s.Iterations, s.trainReturn, s.Fault = s.before.iterations, s.before.trainReturn, s.before.fault
	s.Failure = task.Failure{} // a seed that had one would not have begun
	for i, value := range s.state {
		*value = s.variablesBefore[i]
	}
}
