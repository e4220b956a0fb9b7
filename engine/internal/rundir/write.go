package rundir

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/moby/sys/atomicwriter"
)

// unfinishedPrefix starts the name under which atomicwriter writes a file.
const unfinishedPrefix = ".tmp-"

// WriteFile replaces a file with what encode writes, durably, or leaves it as it was if a write fails.
func WriteFile(path string, encode func(io.Writer) error) (err error) {
	defer func() {
		if cause, ok := errors.AsType[*fs.PathError](err); ok {
			err = cause.Err // its path is the temporary file's
		}
		if err != nil {
			err = fmt.Errorf("writing %s: %w", path, err)
		}
	}()
	folder, err := os.Stat(filepath.Dir(path))
	if err != nil {
		return err
	}
	// atomicwriter ignores the umask, so a file is as readable as its folder.
	file, err := atomicwriter.New(path, folder.Mode().Perm()&0o644)
	if err != nil {
		return err
	}
	if err := cmp.Or(encode(file), file.Close()); err != nil {
		return err
	}
	syncFolder(filepath.Dir(path))
	return nil
}

func writeBytes(path string, data []byte) error {
	return WriteFile(path, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}

// syncFolder makes a rename last through a power cut. Windows and some network file systems cannot sync a folder, and
// that is no reason to stop training.
func syncFolder(path string) {
	if folder, err := os.Open(path); err == nil {
		_, _ = folder.Sync(), folder.Close()
	}
}
