//go:build !linux

package rundir

import (
	"io"
	"os"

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

// Share locks a file in a way that any number of processes may, for Locked to see.
func Share(path string) (io.Closer, error) {
	lock := flock.New(path, flock.SetPermissions(0o666))
	return lock, lock.RLock()
}

// Locked is whether a process has a lock on the file. It takes one for a moment, which Lock and Share wait out.
func Locked(path string) bool {
	lock := flock.New(path, flock.SetFlag(os.O_RDONLY))
	locked, err := lock.TryLock()
	return lock.Close() == nil && err == nil && !locked
}
