package cohort

import (
	"math"

	"github.com/rltrain/rltrain/engine/internal/learn"
	"github.com/rltrain/rltrain/engine/internal/learn/collect"
	"github.com/rltrain/rltrain/engine/internal/learn/metric"
)

// beginLine fills in what the line of every algorithm has.
func (s *Seed) beginLine() {
	s.values = append(learn.AppendValues(s.values[:0], s.logged), s.Infos...)
	s.line = learn.Metrics{
		Slot: s.Slot, Seed: s.Seed, Iteration: s.Iterations - 1, Step: s.Steps(),
		EpisodeReturn: s.gauges.Episodes.Return, EpisodeLength: s.gauges.Episodes.Length, EvalReturn: math.NaN(), Values: s.values,
	}
}

// Results lists the seeds in the order of the agents.
func (p *part) Results() []learn.Result {
	results := make([]learn.Result, len(p.Seeds))
	for i, s := range p.Seeds {
		results[i] = learn.Result{
			Seed: s.Seed, Status: learn.Running, Steps: s.Steps(), PlannedSteps: s.Planned * int64(s.shape.Samples()),
			TrainReturn: s.trainReturn, EvalReturn: s.card.Latest(metric.Return), EvalNote: s.evalNote(),
			SuccessRate: s.card.Latest(metric.SuccessRate), Metrics: s.card.Metrics, Best: s.card.Best,
		}
		if s.guard != nil {
			results[i].Diagnosis, results[i].RepairedSteps, results[i].Alarmed = s.diagnosis(), s.guard.RepairedSteps(), s.guard.Alarmed()
		}
		switch {
		case s.waiting():
		case s.Failed():
			results[i].Status, results[i].Fault, results[i].PlannedSteps = learn.Failed, s.shape.DescribeFault(&s.inTraining), s.Steps()
		case s.card.Reached:
			results[i].Status, results[i].StoppedEarly, results[i].PlannedSteps = learn.Finished, true, s.Steps()
		case !s.unfinished():
			results[i].Status = learn.Finished
		}
	}
	return results
}

// diagnosis is the guard's. That rests on whole iterations, so it knows nothing of one in which the seed failed.
func (s *Seed) diagnosis() string {
	title := learn.Of(s.Config).Title
	switch s.Fault.Quantity {
	case collect.FaultNone:
		return s.guard.Diagnosis(title)
	case collect.FaultReward:
		return s.guard.DiagnosisBefore(title, "A reward was not finite, which guard does not repair, and the seed failed.")
	default:
		return s.guard.DiagnosisBefore(title, "The seed failed, and guard cannot say whether its last rewards were the cause.")
	}
}
