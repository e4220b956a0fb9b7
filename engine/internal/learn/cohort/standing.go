package cohort

import (
	"context"
	"math"
	"slices"

	"github.com/rltrain/rltrain/engine/internal/learn"
	"github.com/rltrain/rltrain/engine/internal/learn/collect"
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

func (s *Seed) owes() bool    { return s.owed }
func (s *Seed) waiting() bool { return s.owed || s.held }

// skips is whether a seed goes without an evaluation before its last: because no episode of the task has been seen to
// end, or because it would restart training's episodes before any has, so that training would never meet their ends.
func (c *Cohort) skips(s *Seed) bool {
	endless := s.cut && math.IsNaN(s.trainReturn) && math.IsNaN(s.card.Best)
	return s.unfinished() && (endless || c.Collector.TakesTurns() && !s.ended)
}

// evaluate plays the evaluations that are owed. After an error they all still are.
func (c *Cohort) evaluate(ctx context.Context) error {
	if !c.choose((*Seed).owes) {
		return nil
	}
	last := slices.ContainsFunc(c.Seeds, func(s *Seed) bool { return s.owed && !s.unfinished() })
	if err := c.Collector.Evaluate(ctx, c.Machine, c.mask, last, c.trained()); err != nil {
		return err
	}
	for _, s := range c.Seeds {
		if s.improved = false; !s.owed {
			continue
		}
		s.judge(c.Collector.Played(s.Slot))
		if s.cut && !c.warnedOfCut {
			c.warnedOfCut = true
			learn.ObserverOf(ctx).Warn(s.evalNote())
		}
	}
	return c.keepBest(func(s *Seed) bool { return s.improved })
}

// judge takes in the evaluation that the seed owed.
func (s *Seed) judge(played learn.Evaluation) {
	s.owed, s.cut, s.ended = false, played.Cut > 0, false
	sum := 0.0
	for _, episode := range played.Returns {
		sum += episode
	}
	finite := !math.IsNaN(sum) && !math.IsInf(sum, 0)
	if s.cut = s.cut && finite; !finite && !s.Failed() {
		s.Fault = collect.Fault{Quantity: collect.FaultEvaluation}
		if played.Failure.Code != 0 {
			s.Fault.Quantity, s.Failure = collect.FaultEvaluatedScript, played.Failure
		}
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
	for _, s := range p.Seeds {
		if s.card.Metrics != nil && !s.Failed() {
			s.owed, s.card.Reached, some = true, false, true
		}
	}
	return some
}

func (s *Seed) evalNote() string {
	if !s.cut {
		return ""
	}
	return s.shape.CutNote(s.Config)
}
