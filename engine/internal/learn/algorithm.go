package learn

import (
	"context"
	"slices"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/policy/blueprint"
	"github.com/rltrain/rltrain/envs/host"
	"github.com/rltrain/rltrain/envs/task"
	"github.com/rltrain/rltrain/nn"
)

// Algorithm is all that the rest of the engine knows of a way to learn. Only fields that say so may be left out.
type Algorithm struct {
	// Name is the value of the key algorithm, and Title what a report calls it.
	Name, Title string

	Settings Settings
	Training Training
	Policy   Policy
	Results  Results
}

// Training makes learners, and says beforehand what they will take. Its functions are given valid configs.
type Training struct {
	// New makes one learner for all seeds of the runs, which have one Shape.
	New func(b backend.Backend, runs ...*config.Config) (Learner, error)
	// Memory is how many bytes New would take, on the device and the host together. Both may fail with ErrTooLarge.
	Memory func(b backend.Backend, runs ...*config.Config) (int64, error)
	Length func(*config.Config) Length
	// Shape is the same for configs that can share a learner. If it is nil, none can.
	Shape func(*config.Config) (string, error)
	// Work is the size of the runs' programs. It is nil for an algorithm that has none, and computes in plain Go: that takes
	// only its threads from the CPU backend, and has the same bytes everywhere. Any other's learner is a Profiler.
	Work func(runs ...*config.Config) (Work, error)
	// Trial, unless it is nil, changes a config into one that is quick to time, costs as much for each step, and cannot fail.
	Trial func(*config.Config)
}

// UsesBackend is whether the choice of a backend means anything to the algorithm.
func (t *Training) UsesBackend() bool { return t.Work != nil }

// Length is how long one seed trains, unless it fails or reaches eval.stop_at.
type Length struct {
	// Steps is in whole iterations of IterationSteps each.
	Steps, IterationSteps int64
	// Episodes, unless it is 0, ends the run instead. Steps is then an upper bound, and an iteration has no fixed size.
	Episodes int64
	// Idle is how many steps pass before any learning.
	Idle int64
}

// Policy reads what a learner's Policies gave. Its functions take one seed's arrays, unless they say otherwise.
type Policy struct {
	// Noun begins a sentence about one, as "a table of q-learning" does.
	Noun string
	// Stochastic is whether it has a distribution to sample actions from.
	Stochastic bool
	// Inputs, unless it is nil, describes what it rests on in a task, in the place of the task's spaces. A policy fits
	// all tasks of one description.
	Inputs func(*task.Task) string

	// Evaluate plays policies as training's evaluations do. The backend is nil unless Training uses one. An error of one play
	// is a *PlayError.
	Evaluate func(ctx context.Context, b backend.Backend, plays []Play, stochastic bool, watch Watch) ([]Evaluation, error)
	// FromSnapshot gives what Policies would after a Restore: those of all seeds.
	FromSnapshot func(c *config.Config, snapshot []backend.Array, best bool) ([]backend.Array, error)

	// One of these two describes it to the Actor and the exports. Network gives the actor's shape, and its arrays for
	// actions that are yet to be rescaled by r.
	Network func(c *config.Config, arrays []backend.Array, r host.Rescaling) (nn.Architecture, []backend.Array, error)
	Table   func(t *task.Task, arrays []backend.Array) (*blueprint.Table, error)

	// Metadata is what a reader of a policy file needs beside the arrays, the seed and the environment.
	Metadata func(*config.Config) map[string]string
	// Export, unless it is nil, gives the arrays for a file that is read without its run, and adds to its metadata.
	Export func(c *config.Config, t *task.Task, arrays []backend.Array, metadata map[string]string) []backend.Array
}

// Results says what a learner's Metrics and Result mean.
type Results struct {
	// Columns are the algorithm's own keys in a line of the log, in order.
	Columns []Column
	// Charts draw them in a run's report.
	Charts []Chart
	// EpisodeLines is whether a line is one episode, so that curves go by the episode and not by the step.
	EpisodeLines bool
	// JudgedInTraining is whether a seed counts by its training episodes, in Result.Episodes and Result.SuccessRate, and not
	// by its last evaluation. A study compares no two algorithms that differ in this.
	JudgedInTraining bool
}

// Column logs one of Metrics.Figures, as a float32.
type Column struct {
	Key    string
	Figure int
	// Tag is its name in TensorBoard, which is Stable-Baselines3's if that has one. Negated is whether that has the other sign.
	Tag     string
	Negated bool
}

// Chart is a stack of curves over training. File names it without an extension.
type Chart struct {
	File, Title, Caption string
	Panels               []Panel
}

// Panel is the curve of a key of the log, on a linear or a logarithmic axis.
type Panel struct {
	Label, Key string
	Log        bool
}

var registered []*Algorithm

// Register is for the package algorithms, as the program starts. The first to be registered is the default.
func Register(a *Algorithm) { registered = append(registered, a) }

// Algorithms lists them in the order of their registration. Callers must not change it.
func Algorithms() []*Algorithm { return registered }

// Names lists theirs.
func Names() (names []string) {
	for _, a := range registered {
		names = append(names, a.Name)
	}
	return names
}

// Named takes a name in its canonical spelling. Any other gives the default, which a config has until its own is accepted.
func Named(name string) *Algorithm {
	return registered[max(slices.IndexFunc(registered, func(a *Algorithm) bool { return a.Name == name }), 0)]
}

// Of is a config's algorithm.
func Of(c *config.Config) *Algorithm { return Named(c.Algorithm) }

// LengthOf takes a valid config.
func LengthOf(c *config.Config) Length { return Of(c).Training.Length(c) }

// Fits returns a check that a backend can take each of the batches, one at a time.
func Fits(batches ...[]*config.Config) func(backend.Backend) error {
	return func(b backend.Backend) error {
		for _, runs := range batches {
			if _, err := Of(runs[0]).Training.Memory(b, runs...); err != nil {
				return err
			}
		}
		return nil
	}
}
