package ppo

import (
	"math"

	"github.com/rltrain/rltrain/engine/internal/learn"
	"github.com/rltrain/rltrain/engine/internal/learn/metric"
)

func (s *seed) metrics() learn.Metrics {
	s.values = append(learn.AppendValues(s.values[:0], s.logged), s.infos...)
	g := s.gauges
	m := learn.Metrics{
		Slot: s.slot, Seed: s.Seed, Iteration: s.iterations - 1, Step: s.steps(),
		EpisodeReturn: g.Episodes.Return, EpisodeLength: g.Episodes.Length, EvalReturn: math.NaN(),
		PolicyLoss:   g.Totals.PolicyLoss / g.Totals.Count,
		ValueLoss:    g.Totals.ValueLoss / g.Totals.Count,
		ClipFraction: g.Totals.ClipFraction / g.Totals.Count,
		Entropy:      s.signals.Entropy, ApproxKL: s.signals.KL, GradNorm: s.signals.GradNorm,
		ExplainedVariance: math.NaN(), LearningRate: s.learningRate(), Values: s.values,
	}
	if g.Target.Variance > 0 {
		m.ExplainedVariance = 1 - g.Advantage.Variance/g.Target.Variance
	}
	return m
}

// Results lists the seeds in the order of the agents.
func (p *part) Results() []learn.Result {
	results := make([]learn.Result, len(p.seeds))
	for i, s := range p.seeds {
		results[i] = learn.Result{
			Seed: s.Seed, Status: learn.Running, Steps: s.steps(), PlannedSteps: s.Config.Iterations() * int64(s.Config.RolloutSize()),
			TrainReturn: s.trainReturn, EvalReturn: s.card.Latest(metric.Return), EvalNote: s.evalNote(),
			SuccessRate: s.card.Latest(metric.SuccessRate), Metrics: s.card.Metrics, Best: s.card.Best,
		}
		if s.guard != nil {
			results[i].Diagnosis, results[i].RepairedSteps, results[i].Alarmed = s.diagnosis(), s.guard.RepairedSteps(), s.guard.Alarmed()
		}
		switch {
		case s.waiting():
		case s.failed():
			results[i].Status, results[i].Fault, results[i].PlannedSteps = learn.Failed, p.learner.describeFault(s), s.steps()
		case s.card.Reached:
			results[i].Status, results[i].StoppedEarly, results[i].PlannedSteps = learn.Finished, true, s.steps()
		case !s.unfinished():
			results[i].Status = learn.Finished
		}
	}
	return results
}
