package rundir

import (
	"errors"
	"io/fs"
	"time"
)

const birthFile = "birth"

// Birth is when it was first asked for in this run, which tells the run's files from others' in a shared folder.
func (d *Dir) Birth() (time.Time, error) {
	stored, err := d.private().Read(birthFile)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return time.Time{}, err
	}
	if birth, err := time.Parse(time.RFC3339Nano, string(stored)); err == nil {
		return birth, nil
	}
	birth := time.Now().UTC()
	return birth, d.private().WriteBytes(birthFile, []byte(birth.Format(time.RFC3339Nano)))
}
