package ppo

import (
	"context"
	"errors"
	"math"
	"time"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/internal/learning"
	"github.com/rltrain/rltrain/nn"
)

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
	e := newEvaluator(plan, p, episodes, stochastic, watch)
	if _, err := checkMemory(b, plan, s, int64(e.hostBytes())); err != nil {
		return played, err
	}
	machine, err := b.Load(plan)
	if err != nil {
		return played, err
	}
	defer func() { err = errors.Join(err, machine.Close()) }()

	if err := errors.Join(p.configure(machine, []Agent{agent}), nn.Write(machine, p.parts(p.state()), arrays)); err != nil {
		return played, err
	}
	if err := e.play(ctx, machine, []int32{1}); err != nil {
		return played, err
	}
	return learning.Evaluation{Returns: e.returnsOf(0), Terminated: e.terminations[0]}, nil
}

// evaluate gives the chosen seeds a new evaluation return, which is NaN unless it is finite.
func (l *Learner) evaluate(ctx context.Context, chosen func(*seed) bool) error {
	if l.evaluator == nil || !l.choose(chosen) {
		return nil
	}
	start := time.Now()
	err := l.evaluator.play(ctx, l.machine, l.mask)
	l.evalTime += time.Since(start)
	if err != nil {
		return err
	}
	for i, s := range l.seeds {
		if l.mask[i] == 0 {
			continue
		}
		sum := 0.0
		for _, episode := range l.evaluator.returnsOf(i) {
			sum += episode
		}
		if math.IsInf(sum, 0) {
			sum = math.NaN()
		}
		s.evalReturn, s.evaluated = sum/float64(l.evaluator.episodes), true
		if s.task.Goal {
			s.successRate = float64(l.evaluator.terminations[i]) / float64(l.evaluator.episodes)
		}
	}
	return nil
}
