package regulate

import (
	"math"
	"slices"
)

// score is the confidence of "Reflect-to-Explore" (Zhou): a weighted sum of efficiency, stability and success. It
// follows either Q-learning's steps or another learner's iterations.
type score struct {
	weights                                    struct{ efficiency, stability, success float64 }
	confidence, efficiency, stability, success float64

	rewards             window // of steps, or the mean returns of iterations
	successes, episodes window // counts for each episode, or for each iteration

	// By iterations only.
	lowest, highest float64 // of the mean returns
	returns         window  // of episodes, for their median
	scratch         []float64
}

func newScore(s *Settings) *score {
	nan, outcomes := math.NaN(), s.Integer("success_window", 10, 1, 1000)
	c := &score{
		rewards: newWindow(s.Integer("stability_window", 8, 1, 1000)), successes: newWindow(outcomes), episodes: newWindow(outcomes),
		returns:    newWindow(s.Integer("median_window", 100, 1, 1000)),
		confidence: nan, efficiency: nan, stability: nan, success: nan, lowest: nan, highest: nan,
	}
	c.weights.efficiency = s.Number("efficiency_weight", 0.3, 0, 1)
	c.weights.stability = s.Number("stability_weight", 0.3, 0, 1)
	c.weights.success = s.Number("success_weight", 0.4, 0, 1)
	return c
}

func (c *score) observeStep(s Step) {
	c.rewards.push(s.Reward)
	if s.Ended {
		c.episodes.push(1)
		c.successes.push(count(s.Succeeded))
	}
	c.combine(min(1, float64(s.ShortestPath)/float64(s.Steps)), 1)
}

// observeIteration returns false, and changes nothing, if no episode ended.
func (c *score) observeIteration(s Signals) bool {
	if s.Episodes == 0 || !known(s.EpisodeReturn) {
		return false
	}
	if math.IsNaN(c.lowest) {
		c.lowest, c.highest = s.EpisodeReturn, s.EpisodeReturn
	}
	c.lowest, c.highest = min(c.lowest, s.EpisodeReturn), max(c.highest, s.EpisodeReturn)
	span := c.highest - c.lowest
	if span == 0 { // all returns so far are alike, and scale to 0
		span = 1
	}
	if !known(s.Efficiency) {
		s.Efficiency = (s.EpisodeReturn - c.lowest) / span
	}
	if !known(s.SuccessRate) {
		s.SuccessRate = c.shareAtTheMedian(s.Returns)
	}
	c.rewards.push(s.EpisodeReturn)
	c.episodes.push(float64(s.Episodes))
	c.successes.push(float64(s.Episodes) * s.SuccessRate)
	c.combine(s.Efficiency, span)
	return true
}

// shareAtTheMedian compares returns with the median of those before them, and the very first with their own.
func (c *score) shareAtTheMedian(returns []float64) (share float64) {
	if len(returns) == 0 {
		return 0
	}
	if c.scratch = append(c.scratch[:0], c.returns.filled()...); len(c.scratch) == 0 {
		c.scratch = append(c.scratch, returns...)
	}
	middle := median(c.scratch)
	for _, x := range returns {
		share += count(x >= middle)
	}
	c.returns.push(returns...)
	return share / float64(len(returns))
}

// combine measures the rewards' deviation in the given unit.
func (c *score) combine(efficiency, unit float64) {
	c.efficiency = efficiency
	c.stability = 1 / (1 + math.Sqrt(c.rewards.filled().variance())/unit)
	c.success = c.successes.filled().sum() / max(c.episodes.filled().sum(), 1)
	c.confidence = float64(c.weights.efficiency*c.efficiency) + float64(c.weights.stability*c.stability) + float64(c.weights.success*c.success)
}

func (c *score) variables() []Variable {
	return slices.Concat([]Variable{
		{Name: "confidence", Value: &c.confidence, Logged: true},
		{Name: "efficiency", Value: &c.efficiency, Logged: true},
		{Name: "stability", Value: &c.stability, Logged: true},
		{Name: "success", Value: &c.success, Logged: true},
		{Name: "lowest_return", Value: &c.lowest},
		{Name: "highest_return", Value: &c.highest},
	}, c.rewards.variables("reward"), c.successes.variables("successes"), c.episodes.variables("episodes"), c.returns.variables("return"))
}

func count(happened bool) float64 {
	if happened {
		return 1
	}
	return 0
}
