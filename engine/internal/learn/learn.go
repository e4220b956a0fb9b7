// Package learn is what the engine asks of a learner, and what the learners share.
package learn

import (
	"context"

	"github.com/rltrain/rltrain/backend"
)

// Learner trains many seeds side by side. No seed's result depends on the others.
type Learner interface {
	Seeds
	// Iterate does a piece of the work, and returns the lines that it completed, in the order of the seeds. They are
	// valid until the next call. After a cancellation the learner can be saved, and goes on to the same results.
	// It reports to the context's Observer.
	Iterate(ctx context.Context) ([]Metrics, error)
	Close() error
}

// EnvError is the failure of a user's own environment. The learner can be saved after it, as after a cancellation.
type EnvError struct {
	Cause   error
	AtStart bool // whether it came of making the environments, or of their first reset
}

func (e *EnvError) Error() string { return e.Cause.Error() }
func (e *EnvError) Unwrap() error { return e.Cause }

// Seeds is those of a learner's seeds that are kept together, as one run.
type Seeds interface {
	// Init starts them afresh, and Restore from a snapshot. One of the two comes first.
	Init(ctx context.Context) error
	Restore(arrays []backend.Array) error
	// Done is whether every one has finished or failed.
	Done() bool
	// Results lists them in order.
	Results() []Result
	// Snapshot copies all that resuming needs, with the seed axis first.
	Snapshot() ([]backend.Array, error)
	// Policies copies each one's latest or best policy, with the seed axis first. It is nil if no best one is kept.
	Policies(best bool) ([]backend.Array, error)
}

// Metrics is one seed's iteration of PPO, or its episode of Q-learning. A value that does not exist is NaN.
type Metrics struct {
	Slot      int // of the seed among PPO's agents
	Seed      int64
	Iteration int64 // from 0
	Step      int64 // the steps taken by its end

	EpisodeReturn, EpisodeLength float64 // means over the last 100 episodes, before any env.corruption
	EvalReturn                   float64 // only in an iteration that ended with an evaluation

	// Means over the update's minibatches, but ApproxKL over its last epoch's.
	PolicyLoss, ValueLoss, Entropy, ApproxKL, ClipFraction, GradNorm float64

	ExplainedVariance float64 // of the value targets, by the values before the update
	LearningRate      float64 // as used, with the regulators' scale
	Values            []Value // the learner's others, the regulators' as KIND/NAME, and the environment's as info/NAME
}

// Value is a logged number.
type Value struct {
	Name  string
	Value float64
}

// Status is where a seed stands.
type Status string

// The statuses.
const (
	Running  Status = "running"
	Finished Status = "finished"
	Failed   Status = "failed"
)

// Result is how far one seed has come. A figure that does not exist is NaN.
type Result struct {
	Seed         int64
	Status       Status
	Steps        int64
	PlannedSteps int64   // of the whole run; an estimate where it is counted in episodes
	TrainReturn  float64 // as Metrics.EpisodeReturn
	EvalReturn   float64 // of the latest evaluation
	EvalNote     string  // why that gave no return, if the seed is not at fault
	SuccessRate  float64 // PPO's in the latest evaluation, or Q-learning's in training
	Episodes     Episodes
	Metrics      map[string]float64 // of the latest evaluation, by name; nil if it gave none, and valid until the next Iterate
	Best         float64            // eval.metric of the best policy
	StoppedEarly bool               // whether it finished by reaching eval.stop_at
	Fault        string             // why it failed: the quantity and the step

	// These are of a guard.
	Diagnosis     string
	RepairedSteps int64
	Alarmed       bool
}

// Episodes describes all of Q-learning's training episodes, by their count and their means.
type Episodes struct {
	Count                                           int64
	Return, Length, PathEfficiency, RewardStability float64
}
