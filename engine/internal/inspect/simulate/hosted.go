package simulate

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/rltrain/rltrain/envs/host"
)

// BenchHosted steps and resets count of a user's environments on so many cores, for at least the given time. An action
// can depend on the mask before it, so actions are drawn between the steps, and that time is not counted.
func BenchHosted(ctx context.Context, maker host.Maker, recipe host.Recipe, spaces host.Spaces, count, cores int, least time.Duration) (speed Speed, err error) {
	batch, err := maker.Open(ctx, recipe, spaces, count, cores)
	if err != nil {
		return speed, err
	}
	defer func() { err = errors.Join(err, batch.Close()) }()
	frame, actions := host.NewFrame(spaces, count), NewActions(spaces.Action, 1)
	frame.NextMask = nil
	for i := range frame.Seeds {
		frame.Seeds[i] = uint32(i)
	}
	if err := batch.Reset(ctx, frame); err != nil {
		return speed, err
	}
	speed.Envs = count
	columns, maskWidth := spaces.Action.Columns(), spaces.MaskWidth()
	// A coarse clock can miss a quick step altogether.
	for start := time.Now(); speed.Seconds == 0 || time.Since(start) < least; speed.Steps += int64(count) {
		for i := range count {
			if !actions.Draw(frame.Control[i*columns:][:columns], frame.Mask[i*maskWidth:][:maskWidth]) {
				return speed, fmt.Errorf("%s: the action mask of environment %d allows no action after %d steps", recipe.ID, i, speed.Steps/int64(count))
			}
		}
		before := time.Now()
		if err := batch.Step(ctx, frame); err != nil {
			return speed, err
		}
		speed.Seconds += time.Since(before).Seconds()
	}
	speed.StepsPerSecond = float64(speed.Steps) / speed.Seconds
	return speed, nil
}
