package results

import (
	"slices"

	"github.com/rltrain/rltrain/engine/internal/stats"
)

// describe gives what an arm shows by itself.
func describe(s *scored) Arm {
	arm := Arm{
		Label: s.Label, N: len(s.Seeds), Seeds: []int64{}, FailedSeeds: []int64{},
		Returns: s.observed(evalReturn), FailureRate: s.failureRate(), Yardstick: s.yardstickNumber,
	}
	for _, seed := range s.Seeds {
		arm.Seeds = append(arm.Seeds, seed.Seed)
		if seed.Failed {
			arm.FailedSeeds = append(arm.FailedSeeds, seed.Seed)
		}
	}
	if returns := s.scores[evalReturn]; returns != nil {
		estimate := s.estimate(evalReturn)
		arm.Mean, arm.Std, arm.CI95 = &estimate.Mean, estimate.Std, estimate.CI95
		arm.IQM, arm.CVaR20 = new(stats.IQM(returns)), new(stats.CVaR20(returns))
	}
	if rates := s.observed(successRate); s.scores[successRate] != nil || slices.ContainsFunc(rates, func(rate *float64) bool { return rate != nil }) {
		arm.SuccessRates = rates
	}
	if s.Algorithm == qLearning && arm.N > 0 {
		arm.Maze = &Maze{
			Success: s.estimate(successRate), Steps: s.estimate(steps), Reward: s.estimate(reward),
			PathEfficiency: s.estimate(pathEfficiency), RewardStability: s.estimate(rewardStability),
		}
	}
	return arm
}

// observed has nil where a seed's score is a stand-in.
func (s *scored) observed(m measure) []*float64 {
	values := make([]*float64, len(s.Seeds))
	for i, seed := range s.Seeds {
		if value := measures[m].of(seed); finite(value) {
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
	if measures[m].share {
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
