//go:build !linux

package rundir

import (
	"io"

	"github.com/gofrs/flock"
)

func tryLock(path string) (io.Closer, error) {
	lock := flock.New(path, flock.SetPermissions(0o666))
	locked, err := lock.TryLock()
	if err == nil && !locked {
		err = ErrBusy
	}
	return lock, err
}
