// Package study runs every arm of a study on the same seeds, in units of work that any number of processes can share
// through one folder, and gathers the results.
package study

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/results"
	"github.com/rltrain/rltrain/engine/internal/rundir"
	"github.com/rltrain/rltrain/engine/internal/settings"
)

const (
	manifestFile    = rundir.StudyFile
	manifestVersion = 1
	runsFolder      = "runs"
)

// Study is a study and its folder. What it exports to JSON is the manifest, which is all that a report needs beside
// the units.
type Study struct {
	Dir           string `json:"-"`
	FormatVersion int    `json:"format_version"`
	Name          string `json:"name"`
	Description   string `json:"description,omitempty"`
	Arms          []*Arm `json:"arms"`
}

// Arm is an arm in one cell of the grid.
type Arm struct {
	results.Label
	FirstSeed int64 `json:"first_seed"`
	Seeds     int   `json:"seeds"`
	// Steps is what each seed takes. Under Q-learning, which counts Episodes, it is the most that it can take.
	Steps    int64  `json:"steps"`
	Episodes int64  `json:"episodes,omitempty"`
	Chosen   string `json:"chosen"` // see settings.Arm

	config config.Config // only of a study that came from New
}

// New places a study in a folder, which may hold the work of an earlier version of it. It writes nothing.
func New(dir string, file *settings.Study) (*Study, error) {
	before := map[string]*Arm{}
	if Exists(dir) {
		stored, err := Open(dir)
		if err != nil {
			return nil, err
		}
		for _, arm := range stored.Arms {
			before[arm.Dir] = arm
		}
	} else if err := checkVacant(dir); err != nil {
		return nil, err
	}

	s := &Study{Dir: dir, FormatVersion: manifestVersion, Name: file.Name, Description: file.Description}
	for _, written := range file.Arms {
		arm := &Arm{Label: written.Label, FirstSeed: written.Config.Seed, Seeds: written.Config.Seeds, Chosen: written.Chosen, config: written.Config}
		arm.Dir = folderOf(arm.Label)
		if err := s.adoptStored(arm, before[arm.Dir]); err != nil {
			return nil, fmt.Errorf("arm %q: %w", arm.Name, err)
		}
		arm.Steps, arm.Episodes = lengthOf(&arm.config)
		s.Arms = append(s.Arms, arm)
	}
	return s, nil
}

// adoptStored holds an arm to the settings of the units that it has already. If the study says what it said then, those
// stand, so that a new release's defaults do not disturb it.
func (s *Study) adoptStored(arm, before *Arm) error {
	blocks, err := s.storedBlocks(arm)
	for _, block := range blocks {
		stored, err := rundir.StoredConfig(s.path(arm.Dir, block.folder()))
		if err != nil {
			return err
		}
		if stored == nil {
			continue
		}
		wanted := &arm.config
		stored.Seed, stored.Seeds, stored.Backend, stored.Threads = wanted.Seed, wanted.Seeds, wanted.Backend, wanted.Threads
		// A unit may have yet to take up a length that was raised.
		if steps, _ := lengthOf(stored); before != nil && before.Chosen == arm.Chosen && before.Steps == steps {
			*wanted = *stored
		} else if err := settings.CheckContinue(*stored, *wanted); err != nil {
			return fmt.Errorf("%w\nfor other settings, give the arm a new name, or the study a new folder", err)
		}
		return nil
	}
	return err
}

func lengthOf(c *config.Config) (steps, episodes int64) {
	if c.Tabular() {
		return min(c.Q.Episodes*int64(c.Env.MaxEpisodeSteps), 1e12), c.Q.Episodes // which a million runs can add up
	}
	return c.Iterations() * int64(c.RolloutSize()), 0
}

// checkVacant refuses a folder in which a new study would write over something.
func checkVacant(dir string) error {
	if info, err := os.Stat(dir); err == nil && !info.IsDir() {
		return &settings.Error{Problem: dir + " is a file, and a study needs a folder"}
	}
	if isRun, _ := rundir.Exists(dir); isRun {
		return &settings.Error{Problem: dir + " holds a single run; give the study a folder of its own"}
	}
	for _, name := range []string{"results.json", "results.csv", "curves.csv", "report.md", "report.html"} {
		if _, err := os.Stat(filepath.Join(dir, name)); err == nil && !Exists(dir) {
			return &settings.Error{Problem: fmt.Sprintf("%s holds no study, and one there would replace its %s", dir, name)}
		}
	}
	return nil
}

var unsafeInPaths = regexp.MustCompile(`[^a-z0-9]+`)

// folderOf is readable where the names allow. Its digest keeps apart those that differ only in case or punctuation.
func folderOf(label results.Label) string {
	words := label.Name
	for _, key := range slices.Sorted(maps.Keys(label.Cell)) {
		words += fmt.Sprint(" ", label.Cell[key])
	}
	words = unsafeInPaths.ReplaceAllString(strings.ToLower(words), "-")
	identity, _ := json.Marshal([]any{label.Name, label.Cell}) // a valid config has no value that JSON lacks
	digest := sha256.Sum256(identity)
	return path.Join(runsFolder, strings.TrimLeft(fmt.Sprintf("%s-%x", strings.TrimRight(words[:min(len(words), 48)], "-"), digest[:6]), "-"))
}

func (s *Study) path(relative ...string) string {
	return filepath.Join(s.Dir, filepath.FromSlash(path.Join(relative...)))
}

// Exists is whether a study has begun in dir.
func Exists(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, manifestFile))
	return err == nil
}

// Open reads the study in dir, for its status or its report.
func Open(dir string) (*Study, error) {
	file := filepath.Join(dir, manifestFile)
	data, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	s := &Study{Dir: dir}
	err = json.Unmarshal(data, s)
	if s.FormatVersion > manifestVersion {
		return nil, &rundir.NewerError{Path: file, Version: s.FormatVersion, Known: manifestVersion}
	}
	if err == nil {
		err = s.checkManifest()
	}
	if err != nil {
		return nil, fmt.Errorf("%s is damaged, or not rltrain's (%w); without it, running the study again writes it anew", file, err)
	}
	return s, nil
}

func (s *Study) checkManifest() error {
	runs := 0
	for _, arm := range s.Arms {
		if arm == nil || !filepath.IsLocal(arm.Dir) || arm.Seeds < 1 || arm.Seeds > settings.MaxRuns || arm.FirstSeed < 0 || arm.Steps < 1 {
			return errors.New("an arm lacks its folder, its seeds or its steps")
		}
		runs += arm.Seeds
	}
	if s.FormatVersion < 1 || runs == 0 || runs > settings.MaxRuns {
		return errors.New("it lacks a format_version or arms, or has too many runs")
	}
	return nil
}

// save writes the manifest. Shards all write the same bytes, so they need no lock.
func (s *Study) save() error {
	data, err := json.MarshalIndent(s, "", "  ")
	if err != nil {
		return err
	}
	stored, err := os.ReadFile(s.path(manifestFile))
	if data = append(data, '\n'); bytes.Equal(stored, data) {
		return nil
	}
	if errors.Is(err, fs.ErrNotExist) {
		err = os.MkdirAll(s.Dir, 0o777)
	}
	if err != nil {
		return err
	}
	return rundir.WriteFile(s.path(manifestFile), func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}
