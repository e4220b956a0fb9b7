package rundir

import (
	"errors"
	"os"
	"path/filepath"
	"time"
)

const birthFile = "birth"

// Birth is when it was first asked for in this run, which tells the run's files from others' in a shared folder. It is
// not worth a sync: without it, the run only takes its earlier files for someone else's, and leaves them.
func (d *Dir) Birth() (time.Time, error) {
	path := filepath.Join(d.path, checkpointFolder, birthFile)
	stored, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return time.Time{}, err
	}
	if birth, err := time.Parse(time.RFC3339Nano, string(stored)); err == nil {
		return birth, nil
	}
	birth := time.Now().UTC()
	return birth, os.WriteFile(path, []byte(birth.Format(time.RFC3339Nano)), 0o666)
}
