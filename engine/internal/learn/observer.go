package learn

import "context"

// Observer is told of the work around training that can take long. It is called on the goroutine that called the learner.
type Observer interface {
	// Phase names work that cannot say how far it has come, and "" ends it.
	Phase(name string)
	// Evaluating is called when an evaluation begins, and often while it lasts. The training before it stands, so the
	// learner can be saved meanwhile. An error ends the evaluation, as a cancellation does.
	Evaluating(EvalProgress) error
	Warn(message string)
}

// The phases.
const (
	Making  = "making the environments"
	Closing = "closing the environments"
)

// EvalProgress is how far an evaluation has come, over all of its seeds.
type EvalProgress struct {
	Ended, Episodes int
	Steps           int64
}

type observerKey struct{}

// Observed returns a context under which learners report to the observer.
func Observed(ctx context.Context, o Observer) context.Context {
	return context.WithValue(ctx, observerKey{}, o)
}

// ObserverOf is never nil.
func ObserverOf(ctx context.Context) Observer {
	if o, observed := ctx.Value(observerKey{}).(Observer); observed {
		return o
	}
	return nobody{}
}

type nobody struct{}

func (nobody) Phase(string)                  {}
func (nobody) Evaluating(EvalProgress) error { return nil }
func (nobody) Warn(string)                   {}
