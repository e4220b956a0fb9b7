package envs

import "math/rand/v2"

// Env is one copy of an environment that a program adds with [Register]. It may also be a [Masker], a [Reporter], a
// [Curriculum] or an [io.Closer].
//
// The calls to one Env never overlap, though they may come from different goroutines. Different copies are called at the
// same time, so they must share nothing that changes. The slices that a method is given are valid until it returns. An
// error or a panic ends the training or the evaluation, and only Close is called after it.
type Env interface {
	// Spaces says what the policy sees and does. It is called once, and must depend only on the options.
	Spaces() Spaces
	// Reset begins an episode, and writes its first observation over zeros. Step may go on drawing from random, which is
	// this copy's own. A run repeats exactly if an episode depends on nothing but those numbers and the actions.
	Reset(random *rand.Rand, observation []float32) error
	// Step applies an action, and writes the next observation over zeros, even if the episode ends there. A continuous
	// action is within its bounds, and a discrete one is a whole number from 0.
	Step(action, observation []float32) (Outcome, error)
}

// Spaces is the shape of an environment's observations and actions. Set one of Choices, MultiChoices, or Low and High.
type Spaces struct {
	// Observations is how many numbers the policy sees at each step.
	Observations int
	// Choices is how many values an action of one discrete number has.
	Choices int
	// MultiChoices is how many values each of an action's several discrete numbers has.
	MultiChoices []int
	// Low and High bound each number of a continuous action. They may be infinite.
	Low, High []float32
}

// Outcome is what a step gives beside the observation.
type Outcome struct {
	Reward float64
	// Terminated ends the episode in a state from which nothing more can be earned, such as a goal or a fall.
	Terminated bool
	// Truncated cuts the episode short, so the value of its last observation still counts. The time limit needs no help
	// from Step.
	Truncated bool
}

// Masker is an [Env] with discrete actions, of which only some are allowed at a time.
type Masker interface {
	// Mask sets to true the choices that the latest observation allows: at least one for each number of the action.
	// Under MultiChoices, the choices of one number follow those of the one before. It is not called where an episode has
	// ended, except by DQN after a truncation. A mask that leaves no choice there, or a panic, allows everything.
	Mask(allowed []bool)
}

// Curriculum is an [Env] that can make its task easier early in training.
type Curriculum interface {
	// SetProgress is called before each Reset under env.curriculum, with how far the seed's training has come, from 0 to 1.
	// In evaluation that is 1. Without the key it is never called, so a new copy should be as it is at 1.
	SetProgress(progress float64)
}

// Reporter is an [Env] with numbers of its own for the metrics, which hold each name's mean over steps as info/NAME,
// and the mean of its last value in each episode as final/NAME.
type Reporter interface {
	// Report is called after each step, before any reset. It may give different names, or none, each time. Values that are
	// not finite are dropped, and more than 4,096 names, or one of over 1,000 characters, is an error. An episode's last
	// "is_success" says whether it succeeded.
	Report(add func(name string, value float64))
}
