package rundir

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"slices"

	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/settings"
	"github.com/rltrain/rltrain/engine/internal/store/folder"
	"github.com/rltrain/rltrain/envs/catalog"
)

// StudyScripts is where a study keeps a copy of each script, in a folder of that script's name.
const StudyScripts = "scripts"

const (
	listVersion  = 1
	maxListBytes = 16 << 20
	// sharedSize is the size from which a study's units link to its copy of a file.
	sharedSize = 64 << 10
)

// fileList is the catalog.ListFile of a copy.
type fileList struct {
	FormatVersion int               `json:"format_version"`
	Origin        string            `json:"origin"`
	Files         map[string]string `json:"sha256"`
}

func readList(f folder.Folder) (list fileList, err error) {
	file, err := f.Open(catalog.ListFile)
	if err != nil {
		return fileList{}, err
	}
	defer file.Close() //nolint:errcheck // it is only read
	err = json.NewDecoder(io.LimitReader(file, maxListBytes)).Decode(&list)
	if list.FormatVersion > listVersion {
		return fileList{}, &NewerError{f.Path(catalog.ListFile), list.FormatVersion, listVersion}
	}
	astray := func(name string) bool { return !fs.ValidPath(name) || !filepath.IsLocal(name) }
	if err != nil || list.FormatVersion < 1 || len(list.Files) == 0 || slices.ContainsFunc(slices.Collect(maps.Keys(list.Files)), astray) {
		return fileList{}, fmt.Errorf("%s %w", f.Path(catalog.ListFile), ErrDamaged)
	}
	return list, nil
}

// ReadCopy describes the copy of a script in a folder of a run or a study. It reads only the list of its files.
func ReadCopy(top, within string) *catalog.Copy {
	list, err := readList(folder.At(top).In(within))
	if absolute, err := filepath.Abs(top); err == nil { // a program may change its working folder
		top = absolute
	}
	return &catalog.Copy{Top: top, Within: within, Origin: list.Origin, Digests: list.Files, Err: err}
}

// HasScript is whether the run at path has a whole copy of a loaded config's script, or needs none.
func HasScript(path string, env *config.Env) bool {
	if env.Script == nil {
		return true
	}
	f := folder.At(path).In(settings.ScriptFolder)
	list, _ := readList(f)
	whole := maps.Equal(list.Files, env.Script.Digests)
	for name, digest := range list.Files {
		whole = whole && digestOf(f, name) == digest
	}
	return whole
}

// digestOf is empty for a file that cannot be read.
func digestOf(f folder.Folder, name string) string {
	file, err := f.Open(name)
	if err != nil {
		return ""
	}
	defer file.Close() //nolint:errcheck // it is only read
	sum := sha256.New()
	if _, err := io.Copy(sum, file); err != nil {
		return ""
	}
	return fmt.Sprintf("%x", sum.Sum(nil))
}

// KeepScript makes a folder the copy of a script, with the files that any of its loaded configs reads. The list goes first,
// so that what a kill leaves is known for rltrain's.
func KeepScript(f folder.Folder, envs ...*config.Env) error {
	script := settings.ScriptOf(envs[0])
	list, sources := fileList{listVersion, script.Origin(), map[string]string{}}, map[string]*catalog.Script{}
	for _, env := range envs {
		for name, digest := range env.Script.Digests {
			list.Files[name], sources[name] = digest, settings.ScriptOf(env)
		}
	}
	before, err := readList(f)
	if _, newer := errors.AsType[*NewerError](err); newer || errors.Is(err, ErrForeign) {
		return err
	}
	if errors.Is(err, ErrDamaged) && digestOf(f, script.Name) != list.Files[script.Name] {
		return notACopy(f, catalog.ListFile)
	}
	var wanting []string
	for _, name := range slices.Sorted(maps.Keys(list.Files)) {
		switch digest := digestOf(f, name); {
		case digest == list.Files[name]:
		case digest != "" && before.Files[name] == "":
			return notACopy(f, name)
		default:
			wanting = append(wanting, name)
		}
	}
	if sameFile(list.Origin, f.Path(".")) { // the user has named the copy, or keeps the originals here
		list.Origin = cmp.Or(before.Origin, list.Origin)
	} else if err := removeUnlisted(f, before, list); err != nil {
		return err
	}
	text, _ := json.MarshalIndent(list, "", "  ") // it is all strings
	if err := f.Make(); err != nil {
		return err
	}
	if err := f.Update(catalog.ListFile, append(text, '\n')); err != nil {
		return err
	}
	for _, name := range wanting {
		if err := keepFile(f, name, sources[name], envs[0].Script.Shared); err != nil {
			return err
		}
	}
	return nil
}

func notACopy(f folder.Folder, name string) error {
	return folder.Refusef("%s is not as rltrain wrote it, and the copy of the script would replace it; move it away, or choose another folder", f.Path(name))
}

// removeUnlisted removes what only an earlier script read, unless somebody has changed it since.
func removeUnlisted(f folder.Folder, before, now fileList) error {
	for name, digest := range before.Files {
		if now.Files[name] == "" && digestOf(f, name) == digest {
			if err := f.Remove(name); err != nil {
				return err
			}
		}
	}
	return nil
}

// keepFile writes the bytes that were loaded, or else links to a shared copy of them if the file system can.
func keepFile(f folder.Folder, name string, script *catalog.Script, shared string) error {
	file, err := script.File(name)
	if err != nil {
		return err
	}
	parent := f.In(path.Dir(name))
	if err := parent.Make(); err != nil {
		return err
	}
	parent.Sweep(folder.Named())
	if shared != "" && len(file.Data) >= sharedSize && f.Link(name, filepath.Join(shared, filepath.FromSlash(name))) == nil && digestOf(f, name) == file.Digest {
		return nil
	}
	return f.WriteBytes(name, file.Data)
}

// keeperOf is the run or study that has a copy of a script in a folder or above it, or empty if there is none.
func keeperOf(dir string) string {
	dir, _ = filepath.Abs(dir) // without a working folder, nothing can be written there either
	for above := filepath.Dir(dir); above != dir; dir, above = above, filepath.Dir(above) {
		switch {
		case !present(dir, catalog.ListFile):
		case isRunOrStudy(above) && sameFile(filepath.Join(above, settings.ScriptFolder), dir):
			return above
		case present(filepath.Dir(above), StudyFile) && sameFile(filepath.Join(filepath.Dir(above), StudyScripts), above):
			return filepath.Dir(above)
		}
	}
	return ""
}
