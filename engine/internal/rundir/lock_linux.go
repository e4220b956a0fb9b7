package rundir

import (
	"errors"
	"io"
	"os"

	"golang.org/x/sys/unix"
)

// tryLock takes a fcntl lock, because some cluster file systems keep flock's locks to one node. It is the kind that
// belongs to the open file, so it also keeps apart two runs in one process.
func tryLock(path string) (io.Closer, error) { return lockAs(unix.F_WRLCK, path) }

// Share locks a file in a way that any number of processes may, for Locked to see.
func Share(path string) (io.Closer, error) { return lockAs(unix.F_RDLCK, path) }

func lockAs(kind int16, path string) (io.Closer, error) {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o666)
	if err != nil {
		return nil, err
	}
	err = unix.FcntlFlock(file.Fd(), unix.F_OFD_SETLK, &unix.Flock_t{Type: kind})
	if errors.Is(err, unix.EAGAIN) || errors.Is(err, unix.EACCES) {
		err = ErrBusy
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// Locked is whether a process has a lock on the file. Asking needs no right to write, and disturbs no one.
func Locked(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close() //nolint:errcheck // nothing was written
	lock := unix.Flock_t{Type: unix.F_WRLCK}
	return unix.FcntlFlock(file.Fd(), unix.F_OFD_GETLK, &lock) == nil && lock.Type != unix.F_UNLCK
}
