package rundir

import (
	"errors"
	"io/fs"
	"time"
)

const createdFile = "birth"

// Created is when it was first asked for in this run, which tells the run's files from others' in a shared folder.
func (d *Dir) Created() (time.Time, error) {
	stored, err := d.private().Read(createdFile)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return time.Time{}, err
	}
	if created, err := time.Parse(time.RFC3339Nano, string(stored)); err == nil {
		return created, nil
	}
	created := time.Now().UTC()
	return created, d.private().WriteBytes(createdFile, []byte(created.Format(time.RFC3339Nano)))
}
