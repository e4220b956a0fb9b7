package folder

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"
)

// ErrBusy means that a lock has another owner.
var ErrBusy = errors.New("another process is training there")

// A lock is tried for long enough that an owner who has been told to stop can save.
const (
	lockWait = 3 * time.Second
	lockPoll = 50 * time.Millisecond
)

// A lock belongs to an open file, so it also keeps apart two owners in one process. Closing the file ends it.
type lockMode bool

const (
	exclusive lockMode = true
	shared    lockMode = false
)

// Lock takes the lock of a file, creating it if need be. It waits a few seconds for another owner, then returns ErrBusy.
func (f Folder) Lock(ctx context.Context, name string) (io.Closer, error) {
	return f.await(ctx, name, exclusive)
}

// Share locks a file in a way that any number of processes may, for Locked to see.
func (f Folder) Share(ctx context.Context, name string) (io.Closer, error) {
	return f.await(ctx, name, shared)
}

func (f Folder) await(ctx context.Context, name string, mode lockMode) (io.Closer, error) {
	deadline := time.After(lockWait)
	for {
		file, err := f.OpenFile(name, os.O_CREATE|os.O_RDWR)
		if err != nil {
			return nil, err
		}
		if err = lock(file, mode); err == nil {
			err = f.claim(name, file, mode)
		}
		if err == nil {
			return file, nil
		}
		if _ = file.Close(); !errors.Is(err, ErrBusy) {
			return nil, fmt.Errorf("locking %s: %w", f.Path(name), err)
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-deadline:
			return nil, ErrBusy
		case <-time.After(lockPoll):
		}
	}
}

// claim makes sure that a locked file is this folder's alone. A copy by "cp -al" shares it, and the two would keep each
// other out. So its owner removes it here, and whoever has locked a removed one tries again.
func (f Folder) claim(name string, file *os.File, mode lockMode) error {
	return f.do(name, aFile, func(root *os.Root, local string) error {
		locked, err := file.Stat()
		if err != nil {
			return err
		}
		if named, err := root.Lstat(local); err != nil || !os.SameFile(locked, named) {
			return ErrBusy
		}
		if mode == exclusive && hasOtherNames(file) && root.Remove(local) == nil {
			return ErrBusy
		}
		return nil
	})
}

// Locked is whether a process has a lock on the file. Asking needs no right to write.
func (f Folder) Locked(name string) bool {
	file, err := f.Open(name)
	if err != nil {
		return false
	}
	defer file.Close() //nolint:errcheck // nothing was written
	return locked(file)
}
