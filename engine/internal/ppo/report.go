package ppo

import "math"

// Metrics is one seed's iteration. A value that does not exist is NaN.
type Metrics struct {
	Seed      int64
	Iteration int64 // from 0
	Step      int64 // the steps taken by its end

	EpisodeReturn, EpisodeLength float64 // means over the last 100 episodes, of clean rewards
	EvalReturn                   float64 // only in an iteration that ended with an evaluation

	// Means over the update's minibatches, but ApproxKL over its last epoch's.
	PolicyLoss, ValueLoss, Entropy, ApproxKL, ClipFraction, GradNorm float64

	ExplainedVariance float64 // of the value targets, by the values before the update
	LearningRate      float64 // as used, with the regulators' scale
	Regulators        []Value
}

// Value is one of a regulator's logged numbers, named KIND/NAME.
type Value struct {
	Name  string
	Value float64
}

func (s *seed) metrics() Metrics {
	s.logged = s.logged[:0]
	for _, variable := range s.variables {
		if variable.Logged {
			s.logged = append(s.logged, Value{variable.Name, *variable.Value})
		}
	}
	g := s.gauges
	m := Metrics{
		Seed: s.Seed, Iteration: s.iterations - 1, Step: s.steps(),
		EpisodeReturn: g.Episodes.Return, EpisodeLength: g.Episodes.Length, EvalReturn: math.NaN(),
		PolicyLoss:   g.Totals.PolicyLoss / g.Totals.Count,
		ValueLoss:    g.Totals.ValueLoss / g.Totals.Count,
		ClipFraction: g.Totals.ClipFraction / g.Totals.Count,
		Entropy:      s.signals.Entropy, ApproxKL: s.signals.KL, GradNorm: s.signals.GradNorm,
		ExplainedVariance: math.NaN(), LearningRate: s.learningRate(), Regulators: s.logged,
	}
	if s.evaluated {
		m.EvalReturn = s.evalReturn
	}
	if g.Target.Variance > 0 {
		m.ExplainedVariance = 1 - g.Advantage.Variance/g.Target.Variance
	}
	return m
}

// Status is where a seed stands.
type Status string

// The statuses.
const (
	Running  Status = "running"
	Finished Status = "finished"
	Failed   Status = "failed"
)

// Result is how far one seed has come. A return that does not exist is NaN.
type Result struct {
	Seed        int64
	Status      Status
	Steps       int64
	TrainReturn float64 // as Metrics.EpisodeReturn
	EvalReturn  float64 // of the latest evaluation
	Fault       string  // why it failed: the quantity and the step
}

// Results lists the seeds in the order of the agents.
func (l *Learner) Results() []Result {
	results := make([]Result, len(l.seeds))
	for i, s := range l.seeds {
		results[i] = Result{Seed: s.Seed, Status: Running, Steps: s.steps(), TrainReturn: s.trainReturn, EvalReturn: s.evalReturn}
		switch {
		case s.failed():
			results[i].Status, results[i].Fault = Failed, l.describeFault(s)
		case !s.unfinished():
			results[i].Status = Finished
		}
	}
	return results
}
