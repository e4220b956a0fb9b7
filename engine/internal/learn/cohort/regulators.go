package cohort

import (
	"context"
	"math"

	"github.com/rltrain/rltrain/engine/internal/learn/collect"
	"github.com/rltrain/rltrain/engine/internal/learn/guard"
	"github.com/rltrain/rltrain/regulate"
)

// beforeRollout forgets the last iteration's signals and knobs.
func (s *Seed) beforeRollout() {
	unknown := math.NaN()
	s.Knobs = regulate.Neutral()
	s.Signals = regulate.Signals{
		Iteration: s.Iterations, LearningRate: unknown, EpisodeReturn: unknown, SuccessRate: unknown, Efficiency: unknown,
		TDMean: unknown, TDVariance: unknown, KL: unknown, GradNorm: unknown, Entropy: unknown,
	}
}

// guardRewards has each seed's guard decide whether its rewards are replaced.
func (c *Cohort) guardRewards(ctx context.Context) error {
	if c.Collector.Estimator == nil {
		return nil
	}
	clear(c.guarded)
	c.Each(func(s *Seed) { c.guarded[s.Slot] = guard.Seed{Guard: s.guard, Iteration: s.Iterations} })
	if err := c.Collector.Estimator.Judge(ctx, c.Machine, c.guarded); err != nil {
		return err
	}
	c.Each(func(s *Seed) {
		if s.guard.Alarmed() {
			s.dials.Alarm = 1
		}
	})
	return nil
}

func (s *Seed) afterRollout() {
	episodes := &s.gauges.Episodes
	s.Signals.Episodes, s.Signals.EpisodeReturn = int(episodes.Finished), episodes.ReportedReturn
	s.Signals.Returns = s.returns[:min(s.Signals.Episodes, len(s.returns))]
	if s.shape.Task.Goal {
		s.Signals.SuccessRate = episodes.Terminated / episodes.Finished
	}
	if s.shape.Task.ShortestPath {
		s.Signals.Efficiency = episodes.Efficiency
	}
	s.consult(regulate.Regulator.BeforeAdvantages)
	s.ClipRewards(s.Knobs.RewardClip())
}

// ClipRewards sets the dial, from the regulators' bound and the normaliser's.
func (s *Seed) ClipRewards(bound float64) {
	if s.Config.Env.NormalizeReward {
		bound = min(bound, s.Config.Env.ClipReward)
	}
	s.dials.RewardClip = float32(bound)
}

// Held is what the knobs came to in the last iteration, for a learner that heeds them in the next.
type Held struct {
	RateScale, RewardClip float64
	Exploration           float64 // NaN unless a regulator asked
	Skipped               float64 // 0 or 1
}

// Hold keeps the knobs as they stand.
func (s *Seed) Hold() {
	level, asked := s.Knobs.Exploration()
	if !asked {
		level = math.NaN()
	}
	s.Held = Held{s.Knobs.RateScale(), s.Knobs.RewardClip(), level, oneIf(s.Knobs.Skipped())}
}

// variables has it saved and rolled back with the regulators' own.
func (h *Held) variables() []regulate.Variable {
	return []regulate.Variable{
		{Name: "knobs.rate_scale", Value: &h.RateScale}, {Name: "knobs.reward_clip", Value: &h.RewardClip},
		{Name: "knobs.exploration", Value: &h.Exploration}, {Name: "knobs.skipped", Value: &h.Skipped},
	}
}

// BeforeUpdate lets the regulators turn the knobs, once the signals have the TD errors.
func (s *Seed) BeforeUpdate() { s.consult(regulate.Regulator.BeforeUpdate) }

// LearningRate is the scheduled one, with the regulators' scale.
func (s *Seed) LearningRate() float64 { return s.Signals.LearningRate * s.Knobs.RateScale() }

// consult lets each regulator turn the knobs, and fails the seed at the first that turns one out of its range, or one that
// the learner lacks.
func (s *Seed) consult(hook func(regulate.Regulator, regulate.Signals, *regulate.Knobs)) {
	for i, regulator := range s.Regulators {
		hook(regulator, s.Signals, &s.Knobs)
		if quantity := s.knobFault(); quantity != collect.FaultNone {
			s.Fault = collect.Fault{Quantity: quantity, Index: int32(i)}
			return
		}
	}
}

func (s *Seed) knobFault() int32 {
	scale, bonus := s.Knobs.RateScale(), s.Knobs.EntropyBonus()
	_, explores := s.Knobs.Exploration() // a level out of range has made the bonus NaN
	switch {
	case !(scale >= 0 && scale <= math.MaxFloat32 && math.Abs(bonus) <= math.MaxFloat32 && s.Knobs.RewardClip() >= 0):
		return collect.FaultKnob
	case s.Lacks.Entropy && s.Knobs.AddedEntropy():
		return collect.FaultEntropyKnob
	case s.Lacks.Exploration && explores:
		return collect.FaultExplorationKnob
	}
	return collect.FaultNone
}

// complete ends the seed's iteration.
func (s *Seed) complete() {
	for _, regulator := range s.Regulators {
		regulator.AfterUpdate(s.Signals)
	}
	s.trainReturn = s.gauges.Episodes.Return
	s.Iterations++
}
