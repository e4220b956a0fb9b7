package folder

import (
	"errors"
	"os"

	"golang.org/x/sys/windows"
)

// lock takes the file's first byte.
func lock(file *os.File, mode lockMode) error {
	flags := uint32(windows.LOCKFILE_FAIL_IMMEDIATELY)
	if mode == exclusive {
		flags |= windows.LOCKFILE_EXCLUSIVE_LOCK
	}
	err := windows.LockFileEx(windows.Handle(file.Fd()), flags, 0, 1, 0, &windows.Overlapped{})
	if errors.Is(err, windows.ERROR_LOCK_VIOLATION) {
		return ErrBusy
	}
	return err
}

// locked takes the lock for a moment, which Lock and Share wait out.
func locked(file *os.File) bool { return errors.Is(lock(file, exclusive), ErrBusy) }
