package ppo

import (
	"context"
	"math"
	"slices"

	"github.com/rltrain/rltrain/engine/internal/learning"
)

// standing is what a seed has left to do after an iteration, which stands whatever becomes of its evaluation.
type standing struct {
	owed bool // an evaluation
	cut  bool // whether the latest one met an episode that did not end
	// ended is whether a training episode has since then. No checkpoint holds it, as a resume begins new episodes.
	ended bool

	held bool // whether line waits for the evaluation
	line learning.Metrics
}

func (s *seed) owes() bool    { return s.owed }
func (s *seed) waiting() bool { return s.owed || s.held }

// skips is whether a seed goes without an evaluation before its last: because no episode of the task has been seen to
// end, or because it would restart training's episodes before any has, so that training would never meet their ends.
func (l *Learner) skips(s *seed) bool {
	endless := s.cut && math.IsNaN(s.trainReturn) && math.IsNaN(s.bestReturn)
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
			learning.ObserverOf(ctx).Warn(s.evalNote())
		}
	}
	return l.keepBest(func(s *seed) bool { return s.improved })
}

func (l *Learner) play(ctx context.Context) error {
	if l.hosted == nil {
		return l.evaluator.play(ctx, l.machine, l.mask)
	}
	// The observer may want to save before any of the user's code runs, even that which closes an environment.
	if err := learning.ObserverOf(ctx).Evaluating(learning.EvalProgress{}); err != nil {
		return err
	}
	return l.takeTurnToEvaluate(ctx, slices.ContainsFunc(l.seeds, func(s *seed) bool { return s.owed && !s.unfinished() }))
}

// judge takes in the evaluation that the seed owed.
func (s *seed) judge(played learning.Evaluation) {
	s.owed, s.cut, s.evalReturn, s.successRate = false, played.Cut > 0, math.NaN(), math.NaN()
	s.ended = false
	sum := 0.0
	for _, episode := range played.Returns {
		sum += episode
	}
	if math.IsNaN(sum) || math.IsInf(sum, 0) {
		if s.cut = false; !s.failed() {
			s.fault = fault{Quantity: faultEvaluation}
		}
		return
	}
	if s.cut {
		return
	}
	s.evalReturn, s.successRate = sum/float64(len(played.Returns)), played.SuccessRate
	if s.improved = s.Config.Eval.Every > 0 && !(s.evalReturn <= s.bestReturn); s.improved {
		s.bestReturn = s.evalReturn
	}
	if s.line.EvalReturn = s.evalReturn; !math.IsNaN(s.successRate) {
		s.values = append(s.line.Values, learning.Value{Name: "eval_success_rate", Value: s.successRate}) //nolint:gocritic // the line's values are these
		s.line.Values = s.values
	}
}

func (s *seed) evalNote() string {
	if !s.cut {
		return ""
	}
	return learning.CutNote(s.task.ID, patience(s.Config.Env.MaxEpisodeSteps))
}
