package regulate

// Tabular is a Regulator that can also steer Q-learning. That learner calls these methods instead of the hooks, and
// leaves epsilon to the regulator.
type Tabular interface {
	Regulator
	// Memory says what the learner is to remember. It is called once.
	Memory() Memory
	// AfterStep runs once the table has learnt from a step. It may change the rates, within [0, 1], and returns how many
	// remembered transitions to replay.
	AfterStep(s Step, r *Rates) (replays int)
}

// Memory is what Q-learning keeps for a regulator. The zero value is nothing.
type Memory struct {
	// Transitions is how many of the latest steps can be replayed. They are drawn with probability softmax(reward).
	Transitions int
	// VisitDamping makes an update's step size alpha / (1 + VisitDamping * sqrt(visits to its state and action)).
	VisitDamping float64
}

// Step is what Q-learning knows after a step.
type Step struct {
	Reward           float64
	Steps            int // of the episode so far, this one included
	ShortestPath     int // when the episode began
	Ended, Succeeded bool
}

// Rates are Q-learning's chance of a random action, and its step size.
type Rates struct{ Epsilon, Alpha float64 }
