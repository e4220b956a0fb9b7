// Package study runs every arm of a study on the same seeds, in units of work that any number of processes can share
// through one folder, and gathers the results.
package study

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/lab/report"
	"github.com/rltrain/rltrain/engine/internal/lab/results"
	"github.com/rltrain/rltrain/engine/internal/learn"
	"github.com/rltrain/rltrain/engine/internal/settings"
	"github.com/rltrain/rltrain/engine/internal/store/folder"
	"github.com/rltrain/rltrain/engine/internal/store/rundir"
	"github.com/rltrain/rltrain/envs/catalog"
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
	// AllUsed is whether some arm uses each value that the study chose. One that began with an idle value may keep it, since
	// to remove it could change its arms.
	AllUsed bool `json:"all_used,omitempty"`
}

// Arm is an arm in one cell of the grid.
type Arm struct {
	results.Label
	FirstSeed int64 `json:"first_seed"`
	Seeds     int   `json:"seeds"`
	// Steps is what each seed takes. Under Q-learning, which counts Episodes, it is the most that it can take.
	Steps    int64 `json:"steps"`
	Episodes int64 `json:"episodes,omitempty"`
	// Digests are as of the study's last run. FirstDigests are the first that it took, and stand for those that a unit lacks.
	Digests      digests `json:"digests,omitzero"`
	FirstDigests digests `json:"first_digests,omitzero"`
	// AtDefault lists the options of its evaluation that only restate the defaults of a gym: environment or a script.
	AtDefault []string  `json:"at_default,omitempty"`
	Rescoring rescoring `json:"rescoring,omitzero"`

	// These are only of a study that came from Load.
	config    config.Config
	chosen    string  // see settings.Arm
	otherBest bool    // whether some unit chose its best policies by another metric
	replaced  []block // the stale units that count as gone, until Train has set them aside
}

// Request is what a command adds to a study's file.
type Request struct {
	Dir       string
	Overrides []settings.Override
	// RetrainStale has Train set stale units aside and train them again. Without it they are refused.
	RetrainStale bool
	Warn         func(string)
}

// Load reads a study's file, or takes a built-in one by its name, and places it in a folder, which may hold the work of an
// earlier version of it. It writes nothing.
func Load(ctx context.Context, name string, r Request) (*Study, error) {
	return abandonable(ctx, func() (*Study, error) {
		file, err := readFile(name)
		if err != nil {
			return nil, err
		}
		resolved, err := settings.ResolveStudy(file, r.Overrides, catalog.Asker(ctx), scriptsIn(r.Dir), rundir.StoredConfig, r.Warn)
		if err != nil {
			return nil, err
		}
		return place(ctx, resolved, r)
	})
}

// abandonable does not wait for work after a cancellation. It is for work that writes nothing, and takes seconds in
// the largest studies.
func abandonable[T any](ctx context.Context, work func() (T, error)) (none T, _ error) {
	var result T
	done := make(chan error, 1)
	go func() {
		var err error
		result, err = work()
		done <- err
	}()
	select {
	case err := <-done:
		return result, err
	case <-ctx.Done():
		return none, ctx.Err()
	}
}

func place(ctx context.Context, file *settings.Study, r Request) (*Study, error) {
	s := &Study{Dir: r.Dir, FormatVersion: manifestVersion, Name: file.Name, Description: file.Description}
	for _, written := range file.Arms {
		s.Arms = append(s.Arms, &Arm{Label: written.Label, FirstSeed: written.Config.Seed, Seeds: written.Config.Seeds, config: written.Config})
	}
	last, err := s.enterFolder()
	if err != nil {
		return nil, err
	}
	if s.AllUsed = file.Unused == nil; !s.AllUsed {
		if last.AllUsed || len(last.Arms) == 0 {
			return nil, file.Unused
		}
		r.Warn(file.Unused.Error())
	}
	if err := s.takeDigests(ctx, last); err != nil {
		return nil, err
	}
	if err := s.checkStale(r.RetrainStale, r.Warn); err != nil {
		return nil, err
	}
	if err := s.eachArm(func(i int, arm *Arm) error { return s.adoptStored(arm, &file.Arms[i], catalog.Asker(ctx)) }); err != nil {
		return nil, err
	}
	if err := file.ShareDefaults(r.Warn); err != nil {
		return nil, err
	}
	for i, arm := range s.Arms {
		arm.config, arm.chosen = file.Arms[i].Config, file.Arms[i].Chosen
		arm.Steps, arm.Episodes = lengthOf(&arm.config)
		if arm.AtDefault, err = settings.AtDefault(&arm.config, catalog.Asker(ctx)); err != nil {
			return nil, fmt.Errorf("arm %q: %w", arm.Name, err)
		}
	}
	s.chooseRescoring()
	s.warnOfYardsticks(r.Warn)
	s.warnOfOtherBest(r.Warn)
	return s, nil
}

