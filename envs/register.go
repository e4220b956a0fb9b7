package envs

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/rltrain/rltrain/envs/builtin"
	"github.com/rltrain/rltrain/envs/host"
	"github.com/rltrain/rltrain/envs/internal/goenv"
)

// Definition is an environment whose options are the struct O. One with no options takes struct{}.
type Definition[O any] struct {
	// ID is the value of env.id that chooses it, such as "Warehouse-v0".
	ID string
	// MaxEpisodeSteps is the default time limit. Leave it at 0 only if every episode ends by itself, whatever the actions.
	MaxEpisodeSteps int
	// Defaults holds the options that a config leaves unset. Each exported field is a bool, an int, an int64, a float64
	// or a string, and has a tag such as `toml:"wind_speed"`, which is its key in [env.options].
	Defaults O
	// New makes one copy of the environment, or says what is wrong with the options. Like the methods of different copies,
	// it may be called from several goroutines at once.
	New func(options O) (Env, error)
	// Source is any text that changes when the environment does, such as its embedded code or a version. Runs record its
	// digest, so that a study does not compare runs from before and after a change.
	Source string
}

// An ID is part of the names of folders, and a colon would make it look like one of Gymnasium's.
var idPattern = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9._-]{0,99}$`)

// Register makes an environment available to configs. Call it from an init function. It makes no copy of the
// environment. Register panics on what could not be saved and read back: an ID that is taken, in any letter case, or is
// not a letter followed by letters, digits, ".", "_" and "-"; an option of another type than [Definition] lists; or a key
// that is missing, repeated, or not lower-case words joined by underscores.
func Register[O any](definition Definition[O]) {
	if err := register(definition); err != nil {
		panic(fmt.Sprintf("envs: cannot register %q: %v", definition.ID, err))
	}
}

func register[O any](d Definition[O]) error {
	_, builtIn := builtin.Lookup(d.ID)
	switch {
	case !idPattern.MatchString(d.ID):
		return errors.New(`an ID is a letter followed by at most 99 letters, digits, ".", "_" and "-"`)
	case builtIn:
		return errors.New("a built-in environment has that ID")
	case d.MaxEpisodeSteps < 0 || d.MaxEpisodeSteps > math.MaxInt32:
		return fmt.Errorf("MaxEpisodeSteps is %d, and must be from 0 to %d", d.MaxEpisodeSteps, math.MaxInt32)
	case d.New == nil:
		return errors.New("its New is nil")
	}
	options, err := goenv.NewOptions(d.Defaults)
	if err != nil {
		return err
	}
	maker := goenv.Maker{MaxEpisodeSteps: d.MaxEpisodeSteps, New: func(given map[string]any, into *goenv.Env) error {
		values, err := options.With(given)
		if err != nil {
			return err
		}
		env, err := d.New(values)
		if err != nil {
			return err
		}
		return adapt(env, into)
	}}
	if d.Source != "" {
		maker.Digest = fmt.Sprintf("%x", sha256.Sum256([]byte(strings.ReplaceAll(d.Source, "\r\n", "\n"))))
	}
	if !host.Register(host.Registration{ID: d.ID, Options: options.Defaults(), Maker: maker}) {
		return errors.New("the ID is taken")
	}
	return nil
}

func adapt(env Env, into *goenv.Env) (err error) {
	if env == nil {
		return errors.New("its New returned neither an environment nor an error")
	}
	if closer, ok := env.(io.Closer); ok {
		into.Close = closer.Close
	}
	if masker, ok := env.(Masker); ok {
		into.Mask = masker.Mask
	}
	if reporter, ok := env.(Reporter); ok {
		into.Report = reporter.Report
	}
	if curriculum, ok := env.(Curriculum); ok {
		into.SetProgress = curriculum.SetProgress
	}
	into.Reset = env.Reset
	into.Step = func(action, observation []float32) (goenv.Outcome, error) {
		outcome, err := env.Step(action, observation)
		return goenv.Outcome(outcome), err
	}
	into.Spaces, err = env.Spaces().host(into.Mask != nil)
	return err
}

func (s Spaces) host(masked bool) (host.Spaces, error) {
	var actions []host.Space
	if s.Choices != 0 {
		actions = append(actions, host.Space{Type: host.Discrete, Counts: []int{s.Choices}})
	}
	if n := len(s.MultiChoices); n > 0 {
		actions = append(actions, host.Space{Type: host.MultiDiscrete, Shape: []int{n}, Counts: slices.Clone(s.MultiChoices)})
	}
	if n := max(len(s.Low), len(s.High)); n > 0 {
		actions = append(actions, host.Space{Type: host.Box, Shape: []int{n}, Low: finite(s.Low), High: finite(s.High)})
	}
	if len(actions) != 1 {
		return host.Spaces{}, errors.New("its Spaces must set exactly one of Choices, MultiChoices, or Low and High")
	}
	spaces := host.Spaces{Observation: host.Space{Type: host.Box, Shape: []int{s.Observations}}, Action: actions[0], Masked: masked}
	return spaces, spaces.Validate()
}

// finite replaces infinities, which JSON cannot hold.
func finite(bounds []float32) []float32 {
	bounds = slices.Clone(bounds)
	for i, bound := range bounds {
		bounds[i] = min(max(bound, -math.MaxFloat32), math.MaxFloat32)
	}
	return bounds
}
