package engine

import (
	"context"
	"time"

	"github.com/rltrain/rltrain/engine/internal/store/rundir"
	"github.com/rltrain/rltrain/engine/internal/store/tensorboard"
)

// openEvents starts TensorBoard's files with all that the log holds. A run with nothing left to train keeps the ones
// that it has, which were whole before its last checkpoint.
func (t *trainer) openEvents(ctx context.Context) error {
	if t.begun && t.learner.Done() {
		return nil
	}
	created, err := t.dir.Created()
	if err != nil {
		return err
	}
	t.lines.events, err = tensorboard.Create(t.dir.Folder().In(rundir.TensorBoardFolder), created, t.config.Seed, t.config.Seeds, t.lines.columns)
	if err != nil {
		return err
	}
	return t.lines.events.Replay(ctx, t.dir.ReadLog(), time.Now().Add(-t.trained))
}
