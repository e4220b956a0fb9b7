package ppo

import (
	"context"
	"errors"
	"math"
	"time"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/internal/learning"
)

// evaluator plays whole episodes with frozen statistics and clean rewards, from the same starts every time. Each
// environment counts for a fixed number of episodes: taking the first to end would favour short ones.
type evaluator interface {
	// play plays every episode of the seeds in the mask, and played is a seed's share of that.
	play(ctx context.Context, machine backend.Machine, mask []int32) error
	played(seed int) learning.Evaluation
	// hostBytes is what the host keeps for each seed.
	hostBytes() int
	close() error
}

func newEvaluator(plan *backend.Plan, s shape, p *policy, agents []Agent, episodes int, stochastic bool, watch learning.Watch) evaluator {
	if s.task.Hosted != nil {
		return newHostedEvaluator(plan, s, p, agents, episodes, stochastic)
	}
	return newDeviceEvaluator(plan, p, episodes, stochastic, watch)
}

// scores is how an evaluator's latest episodes went.
type scores struct {
	episodes     int
	returns      []float64 // [seeds][episodes]
	terminations []int     // [seeds]
}

func (s *scores) start(seeds int) {
	if s.returns == nil {
		s.returns, s.terminations = make([]float64, seeds*s.episodes), make([]int, seeds)
	}
	clear(s.returns)
	clear(s.terminations)
}

func (s *scores) returnsOf(seed int) []float64 { return s.returns[seed*s.episodes:][:s.episodes] }

func (s *scores) played(seed int) learning.Evaluation {
	return learning.Evaluation{Returns: s.returnsOf(seed), Terminated: s.terminations[seed]}
}

// Evaluate plays a stored policy, on clean rewards. The arrays are one seed's share of
// Policies, with no seed axis. With the run's own config and episodes, the mean is the run's evaluation return.
// watch may be nil.
func Evaluate(ctx context.Context, b backend.Backend, agent Agent, arrays []backend.Array, episodes int, stochastic bool, watch learning.Watch) (played learning.Evaluation, err error) {
	s, err := shapeOf(agent.Config)
	if err != nil || episodes <= 0 {
		return played, err
	}
	plan := backend.NewPlan(1)
	p := newPolicy(plan, s)
	e := newEvaluator(plan, s, p, []Agent{agent}, episodes, stochastic, watch)
	if _, err := checkMemory(b, plan, s, int64(e.hostBytes())); err != nil {
		return played, err
	}
	machine, err := b.Load(plan)
	if err != nil {
		return played, err
	}
	defer func() { err = errors.Join(err, e.close(), machine.Close()) }()

	if err := errors.Join(p.configure(machine, []Agent{agent}), p.write(machine, p.state(), arrays)); err != nil {
		return played, err
	}
	if err := e.play(ctx, machine, []int32{1}); err != nil {
		return played, err
	}
	return e.played(0), nil
}

// evaluate gives the chosen seeds a new evaluation return, which is NaN unless it is finite.
func (l *Learner) evaluate(ctx context.Context, chosen func(*seed) bool) error {
	if l.evaluator == nil || !l.choose(chosen) {
		return nil
	}
	start := time.Now()
	var err error
	if l.hosted != nil && l.Done() { // some environments allow only one of their kind at a time
		err = l.hosted.failure(ctx, l.hosted.close())
	}
	if err == nil {
		err = l.evaluator.play(ctx, l.machine, l.mask)
	}
	l.evalTime += time.Since(start)
	if err != nil {
		return err
	}
	for i, s := range l.seeds {
		if l.mask[i] == 0 {
			continue
		}
		played, sum := l.evaluator.played(i), 0.0
		for _, episode := range played.Returns {
			sum += episode
		}
		if math.IsInf(sum, 0) {
			sum = math.NaN()
		}
		s.evalReturn, s.evaluated = sum/float64(len(played.Returns)), true
		if s.task.Goal {
			s.successRate = float64(played.Terminated) / float64(len(played.Returns))
		}
	}
	return nil
}
