package study

import (
	"errors"
	"fmt"
	"slices"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/hardware"
	"github.com/rltrain/rltrain/engine/internal/ppo"
	"github.com/rltrain/rltrain/engine/internal/tabular"
)

// A larger batch would be no faster, and would only finish its first unit later.
const (
	seedsPerThread = 32
	seedsPerCard   = 4096
	unitsPerBatch  = 256 // each holds two files open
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
	return &c
}

// work is a shard's units, with those that are unfinished in batches that fit a backend.
type work struct {
	units       []*unit
	batches     []batch
	backend     backend.Backend // nil if there are no batches
	description string          // of the backend
}

// plan leaves the work's backend open.
func (s *Study) plan(shard Shard) (*work, error) {
	all, err := s.units()
	if err != nil {
		return nil, err
	}
	w := &work{units: shard.pick(slices.Concat(all...))}
	shapes, byShape, name := []string{}, map[string][]*unit{}, "cpu"
	for _, u := range w.units {
		if u.finished {
			continue
		}
		shape := u.arm.Dir // Q-learning has no batches to gain from
		if c := u.config(); !c.Tabular() {
			if shape, err = ppo.Shape(c); err != nil {
				return nil, err
			}
			name = c.Backend
		}
		if byShape[shape] == nil {
			shapes = append(shapes, shape)
		}
		byShape[shape] = append(byShape[shape], u)
	}
	if len(shapes) == 0 {
		return w, nil
	}
	if w.backend, w.description, err = hardware.Open(name, s.Arms[0].config.Threads); err != nil {
		return nil, err
	}
	for _, shape := range shapes {
		for units := byShape[shape]; len(units) > 0; {
			next, err := fit(w.backend, units)
			if err != nil {
				return nil, errors.Join(fmt.Errorf("arm %q: %w", units[0].arm.Name, err), w.close())
			}
			next.shape = shape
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
	if c := units[0].config(); c.Tabular() {
		memory, err := tabular.Memory(c)
		return batch{units: units[:1], memory: memory}, err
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
		var agents []ppo.Agent
		for _, u := range units[:count] {
			agents = append(agents, ppo.AgentsOf(u.config())...)
		}
		memory, err := ppo.Memory(b, agents)
		if _, tooLarge := errors.AsType[*ppo.TooLargeError](err); !tooLarge || count == 1 {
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