// eachArm visits them side by side, and returns the error of the first that has one.
func (s *Study) eachArm(visit func(i int, arm *Arm) error) error {
	var readers errgroup.Group
	readers.SetLimit(4 * runtime.GOMAXPROCS(0)) // a shared disk keeps them waiting
	errs := make([]error, len(s.Arms))
	for i, arm := range s.Arms {
		readers.Go(func() error {
			if err := visit(i, arm); err != nil {
				errs[i] = fmt.Errorf("arm %q: %w", arm.Name, err)
			}
			return nil
		})
	}
	return cmp.Or(readers.Wait(), cmp.Or(errs...))
}

// enterFolder gives the arms their folders, and returns the last manifest, which may be empty. It refuses a folder in which
// the study would write over something else.
func (s *Study) enterFolder() (*Study, error) {
	if info, err := os.Stat(s.Dir); err == nil && !info.IsDir() {
		return nil, &settings.Error{Problem: s.Dir + " is a file, and a study needs a folder"}
	}
	if isRun, _ := rundir.Exists(s.Dir); isRun {
		return nil, &settings.Error{Problem: s.Dir + " holds a single run; give the study a folder of its own"}
	}
	if err := cmp.Or(s.in(runsFolder).Check(liveFile, choosingFile), s.nameFolders()); err != nil {
		return nil, err
	}
	if err := s.checkFiles(); err != nil {
		return nil, err
	}
	if Exists(s.Dir) {
		return Open(s.Dir)
	}
	for _, name := range []string{"results.json", "results.csv", "curves.csv", "report.md", "report.html"} {
		if present(s.path(name)) && !slices.ContainsFunc(s.Arms, func(arm *Arm) bool { return present(s.path(arm.Dir)) }) {
			return nil, &settings.Error{Problem: fmt.Sprintf("%s holds no study, and one there would replace its %s", s.Dir, name)}
		}
	}
	return &Study{}, nil
}

// checkFiles refuses a user's file in the place of a report's, and a link in the place of what a report reads or writes.
func (s *Study) checkFiles() error {
	if err := cmp.Or(s.in(".").Check(manifestFile), report.CheckStudy(s.Dir)); err != nil {
		return err
	}
	return s.eachArm(func(_ int, arm *Arm) error {
		blocks, err := s.storedBlocks(arm)
		err = cmp.Or(s.in(arm.Dir).Check(rundir.ChosenFile), err)
		for _, b := range blocks {
			err = cmp.Or(err, s.in(arm.Dir, b.folder()).Check(rundir.ConfigFile, rundir.SummaryFile, rundir.MetricsFile))
		}
		return err
	})
}

func present(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func lengthOf(c *config.Config) (steps, episodes int64) {
	length := learn.LengthOf(c)
	return length.Steps, length.Episodes
}

func (s *Study) path(relative ...string) string {
	return filepath.Join(s.Dir, filepath.FromSlash(path.Join(relative...)))
}

// in is a folder of the study, to which work is confined.
func (s *Study) in(relative ...string) folder.Folder {
	return folder.At(s.Dir).In(path.Join(relative...))
}

// Exists is whether a study has begun in dir.
func Exists(dir string) bool { return present(filepath.Join(dir, manifestFile)) }

// Open reads the study in dir, for its status or its report.
func Open(dir string) (*Study, error) {
	file := filepath.Join(dir, manifestFile)
	parent, name := folder.Follow(file)
	data, err := parent.Read(name)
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
	if err := s.in(runsFolder).Make(); err != nil {
		return err
	}
	return s.in(".").Update(manifestFile, append(data, '\n'))
}
