package folder

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// lock takes a fcntl lock, because some cluster file systems keep flock's locks to one node.
func lock(file *os.File, mode lockMode) error {
	request := unix.Flock_t{Type: unix.F_RDLCK}
	if mode == exclusive {
		request.Type = unix.F_WRLCK
	}
	err := unix.FcntlFlock(file.Fd(), unix.F_OFD_SETLK, &request)
	if errors.Is(err, unix.EAGAIN) || errors.Is(err, unix.EACCES) {
		return ErrBusy
	}
	return err
}

func locked(file *os.File) bool {
	request := unix.Flock_t{Type: unix.F_WRLCK}
	return unix.FcntlFlock(file.Fd(), unix.F_OFD_GETLK, &request) == nil && request.Type != unix.F_UNLCK
}
