package learn

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/envs/host"
	"github.com/rltrain/rltrain/envs/task"
)

// Settings is an algorithm's part in resolving a config. Keys are named in full, as "env.n_envs" is.
type Settings struct {
	// Table holds its Keys, which no other algorithm reads. Defaults is TOML that sets them all, whichever algorithm runs.
	Table    string
	Keys     func(*config.Config) []Key
	Defaults string
	// Bare lists those that may also stand outside any table, so that one setting serves several algorithms.
	Bare []string
	// Preset is the TOML that the config's preset lays over the defaults.
	Preset func(c *config.Config, t *task.Task) string

	// LengthKey sets how long a run is. It may grow when the run is resumed, unless Scheduled names a key whose effect is
	// spread over that length. Scheduled may be nil.
	LengthKey string
	Scheduled func(*config.Config) string

	// Ignored lists the common keys and tables that mean nothing to it. They keep their defaults, and are neither printed nor
	// compared. Unread, unless it is nil, lists those that are kept, and still have no effect on a run.
	Ignored []string
	Unread  func(*config.Config) []Unread
	// Headline lists those of its keys that shape a run most, and CriticKeys those that give learnt values their scale.
	Headline, CriticKeys []string
	// Hints answers other libraries' names for its keys.
	Hints []Hint

	// Settle, unless it is nil, gives values that follow from others their final form, or refuses them. It gets the values of the
	// keys with Instead that are in force.
	Settle func(c *config.Config, given map[string]int64) *Refusal
	// Check, unless it is nil, lists what the algorithm cannot do in a task, such as act in its spaces or take a regulator.
	Check func(c *config.Config, t *task.Task) []Refusal
}

// Key ties a name to the field that holds its value, and says what that may be.
type Key struct {
	Name string
	// Value points to a bool, a string, an int, an int64, a float64, or a *float64 that is nil for "auto".
	Value     any
	Choices   []string // of a string
	Low, High float64  // of a number, and included
	Positive  bool     // of a float64, in the place of bounds
	// Instead names the key that this whole number is another way to set. The later of the two counts, and Settle turns this
	// one into that. It has no Value, and is never printed.
	Instead string
}

// The largest values of keys: any number that training's floats hold, and a count of steps of which a million fit an int64.
const (
	Unbounded = math.MaxFloat32
	MaxSteps  = 1e12
)

// Unread is a key that has no effect because of the value of Cause. The reason completes "has no effect". Both are empty
// if the algorithm itself is the cause.
type Unread struct{ Key, Cause, Reason string }

// RegulatorKeys are some of a regulator's own, if the config has it, for an algorithm that has no use for them.
func RegulatorKeys(c *config.Config, kind string, names ...string) (unread []Unread) {
	if !slices.ContainsFunc(c.Regulators, func(r config.Regulator) bool { return r.Kind == kind }) {
		return nil
	}
	for _, name := range names {
		unread = append(unread, Unread{Key: "regulator." + kind + "." + name})
	}
	return unread
}

// Normalizers begins the preset "tuned" for an environment whose numbers may have any scale. Flags and one-hot numbers are of
// the right size, and a rare one would become ten times too large.
func Normalizers(spaces host.Spaces) string {
	if hasBox(spaces.Observation) {
		return "env.normalize_reward = true\nenv.normalize_obs = true\n"
	}
	return "env.normalize_reward = true\n"
}

func hasBox(s host.Space) bool { return s.Type == host.Box || slices.ContainsFunc(s.Parts, hasBox) }

// Hint answers unknown keys. Names are apart by spaces. A dotted one is a whole key, and any other a word in whatever table.
type Hint struct{ Names, Answer string }

// Refusal is a fault in several keys together. It is blamed on the first of them from the latest source.
type Refusal struct {
	Keys    []string
	Problem string
}

// Refuse takes keys that are apart by spaces.
func Refuse(keys, format string, args ...any) *Refusal {
	return &Refusal{strings.Fields(keys), fmt.Sprintf(format, args...)}
}

// Refusals gathers them.
type Refusals []Refusal

// AddIf adds what Refuse gives, if the fault holds.
func (r *Refusals) AddIf(holds bool, keys, format string, args ...any) {
	if holds {
		*r = append(*r, *Refuse(keys, format, args...))
	}
}
