package cohort

import (
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/internal/learn"
)

// Iterate takes every unfinished seed through one iteration, and then through any evaluation that is due. It returns
// the metrics of the seeds that completed it, which are valid until the next call.
//
// After an error in the iteration, a cancellation included, the cohort is as it was before the call, except that a
// user's own environments start new episodes. After one in the evaluation the iteration stands, and the next call only
// evaluates.
func (c *Cohort) Iterate(ctx context.Context) ([]learn.Metrics, error) {
	if !slices.ContainsFunc(c.Seeds, (*Seed).waiting) {
		if err := c.begin(); err != nil {
			return nil, err
		}
		if err := c.train(ctx); err != nil {
			return nil, errors.Join(err, c.rollBack())
		}
	}
	if err := c.evaluate(ctx); err != nil {
		return nil, err
	}
	c.metrics = c.metrics[:0]
	for _, s := range c.Seeds {
		if s.held {
			c.metrics, s.held = append(c.metrics, s.line), false
		}
	}
	return c.metrics, nil
}

func (c *Cohort) train(ctx context.Context) error {
	if err := c.algorithm.Train(ctx); err != nil {
		return err
	}
	c.Each((*Seed).complete)
	return c.conclude()
}

// Collect gathers a rollout, by a program that has its Ops or InRounds, and its EpisodeOps. It then lets a guard judge the rewards, and the
// regulators see the episodes.
func (c *Cohort) Collect(ctx context.Context, rollout backend.Program) error {
	if err := c.Collector.Play(ctx, c.Machine, c.collected); err != nil {
		return err
	}
	if err := c.Stage(ctx, rollout, (*Seed).Learning); err != nil {
		return err
	}
	if err := c.Collector.Review(c.Machine, c.collected); err != nil {
		return err
	}
	// The returns are a transfer of their own, because only regulators need them.
	if slices.ContainsFunc(c.Seeds, func(s *Seed) bool { return len(s.Regulators) > 0 }) {
		if err := c.Collector.Returns.Download(c.Machine); err != nil {
			return err
		}
	}
	if err := c.guardRewards(ctx); err != nil {
		return err
	}
	c.Each((*Seed).afterRollout)
	return nil
}

// Time is how long a program has taken as a Stage, with its transfers.
func (c *Cohort) Time(program backend.Program) time.Duration { return c.times[program] }

// Stage runs a program for the chosen seeds with their current dials, and reads their gauges.
func (c *Cohort) Stage(ctx context.Context, program backend.Program, chosen func(*Seed) bool) error {
	defer func(start time.Time) { c.times[program] += time.Since(start) }(time.Now())
	if err := c.Collector.Dials.Upload(c.Machine); err != nil {
		return err
	}
	if err := c.run(ctx, program, chosen); err != nil {
		return err
	}
	if err := c.Collector.Gauges.Download(c.Machine); err != nil {
		return err
	}
	for _, s := range c.Seeds {
		if chosen(s) {
			s.Fault = s.gauges.Fault
		}
	}
	return nil
}

func (c *Cohort) run(ctx context.Context, program backend.Program, chosen func(*Seed) bool) error {
	if !c.choose(chosen) {
		return nil
	}
	if err := c.Machine.Write(c.Collector.Plan.Active, 0, backend.Bytes(c.mask)); err != nil {
		return err
	}
	return c.Machine.Run(ctx, program)
}

// choose sets the mask, and reports whether it holds any seed.
func (c *Cohort) choose(chosen func(*Seed) bool) bool {
	clear(c.mask)
	some := false
	for i, s := range c.Seeds {
		if chosen(s) {
			c.mask[i], some = 1, true
		}
	}
	return some
}

// Each calls the hook for the seeds that are learning.
func (c *Cohort) Each(hook func(*Seed)) {
	for _, s := range c.Seeds {
		if s.Learning() {
			hook(s)
		}
	}
}

// conclude takes the seeds that failed back to where the iteration began, and notes what each has left to do.
func (c *Cohort) conclude() error {
	if err := c.retire(); err != nil {
		return err
	}
	for _, s := range c.Seeds {
		s.ended = s.ended || s.Signals.Episodes > 0
		s.owed = c.shape.EvalEpisodes > 0 && (s.justFailed() || s.evaluationDue() && !c.skips(s))
		if s.held = s.Learning(); s.held {
			s.beginLine()
			c.algorithm.Report(s, &s.line)
		}
	}
	// Until an evaluation has had the metric, the best policy is the latest, and not the untrained one.
	return c.keepBest(func(s *Seed) bool { return s.Learning() && math.IsNaN(s.card.Best) })
}

// keepBest cannot be cancelled.
func (c *Cohort) keepBest(chosen func(*Seed) bool) error {
	if !c.shape.KeepBest {
		return nil
	}
	return c.run(context.Background(), c.copyBest, chosen)
}
