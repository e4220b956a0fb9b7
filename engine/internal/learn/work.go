package learn

// Work is the size of all that one learner will do, from which a backend is chosen. Its counts can pass an int64.
type Work struct {
	// Operations is the arithmetic of all seeds, with two for a multiply-add. Cores is how many it could keep busy.
	Operations, Cores float64
	// Updates and Steps are how many minibatches, and how many steps of the environments, must follow one another.
	// Seeds and environments that go side by side count once.
	Updates, Steps float64
	// StepOperations is the arithmetic of a step of one built-in environment.
	StepOperations float64
	// Hosted is whether the environments run on the host, whichever the backend.
	Hosted bool
}
