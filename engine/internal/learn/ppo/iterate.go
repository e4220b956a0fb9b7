// Package ppo is Proximal Policy Optimization, written once for every backend and any number of seeds.
//
// This file is the outer loop, which runs on the host. programs.go is what each of its stages runs on the device.
package ppo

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
// After an error in the iteration, a cancellation included, the learner is as it was before the call, except that a
// user's own environments start new episodes. After one in the evaluation the iteration stands, and the next call only
// evaluates.
func (l *Learner) Iterate(ctx context.Context) ([]learn.Metrics, error) {
	if !slices.ContainsFunc(l.seeds, (*seed).waiting) {
		if err := l.begin(); err != nil {
			return nil, err
		}
		if err := l.iterate(ctx); err != nil {
			return nil, errors.Join(err, l.rollBack())
		}
	}
	if err := l.evaluate(ctx); err != nil {
		return nil, err
	}
	l.metrics = l.metrics[:0]
	for _, s := range l.seeds {
		if s.held {
			l.metrics, s.held = append(l.metrics, s.line), false
		}
	}
	return l.metrics, nil
}

func (l *Learner) iterate(ctx context.Context) error {
	// Collect experience with the current policy.
	if l.hosted != nil {
		if err := l.takeTurnToTrain(ctx); err != nil {
			return err
		}
	}
	if err := l.stage(ctx, l.programs.rollout, (*seed).learning); err != nil {
		return err
	}
	if err := l.readReturns(); err != nil {
		return err
	}
	if err := l.guardRewards(ctx); err != nil {
		return err
	}
	l.each((*seed).beforeAdvantages)

	// Judge each action against the critic's expectation.
	if err := l.stage(ctx, l.programs.advantages, (*seed).learning); err != nil {
		return err
	}
	l.each((*seed).beforeUpdate)

	// Improve the actor and the critic, in epochs of minibatches.
	if err := l.stage(ctx, l.programs.update, (*seed).updating); err != nil {
		return err
	}
	if err := l.stage(ctx, l.programs.finish, (*seed).learning); err != nil {
		return err
	}
	l.each((*seed).afterUpdate)

	return l.conclude()
}

// stage runs a program for the chosen seeds with their current dials, and reads their gauges.
func (l *Learner) stage(ctx context.Context, program backend.Program, chosen func(*seed) bool) error {
	defer func(start time.Time) { l.times[program] += time.Since(start) }(time.Now())
	if err := l.dials.Upload(l.machine); err != nil {
		return err
	}
	if err := l.run(ctx, program, chosen); err != nil {
		return err
	}
	if err := l.gauges.Download(l.machine); err != nil {
		return err
	}
	for _, s := range l.seeds {
		if chosen(s) {
			s.fault = s.gauges.Fault
		}
	}
	return nil
}

// readReturns is a transfer of its own, because only regulators need it.
func (l *Learner) readReturns() error {
	if !slices.ContainsFunc(l.seeds, func(s *seed) bool { return len(s.regulators) > 0 }) {
		return nil
	}
	return l.returns.Download(l.machine)
}

func (l *Learner) run(ctx context.Context, program backend.Program, chosen func(*seed) bool) error {
	if !l.choose(chosen) {
		return nil
	}
	if err := l.machine.Write(l.plan.Active, 0, backend.Bytes(l.mask)); err != nil {
		return err
	}
	return l.machine.Run(ctx, program)
}

// choose sets the mask, and reports whether it holds any seed.
func (l *Learner) choose(chosen func(*seed) bool) bool {
	clear(l.mask)
	some := false
	for i, s := range l.seeds {
		if chosen(s) {
			l.mask[i], some = 1, true
		}
	}
	return some
}

func (l *Learner) each(hook func(*seed)) {
	for _, s := range l.seeds {
		if s.learning() {
			hook(s)
		}
	}
}

// conclude takes the seeds that failed back to where the iteration began, and notes what each has left to do.
func (l *Learner) conclude() error {
	if err := l.retire(); err != nil {
		return err
	}
	for _, s := range l.seeds {
		s.ended = s.ended || s.signals.Episodes > 0
		s.owed = l.evaluator != nil && (s.justFailed() || s.evaluationDue() && !l.skips(s))
		if s.held = s.learning(); s.held {
			s.line = s.metrics()
		}
	}
	// Until an evaluation has had the metric, the best policy is the latest, and not the untrained one.
	return l.keepBest(func(s *seed) bool { return s.learning() && math.IsNaN(s.card.Best) })
}

// keepBest cannot be cancelled.
func (l *Learner) keepBest(chosen func(*seed) bool) error {
	if !l.shape.keepBest {
		return nil
	}
	return l.run(context.Background(), l.programs.keepBest, chosen)
}
