// Package folder confines work on files to one folder, and replaces files atomically.
//
// The folder itself may be a link. Below it no link is followed, not even one that stays inside, since its target is
// another file than the one that was meant. Names are relative, with slashes.
package folder

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
)

// ErrForeign matches a refusal to touch something that rltrain did not put there.
var ErrForeign = errors.New("not rltrain's")

type refusal string

func (r refusal) Error() string { return string(r) }
func (refusal) Unwrap() error   { return ErrForeign }

// Refusef makes an error that matches ErrForeign.
func Refusef(format string, args ...any) error { return refusal(fmt.Sprintf(format, args...)) }

// Folder is a folder, or one inside it. It need not exist, and needs no closing unless it came from Hold.
type Folder struct {
	top    string
	within string
	held   *os.Root
}

// At is the folder at a path.
func At(path string) Folder { return Folder{top: filepath.Clean(path)} }

// Of is the folder that holds a file which the user has named, and the file's name in it.
func Of(file string) (Folder, string) {
	top, name := filepath.Split(file) // not cleaned: after a link, ".." leads elsewhere
	return Folder{top: top + "."}, name
}

// In is a folder inside f, and as confined.
func (f Folder) In(name string) Folder {
	f.within = path.Join(f.within, name)
	return f
}

// Path is for messages.
func (f Folder) Path(name string) string { return filepath.Join(f.top, f.local(name)) }

func (f Folder) local(name string) string { return filepath.FromSlash(path.Join(".", f.within, name)) }

// Hold keeps to the folder that is there now, even if it is moved or the link to it is changed.
func (f Folder) Hold() (_ Folder, err error) {
	f.held, err = os.OpenRoot(f.top)
	return f, err
}

// Close ends a Hold.
func (f Folder) Close() error { return f.held.Close() }

// kind is what a name must be, if it exists.
type kind int

const (
	aFile kind = iota
	aFolder
)

// do works on a name once neither it nor a folder above it is a link. Should one appear meanwhile, the root still
// keeps the work inside.
func (f Folder) do(name string, want kind, work func(root *os.Root, local string) error) (err error) {
	root, local := f.held, f.local(name)
	if root == nil {
		if root, err = os.OpenRoot(f.top); err != nil {
			return err
		}
		defer root.Close() //nolint:errcheck // a folder's handle holds no data
	}
	if err = f.vet(root, local, want); err == nil {
		err = work(root, local)
	}
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		failure.Op, failure.Path = strings.TrimSuffix(failure.Op, "at"), f.Path(name)
	}
	return err
}

func (f Folder) vet(root *os.Root, local string, want kind) error {
	if parent := filepath.Dir(local); parent != "." && parent != local {
		if err := f.vet(root, parent, aFolder); err != nil {
			return err
		}
	}
	info, err := root.Lstat(local)
	if err != nil {
		return unlessMissing(err)
	}
	switch shown := filepath.Join(f.top, local); {
	case info.Mode()&fs.ModeSymlink != 0:
		return Refusef("%s is a symbolic link, which rltrain neither follows nor replaces; remove it, or put what it points to in its place", shown)
	case info.Mode().Type()&^(fs.ModeDir|fs.ModeIrregular) != 0: // Windows calls a file in a synced folder irregular
		return Refusef("%s is not a plain file or folder, and rltrain needs one there; move it away", shown)
	case want == aFolder && !info.IsDir():
		return fmt.Errorf("%s is not a folder", shown)
	case want == aFile && info.IsDir():
		return fmt.Errorf("%s is a folder, not a file", shown)
	}
	return nil
}

func unlessMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// Check refuses what the other methods would: f or a folder above it that is a link or no folder, and any of the files
// that is a link or no plain file. What does not exist passes.
func (f Folder) Check(files ...string) error {
	return unlessMissing(f.do(".", aFolder, func(root *os.Root, _ string) error {
		for _, name := range files {
			if err := f.vet(root, f.local(name), aFile); err != nil {
				return err
			}
		}
		return nil
	}))
}

// Make creates the folder and those above it.
func (f Folder) Make() error {
	if f.held == nil {
		if err := os.MkdirAll(f.top, 0o777); err != nil {
			return err
		}
	}
	return f.do(".", aFolder, func(root *os.Root, local string) error { return root.MkdirAll(local, 0o777) })
}

// List gives the folder's entries in order of name, and none if it does not exist.
func (f Folder) List() (entries []fs.DirEntry, err error) {
	err = f.do(".", aFolder, func(root *os.Root, local string) (err error) {
		entries, err = fs.ReadDir(root.FS(), filepath.ToSlash(local))
		return err
	})
	return entries, unlessMissing(err)
}

// OpenFile is os.OpenFile for a plain file. On Windows, unlike that, it lets others replace and remove the file meanwhile.
func (f Folder) OpenFile(name string, flag int) (file *os.File, err error) {
	err = f.do(name, aFile, func(root *os.Root, local string) (err error) {
		file, err = root.OpenFile(local, flag, 0o666)
		return err
	})
	return file, err
}

// Open opens a plain file for reading.
func (f Folder) Open(name string) (*os.File, error) { return f.OpenFile(name, os.O_RDONLY) }

// Read reads a plain file.
func (f Folder) Read(name string) (data []byte, err error) {
	err = f.do(name, aFile, func(root *os.Root, local string) (err error) {
		data, err = root.ReadFile(local)
		return err
	})
	return data, err
}

// Follow is Of for the file that a path leads to through any links. It is for readers that put nothing into a report.
func Follow(file string) (Folder, string) {
	if target, err := filepath.EvalSymlinks(file); err == nil {
		return Of(target)
	}
	return Of(file)
}

// Remove removes a plain file, if there is one.
func (f Folder) Remove(name string) error {
	return unlessMissing(f.do(name, aFile, func(root *os.Root, local string) error {
		return readers.outwait(func() error { return root.Remove(local) })
	}))
}

// OpenCut opens a file to go on writing it after its first bytes, and creates it if need be. A file that has other names,
// as after "cp -al", is copied first, so that they keep their content.
func (f Folder) OpenCut(name string, length int64) (*os.File, error) {
	file, err := f.OpenFile(name, os.O_CREATE|os.O_RDWR)
	if err != nil {
		return nil, err
	}
	if !hasOtherNames(file) {
		if err := file.Truncate(length); err != nil {
			return nil, errors.Join(err, file.Close())
		}
		return file, nil
	}
	err = f.Write(name, func(w io.Writer) error {
		_, err := io.Copy(w, io.NewSectionReader(file, 0, length))
		return err
	})
	if err := errors.Join(err, file.Close()); err != nil {
		return nil, err
	}
	return f.OpenFile(name, os.O_RDWR)
}
