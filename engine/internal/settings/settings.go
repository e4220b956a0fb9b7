// Package settings turns what users write (a preset's name, a TOML file, flags) into a [config.Config], and back.
//
// Every source becomes a list of entries, a dotted key and a value each. They are applied in order to a draft, through
// the one table of keys in keys.go, which also drives printing and comparing.
package settings

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/learn"
)

// Sources is what a config is resolved from. Later wins: the preset, Origin or Stored, then File, then each override.
type Sources struct {
	// Stored is the config of the run that is being continued. It gives the keys that it left to its preset, or with
	// Resume all of them.
	Stored *config.Config
	Resume bool
	// Origin is the config of the run that a new one starts from. It gives its world, and what its weights rest on.
	Origin    *config.Config
	File      *File
	Overrides []Override
	// Ask is nil where a user's environment must not run. Its spaces are then those that the sources record.
	Ask Ask
	// Scripts, if set, is shared with the command's other configs.
	Scripts *Scripts
	// Warn, if set, is told of settings that are allowed but can hardly be meant.
	Warn func(message string)

	playing bool // whether Stored's policy is to be played, perhaps in another environment
	untuned bool // whether the config dates from when "tuned" had no values for users' environments
}

// File is a config file. Name is for messages, and paths in the file are relative to its folder.
type File struct {
	Name string
	Data []byte
}

// Override is one key set on the command line.
type Override struct {
	// Key is any config key, "regulator.KIND.KEY", or "regulator" with a list such as "A,B" or "none".
	Key string
	// Value is TOML, or else a bare string.
	Value string
	// Flag is where it came from, such as "--set" or "--env". It is used in messages only.
	Flag string
}

// Setting is a key and its value as TOML.
type Setting struct{ Key, Value string }

// Error is a fault in the user's settings. Every error of this package is one or joins several, but a cancellation.
type Error struct {
	Where   string // "FILE:LINE", a flag, or empty
	Key     string // empty if the fault is not in one key
	Problem string
}

func (e *Error) Error() string {
	parts := []string{e.Where, Printable(e.Key), e.Problem}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ": ")
}

// Resolve returns the valid config that the sources describe.
func Resolve(sources Sources) (config.Config, error) {
	configs, err := ResolveEach(sources)
	if err != nil {
		return config.Config{}, err
	}
	return configs[0], nil
}

// ResolveEach is Resolve for runs that share their overrides. It refuses one of those only if no run reads it.
func ResolveEach(each ...Sources) (configs []config.Config, _ error) {
	var used usage
	for _, sources := range each {
		entries, err := sources.entries()
		if err != nil {
			return nil, err
		}
		d, err := resolve(sources, entries)
		if d != nil {
			used.add(d)
		}
		if err != nil {
			return nil, errors.Join(err, used.check())
		}
		for _, warning := range d.warnings {
			if sources.Warn != nil {
				sources.Warn(warning.Error())
			}
		}
		configs = append(configs, d.Config)
	}
	return configs, used.check()
}

// Validate checks a config that was built in Go, and returns it as Resolve would: choices in their canonical spelling,
// and every option and regulator setting present.
func Validate(c config.Config, ask Ask) (config.Config, error) {
	if c.Defaults != nil && fold(c.Defaults.Basis.ID) != fold(c.Env.ID) { // another environment has defaults of its own
		c.Env.Options = maps.Clone(c.Env.Options)
		maps.DeleteFunc(c.Env.Options, func(name string, value any) bool {
			key := join(optionsTable, name)
			return isDefault(&c, key, literal(value)) && !slices.Contains(c.Defaults.Named, key) && !isObserved(c.Env.ID, name)
		})
	}
	valid, err := configOf(resolve(Sources{Ask: ask}, entriesOf(c)))
	if err != nil {
		return valid, err
	}
	if c.Defaults == nil {
		valid.Defaults.Named = nil // a struct names every key
		return valid, nil
	}
	if valid.Defaults = c.Defaults; ScriptOf(&c.Env) != nil {
		valid.Env.Script.Shared = c.Env.Script.Shared
	}
	return valid, checkChanges(&c, &valid)
}

func configOf(d *draft, err error) (config.Config, error) {
	if err != nil {
		return config.Config{}, err
	}
	return d.Config, nil
}

// PresetChoices lists what the sources leave to the preset, among the settings that shape a run most and those in which
// the preset departs from Stable-Baselines3. It is empty for a stored run, and if the sources do not resolve.
func PresetChoices(sources Sources) []Setting {
	entries, err := sources.entries()
	if err != nil || sources.Stored != nil {
		return nil
	}
	d, err := resolve(sources, entries)
	if err != nil {
		return nil
	}
	always := append([]string{lengthKey(&d.Config), "env.n_envs", hiddenKey}, learn.Of(&d.Config).Settings.Headline...)
	var choices []Setting
	idle := idleKeys(&d.Config)
	for _, e := range entriesOf(d.Config) {
		if _, unread := idle[e.key]; unread {
			continue
		}
		origin := d.origins[e.key]
		if origin.layer == presetLayer || origin.layer == defaultLayer && slices.Contains(always, e.key) {
			choices = append(choices, Setting{e.key, literal(e.value)})
		}
	}
	return choices
}
