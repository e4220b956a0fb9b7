package study

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/hardware"
	"github.com/rltrain/rltrain/engine/internal/learn"
	"github.com/rltrain/rltrain/engine/internal/store/rundir"
)

// Backends round differently, so a study that mixed them would compare more than its arms. It has no record of its
// choice but its units' own saves.

// choosingFile is locked by the process that is choosing the backend, until its first unit is saved, and by one that
// is setting stale units aside.
const choosingFile = "choosing.lock"

// preference takes all of the study's units, so that it is the same for every shard and at every stage.
func (s *Study) preference(all []*unit) (hardware.Preference, error) {
	units := slices.DeleteFunc(slices.Clone(all), func(u *unit) bool { return !u.training().UsesBackend() })
	saved := map[string]int{}
	for _, u := range units {
		name, err := s.savedOn(u)
		if err != nil {
			return hardware.Preference{}, err
		}
		saved[name]++
	}
	if saved["cpu"]+saved["cuda"] == 0 {
		return bySize(units)
	}
	subject, name := "the study's units were", "cpu"
	if saved["cpu"] > 0 && saved["cuda"] > 0 { // --backend has mixed them
		subject = "at least half of the study's units were"
	}
	if saved["cuda"] > saved["cpu"] {
		name = "cuda"
	}
	auto := hardware.Keep(subject, name)
	auto.Binding = true
	return auto, nil
}

// savedOn is the backend of a unit's last save, or empty. A study's checkpoints are too many to read where a summary serves.
func (s *Study) savedOn(u *unit) (string, error) {
	if u.summary.Backend != "" {
		return u.summary.Backend, nil
	}
	checkpoint, err := rundir.LastCheckpoint(s.path(u.dir()), func(string) {}) // training it warns of any damage
	if checkpoint == nil {
		return "", err
	}
	return hardware.NameOf(checkpoint.Device), nil
}

func bySize(units []*unit) (hardware.Preference, error) {
	groups, err := byShape(units)
	if err != nil {
		return hardware.Preference{}, err
	}
	sizes, largest := make([]learn.Work, len(groups)), make([][]*config.Config, len(groups))
	for i, g := range groups {
		if sizes[i], err = g.units[0].training().Work(configsOf(g.units)...); err != nil {
			return hardware.Preference{}, err
		}
		// A batch can shrink to one unit, and no further.
		largest[i] = []*config.Config{slices.MaxFunc(g.units, func(a, b *unit) int { return a.size() - b.size() }).config()}
	}
	auto := hardware.BySize(sizes...)
	auto.Fits = learn.Fits(largest...)
	return auto, nil
}

// awaitTurn lets shards that start at once choose one after another, so that all but the first find a unit to follow.
func (s *Study) awaitTurn(ctx context.Context, info func(string)) (io.Closer, error) {
	for first := true; ; first = false {
		turn, err := s.in(runsFolder).Lock(ctx, choosingFile)
		if !errors.Is(err, rundir.ErrBusy) {
			return turn, err
		}
		if first {
			info("waiting for another process to choose the study's backend, or to set stale units aside")
		}
	}
}
