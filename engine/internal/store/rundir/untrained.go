package rundir

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/pelletier/go-toml/v2"
)

// Untrained is whether the run at path has not kept a single step, so that nothing is lost if it begins again. Any doubt
// makes it false.
func Untrained(path string) bool {
	if log, err := os.Stat(filepath.Join(path, MetricsFile)); !errors.Is(err, fs.ErrNotExist) && (err != nil || log.Size() > 0) {
		return false
	}
	var summary struct {
		Steps        int64   `json:"total_steps"`
		TrainSeconds float64 `json:"train_seconds"`
	}
	hasPolicy := present(path, PolicyFile) || present(path, BestFile)
	switch err := ReadSummary(path, &summary); {
	case errors.Is(err, fs.ErrNotExist) && !hasPolicy: // it was stopped within its first save
	case err != nil || summary.Steps > 0:
		return false
	}
	damaged := false
	checkpoint, err := LastCheckpoint(path, func(string) { damaged = true })
	if err != nil || damaged || checkpoint == nil {
		return err == nil && !damaged && !hasPolicy
	}
	// A save before the first evaluation has trained steps and no line yet, and a kill can keep it from the summary.
	return checkpoint.MetricsBytes == 0 && checkpoint.TrainSeconds <= summary.TrainSeconds && !outlivesItsOrigin(checkpoint)
}

// outlivesItsOrigin is whether a checkpoint may be the only copy of the policies that its run starts from.
func outlivesItsOrigin(checkpoint *Checkpoint) bool {
	var config struct {
		InitFrom string `toml:"init_from"`
	}
	return toml.Unmarshal([]byte(checkpoint.Config), &config) != nil || config.InitFrom != "" && !present(config.InitFrom, PolicyFile)
}
