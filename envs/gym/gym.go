// Package gym is the bridge to Gymnasium: it steps any of its environments in Python worker processes.
//
// The workers run the package in the folder worker, which is embedded, and sent to them through a pipe. A pool keeps
// them in lockstep, one request and one reply at a time, and protocol.go says what those hold.
//
// It is exported only because its neighbours import it, and may change in any release.
package gym

import (
	"cmp"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/rltrain/rltrain/envs/host"
)

// Maker makes the environments whose IDs begin with Prefix.
type Maker struct{}

var _ host.Maker = Maker{}

// Describe implements host.Maker. The time limit is the environment's own, whatever the recipe's.
func (Maker) Describe(ctx context.Context, recipe host.Recipe) (description host.Description, err error) {
	recipe.MaxEpisodeSteps = 0
	p, err := open(ctx, recipe, 1, 1, true, func(d host.Description) error {
		description = d
		return nil
	})
	if err != nil {
		return description, err
	}
	// The survey may take steps, each in a request of its own, so that the timeout means what it does in training.
	for surveyed := false; !surveyed && err == nil; {
		err = p.exchange(ctx, call{kind: kindSurvey, receive: func(_ *worker, reply []byte) error {
			if surveyed = len(reply) > 0; surveyed && json.Unmarshal(reply, &description) != nil {
				return errDamaged
			}
			return nil
		}})
	}
	return description, cmp.Or(err, p.Close())
}

// Open implements host.Maker, with a process for each core.
func (Maker) Open(ctx context.Context, recipe host.Recipe, spaces host.Spaces, count, cores int) (host.Batch, error) {
	if count < 1 {
		return nil, fmt.Errorf("%s: cannot make %d environments", recipe.ID, count)
	}
	if spaces.Masked {
		recipe.ActionMask = cmp.Or(spaces.MaskFrom, "info")
	}
	p, err := open(ctx, recipe, count, min(count, max(cores, 1)), false, func(d host.Description) error {
		switch {
		case d.Spaces.Like(spaces):
			return nil
		case d.Spaces.String() == spaces.String():
			return fmt.Errorf("its spaces (%v) have other bounds, shapes or types than were expected", d.Spaces)
		}
		return fmt.Errorf("it has %v, where %v were expected", d.Spaces, spaces)
	})
	if err != nil {
		return nil, err
	}
	b := &batch{pool: p, layout: layoutOf(spaces), curriculum: recipe.Curriculum}
	if recipe.Render {
		return drawnBatch{b}, nil
	}
	return b, nil
}

// Inspect takes random legal steps in one environment, and returns a sentence on each fault that training would bear
// with and that only Python can see. A fault that would end training is an error, which comes with the sentences so far.
func (Maker) Inspect(ctx context.Context, recipe host.Recipe, steps int) (findings []string, err error) {
	p, err := open(ctx, recipe, 1, 1, true, func(host.Description) error { return nil })
	if err != nil {
		return nil, err
	}
	// The first request resets, and each other takes a step, so that the timeout means what it does in training.
	for step := 0; step <= max(steps, 0) && err == nil; step++ {
		err = p.exchange(ctx, call{kind: kindInspect, receive: func(_ *worker, reply []byte) error {
			var more []string
			if json.Unmarshal(reply, &more) != nil {
				return errDamaged
			}
			findings = append(findings, more...)
			return nil
		}})
	}
	return findings, errors.Join(err, p.Close())
}

// open starts the workers, and has them make their environments, each of which accept must pass.
func open(ctx context.Context, recipe host.Recipe, count, workers int, probe bool, accept func(host.Description) error) (*pool, error) {
	if err := CheckID(recipe.ID); err != nil {
		return nil, err
	}
	order, err := encodeRecipe(recipe, probe)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", recipe.ID, err)
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	p, err := startPool(ctx, recipe, count, workers)
	if err != nil {
		return nil, err
	}
	err = p.exchange(ctx, call{kind: kindImport, send: constant(order)})
	if err == nil {
		err = p.forEachEnv(ctx, call{kind: kindMake, receive: func(_ *worker, reply []byte) error {
			description, err := decodeDescription(reply)
			if err != nil {
				return err
			}
			return accept(description)
		}}, func(request []byte, row int) []byte {
			request = binary.NativeEndian.AppendUint32(request, constructorSeed(recipe, row, count))
			return append(request, byte(flag(recipe.Render && !probe && row == 0)))
		})
	}
	if err != nil {
		_ = p.Close() // the first error is the one that matters
		return nil, err
	}
	return p, nil
}

func constant(payload []byte) func(*worker, []byte) ([]byte, bool) {
	return func(_ *worker, request []byte) ([]byte, bool) { return append(request, payload...), true }
}
