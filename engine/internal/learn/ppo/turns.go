package ppo

import (
	"context"
	"errors"
	"fmt"

	"github.com/rltrain/rltrain/engine/internal/learn"
	"github.com/rltrain/rltrain/engine/internal/settings"
)

// Some environments allow only one of their kind at a time: they hold a port, a licence or a robot. Training and
// evaluation then take turns.

// takeTurnToTrain is playHosted, with evaluation's environments out of the way of any that it has to make.
func (l *Learner) takeTurnToTrain(ctx context.Context) error {
	h := l.hosted
	if h.batch == nil && l.evaluator != nil {
		release(ctx, l.evaluator.close)
	}
	err := l.playHosted(ctx)
	if !failedToStart(err) || h.seeds*h.envs == 1 {
		return err
	}
	problem := fmt.Sprintf("%d instances of %s did not start together, though one alone did. If only one can exist at a time, "+
		"set env.n_envs = 1 and seeds = 1, and train one run after another. The cause: %v", h.seeds*h.envs, h.recipe.ID, err)
	if h.frame == nil { // they were never made, so nothing but their number differs from what worked
		return &learn.EnvError{Cause: &settings.Error{Problem: problem}}
	}
	return &learn.EnvError{Cause: errors.New(problem)}
}

// takeTurnToEvaluate has the evaluator play the seeds in the mask. A seed's last evaluation gets new environments, as
// Evaluate's does, since one may remember its earlier episodes.
func (l *Learner) takeTurnToEvaluate(ctx context.Context, last bool) error {
	if last {
		release(ctx, l.evaluator.close)
	}
	if l.takeTurns || l.trained() {
		return l.evaluateAlone(ctx)
	}
	err := l.evaluator.play(ctx, l.machine, l.mask)
	if !failedToStart(err) || l.hosted.batch == nil {
		return err
	}
	if err := l.evaluateAlone(ctx); err != nil {
		return err
	}
	l.takeTurns = true
	learn.ObserverOf(ctx).Warn("evaluation could start " + l.shape.task.ID + " only once training had closed it, so the two take turns: " +
		"training begins new episodes after each evaluation, and eval.every waits until one has ended")
	return nil
}

func (l *Learner) evaluateAlone(ctx context.Context) error {
	l.hosted.underWay = false
	release(ctx, l.hosted.close)
	return l.evaluator.play(ctx, l.machine, l.mask)
}

func failedToStart(err error) bool {
	failure, ofEnv := errors.AsType[*learn.EnvError](err)
	return ofEnv && failure.AtStart
}

// release closes a user's environments, which may take them long. One that fails to close costs no training and no
// evaluation.
func release(ctx context.Context, closeAll func() error) {
	learn.ObserverOf(ctx).Phase(learn.Closing)
	defer learn.ObserverOf(ctx).Phase("")
	if err := closeAll(); err != nil {
		learn.ObserverOf(ctx).Warn(err.Error())
	}
}
