// Package goenv runs the environments that a Go program has registered, in batches.
package goenv

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/rltrain/rltrain/envs/host"
)

// Env is the methods of a user's environment, which package envs documents. Mask, Report, Close and SetProgress may be nil.
type Env struct {
	Spaces host.Spaces
	Reset  func(random *rand.Rand, observation []float32) error
	Step   func(action, observation []float32) (Outcome, error)
	Mask   func(allowed []bool)
	Report func(add func(name string, value float64))
	Close  func() error

	SetProgress func(progress float64)
}

// Outcome is envs.Outcome.
type Outcome struct {
	Reward                float64
	Terminated, Truncated bool
}

// Maker is a host.Maker.
type Maker struct {
	MaxEpisodeSteps int
	Digest          string
	// New fills in an environment with valid spaces. A Close that it has set is called even if it then fails.
	New func(options map[string]any, env *Env) error
}

// Describe implements host.Maker.
func (m Maker) Describe(ctx context.Context, recipe host.Recipe) (host.Description, error) {
	b, err := m.open(ctx, recipe, 1, 1)
	if err != nil {
		return host.Description{}, err
	}
	spaces := b.slots[0].env.Spaces
	if err := errors.Join(b.Reset(ctx, host.NewFrame(spaces, 1)), b.Close()); err != nil {
		return host.Description{}, err
	}
	return host.Description{Spaces: spaces, MaxEpisodeSteps: m.MaxEpisodeSteps, Digest: m.Digest}, nil
}

// Open implements host.Maker.
func (m Maker) Open(ctx context.Context, recipe host.Recipe, spaces host.Spaces, count, cores int) (host.Batch, error) {
	if recipe.Render {
		return nil, host.Refusal(recipe.ID + " cannot be drawn, since an environment in Go has no picture")
	}
	b, err := m.open(ctx, recipe, count, cores)
	if err != nil {
		return nil, err
	}
	wanted := spaces.Text()
	for _, s := range b.slots {
		if got := s.env.Spaces; got.Text() != wanted {
			if got.String() == spaces.String() {
				err = fmt.Errorf("%s: the bounds of its actions have changed from %v, %v to %v, %v",
					recipe.ID, spaces.Action.Low, spaces.Action.High, got.Action.Low, got.Action.High)
			} else {
				err = fmt.Errorf("%s: its spaces have changed from %v to %v", recipe.ID, spaces, got)
			}
			return nil, errors.Join(err, b.Close())
		}
	}
	return b, nil
}

const noCurriculum = " has no method SetProgress(progress float64), by which env.curriculum would tell it how far training has come"

func (m Maker) open(ctx context.Context, recipe host.Recipe, count, cores int) (*batch, error) {
	b := &batch{id: recipe.ID, timeout: recipe.Timeout, slots: make([]*slot, count)}
	for i := range b.slots {
		b.slots[i] = &slot{active: true, curriculum: recipe.Curriculum, limit: cmp.Or(recipe.MaxEpisodeSteps, m.MaxEpisodeSteps)}
	}
	b.pool = newPool(b.slots, cores)
	if _, err := b.run(ctx, func(s *slot) error { return s.create(m, recipe.Options) }, 1); err != nil {
		return nil, errors.Join(err, b.Close())
	}
	if recipe.Curriculum && slices.ContainsFunc(b.slots, func(s *slot) bool { return s.env.SetProgress == nil }) {
		return nil, errors.Join(host.Refusal(recipe.ID+noCurriculum), b.Close())
	}
	return b, nil
}
