package rundir

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rltrain/rltrain/engine/internal/store/folder"
	"github.com/rltrain/rltrain/engine/internal/store/tensorfile"
)

// WriteBytes writes an export where the user says. It follows CheckExport.
func WriteBytes(file string, data []byte) error {
	return export(file, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}

func export(file string, encode func(io.Writer) error) error {
	f, name := folder.Of(file)
	f.Sweep(folder.Named(name))
	return f.Write(name, encode)
}

// CheckExport refuses to let an export from the run at path take the place of a link, or of a file of any run or study.
func CheckExport(path, file string) error {
	if owner := ownerOf(file); owner != "" {
		if sameFile(owner, path) {
			return fmt.Errorf("%s is one of the run's own files; choose another name", file)
		}
		return fmt.Errorf("%s is one of the own files of the run or study in %s; choose another name", file, owner)
	}
	// The run's files may be links to files elsewhere.
	if slices.ContainsFunc(ownFiles, func(own string) bool { return sameFile(filepath.Join(path, own), file) }) {
		return fmt.Errorf("%s is one of the run's own files; choose another name", file)
	}
	f, name := folder.Of(file)
	if err := f.Check(name); errors.Is(err, folder.ErrForeign) { // such as /dev/stdout, which nobody should be told to remove
		return fmt.Errorf("%s is a symbolic link, a device or a pipe, and an export needs a plain file; choose another name", file)
	}
	if holdsRunPolicies(f, name) {
		return fmt.Errorf("%s holds the policies of a run, and is no export; choose another name", file)
	}
	return nil
}

// ownerOf is the run or study that has or may write a file, or empty if there is none.
func ownerOf(file string) string {
	parent, name := filepath.Split(file)
	// Some file systems ignore case, and Windows the dots and spaces at a name's end.
	name = strings.ToLower(strings.TrimRight(name, ". "))
	parent, err := filepath.EvalSymlinks(parent + ".")
	if err != nil {
		return ""
	}
	above, twoAbove := filepath.Join(parent, ".."), filepath.Join(parent, "..", "..")
	isIn := func(top, sub string) bool { return isRunOrStudy(top) && sameFile(filepath.Join(top, sub), parent) }
	switch {
	case isIn(above, checkpointFolder),
		isIn(above, FiguresFolder) && filepath.Ext(name) == ".pdf":
		return above
	case isRunOrStudy(parent) && (slices.Contains(ownFiles, name) || slices.Contains(ReportFiles, name) || name == StudyFile),
		present(parent, lockFile) && (isPrivate(name) || filepath.Ext(name) == ".lock"):
		return parent
	case isRunOrStudy(twoAbove) && (eventFile.MatchString(name) || name == ChosenFile || strings.HasSuffix(name, ReplaySuffix)):
		return twoAbove
	}
	return keeperOf(parent)
}

// isRunOrStudy also knows a run that has lost some of its files.
func isRunOrStudy(path string) bool {
	return present(path, StudyFile) || present(path, checkpointFolder, lockFile) ||
		present(path, ConfigFile) && (present(path, MetricsFile) || hasSummary(path))
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// holdsRunPolicies recognises a run's policy file wherever it lies. An export has a seed in place of the first seed.
func holdsRunPolicies(f folder.Folder, name string) bool {
	file, err := f.Open(name)
	if err != nil {
		return false
	}
	defer file.Close() //nolint:errcheck // it is only read
	metadata := tensorfile.MetadataOf(file)
	return metadata[VersionKey] != "" && metadata["first_seed"] != ""
}
