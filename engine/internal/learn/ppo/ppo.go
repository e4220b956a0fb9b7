// Package ppo is Proximal Policy Optimization, written once for every backend and any number of seeds.
//
// This file is an iteration as the host sees it, and programs.go is what each of its stages runs on the device. The equations
// are in advantage.go and loss.go. Package collect gathers the experience, and package cohort keeps the seeds.
package ppo

import (
	"cmp"
	"context"
	"math"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/internal/learn"
	"github.com/rltrain/rltrain/engine/internal/learn/cohort"
	"github.com/rltrain/rltrain/engine/internal/learn/collect"
	"github.com/rltrain/rltrain/nn"
)

// adamEpsilon is the one that Stable-Baselines3 and CleanRL give PPO.
const adamEpsilon = 1e-5

// Learner is a learn.Learner for agents of one shape.
type Learner struct {
	*cohort.Cohort
	*tensors
	programs programs
}

func layOut(s collect.Shape, agents []collect.Agent) *Learner {
	t := newTensors(backend.NewPlan(len(agents)), s)
	l := &Learner{tensors: t, programs: t.compile()}
	l.Cohort = cohort.New(l, t.rollout, agents, // checkpoints hold these names
		nn.Whole("adam.mean", t.optimizer.Mean), nn.Whole("adam.square", t.optimizer.Square), nn.Whole("adam.steps", t.optimizer.Steps))
	return l
}

// Train is one iteration.
func (l *Learner) Train(ctx context.Context) error {
	// Collect experience with the current policy.
	l.Each(l.beforeRollout)
	if err := l.Collect(ctx, l.programs.rollout); err != nil {
		return err
	}

	// Judge each action against the critic's expectation.
	if err := l.Stage(ctx, l.programs.advantages, (*cohort.Seed).Learning); err != nil {
		return err
	}

	// Improve the actor and the critic, in epochs of minibatches.
	l.Each(l.beforeUpdate)
	if err := l.Stage(ctx, l.programs.update, (*cohort.Seed).Learning); err != nil {
		return err
	}
	l.Each(l.afterUpdate)
	return nil
}

// beforeRollout sets the dials from the config and the schedules.
func (l *Learner) beforeRollout(s *cohort.Seed) {
	c, d := &s.Config.PPO, &l.dials.Seeds[s.Slot]
	*d = dials{
		Dials:          d.Dials,
		Gamma:          float32(c.Gamma),
		Lambda:         float32(c.GAELambda),
		KLLimit:        float32(1.5 * c.TargetKL),
		ClipRange:      float32(c.ClipRange * s.Schedule(c.ClipRangeSchedule)),
		ValueClipRange: float32(c.ClipRangeVF),
		ValueWeight:    float32(c.VFCoef),
	}
	d.RewardGamma = float32(cmp.Or(s.Config.Env.RewardGamma, c.Gamma))
	if c.ValueLoss == "cleanrl" {
		d.PessimisticValue = 1
	}
	s.Signals.LearningRate = c.LearningRate * s.Schedule(c.LRSchedule)
}

// beforeUpdate sets the dials that regulators turn.
func (l *Learner) beforeUpdate(s *cohort.Seed) {
	d, g := &l.dials.Seeds[s.Slot], &l.gauges.Seeds[s.Slot]
	s.Signals.TDMean, s.Signals.TDVariance = g.Delta.Mean, g.Delta.Variance
	s.BeforeUpdate()
	if s.Updating() {
		d.Updating = 1
	}
	d.Adam = nn.NewAdamDials(s.LearningRate(), adamEpsilon, s.Config.PPO.MaxGradNorm)
	d.EntropyWeight = float32(s.Config.PPO.EntCoef + s.Knobs.EntropyBonus())
}

// afterUpdate tells the regulators how it went.
func (l *Learner) afterUpdate(s *cohort.Seed) {
	g := &l.gauges.Seeds[s.Slot]
	s.Signals.KL, s.Signals.GradNorm, s.Signals.Entropy = g.EpochKL.Mean(), g.GradNorm.Mean(), g.Totals.Entropy/g.Totals.Count
}

// Report adds PPO's figures to a seed's line.
func (l *Learner) Report(s *cohort.Seed, m *learn.Metrics) {
	g, f := &l.gauges.Seeds[s.Slot], &m.Figures
	f[policyLoss], f[valueLoss], f[clipFraction] = g.Totals.PolicyLoss/g.Totals.Count, g.Totals.ValueLoss/g.Totals.Count, g.Totals.ClipFraction/g.Totals.Count
	f[entropy], f[approxKL], f[gradNorm] = s.Signals.Entropy, s.Signals.KL, s.Signals.GradNorm
	f[explainedVariance], m.LearningRate = math.NaN(), s.LearningRate()
	if g.Target.Variance > 0 {
		f[explainedVariance] = 1 - g.Advantage.Variance/g.Target.Variance
	}
}
