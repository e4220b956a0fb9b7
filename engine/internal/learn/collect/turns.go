package collect

import (
	"context"
	"errors"
	"fmt"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/internal/learn"
	"github.com/rltrain/rltrain/engine/internal/settings"
)

// Some environments allow only one of their kind at a time: they hold a port, a licence or a robot. Training and
// evaluation then take turns.

// TakesTurns is whether they have been found to, so that each evaluation restarts training's episodes.
func (c *Collector) TakesTurns() bool { return c.takeTurns }

// Play comes before the rollout's program. It plays a user's own environments for the seeds that are learning, with
// evaluation's out of the way of any that it has to make. A script it may rehearse.
func (c *Collector) Play(ctx context.Context, machine backend.Machine, seeds []*Seed) error {
	if c.rehearsal != nil {
		return c.rehearsal.run(ctx, machine, seeds)
	}
	h := c.hosted
	if h == nil {
		return nil
	}
	if err := c.Dials.Upload(machine); err != nil { // a policy may explore by them
		return err
	}
	if h.batch == nil && c.evaluator != nil {
		release(ctx, c.evaluator.close)
	}
	err := h.play(ctx, machine, seeds)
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

// Evaluate plays the seeds in the mask. If it is the last time for any, a user's environments are made anew, as they are for
// a stored policy, since one may remember its earlier episodes. If all seeds are trained, training's are closed first.
func (c *Collector) Evaluate(ctx context.Context, machine backend.Machine, mask []int32, last, trained bool) error {
	if c.hosted == nil {
		return c.evaluator.play(ctx, machine, mask)
	}
	// The observer may want to save before any of the user's code runs, even that which closes an environment.
	if err := learn.ObserverOf(ctx).Evaluating(learn.EvalProgress{}); err != nil {
		return err
	}
	if last {
		release(ctx, c.evaluator.close)
	}
	if c.takeTurns || trained {
		return c.evaluateAlone(ctx, machine, mask)
	}
	err := c.evaluator.play(ctx, machine, mask)
	if !failedToStart(err) || c.hosted.batch == nil {
		return err
	}
	if err := c.evaluateAlone(ctx, machine, mask); err != nil {
		return err
	}
	c.takeTurns = true
	learn.ObserverOf(ctx).Warn("evaluation could start " + c.Shape.Task.ID + " only once training had closed it, so the two take turns: " +
		"training begins new episodes after each evaluation, and eval.every waits until one has ended")
	return nil
}

func (c *Collector) evaluateAlone(ctx context.Context, machine backend.Machine, mask []int32) error {
	c.hosted.underWay = false
	release(ctx, c.hosted.close)
	return c.evaluator.play(ctx, machine, mask)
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
