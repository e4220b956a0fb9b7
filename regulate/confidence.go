package regulate

func init() { Register("confidence", newConfidence) }

// confidence explores the less, the higher its score is.
type confidence struct {
	Hooks
	score                                         *score
	low, high, minEpsilon, maxEpsilon, maxEntropy float64

	epsilon float64
}

func newConfidence(s *Settings) Regulator {
	c := &confidence{score: newScore(s), maxEntropy: s.Number("max_entropy", 0.02, 0, 1000)}
	c.low, c.high = s.Number("min_confidence", 0.3, 0, 1), s.Number("max_confidence", 0.7, 0, 1)
	s.requireOrder("confidence", c.low, c.high)
	c.minEpsilon, c.maxEpsilon = s.Number("min_epsilon", 0.3, 0, 1), s.Number("max_epsilon", 1, 0, 1)
	s.requireOrder("epsilon", c.minEpsilon, c.maxEpsilon)
	c.epsilon = c.maxEpsilon
	return c
}

// adapt jumps at both thresholds, as the paper's rule does.
func (c *confidence) adapt() {
	switch score := c.score.confidence; {
	case !under(c.low, score):
		c.epsilon = c.maxEpsilon
	case !under(score, c.high):
		c.epsilon = c.minEpsilon
	default:
		c.epsilon = c.minEpsilon + float64((c.maxEpsilon-c.minEpsilon)*(1-score))
	}
}

func (c *confidence) Memory() Memory { return Memory{} }

func (c *confidence) AfterStep(s Step, r *Rates) int {
	c.score.observeStep(s)
	c.adapt()
	r.Epsilon = c.epsilon
	return 0
}

func (c *confidence) BeforeUpdate(s Signals, k *Knobs) {
	if c.score.observeIteration(s) {
		c.adapt()
	}
	k.Explore(c.epsilon, c.maxEntropy)
}

func (c *confidence) Variables() []Variable {
	return append(c.score.variables(), Variable{Name: "epsilon", Value: &c.epsilon, Logged: true})
}
