package rundir

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// Untrained is whether the run at path has not kept a single step, so that nothing is lost if it begins again. Any doubt
// makes it false.
func Untrained(path string) bool {
	if log, err := os.Stat(filepath.Join(path, MetricsFile)); err == nil && log.Size() > 0 {
		return false
	}
	var summary struct {
		Steps int64 `json:"total_steps"`
	}
	switch err := ReadSummary(path, &summary); {
	case errors.Is(err, fs.ErrNotExist) && !present(path, PolicyFile): // it was stopped within its first save
	case err != nil || summary.Steps > 0:
		return false
	}
	damaged := false
	checkpoint, err := LastCheckpoint(path, func(string) { damaged = true })
	return err == nil && !damaged && (checkpoint == nil || checkpoint.MetricsBytes == 0)
}
