// Package saved reads a run's policies, and takes them from its checkpoint where their file is damaged. It takes no lock
// and writes nothing, so it works on a live run and on one that is read-only. Resuming writes the file again.
package saved

import (
	"bytes"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/learn"
	"github.com/rltrain/rltrain/engine/internal/settings/hint"
	"github.com/rltrain/rltrain/engine/internal/store/rundir"
	"github.com/rltrain/rltrain/engine/internal/store/tensorfile"
)

// Policies are those of all of a run's seeds, with the seed axis first.
type Policies struct {
	// Arrays are in their file's order, wherever they came from.
	Arrays []backend.Array
	// Metadata is the file's, if that could be read.
	Metadata map[string]string
	// Config is the checkpoint's, if the arrays are.
	Config *config.Config
	// Restored is whether the file has other weights than these, or none.
	Restored bool
}

// Read reads rundir.PolicyFile or rundir.BestFile of the run in dir. A file from before checksums gives way to a whole
// checkpoint, and is otherwise trusted.
func Read(dir, name string) (Policies, error) {
	file, err := rundir.ReadPolicy(filepath.Join(dir, name))
	stored := Policies{Arrays: file.Arrays, Metadata: file.Metadata}
	if suspect := errors.Is(err, rundir.ErrDamaged) || err == nil && !rundir.HasChecksum(file); !suspect {
		return stored, err
	}
	arrays, cfg, lost := fromCheckpoint(dir, name == rundir.BestFile)
	same := slices.EqualFunc(arrays, file.Arrays, sameArray)
	switch {
	case lost == nil && !same && err == nil && isBest(dir, file.Arrays):
		return stored, nil
	case lost == nil:
		return Policies{arrays, file.Metadata, cfg, !same}, nil
	case err == nil:
		return stored, nil
	}
	return Policies{}, fmt.Errorf("%w, and cannot be restored: %w", err, lost)
}

// isBest knows a best policy that its user has copied over the latest, which is no damage.
func isBest(dir string, arrays []backend.Array) bool {
	best, _, err := fromCheckpoint(dir, true)
	return err == nil && slices.EqualFunc(best, arrays, sameArray)
}

func fromCheckpoint(dir string, best bool) ([]backend.Array, *config.Config, error) {
	// A save writes the summary last, so it is read first. Without one, only a checkpoint's damage shows that it was later.
	var summary struct {
		TrainSeconds float64 `json:"train_seconds"`
	}
	noSummary, skipped := rundir.ReadSummary(dir, &summary) != nil, false
	checkpoint, err := rundir.LastCheckpoint(dir, func(string) { skipped = true })
	switch {
	case err != nil:
		return nil, nil, err
	case checkpoint == nil:
		return nil, nil, fmt.Errorf("the run has no whole checkpoint; training from its %s into a new folder repeats it", rundir.ConfigFile)
	case len(checkpoint.State) == 0 || checkpoint.TrainSeconds < summary.TrainSeconds || noSummary && skipped:
		return nil, nil, fmt.Errorf("the last whole checkpoint is from before it; to train on from there: rltrain resume %s", hint.Path(dir))
	}
	cfg, err := checkpoint.Settings()
	if err != nil {
		return nil, nil, err
	}
	arrays, err := learn.Of(&cfg).Policy.FromSnapshot(&cfg, checkpoint.State, best)
	if err != nil {
		return nil, nil, err
	}
	var encoded bytes.Buffer
	if err := (tensorfile.File{Arrays: arrays}).Encode(&encoded); err != nil {
		return nil, nil, err
	}
	file, err := tensorfile.Decode(encoded.Bytes())
	return file.Arrays, &cfg, err
}

func sameArray(a, b backend.Array) bool {
	return a.Name == b.Name && a.Type == b.Type && slices.Equal(a.Shape, b.Shape) && bytes.Equal(a.Data, b.Data)
}
