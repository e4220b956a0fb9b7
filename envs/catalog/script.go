package catalog

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/envs/gym"
	"github.com/rltrain/rltrain/envs/host"
	"github.com/rltrain/rltrain/envs/script"
	"github.com/rltrain/rltrain/envs/script/table"
	"github.com/rltrain/rltrain/envs/task"
)

// ScriptSuffix ends the name of a script.
const ScriptSuffix = ".star"

// IsScript is whether an ID is a script's path or name.
func IsScript(id string) bool {
	if !strings.HasSuffix(id, ScriptSuffix) || strings.HasPrefix(id, gym.Prefix) {
		return false
	}
	_, registered := host.Lookup(id)
	return !registered
}

// Script is a user's script and the files that it reads. It reads each only once, so all its tasks, and any copy that is
// made of it, rest on the same bytes whatever happens to the files. It is safe for concurrent use.
type Script struct {
	// Name is its file's, without the folder.
	Name string

	folder string // of the originals, or empty if the user named no script
	copy   *Copy
	stored []map[string]any // the options that came with the copy, and so not from the user

	mutex sync.Mutex
	files map[string]File
	loads map[string]loaded // by the options
	gone  []string
	// declared has the options of any load, and those that came with the copy.
	declared map[string]bool
	// originals are the paths that it has read outside the copy.
	originals []string

	// Loads share these, so that a grid or a study parses its data once, and holds it once.
	columns map[columnKey][]float64
	data    []float32 // the latest task's
}

type loaded struct {
	task    *task.Task
	digests map[string]string
}

// ScriptAt is the script at a path that the user gave. The copy, if there is one, stands in for the files that are gone.
func ScriptAt(path string, standIn *Copy) *Script {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	return newScript(filepath.Base(path), filepath.Dir(path), standIn)
}

func newScript(name, folder string, kept *Copy) *Script {
	return &Script{
		Name: name, folder: folder, copy: kept,
		files: map[string]File{}, loads: map[string]loaded{}, declared: map[string]bool{}, columns: map[columnKey][]float64{},
	}
}

// KeptScript is the script that a run keeps, with the options that the run records. It reads outside the copy only a file
// whose name is the value of an option, and not among those.
func KeptScript(name string, kept *Copy, options ...map[string]any) *Script {
	s := newScript(name, "", kept)
	for _, recorded := range options {
		s.stored = append(s.stored, maps.Clone(recorded))
		for option := range recorded {
			s.declared[option] = true
		}
	}
	return s
}

// Path is where the script is read from.
func (s *Script) Path() string {
	if s.folder == "" {
		return s.copy.path(s.Name)
	}
	return filepath.Join(s.folder, s.Name)
}

// Origin is the folder of the originals, as far as that is known.
func (s *Script) Origin() string {
	if s.folder == "" {
		return s.copy.Origin
	}
	return s.folder
}

// Copy is the one that it reads or falls back on, or nil.
func (s *Script) Copy() *Copy { return s.copy }

// Gone lists the files for which the copy has stood in.
func (s *Script) Gone() []string {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return slices.Clone(s.gone)
}

// Originals lists the paths of the user's own files that it has read.
func (s *Script) Originals() []string {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return slices.Clone(s.originals)
}

// Task is the script under some options. Its Reshape gives the same script under others.
func (s *Script) Task(options map[string]any) (*task.Task, error) {
	l, err := s.load(options)
	return l.task, err
}

// Digests has, by name, those of the script and of the files that it reads under some options.
func (s *Script) Digests(options map[string]any) (map[string]string, error) {
	l, err := s.load(options)
	return maps.Clone(l.digests), err
}

// File is the script itself, or a file that Digests has listed.
func (s *Script) File(name string) (File, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.file(name, maxScriptBytes, nil)
}

