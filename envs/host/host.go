// Package host is the contract between the engine and users' own environments, in Go or in Python, which run on the
// host whatever the backend.
//
// It is exported only because its neighbours import it, and may change in any release.
package host

import (
	"context"
	"image"
	"math"
	"slices"
	"time"
)

// Recipe says which environment to make.
type Recipe struct {
	ID      string         // as env.id has it
	Options map[string]any // its keywords: bool, int64, float64, string, and []any and map[string]any of those
	// MaxEpisodeSteps truncates an episode. At 0 the environment keeps its own limit, if it has one.
	MaxEpisodeSteps int
	// Timeout is how long another process may take over one request, and any environment to close. At 0 it may take for ever.
	Timeout time.Duration
	// ActionMask and SeedBits are env.action_mask and env.seed_bits, for a gym: environment. "" is "auto", and 0 is 31.
	ActionMask string
	SeedBits   int
	// Seeds are those of the runs that a batch is opened for, each of which has an equal share of it. What a gym:
	// environment's constructor draws from the global generators follows from them.
	Seeds []int64
	// Curriculum is whether each episode begins with word of the frame's Progress.
	Curriculum bool
	// Render is whether the batch must be a [Renderer]. Open fails with a [Refusal] if the environment has no picture.
	Render bool
	// Common is whether what a gym: environment's steps draw from the global generators must follow from its episode's
	// seed, whatever shares its worker. They are then seeded before each step, which takes some microseconds.
	Common bool
}

// Description is what an environment says of itself.
type Description struct {
	Spaces          Spaces
	MaxEpisodeSteps int // its own time limit, or 0 if it has none that is known to count the policy's steps
	// LeastLimit is the least of its time limits, whatever steps they count. A run that was stored without
	// env.seed_bits has that as its default.
	LeastLimit int
	// Versions holds those of Python and of the packages that the environment uses, by name.
	Versions map[string]string
	// Digest changes when the environment's source does. It is empty if the source is not known.
	Digest string
	// AtDefault lists the recipe's options that are known to have the values which they would have anyway.
	AtDefault []string
	// Normalizers lists its wrappers that keep running statistics, which no run could save.
	Normalizers []Normalizer
	// Imprecise names a number of the observation whose changes float32 would lose, and the way around. As a rule it is empty.
	Imprecise string
	// IgnoresProgress is whether, under a curriculum, a reset is known not to have read the progress.
	IgnoresProgress bool
	// Files has the SHA-256, in hexadecimal, of each file that Versions and Digest rest on, by its path on this machine.
	Files map[string]string
}

// Normalizer is a wrapper, and the config key that does its job.
type Normalizer struct{ Wrapper, Key string }

// Refusal is an error that says how a setting does not suit the environment, so that trying again would not help.
type Refusal string

func (r Refusal) Error() string { return string(r) }

// Maker makes environments. Both methods run the user's code.
type Maker interface {
	// Describe makes one environment, resets it, and closes it. The spaces that it returns are valid.
	Describe(ctx context.Context, recipe Recipe) (Description, error)
	// Open makes count environments, for at most so many cores to step. It fails if their spaces are not the given ones.
	// It neither resets nor steps them.
	Open(ctx context.Context, recipe Recipe, spaces Spaces, count, cores int) (Batch, error)
}

// Batch is environments that step together. What one of them does depends neither on the others nor on the cores.
//
// Its methods return ctx.Err() promptly once ctx is cancelled. Any other error names the cause, with a traceback where
// there is one. After an error of either kind only Close may be called. A number that is not finite is no error here:
// it is passed on.
type Batch interface {
	// Reset begins an episode in each active environment from its seed, and writes Observation and Mask.
	Reset(ctx context.Context, frame *Frame) error
	// Step applies each active environment's Control, and writes all that follows it in the frame. Where an episode ends,
	// the next begins at once, from the environment's own random numbers.
	Step(ctx context.Context, frame *Frame) error
	// Infos returns the numbers that steps have reported since the call before, ordered by environment.
	Infos(ctx context.Context) ([]Info, error)
	// Close releases the environments, and leaves no process behind. Each may take the recipe's Timeout. After an error,
	// or once the context of the latest call is cancelled, they have only CloseGrace.
	Close() error
}

