package learn

import (
	"errors"
	"fmt"
	"image"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/learn/metric"
	"github.com/rltrain/rltrain/envs/task"
)

// EvalEnvs numbers the episodes of an evaluation: episode i is environment i mod EvalEnvs's episode i / EvalEnvs, so
// its start depends neither on the learner nor on how many are asked for.
const EvalEnvs = 128

// Play is a stored policy on Config.Eval.Episodes episodes of Config.EvalEnv(). What it gives does not depend on which
// plays are beside it. If any are, it is what it would be alone under eval.seed, which sets host.Recipe.Common.
type Play struct {
	Config      *config.Config
	Arrays      []backend.Array // one seed's share of Policies, with no seed axis
	EpisodeSeed int64           // what the episodes are drawn from, whatever Config.Eval.Seed is
}

// PlayError says which play an error came from. Its text is the cause's.
type PlayError struct {
	Index int
	// Shared is whether later plays were under way in the same environments, so that another's policy may be the cause.
	Shared bool
	Cause  error
}

func (e *PlayError) Error() string { return e.Cause.Error() }
func (e *PlayError) Unwrap() error { return e.Cause }

// Settled gives the plays copies of their configs in which eval.seed, if it is set, is their EpisodeSeed. It is set too if
// there are several, as they are then to be compared on common episodes. Plays that were alike still share a config.
func Settled(plays []Play) []Play {
	type origin struct {
		config *config.Config
		seed   int64
	}
	plays, copies := slices.Clone(plays), map[origin]*config.Config{}
	for i, play := range plays {
		from := origin{play.Config, play.EpisodeSeed}
		if copies[from] == nil {
			c := *play.Config
			if copies[from] = &c; c.Eval.Seed != nil || len(plays) > 1 {
				c.Eval.Seed = &play.EpisodeSeed
			}
		}
		plays[i].Config = copies[from]
	}
	return plays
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
	// Samples holds every metric that exists by its name, the return and the success rate included. In training,
	// which needs only their means, one share of an info metric stands for all episodes.
	Samples map[string]metric.Sample
	// Cut, unless it is 0, is the steps after which an episode had still not ended. The other fields then mean nothing.
	Cut int64
	// Failure, if it has a code, is what a script failed of, in the episode that it numbers. Problem then puts it into words, and
	// the other fields mean nothing.
	Failure task.Failure
	Problem string
}

// EpisodeBytes is what an Evaluation holds for each episode, apart from its info metrics.
const EpisodeBytes = 8 + 2*ShareBytes

// ShareBytes is the size of a metric.Share.
const ShareBytes = 24

// CheckRoom refuses to keep so many more bytes of episodes' figures, if the host lacks them.
func CheckRoom(bytes int64) error {
	memory, err := backend.HostMemory(bytes)
	if err == nil && memory.Needed > memory.Available {
		return TooLarge(fmt.Sprintf("the figures of the episodes need %s of memory, and %s is available: lower eval.episodes",
			humanize.IBytes(uint64(memory.Needed)), humanize.IBytes(uint64(memory.Available))))
	}
	return err
}

// Fill makes it the evaluation of episodes with these returns, in the memory that it has. If succeeded is nil there is no
// success rate.
func (e *Evaluation) Fill(returns []float64, succeeded []bool) {
	if e.Samples == nil {
		e.Samples = map[string]metric.Sample{}
	}
	rewarded, judged := slices.Grow(e.Samples[metric.Return][:0], len(returns)), slices.Grow(e.Samples[metric.SuccessRate][:0], len(succeeded))
	for i, value := range returns {
		rewarded = append(rewarded, metric.Share{Episode: i, Sum: value, Count: 1})
	}
	for i, success := range succeeded {
		if judged = append(judged, metric.Share{Episode: i, Count: 1}); success {
			judged[i].Sum = 1
		}
	}
	clear(e.Samples)
	e.Returns, e.SuccessRate, e.Cut, e.Samples[metric.Return] = returns, judged.Mean(), 0, rewarded
	if succeeded != nil {
		e.Samples[metric.SuccessRate] = judged
	}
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