func (s *Script) load(options map[string]any) (loaded, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if l, known := s.loads[typed(options)]; known {
		return l, nil
	}
	if _, err := s.file(s.Name, maxScriptBytes, nil); err != nil {
		return loaded{}, err
	}
	t, digests, err := s.run(options)
	if err != nil {
		return loaded{}, err
	}
	if bytes.Equal(backend.Bytes(t.Script.Data), backend.Bytes(s.data)) {
		t.Script.Data = s.data
	}
	t.Reshape, s.data = s.Task, t.Script.Data
	// A config spells out the defaults, which must neither cost a second load nor pass for the user's words.
	defaults := map[string]any{}
	for _, option := range t.Options {
		s.declared[option.Name] = true
		if _, given := options[option.Name]; !given {
			defaults[option.Name] = option.Default
		}
	}
	all := maps.Clone(defaults)
	maps.Copy(all, options)
	l := loaded{t, digests}
	if s.loads[typed(options)], s.loads[typed(all)] = l, l; len(defaults) > 0 {
		s.stored = append(s.stored, defaults)
	}
	return l, nil
}

// run leaves out an option that the script declares only under other options, as in an if. A run records it all the same.
func (s *Script) run(options map[string]any) (*task.Task, map[string]string, error) {
	for options = maps.Clone(options); ; {
		digests := map[string]string{s.Name: s.files[s.Name].Digest}
		t, err := script.Load(&reader{script: s, options: options, room: maxDataBytes, digests: digests, tables: map[string]*table.Table{}}, s.Name, options)
		refused, ofOption := errors.AsType[*task.OptionError](err)
		if !ofOption || !refused.Unknown || !s.declared[refused.Name] {
			return t, digests, err
		}
		delete(options, refused.Name)
	}
}

// file takes a clean name, and the options under which it is read.
func (s *Script) file(name string, room int64, options map[string]any) (file File, err error) {
	file, known := s.files[name]
	switch {
	case known:
		return file, nil
	case s.folder != "":
		if file, err = s.original(s.folder, name, room); errors.Is(err, fs.ErrNotExist) && s.copy.has(name) {
			file, err = s.copy.read(name, room)
			s.gone = append(s.gone, name)
		}
	case s.copy.Err != nil:
		err = fmt.Errorf("%w; put that file back, or name the script itself with --env", s.copy.Err)
	case s.copy.has(name):
		file, err = s.copy.read(name, room)
	case s.namedByUser(name, options):
		file, err = s.besideOriginal(name, room)
	default:
		err = fmt.Errorf("the copy in %s has no %s; to read the files beside a script, name that script with --env", s.copy.path(""), name)
	}
	if err == nil {
		s.files[name] = file
	}
	return file, err
}

func (s *Script) original(folder, name string, room int64) (file File, err error) {
	path := filepath.Join(folder, filepath.FromSlash(name))
	if name == s.Name {
		file, err = readPlain(anywhere{}, path, room)
	} else {
		file, err = readUnder(folder, name, room)
	}
	if err != nil {
		return File{}, fmt.Errorf("cannot read %s: %w", path, err)
	}
	s.originals = append(s.originals, path)
	return file, nil
}

func (s *Script) namedByUser(name string, options map[string]any) bool {
	for option, value := range options {
		text, _ := value.(string)
		if clean, _ := dataName(text); clean == name && name != s.Name &&
			!slices.ContainsFunc(s.stored, func(stored map[string]any) bool { return stored[option] == any(text) }) {
			return true
		}
	}
	return false
}

// besideOriginal believes a run about its script's folder only while that has such a script. Otherwise, as on another
// machine, the name is relative to the working folder.
func (s *Script) besideOriginal(name string, room int64) (File, error) {
	if origin := s.copy.Origin; filepath.IsAbs(origin) && !strings.HasPrefix(filepath.ToSlash(origin), "//") { // to look at a share is to call its host
		if _, err := os.Stat(filepath.Join(origin, s.Name)); err == nil {
			if file, err := s.original(origin, name, room); !errors.Is(err, fs.ErrNotExist) {
				return file, err
			}
		}
	}
	file, err := s.original(".", name, room)
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("cannot read %s: it is not in the run's copy, beside the original %s, or in the working folder", name, s.Name)
	}
	return file, err
}
