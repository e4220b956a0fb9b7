// Package engine trains policies: a config goes in, and a run directory with trained policies comes out.
//
// [LoadConfig] makes a config, [Train] trains it or continues it, and [Open] reads a run back.
package engine

import (
	"context"
	"errors"
	"fmt"

	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/learn"
	_ "github.com/rltrain/rltrain/engine/internal/learn/algorithms" // registers them
	"github.com/rltrain/rltrain/engine/internal/settings"
	"github.com/rltrain/rltrain/engine/internal/store/rundir"
	"github.com/rltrain/rltrain/envs/catalog"
)

var (
	// ErrInvalid matches, with errors.Is, a request that is refused as it stands: a bad config, a run too large for
	// memory, a changed setting of a stored run, or a folder with other files in a run's place.
	ErrInvalid = errors.New("invalid request")
	// ErrBusy matches a run directory that another caller is training in. Try again later.
	ErrBusy = rundir.ErrBusy
)

// LoadConfig resolves a TOML document against its preset. An empty one gives PPO on CartPole-v1. An environment that
// is not built in is made once, to learn its spaces, so a document that names a Python module runs that module's code.
// A script's path is relative to the working folder. It is read now, with its files, and the config keeps those bytes.
//
// A program may change the result's fields. The preset, the environment and the algorithm decide other keys' defaults,
// so they belong in the document: [Train] refuses a change to them that would keep the earlier defaults.
func LoadConfig(toml []byte) (*config.Config, error) {
	sources := settings.Sources{File: &settings.File{Name: "config", Data: toml}, Ask: catalog.Asker(context.Background())}
	if origin := sources.InitFrom(); origin != "" {
		sources.Origin, _ = rundir.StoredConfig(origin) // Train refuses it if it still needs that run
	}
	resolved, err := settings.Resolve(sources)
	if err != nil {
		return nil, classify(err)
	}
	return &resolved, nil
}

// invalid makes an error match ErrInvalid, and keeps its message.
type invalid struct{ error }

func (e invalid) Unwrap() []error { return []error{e.error, ErrInvalid} }

func invalidf(format string, args ...any) error { return invalid{fmt.Errorf(format, args...)} }

// classify marks the internal packages' errors that are the request's fault.
func classify(err error) error {
	_, badSetting := errors.AsType[*settings.Error](err)
	if badSetting || errors.Is(err, learn.ErrTooLarge) || errors.Is(err, rundir.ErrForeign) {
		return invalid{err}
	}
	return err
}
