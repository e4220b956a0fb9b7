package ppo

import (
	"context"
	"math"
	"slices"

	"github.com/rltrain/rltrain/engine/internal/learn"
	"github.com/rltrain/rltrain/engine/internal/learn/metric"
)

// standing is what a seed has left to do after an iteration, which stands whatever becomes of its evaluation.
type standing struct {
	owed bool // an evaluation
	cut  bool // whether the latest one met an episode that did not end
	// ended is whether a training episode has since then. No checkpoint holds it, as a resume begins new episodes.
	ended bool

	held bool // whether line waits for the evaluation
	line learn.Metrics
}

func (s *seed) owes() bool    { return s.owed }
func (s *seed) waiting() bool { return s.owed || s.held }

// skips is whether a seed goes without an evaluation before its last: because no episode of the task has been seen to
// end, or because it would restart training's episodes before any has, so that training would never meet their ends.
func (l *Learner) skips(s *seed) bool {
	endless := s.cut && math.IsNaN(s.trainReturn) && math.IsNaN(s.card.Best)
	return s.unfinished() && (endless || l.takeTurns && !s.ended)
}

// evaluate plays the evaluations that are owed. After an error they all still are.
func (l *Learner) evaluate(ctx context.Context) error {
	if !l.choose((*seed).owes) {
		return nil
	}
	if err := l.play(ctx); err != nil {
		return err
	}
	for _, s := range l.seeds {
		if s.improved = false; !s.owed {
			continue
		}
		s.judge(l.evaluator.played(s.slot))
		if s.cut && !l.warnedOfCut {
			l.warnedOfCut = true
			learn.ObserverOf(ctx).Warn(s.evalNote())
		}
	}
	return l.keepBest(func(s *seed) bool { return s.improved })
}

func (l *Learner) play(ctx context.Context) error {
	if l.hosted == nil {
		return l.evaluator.play(ctx, l.machine, l.mask)
	}
	// The observer may want to save before any of the user's code runs, even that which closes an environment.
	if err := learn.ObserverOf(ctx).Evaluating(learn.EvalProgress{}); err != nil {
		return err
	}
	return l.takeTurnToEvaluate(ctx, slices.ContainsFunc(l.seeds, func(s *seed) bool { return s.owed && !s.unfinished() }))
}

// judge takes in the evaluation that the seed owed.
func (s *seed) judge(played learn.Evaluation) {
	s.owed, s.cut, s.ended = false, played.Cut > 0, false
	sum := 0.0
	for _, episode := range played.Returns {
		sum += episode
	}
	finite := !math.IsNaN(sum) && !math.IsInf(sum, 0)
	if s.cut = s.cut && finite; !finite && !s.failed() {
		s.fault = fault{Quantity: faultEvaluation}
	}
	if s.cut || !finite {
		played.Samples = nil
	}
	s.improved = s.card.Enter(played.Samples)
	s.values = s.card.AppendLogged(s.line.Values)
	s.line.EvalReturn, s.line.Values = s.card.Latest(metric.Return), s.values
}

// Reevaluate makes the seeds that have had an evaluation owe another, of their latest policies, and reports whether any has.
// It follows a Restore under another eval.metric, before any best policy has been chosen.
func (p *part) Reevaluate() (some bool) {
	for _, s := range p.seeds {
		if s.card.Metrics != nil && !s.failed() {
			s.owed, s.card.Reached, some = true, false, true
		}
	}
	return some
}

func (s *seed) evalNote() string {
	if !s.cut {
		return ""
	}
	return learn.CutNote(s.task.ID, patience(s.Config.Env.MaxEpisodeSteps))
}
