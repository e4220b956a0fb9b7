// Package rundir keeps a run's files: it locks the folder, logs metrics, and saves so that no crash or failed write
// costs the last good checkpoint. Only the lock's owner writes. Readers need no lock, because every file but the log is
// replaced atomically.
package rundir

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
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

	checkpointFolder = "checkpoint"
	lockFile         = "rltrain.lock"
)

var ownFiles = []string{ConfigFile, SummaryFile, MetricsFile, PolicyFile, BestFile, ReportFile}

// The lock is tried for long enough that an owner who has been told to stop can save.
const (
	lockWait = 3 * time.Second
	lockPoll = 50 * time.Millisecond
)

var (
	// ErrBusy means that the lock has another owner.
	ErrBusy = errors.New("another process is training there")
	// ErrForeign means that the path holds something other than a run.
	ErrForeign = errors.New("is not a run directory")
)

// Dir is a run directory whose lock is held.
type Dir struct {
	path    string
	lock    io.Closer
	metrics *os.File
	logged  int64 // the bytes of whole lines in metrics
	// good and newest are checkpoint numbers: of the last one loaded or saved, and of the last one on disk.
	good, newest int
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
		return false, fmt.Errorf("%s %w: it is a file", path, ErrForeign)
	}
	if present(path, StudyFile) {
		return false, fmt.Errorf("%s %w: it holds a study, which \"rltrain study\" continues", path, ErrForeign)
	}
	// The lock file is a run's first file. Looking for it second keeps a run that another process is creating from
	// passing for someone's own files.
	obstacle := inTheWay(path)
	if present(path, checkpointFolder, lockFile) || present(path, ConfigFile) && hasSummary(path) {
		return true, nil
	}
	if obstacle != "" {
		return false, fmt.Errorf("%s %w, and a run there would replace its %s", path, ErrForeign, obstacle)
	}
	return false, nil
}

// inTheWay names something in the folder that a run would write over. Other files, such as a job's log, may stay. An
// empty checkpoint folder is what a kill just before locking leaves.
func inTheWay(path string) string {
	if i := slices.IndexFunc(ownFiles, func(name string) bool { return present(path, name) }); i >= 0 {
		return ownFiles[i]
	}
	if inside, err := os.ReadDir(filepath.Join(path, checkpointFolder)); len(inside) > 0 || err != nil && present(path, checkpointFolder) {
		return checkpointFolder
	}
	return ""
}

// Owns is whether writing to file would take the place of a file of the run at path.
func Owns(path, file string) bool {
	folder, name := filepath.Split(file)
	parent, err := os.Stat(folder + ".")
	if err != nil {
		return false
	}
	isParent := func(folder string) bool {
		info, err := os.Stat(folder)
		return err == nil && os.SameFile(info, parent)
	}
	reserved := slices.ContainsFunc(ownFiles, func(own string) bool { return strings.EqualFold(own, name) })
	return reserved && isParent(path) || isParent(filepath.Join(path, checkpointFolder))
}

// CheckExport refuses a file that the run at path [Owns].
func CheckExport(path, file string) error {
	if Owns(path, file) {
		return fmt.Errorf("%s is one of the run's own files; choose another name", file)
	}
	return nil
}

func present(path ...string) bool {
	_, err := os.Stat(filepath.Join(path...))
	return err == nil
}

func lockPath(path string) string { return filepath.Join(path, checkpointFolder, lockFile) }

// InUse is whether a process is training at path.
func InUse(path string) bool { return Locked(lockPath(path)) }

// Lock takes a run directory, creating it if need be. It waits a few seconds for another owner, then returns ErrBusy.
func Lock(ctx context.Context, path string) (*Dir, error) {
	if _, err := Exists(path); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(filepath.Join(path, checkpointFolder), 0o777); err != nil {
		return nil, err
	}
	lock, err := LockFile(ctx, lockPath(path))
	switch {
	case errors.Is(err, ErrBusy):
		return nil, fmt.Errorf("%s is locked: %w", path, err)
	case err != nil:
		return nil, err
	}
	return &Dir{path: path, lock: lock}, nil
}

// LockFile takes the lock of a file, creating it if need be. It waits as Lock does.
func LockFile(ctx context.Context, path string) (io.Closer, error) {
	deadline := time.After(lockWait)
	for {
		lock, err := tryLock(path)
		if err == nil {
			return lock, nil
		}
		if !errors.Is(err, ErrBusy) {
			return nil, fmt.Errorf("locking %s: %w", path, err)
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-deadline:
			return nil, ErrBusy
		case <-time.After(lockPoll):
		}
	}
}

// Begin readies the directory for training from a checkpoint, or from the start if it is nil: it stores the config,
// and cuts the log back to where the checkpoint was taken.
func (d *Dir) Begin(config []byte, from *Checkpoint, warn func(string)) error {
	if err := d.removeUnfinishedWrites(); err != nil {
		return err
	}
	configPath := filepath.Join(d.path, ConfigFile)
	if stored, err := os.ReadFile(configPath); err != nil || !slices.Equal(stored, config) {
		if err := WriteBytes(configPath, config); err != nil {
			return err
		}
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
		warn(fmt.Sprintf("%s has been shortened or edited since the checkpoint; lines lost from it stay lost", d.metrics.Name()))
	}
	return nil
}

// removeUnfinishedWrites frees the space that a killed save took.
func (d *Dir) removeUnfinishedWrites() error {
	for folder, names := range map[string][]string{
		d.path:                                  ownFiles,
		filepath.Join(d.path, checkpointFolder): {""},
	} {
		entries, err := os.ReadDir(folder)
		if err != nil {
			return err
		}
		for _, entry := range entries {
			if slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(entry.Name(), unfinishedPrefix+name) }) {
				if err := os.Remove(filepath.Join(folder, entry.Name())); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// Close releases the lock.
func (d *Dir) Close() error {
	var err error
	if d.metrics != nil {
		err = d.metrics.Close()
	}
	return errors.Join(err, d.lock.Close())
}

// NewerError means that a file's format is one that a later release introduced.
type NewerError struct {
	Path           string
	Version, Known int
}

func (e *NewerError) Error() string {
	return fmt.Sprintf("%s has format version %d, and this rltrain reads up to %d: use a newer release", e.Path, e.Version, e.Known)
}