// Renderer is a [Batch] whose first environment can be drawn. Drawing it changes nothing that it does.
type Renderer interface {
	// Render draws it as it stands, in a new and opaque picture, whose size may differ from the last one's. The frame rate
	// is its own, or 0 if it states none. It may be the first call that shows it to have no picture, by a [Refusal].
	Render(ctx context.Context) (picture *image.RGBA, framesPerSecond float64, err error)
}

// MaxPictureSide is the most pixels that a picture may have across or down.
const MaxPictureSide = 4096

// CloseGrace lets an environment finish a file, and is well within the time that a scheduler leaves a job that it stops.
const CloseGrace = 3 * time.Second

// Frame holds a row for each environment of a batch. The rows of those that are not active are left as they are.
type Frame struct {
	Active []bool
	Seeds  []uint32
	// Last keeps Step from beginning another episode after one that is Counted. Observation and Mask then mean nothing.
	Last bool
	// Progress is how far training has come, from 0 to 1, for the episodes that Reset and Step begin. A new frame has 1.
	Progress []float64
	// Control has a column for each of Space.Columns. A continuous action is within its bounds, and a discrete one is an
	// index from 0, whatever its space starts at.
	Control []float32

	Reward      []float32
	Terminated  []int32   // 0 or 1
	Truncated   []int32   // 1 if the episode was cut short and did not terminate
	Next        []float32 // what the step led to, before any reset
	Observation []float32 // what the policy sees next, after any reset
	// Mask goes with Observation, and is empty unless the spaces are masked. It has 1 for each choice that is allowed, and
	// otherwise 0, for one of Space.Choices after another.
	Mask []float32
	// NextMask goes with Next, and is laid out as Mask, which it equals where the episode goes on. After a truncation it
	// allows everything if the environment gave no usable mask. It means nothing after a termination, or after any end under
	// Last. Set it to nil, and no environment is asked for a mask where its episode has ended.
	NextMask []float32

	// Counted is 1 if the step ends an episode as the figures count them. That is every end, unless the environment keeps
	// its own score: then it is the end of a game, which may span several of the learner's episodes, as lives do.
	Counted []int32
	// Score and Length are that episode's return and steps by the environment's own account, and Success is 0 or 1. They
	// mean something only where Counted is 1, and each is NaN if the environment did not say.
	Score, Length, Success []float64
}

// NewFrame makes a frame in which every environment is active.
func NewFrame(spaces Spaces, count int) *Frame {
	floats := func(width int) []float32 { return make([]float32, count*width) }
	unknown := func() []float64 { return slices.Repeat([]float64{math.NaN()}, count) }
	f := &Frame{
		Active: make([]bool, count), Seeds: make([]uint32, count), Control: floats(spaces.Action.Columns()),
		Reward: floats(1), Terminated: make([]int32, count), Truncated: make([]int32, count),
		Next: floats(spaces.Observation.Width()), Observation: floats(spaces.Observation.Width()),
		Mask: floats(spaces.MaskWidth()), NextMask: floats(spaces.MaskWidth()),
		Counted: make([]int32, count), Score: unknown(), Length: unknown(), Success: unknown(),
		Progress: slices.Repeat([]float64{1}, count),
	}
	for i := range f.Active {
		f.Active[i] = true
	}
	return f
}

// WantsLastMask is whether Step should ask for the mask that goes with a truncated episode's last observation.
func (f *Frame) WantsLastMask() bool { return len(f.NextMask) > 0 && !f.Last }

// An environment that reports numbers under more names than MaxInfos, or a longer name than MaxInfoName characters, fails.
const (
	MaxInfos    = 4096
	MaxInfoName = 1000
)

// Info adds up the finite values that one environment has reported under a name.
type Info struct {
	Env        int
	Name       string
	Sum, Count float64
	// FinalSum and FinalCount are over the episodes that have been Counted meanwhile, each by its last value of the name.
	// An episode whose last value is not finite has none. Count may be 0 beside them.
	FinalSum, FinalCount float64
}
