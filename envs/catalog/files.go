package catalog

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"unicode"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
)

// The limits on what a script reads under one set of options.
const (
	maxScriptBytes = 1 << 20
	maxDataBytes   = 1 << 30
	maxDataFiles   = 1000
)

// ListFile lies among the files of a copy, and lists them. So no script may read a file of that name.
const ListFile = "files.json"

// File is a script, or a file that it has read.
type File struct {
	Data   []byte
	Digest string // SHA-256, in hexadecimal
}

// dataName is the one spelling of a name that stays within the script's folder, on every system.
func dataName(name string) (string, error) {
	switch clean := path.Clean(name); {
	case name == "" || !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl):
		return "", fmt.Errorf("%q is not the name of a file", name)
	case path.IsAbs(name) || !filepath.IsLocal(clean) || slices.Contains(strings.Split(name, "/"), ".."):
		return "", fmt.Errorf(`cannot read %s: a script reads only under its own folder, by names that are relative and have no ".."; put the file beside it`, name)
	case strings.Contains(name, `\`):
		return "", fmt.Errorf("cannot read %s: write / between folders, which works on every system", name)
	case strings.EqualFold(strings.Split(clean, "/")[0], ListFile):
		return "", fmt.Errorf("cannot read %s: a run's copy of the script needs that name; rename it", name)
	default:
		return clean, nil
	}
}

// opener is an *os.Root, or anywhere.
type opener interface {
	Stat(name string) (fs.FileInfo, error)
	OpenFile(name string, flag int, perm fs.FileMode) (*os.File, error)
}

// anywhere follows any link, for the path that the user gave.
type anywhere struct{}

func (anywhere) Stat(name string) (fs.FileInfo, error) { return os.Stat(name) }
func (anywhere) OpenFile(name string, flag int, perm fs.FileMode) (*os.File, error) {
	return os.OpenFile(name, flag, perm)
}

// readUnder follows only the links that stay within the folder.
func readUnder(folder, name string, room int64) (File, error) {
	root, err := os.OpenRoot(folder)
	if err != nil {
		return File{}, cause(err)
	}
	defer root.Close() //nolint:errcheck // a folder's handle holds no data
	file, err := readPlain(root, filepath.FromSlash(name), room)
	if err != nil && strings.Contains(err.Error(), "path escapes") { // package os does not export that error
		err = errors.New("a link on its way is absolute, or leads out of the folder; put the file itself there")
	}
	return file, err
}

var errTooLarge = fmt.Errorf("a script may hold at most %s, and the files that it reads %s in all", humanize.IBytes(maxScriptBytes), humanize.IBytes(maxDataBytes))

// readPlain refuses a file of more than room bytes before it reads any. Its errors do not name the file.
func readPlain(from opener, name string, room int64) (File, error) {
	info, err := from.Stat(name)
	switch {
	case err != nil:
		return File{}, cause(err)
	case info.IsDir():
		return File{}, errors.New("it is a folder")
	case info.Mode().Type()&^fs.ModeIrregular != 0: // Windows calls a file in a synced folder irregular
		return File{}, errors.New("it is a pipe or a device, and not a plain file")
	case info.Size() > room:
		return File{}, fmt.Errorf("it has %s bytes, and %w", humanize.Comma(info.Size()), errTooLarge)
	}
	// A pipe that has taken the file's place meanwhile must not keep us waiting.
	f, err := from.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return File{}, cause(err)
	}
	defer f.Close() //nolint:errcheck // nothing was written
	data := make([]byte, info.Size())
	_, err = io.ReadFull(f, data)
	if now, unknown := f.Stat(); unknown == nil && (now.Size() != info.Size() || !now.ModTime().Equal(info.ModTime())) {
		return File{}, errors.New("it changed while it was read; try again once it has been written")
	}
	return File{data, fmt.Sprintf("%x", sha256.Sum256(data))}, cause(err)
}

func cause(err error) error {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return failure.Err
	}
	return err
}

// Copy is the files that a run or a study keeps of a script.
type Copy struct {
	// Top is the run's or the study's folder, which no link may lead out of, and Within the copy's in it, with slashes.
	Top, Within string
	// Origin is the folder in which the script was when it was copied. A stranger may have written it.
	Origin string
	// Digests has every file by its name, the script too.
	Digests map[string]string
	// Err says why those two are not known, if they are not.
	Err error
}

func (c *Copy) path(name string) string {
	return filepath.Join(c.Top, filepath.FromSlash(c.Within), filepath.FromSlash(name))
}

func (c *Copy) has(name string) bool { return c != nil && c.Digests[name] != "" }

func (c *Copy) read(name string, room int64) (File, error) {
	file, err := readUnder(c.Top, path.Join(c.Within, name), room)
	if err == nil && file.Digest != c.Digests[name] {
		err = errors.New("it has been edited or damaged since it was copied")
	}
	if err != nil {
		return File{}, fmt.Errorf("cannot use the copy %s: %w; put back the file that was trained on, or name the script itself with --env", c.path(name), err)
	}
	return file, nil
}
