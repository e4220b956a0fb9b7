// Package settings turns what users write (a preset's name, a TOML file, flags) into a [config.Config], and back.
package settings

import (
	"errors"

	"github.com/rltrain/rltrain/engine/config"
)

// Sources is what a config is resolved from. Later wins: the preset or Stored, then File, then each override.
type Sources struct {
	// Stored is the config of the run that is being continued. It takes the preset's place.
	Stored    *config.Config
	File      *File
	Overrides []Override
}

// File is a config file. Name is used in messages only.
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

// Error is a fault in the user's settings. Every error of this package is one.
type Error struct {
	Where   string // "FILE:LINE", a flag, or empty
	Key     string // empty if the fault is not in one key
	Problem string
}

func (e *Error) Error() string { return e.Where + ": " + e.Key + ": " + e.Problem }

// ReadFile reads a config file, and refuses one that is missing or too large.
func ReadFile(path string) (*File, error) { return nil, errors.ErrUnsupported }

// Resolve returns the valid config that the sources describe.
func Resolve(sources Sources) (config.Config, error) { return config.Config{}, errors.ErrUnsupported }

// PresetChoices lists the settings of learning that the sources leave to the preset. It is empty if they do not resolve.
func PresetChoices(sources Sources) []Setting { return nil }

// Format writes every setting as TOML. Resolving that text gives the same config.
func Format(c config.Config) []byte { return nil }

// Validate checks a config that was built in Go, and returns it as Resolve would: choices in their canonical spelling,
// and every option and regulator setting present.
func Validate(c config.Config) (config.Config, error) { return c, errors.ErrUnsupported }

// CheckContinue refuses, by name, a setting that may not change between a stored run and its continuation.
func CheckContinue(stored, wanted config.Config) error { return errors.ErrUnsupported }
