// Package rundir keeps a run's files: it locks the folder, logs metrics, and saves so that no crash or failed write
// costs the last good checkpoint. Only the lock's owner writes. Readers need no lock, because every file that they read
// but the log is replaced atomically. No write follows a link inside the folder.
package rundir

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/rltrain/rltrain/engine/internal/store/folder"
)

// The names in a run directory.
const (
	ConfigFile  = "config.toml"
	SummaryFile = "summary.json"
	MetricsFile = "metrics.jsonl"
	PolicyFile  = "policy.safetensors"
	BestFile    = "best.safetensors"
	ReportFile  = "report.html"
	// TensorBoardFolder may hold other files than the run's.
	TensorBoardFolder = "tensorboard"
	// StudyFile marks the folder of a study, which is no place for a run.
	StudyFile = "study.json"
	// ChosenFile is a study's, in the folder of each arm, and so is a file there that ends in ReplaySuffix.
	ChosenFile   = "chosen.txt"
	ReplaySuffix = ".replay.json"
	// FiguresFolder may hold other files than a report's.
	FiguresFolder = "figures"

	checkpointFolder = "checkpoint"
	lockFile         = "rltrain.lock"
)

var ownFiles = []string{ConfigFile, SummaryFile, MetricsFile, PolicyFile, BestFile, ReportFile}

// ReportFiles are those that a report may write, beside its figures.
var ReportFiles = []string{ReportFile, "report.md", "results.json", "results.csv", "curves.csv"}

var (
	// ErrBusy means that the lock has another owner.
	ErrBusy = folder.ErrBusy
	// ErrForeign means that the path holds something other than a run, or something else stands in a file's place.
	ErrForeign = folder.ErrForeign
)

// Dir is a run directory whose lock is held.
type Dir struct {
	path    string
	folder  folder.Folder
	lock    io.Closer
	metrics *os.File
	logged  int64 // the bytes of whole lines in metrics
	// good and newest are checkpoint numbers: of the last one loaded or saved, and of the last one on disk.
	good, newest int
	segments     []Segment // those that the good checkpoint lists
}

// Exists reports whether path is a run directory, and returns ErrForeign if one could not be made there.
func Exists(path string) (bool, error) {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	if !info.IsDir() {
		return false, folder.Refusef("%s is not a run directory: it is a file", path)
	}
	if present(path, StudyFile) {
		return false, folder.Refusef("%s is not a run directory: it holds a study, which \"rltrain study\" continues, and whose runs are in %s",
			path, filepath.Join(path, "runs", "ARM", "seeds-A-B"))
	}
	// The lock file is a run's first file. Looking for it second keeps a run that another process is creating from
	// passing for someone's own files.
	obstacle := inTheWay(path)
	if present(path, checkpointFolder, lockFile) || present(path, ConfigFile) && hasSummary(path) {
		return true, nil
	}
	if obstacle != "" {
		return false, folder.Refusef("%s is not a run directory, and a run there would replace its %s", path, obstacle)
	}
	return false, nil
}

// inTheWay names something in the folder that a run would write over. Other files, such as a job's log, may stay. An
// empty checkpoint folder is what a kill just before locking leaves.
func inTheWay(path string) string {
	if i := slices.IndexFunc(ownFiles, func(name string) bool { return present(path, name) }); i >= 0 {
		return ownFiles[i]
	}
	if inside, err := folder.At(path).In(checkpointFolder).List(); len(inside) > 0 || err != nil && present(path, checkpointFolder) {
		return checkpointFolder
	}
	return ""
}

func present(path ...string) bool {
	_, err := os.Lstat(filepath.Join(path...))
	return err == nil
}

// readLinked reads a plain file, also through links, as in a run that a store of large files has checked out.
func readLinked(path string) ([]byte, error) {
	f, name := folder.Follow(path)
	return f.Read(name)
}

// InUse is whether a process is training at path.
func InUse(path string) bool { return folder.At(path).In(checkpointFolder).Locked(lockFile) }

// Lock takes a run directory, creating it if need be. It waits a few seconds for another owner, then returns ErrBusy.
func Lock(ctx context.Context, path string) (*Dir, error) {
	run := folder.At(path)
	_, err := Exists(path)
	if err := cmp.Or(err, Check(run)); err != nil {
		return nil, err
	}
	if err := run.In(checkpointFolder).Make(); err != nil {
		return nil, err
	}
	d := &Dir{path: path}
	if d.folder, err = run.Hold(); err != nil {
		return nil, err
	}
	if d.lock, err = d.private().Lock(ctx, lockFile); errors.Is(err, ErrBusy) {
		err = fmt.Errorf("%s is locked: %w", path, err)
	}
	if err != nil {
		_ = d.folder.Close() // nothing was written
		return nil, err
	}
	return d, nil
}

// Folder is the run's, for its other writers.
func (d *Dir) Folder() folder.Folder { return d.folder }

func (d *Dir) private() folder.Folder { return d.folder.In(checkpointFolder) }

// Restart removes what a run has saved, so that it can begin under another config. A kill leaves a run that has lost
// only what its checkpoint gives again, or else one that has not been saved.
func (d *Dir) Restart() error {
	for _, name := range []string{ReportFile, SummaryFile, BestFile, PolicyFile, MetricsFile} {
		if err := d.folder.Remove(name); err != nil {
			return err
		}
	}
	numbers, err := checkpointsIn(d.private())
	for _, number := range numbers {
		err = errors.Join(err, d.private().Remove(checkpointName(number)))
	}
	d.good, d.newest, d.segments = 0, 0, nil
	if err != nil {
		return err
	}
	return d.keepSegments(nil)
}

// Begin readies the directory for training from a checkpoint, or from the start if it is nil: it stores the config,
// and cuts the log back to where the checkpoint was taken.
func (d *Dir) Begin(config []byte, from *Checkpoint, warn func(string)) error {
	d.private().Sweep(isPrivate)
	d.sweepSegments()
	d.folder.Sweep(folder.Named(ownFiles...))
	if err := d.folder.Update(ConfigFile, config); err != nil {
		return err
	}
	var length int64
	if from != nil {
		length = from.MetricsBytes
	} else if log, err := os.Stat(filepath.Join(d.path, MetricsFile)); err == nil && log.Size() > 0 {
		warn(fmt.Sprintf("%s has no checkpoint, so the run starts again from step 0 and replaces its %s", d.path, MetricsFile))
	}
	if err := d.openMetrics(length); err != nil {
		return err
	}
	if d.logged != length {
		warn(fmt.Sprintf("%s has been shortened or edited since the checkpoint; lines lost from it stay lost", d.folder.Path(MetricsFile)))
	}
	return nil
}

// Close releases the lock.
func (d *Dir) Close() error {
	var err error
	if d.metrics != nil {
		err = d.metrics.Close()
	}
	return errors.Join(err, d.lock.Close(), d.folder.Close())
}

// NewerError means that a file's format is one that a later release introduced.
type NewerError struct {
	Path           string
	Version, Known int
}

func (e *NewerError) Error() string {
	return fmt.Sprintf("%s has format version %d, and this rltrain reads up to %d: use a newer release", e.Path, e.Version, e.Known)
}
