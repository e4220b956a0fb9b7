package learning

import (
	"errors"
	"fmt"
	"image"

	"github.com/dustin/go-humanize"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/metric"
)

// EvalEnvs numbers the episodes of an evaluation: episode i is environment i mod EvalEnvs's episode i / EvalEnvs, so
// its start depends neither on the learner nor on how many are asked for.
const EvalEnvs = 128

// Play is a stored policy on Config.Eval.Episodes episodes of Config.EvalEnv(). What it gives does not depend on the
// plays beside it.
type Play struct {
	Config      *config.Config
	Arrays      []backend.Array // one seed's share of Policies, with no seed axis
	EpisodeSeed int64           // what the episodes are drawn from, whatever Config.Eval.Seed is
}

// Watch is shown the first play of an evaluation, and changes none of its figures. Any function may be nil. What one is
// given is valid only during the call, and its error ends the evaluation.
type Watch struct {
	// State is shown a built-in environment's first episode: the state that it begins in, and the one after each step.
	State func(state []float32)
	// Picture is shown the same moments of a gym: environment, until it wants no more.
	Picture func(picture *image.RGBA, framesPerSecond float64) (more bool, err error)
	// Step is shown each step of every episode. Those of one episode come in order, but episodes may interleave.
	Step func(Step) error
}

// Step is one step of an evaluation.
type Step struct {
	Episode, Number int       // both from 0
	Observation     []float32 // what the action was chosen for: flattened, and not normalised
	Control         []float32 // the action, as host.Frame has it
	Reward          float64
	Info            []Value // the finite numbers that the step reported, without "info/"
	Last            bool    // whether the episode ends here
}

// Evaluation is the episodes that a policy played.
type Evaluation struct {
	Returns     []float64
	SuccessRate float64 // NaN if the task has no goal, and no episode said whether it succeeded
	// Samples holds every metric that exists by its name, the return and the success rate included.
	Samples map[string]metric.Sample
	// Cut, unless it is 0, is the steps after which an episode had still not ended. The other fields then mean nothing.
	Cut int64
}

// ErrNoReturn matches the error of an evaluation that was played, and was cut or not finite.
var ErrNoReturn = errors.New("no return")

// NoReturn is such an error, with its text.
type NoReturn string

func (e NoReturn) Error() string { return string(e) }
func (NoReturn) Unwrap() error   { return ErrNoReturn }

// CutNote explains an evaluation that was cut after so many steps.
func CutNote(env string, steps int64) string {
	return fmt.Sprintf("an episode of %s had not ended after %s steps, so the evaluation has no return: "+
		"set env.max_episode_steps to the most steps that an episode may take", env, humanize.Comma(steps))
}
