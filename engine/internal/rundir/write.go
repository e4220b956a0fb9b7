package rundir

import (
	"cmp"
	"crypto/rand"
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
	mode, err := newFileMode(path)
	if err != nil {
		return err
	}
	file, err := atomicwriter.New(path, mode)
	if err != nil {
		return err
	}
	if err := cmp.Or(encode(file), file.Close()); err != nil {
		return err
	}
	syncFolder(filepath.Dir(path))
	return nil
}

// newFileMode is the mode that the umask leaves to a new file at path, which atomicwriter does not work out. An empty
// file shows it, where asking for the umask would change it under other goroutines.
func newFileMode(path string) (fs.FileMode, error) {
	folder, name := filepath.Split(path)
	probe, err := os.OpenFile(folder+unfinishedPrefix+name+rand.Text()[:8], os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return 0, err
	}
	info, err := probe.Stat()
	if err := cmp.Or(err, probe.Close(), os.Remove(probe.Name())); err != nil {
		return 0, err
	}
	return info.Mode().Perm(), nil
}

// WriteBytes is WriteFile for content that is at hand.
func WriteBytes(path string, data []byte) error {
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
