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

// InUse is whether a process is training at path. It holds a shared lock for a moment, which Lock waits out.
func InUse(path string) bool {
	lock := flock.New(lockPath(path), flock.SetFlag(os.O_RDONLY))
	locked, err := lock.TryRLock()
	return lock.Close() == nil && err == nil && !locked
}
