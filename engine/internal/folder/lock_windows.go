package folder

import (
	"errors"
	"math"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/windows"
)

// lock takes a file's first byte, as every release has. Windows lets no one else read a locked byte, so for a draft it
// takes one far past the end.
func lock(file *os.File, mode lockMode) error {
	flags, at := uint32(windows.LOCKFILE_FAIL_IMMEDIATELY), windows.Overlapped{}
	if mode == exclusive {
		flags |= windows.LOCKFILE_EXCLUSIVE_LOCK
	}
	if strings.HasPrefix(filepath.Base(file.Name()), draftPrefix) {
		at.OffsetHigh = math.MaxInt32
	}
	err := windows.LockFileEx(windows.Handle(file.Fd()), flags, 0, 1, 0, &at)
	if errors.Is(err, windows.ERROR_LOCK_VIOLATION) {
		return ErrBusy
	}
	return err
}

// locked takes the lock for a moment, which Lock and Share wait out.
func locked(file *os.File) bool { return errors.Is(lock(file, exclusive), ErrBusy) }
