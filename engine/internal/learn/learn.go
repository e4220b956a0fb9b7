// Package learn is what the engine asks of an [Algorithm] and of its learners, and what they share.
package learn

import (
	"context"
	"errors"
	"time"

	"github.com/rltrain/rltrain/backend"
)

// Learner trains many seeds side by side. No seed's result depends on the others.
type Learner interface {
	Seeds
	// Iterate does a piece of the work, and returns the lines that it completed, in the order of the seeds. They are
	// valid until the next call. After a cancellation the learner can be saved, and goes on to the same results.
	// It reports to the context's Observer.
	Iterate(ctx context.Context) ([]Metrics, error)
	// Part is so many of the seeds from the first on: one run of a batch. Its snapshots are those of a learner of these alone.
	Part(first, count int) Seeds
	Close() error
}

// Profiler is a learner that says where its time goes.
type Profiler interface {
	// StageTimes is over all iterations so far.
	StageTimes() StageTimes
	// Operations is the networks' in the latest iteration, over all seeds, with two for a multiply-add.
	Operations() float64
}

// StageTimes is how long the device's stages have taken, with their transfers.
type StageTimes struct {
	Rollout, Advantages, Update time.Duration
	// Joint is whether playing and learning are one program, so that Update has the time of both.
	Joint bool
}

// ErrTooLarge matches the refusal of work that does not fit in memory. Nothing large has been allocated.
var ErrTooLarge = errors.New("too large")

// TooLarge is such an error, with its text.
type TooLarge string

func (e TooLarge) Error() string { return string(e) }
func (TooLarge) Unwrap() error   { return ErrTooLarge }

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

// Starter is Seeds that can start from another run's policies, as they must if their algorithm accepts init_from.
type Starter interface {
	// SetPolicies follows Init, and takes arrays like those of Policies.
	SetPolicies([]backend.Array) error
}

// Reevaluator is Seeds whose evaluations so far may have lacked a metric that they are judged by now.
type Reevaluator interface {
	// Reevaluate follows Restore, and reports whether any seed is to be evaluated again.
	Reevaluate() bool
}

// MaxFigures is the room that a line has for an algorithm's Columns. Further numbers go in its Values.
const MaxFigures = 8

// Metrics is a line of the log: one seed's iteration, or its episode. A value that does not exist is NaN.
type Metrics struct {
	Slot      int // of the seed among a batch's
	Seed      int64
	Iteration int64 // from 0
	Step      int64 // the steps taken by its end

	EpisodeReturn, EpisodeLength float64 // means over the last 100 episodes, before any env.corruption
	EvalReturn                   float64 // only in an iteration that ended with an evaluation

	Figures      [MaxFigures]float64 // the algorithm's own, which its Columns name
	LearningRate float64             // as used, with the regulators' scale
	Values       []Value             // the learner's others, the regulators' as KIND/NAME, and the environment's as info/NAME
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
	SuccessRate  float64 // in the latest evaluation, or under Results.JudgedInTraining in training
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

// Episodes describes all of a seed's training episodes, by their count and their means, if it is judged by them.
type Episodes struct {
	Count                                           int64
	Return, Length, PathEfficiency, RewardStability float64
}
