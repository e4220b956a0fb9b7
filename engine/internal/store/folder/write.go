package folder

import (
	"bufio"
	"bytes"
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
)

// A draft is a file's next content, under a name of its own. Its writer keeps it locked, so one without a lock is dead.
const (
	draftPrefix = ".tmp-rltrain-"
	mostDrafts  = 8 // for one write
)

var (
	draftName = regexp.MustCompile(`^\.tmp-rltrain-[A-Z2-7]{26,}$`)
	// Earlier releases named a draft after its file.
	oldDraftName = regexp.MustCompile(`^\.tmp-(.+?)(?:[0-9]{6,10}|[A-Z2-7]{8})$`)
)

// writers keeps a batch of hundreds of runs, which all save at once, within a limit of 1,024 open files.
var writers = make(chan struct{}, 64)

// Write replaces a file with what encode writes, durably, or leaves it as it was. The umask gives the mode. It may call
// encode more than once.
func (f Folder) Write(name string, encode func(io.Writer) error) error {
	writers <- struct{}{}
	defer func() { <-writers }()
	err := f.do(name, aFile, func(root *os.Root, local string) error {
		for tries := 1; ; tries++ {
			// A sweep may take the draft in the instant before it is locked, or after it is closed.
			if err := replace(root, local, encode); !errors.Is(err, fs.ErrNotExist) || tries == mostDrafts {
				return err
			}
		}
	})
	if err == nil || errors.Is(err, ErrForeign) {
		return err
	}
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		err = failure.Err
	} else if failure, ok := errors.AsType[*os.LinkError](err); ok {
		err = failure.Err
	}
	return fmt.Errorf("writing %s: %w", f.Path(name), err)
}

func replace(root *os.Root, local string, encode func(io.Writer) error) error {
	draft := filepath.Join(filepath.Dir(local), draftPrefix+rand.Text())
	file, err := root.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_ = lock(file, exclusive) // where the file system has no locks, no sweep gets one either
	// Some mounts cannot rename an open file.
	if err = cmp.Or(fill(file, encode), file.Close()); err == nil {
		err = readers.outwait(func() error { return root.Rename(draft, local) })
	}
	if err != nil {
		_ = root.Remove(draft) // or else Sweep does
		return err
	}
	syncFolder(root, filepath.Dir(local))
	return nil
}

func fill(file *os.File, encode func(io.Writer) error) error {
	buffered := bufio.NewWriter(file)
	if err := encode(buffered); err != nil {
		return err
	}
	if err := buffered.Flush(); err != nil {
		return err
	}
	return file.Sync()
}

// syncFolder makes a rename last through a power cut. Windows and some network file systems cannot sync a folder, and
// that is no reason to stop training.
func syncFolder(root *os.Root, local string) {
	if folder, err := root.Open(local); err == nil {
		_, _ = folder.Sync(), folder.Close()
	}
}

// WriteBytes is Write for content that is at hand.
func (f Folder) WriteBytes(name string, data []byte) error {
	return f.Write(name, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}

// Update is Sweep and WriteBytes, but leaves alone a file that holds the data already.
func (f Folder) Update(name string, data []byte) error {
	f.In(path.Dir(name)).Sweep(Named(path.Base(name)))
	if stored, err := f.Read(name); err == nil && bytes.Equal(stored, data) {
		return nil
	}
	return f.WriteBytes(name, data)
}

// Link replaces a file with a hard link to another, which may lie outside the folder.
func (f Folder) Link(name, target string) error {
	if err := f.Remove(name); err != nil {
		return err
	}
	return f.do(name, aFile, func(root *os.Root, local string) error {
		defer syncFolder(root, filepath.Dir(local))
		return os.Link(target, f.Path(name))
	})
}

// Named accepts the given names.
func Named(names ...string) func(string) bool {
	return func(name string) bool { return slices.Contains(names, name) }
}

// Sweep removes the drafts that killed writers left in the folder. Those of earlier releases have no lock, and go only
// if the caller is about to write their file. What cannot be removed only takes space, so it is no error.
func (f Folder) Sweep(writes func(name string) bool) {
	entries, _ := f.List()
	for _, entry := range entries {
		name := entry.Name()
		if old := oldDraftName.FindStringSubmatch(name); !draftName.MatchString(name) && (old == nil || !writes(old[1])) {
			continue
		}
		if draft, err := f.Open(name); err == nil {
			if lock(draft, shared) == nil {
				_ = f.Remove(name)
			}
			_ = draft.Close()
		}
	}
}

// Sync makes a file that was written in place last through a power cut, with its name.
func (f Folder) Sync(name string) error {
	writers <- struct{}{}
	defer func() { <-writers }()
	return f.do(name, aFile, func(root *os.Root, local string) error {
		file, err := root.OpenFile(local, os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		defer syncFolder(root, filepath.Dir(local))
		return cmp.Or(file.Sync(), file.Close())
	})
}
