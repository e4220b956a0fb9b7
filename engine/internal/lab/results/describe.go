package results

import (
	"slices"

	"github.com/rltrain/rltrain/engine/internal/lab/stats"
)

// describe gives what an arm shows by itself.
func describe(s *scored) Arm {
	arm := Arm{
		Label: s.Label, N: len(s.Seeds), Seeds: []int64{}, FailedSeeds: []int64{},
		FailureRate: s.failureRate(), Yardstick: s.yardstickNumber, Metrics: averages(s.Seeds), Stopping: s.stopping(),
	}
	for _, seed := range s.Seeds {
		arm.Seeds = append(arm.Seeds, seed.Seed)
		if seed.Failed {
			arm.FailedSeeds = append(arm.FailedSeeds, seed.Seed)
		}
	}
	r := s.summary(evalReturn)
	arm.Returns, arm.Mean, arm.Std, arm.IQM, arm.CVaR20, arm.CI95 = r.Values, r.Mean, r.Std, r.IQM, r.CVaR20, r.CI95
	if s.Metric != "" {
		arm.Score = new(s.summary(chosen))
	}
	if rates := s.observed(successRate); s.scores[successRate] != nil || slices.ContainsFunc(rates, func(rate *float64) bool { return rate != nil }) {
		arm.SuccessRates = rates
	}
	if s.JudgedInTraining() && arm.N > 0 {
		arm.Maze = &Maze{
			Success: s.estimate(successRate), Steps: s.estimate(steps), Reward: s.estimate(reward),
			PathEfficiency: s.estimate(pathEfficiency), RewardStability: s.estimate(rewardStability),
		}
	}
	return arm
}

func (s *scored) summary(m measure) Score {
	score := Score{Values: s.observed(m)}
	if g, scores := s.gauge(m), s.scores[m]; scores != nil {
		estimate := s.estimate(m)
		score.Mean, score.Std, score.CI95 = &estimate.Mean, estimate.Std, estimate.CI95
		score.IQM, score.CVaR20 = new(stats.IQM(scores)), &g.gains([]float64{stats.CVaR20(g.gains(scores))})[0]
	}
	return score
}

// observed has nil where a seed's score is a stand-in.
func (s *scored) observed(m measure) []*float64 {
	g, values := s.gauge(m), make([]*float64, len(s.Seeds))
	for i, seed := range s.Seeds {
		if value := g.of(seed); finite(value) {
			values[i] = &value
		}
	}
	return values
}

func (s *scored) estimate(m measure) Estimate {
	scores := s.scores[m]
	switch len(scores) {
	case 0:
		return Estimate{}
	case 1:
		return Estimate{Mean: scores[0]}
	}
	low, high := stats.MeanInterval(scores)
	if s.gauge(m).share {
		low, high = max(low, 0), min(high, 1)
	}
	return Estimate{Mean: stats.Mean(scores), Std: new(stats.Std(scores)), CI95: &Interval{low, high}}
}

func (s *scored) failureRate() *float64 {
	returns := s.scores[evalReturn]
	hasThreshold := s.FailureBelow != nil && returns != nil
	failures := 0
	for i, seed := range s.Seeds {
		if seed.Failed || (hasThreshold && returns[i] < *s.FailureBelow) {
			failures++
		}
	}
	if !hasThreshold && failures == 0 {
		return nil
	}
	return new(float64(failures) / float64(len(s.Seeds)))
}
