package study

import (
	"errors"
	"fmt"
	"slices"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/hardware"
	"github.com/rltrain/rltrain/engine/internal/learn"
	"github.com/rltrain/rltrain/engine/internal/store/rundir"
)

// A larger batch would be no faster, and would only finish its first unit later.
const (
	seedsPerThread = 32
	seedsPerCard   = 4096
	unitsPerBatch  = 256 // each holds three files open
)

// batch is units that train at once.
type batch struct {
	shape  string
	units  []*unit
	memory int64
}

func (u *unit) config() *config.Config {
	c := u.arm.config
	c.Seed, c.Seeds = u.first, u.size()
	if u.beganWith != nil {
		c.Eval.Metric, c.Eval.Minimize = u.beganWith.Metric, u.beganWith.Minimize
	}
	return &c
}

func configsOf(units []*unit) (configs []*config.Config) {
	for _, u := range units {
		configs = append(configs, u.config())
	}
	return configs
}

// work is a shard's units, with those that are unfinished in batches that fit a backend.
type work struct {
	units       []*unit
	batches     []batch
	backend     backend.Backend // nil if there are no batches
	description string          // of the backend
	unsettled   bool            // whether another process, on another machine, could choose another backend
}

// group is units of one shape.
type group struct {
	shape string
	units []*unit
}

func (u *unit) training() *learn.Training { return &learn.Named(u.arm.Algorithm).Training }

// byShape puts the groups that use a backend first, since the first save of one settles the study's.
func byShape(units []*unit) ([]group, error) {
	var onBackend, onHost []group
	places := map[string]int{}
	for _, u := range units {
		shape, groups := u.arm.Dir, &onHost
		if u.training().UsesBackend() {
			groups = &onBackend
		}
		if shapeOf := u.training().Shape; shapeOf != nil {
			own, err := shapeOf(u.config())
			if err != nil {
				return nil, err
			}
			shape = u.arm.Algorithm + " " + own
		}
		if _, known := places[shape]; !known {
			places[shape], *groups = len(*groups), append(*groups, group{shape: shape})
		}
		g := &(*groups)[places[shape]]
		g.units = append(g.units, u)
	}
	return append(onBackend, onHost...), nil
}

// plan leaves the work's backend open.
func (s *Study) plan(shard Shard, info func(string)) (*work, error) {
	byArm, err := s.units()
	if err != nil {
		return nil, err
	}
	all := slices.Concat(byArm...)
	w := &work{units: shard.pick(all)}
	unfinished := slices.DeleteFunc(slices.Clone(w.units), func(u *unit) bool { return u.finished || u.stale })
	for _, u := range unfinished {
		if err := rundir.Check(s.in(u.dir())); err != nil {
			return nil, err
		}
		s.keepMetric(u)
	}
	left, err := byShape(unfinished)
	if err != nil || len(left) == 0 {
		return w, err
	}
	name := "cpu"
	if first := left[0].units[0]; first.training().UsesBackend() {
		name = first.arm.config.Backend
	}
	var auto hardware.Preference
	if name == "auto" {
		if auto, err = s.preference(all); err != nil {
			return nil, err
		}
		w.unsettled = auto.GPU && !auto.Binding
	}
	if w.backend, w.description, err = hardware.Open(name, s.Arms[0].config.Threads, auto, info); err != nil {
		return nil, err
	}
	for _, g := range left {
		for units := g.units; len(units) > 0; {
			next, err := fit(w.backend, units)
			if err != nil {
				return nil, errors.Join(fmt.Errorf("arm %q: %w", units[0].arm.Name, err), w.close())
			}
			next.shape = g.shape
			w.batches, units = append(w.batches, next), units[len(next.units):]
		}
	}
	return w, nil
}

func (w *work) close() error {
	if w.backend == nil {
		return nil
	}
	return w.backend.Close()
}

// fit makes a batch of as many of the first units as keep the backend busy, if its memory allows.
func fit(b backend.Backend, units []*unit) (batch, error) {
	training := units[0].training()
	if training.Shape == nil {
		units = units[:1]
	}
	room := seedsPerThread * b.Info().Threads
	if b.Info().Name == "cuda" {
		room = seedsPerCard
	}
	count := 0
	for ; room > 0 && count < min(len(units), unitsPerBatch); count++ {
		room -= units[count].size()
	}
	for ; ; count /= 2 {
		memory, err := training.Memory(b, configsOf(units[:count])...)
		if !errors.Is(err, learn.ErrTooLarge) || count == 1 {
			return batch{units: units[:count], memory: memory}, err
		}
	}
}

func sumSteps(units []*unit) (done, total int64) {
	for _, u := range units {
		saved, planned := u.steps()
		done, total = done+saved, total+planned
	}
	return done, total
}
