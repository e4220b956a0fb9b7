package rundir

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"regexp"
	"slices"

	"github.com/rltrain/rltrain/engine/internal/store/folder"
)

// Check refuses a run in which a link, or anything else that is not the run's, stands where training would write.
func Check(run folder.Folder) error {
	if err := run.Check(ownFiles...); err != nil {
		return err
	}
	if err := checkEach(run.In(checkpointFolder), isPrivate); err != nil {
		return err
	}
	// What else keeps the events from being written is for their writer to say, since a study's units have none.
	if err := checkEvents(run.In(TensorBoardFolder)); errors.Is(err, ErrForeign) {
		return err
	}
	return CheckReplaceable(run, ReportFile, IsPage)
}

func checkEvents(events folder.Folder) error {
	curves, err := events.List()
	for _, curve := range curves {
		if curveFolder.MatchString(curve.Name()) {
			err = cmp.Or(err, checkEach(events.In(curve.Name()), eventFile.MatchString))
		}
	}
	return err
}

var (
	curveFolder = regexp.MustCompile(`^(mean|seed-[0-9]+)$`)
	eventFile   = regexp.MustCompile(`^events\.out\.tfevents\.[0-9.]+\.rltrain\.[0-9]+$`)
)

func checkEach(f folder.Folder, ours func(name string) bool) error {
	entries, err := f.List()
	if err != nil {
		return err
	}
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return f.Check(slices.DeleteFunc(names, func(name string) bool { return !ours(name) })...)
}

// isPrivate is whether a run keeps a file of that name in its checkpoint folder.
func isPrivate(name string) bool {
	_, checkpoint := numberOf(name, checkpointSuffix)
	_, segment := numberOf(name, segmentSuffix)
	return checkpoint || segment || name == lockFile || name == createdFile
}

// CheckReplaceable refuses a file whose content shows that rltrain did not write it.
func CheckReplaceable(f folder.Folder, name string, ours func(content io.Reader) bool) error {
	file, err := f.Open(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	defer file.Close() //nolint:errcheck // it is only read
	if !ours(file) {
		return NotOurs(f, name)
	}
	return nil
}

// NotOurs is the refusal to replace a user's file with a report's.
func NotOurs(f folder.Folder, name string) error {
	return folder.Refusef("%s is not as rltrain wrote it, and a report would replace it; move it away, or give it another name", f.Path(name))
}
