package ppo

import (
	"context"
	"errors"
	"math"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/internal/learning"
)

// evaluator plays whole episodes under eval.options, with frozen statistics and without env.corruption, from the same
// starts every time. Each environment counts for a fixed number of episodes: taking the first to end would favour short
// ones.
type evaluator interface {
	// configure writes the settings that hold for the whole run.
	configure(machine backend.Machine, agents []Agent) error
	// play plays every episode of the seeds in the mask, and played is a seed's share of that.
	play(ctx context.Context, machine backend.Machine, mask []int32) error
	played(seed int) learning.Evaluation
	// hostBytes is what the host keeps for each seed.
	hostBytes() int
	// close releases a user's environments. The next play makes new ones.
	close() error
}

func newEvaluator(plan *backend.Plan, s shape, p *policy, agents []Agent, episodes int, stochastic bool, watch learning.Watch) evaluator {
	if s.task.Hosted != nil {
		return newHostedEvaluator(plan, s, p, agents, episodes, stochastic)
	}
	return newDeviceEvaluator(plan, s.evalWorld.task, p, episodes, stochastic, watch)
}

// scores is how an evaluator's latest episodes went.
type scores struct {
	episodes int
	returns  []float64 // [seeds][episodes]
	outcomes []outcome // [seeds]
	progress learning.EvalProgress
}

// outcome is what a seed's episodes came to, beside their returns.
type outcome struct {
	successes float64
	judged    bool  // whether any episode said if it succeeded. One that is silent then counts as no success.
	cut       int64 // as learning.Evaluation has it
}

func (s *scores) start(mask []int32) {
	if s.returns == nil {
		s.returns, s.outcomes = make([]float64, len(mask)*s.episodes), make([]outcome, len(mask))
	}
	clear(s.returns)
	clear(s.outcomes)
	s.progress = learning.EvalProgress{}
	for _, chosen := range mask {
		s.progress.Episodes += int(chosen) * s.episodes
	}
}

func (s *scores) report(ctx context.Context) error {
	return learning.ObserverOf(ctx).Evaluating(s.progress)
}

// end counts an episode of a seed. Its success is 0, 1, or NaN if there is no telling.
func (s *scores) end(seed int, success float64) {
	s.progress.Ended++
	if o := &s.outcomes[seed]; !math.IsNaN(success) {
		o.successes, o.judged = o.successes+success, true
	}
}

func (s *scores) returnsOf(seed int) []float64 { return s.returns[seed*s.episodes:][:s.episodes] }

func (s *scores) played(seed int) learning.Evaluation {
	o := s.outcomes[seed]
	played := learning.Evaluation{Returns: s.returnsOf(seed), SuccessRate: math.NaN(), Cut: o.cut}
	if o.judged {
		played.SuccessRate = o.successes / float64(s.episodes)
	}
	return played
}

// Evaluate plays a stored policy. The arrays are one seed's share of Policies, with no seed axis. With the run's own
// config and episodes, the mean is the run's evaluation return.
func Evaluate(ctx context.Context, b backend.Backend, agent Agent, arrays []backend.Array, episodes int, stochastic bool, watch learning.Watch) (played learning.Evaluation, err error) {
	s, err := shapeOf(agent.Config)
	if err != nil || episodes <= 0 {
		return played, err
	}
	plan := backend.NewPlan(1)
	p := newPolicy(plan, s)
	e := newEvaluator(plan, s, p, []Agent{agent}, episodes, stochastic, watch)
	if _, err := checkMemory(b, plan, s, int64(e.hostBytes())); err != nil {
		if tooLarge, ok := errors.AsType[*TooLargeError](err); ok {
			tooLarge.episodes = episodes
		}
		return played, err
	}
	machine, err := b.Load(plan)
	if err != nil {
		return played, err
	}
	defer func() { err = errors.Join(err, machine.Close()) }()
	defer release(ctx, e.close)

	if err := errors.Join(p.configure(machine, []Agent{agent}), e.configure(machine, []Agent{agent}), p.write(machine, p.state(), arrays)); err != nil {
		return played, err
	}
	if err := e.play(ctx, machine, []int32{1}); err != nil {
		return played, err
	}
	return e.played(0), nil
}
