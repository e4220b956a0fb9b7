package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"time"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/hardware"
	"github.com/rltrain/rltrain/engine/internal/learning"
	"github.com/rltrain/rltrain/engine/internal/ppo"
	"github.com/rltrain/rltrain/engine/internal/rundir"
	"github.com/rltrain/rltrain/engine/internal/settings"
	"github.com/rltrain/rltrain/engine/internal/tabular"
)

// Train trains every seed of cfg, and keeps the run in dir. If dir holds a run with the same settings, Train continues
// it, or does nothing if it is finished. Cancelling ctx stops training promptly and saves.
//
// Once training has begun the run is returned even with an error: when ctx is cancelled, a seed fails or a write does.
func Train(ctx context.Context, cfg *config.Config, dir string, monitor Monitor) (*Run, error) {
	valid, err := settings.Validate(*cfg)
	if err != nil {
		return nil, classify(err)
	}
	if dir == "" {
		return nil, invalidf("the run directory has no name")
	}
	t := &trainer{config: &valid, path: dir, monitor: monitor.filled()}
	run, err := t.run(ctx)
	if ctx.Err() != nil && errors.Is(err, ctx.Err()) {
		err = interruption{err}
	}
	return run, classify(errors.Join(err, t.close()))
}

// trainer takes one run from wherever it stands to its end.
type trainer struct {
	config  *config.Config
	path    string
	monitor Monitor

	backend backend.Backend
	learner learning.Learner
	dir     *rundir.Dir
	saver   saver
	lines   metricLines

	trained time.Duration // over the whole run, without evaluation
	begun   bool          // whether the learner is past the state that its seeds give
	unsaved bool          // whether no checkpoint holds the present state
}

func (t *trainer) run(ctx context.Context) (*Run, error) {
	if run, err := t.checkStored(); run != nil || err != nil {
		return run, err
	}
	// A new run is loaded before its folder is made, so that a refusal leaves nothing behind. A stored one is locked
	// first, because a live owner may be holding the memory.
	exists, err := rundir.Exists(t.path)
	if err == nil && !exists {
		err = t.load()
	}
	if err != nil {
		return nil, err
	}
	if t.dir, err = rundir.Lock(ctx, t.path); err != nil {
		return nil, err
	}
	// The lock's last owner may have begun or finished the run since the first look.
	if run, err := t.checkStored(); run != nil || err != nil {
		return run, err
	}
	if exists {
		if err := t.load(); err != nil {
			return nil, err
		}
	}
	if err := t.restore(); err != nil {
		return nil, err
	}
	return t.conclude(ctx, t.train(ctx))
}

// checkStored refuses a stored run that has other settings, and returns one that has nothing left to do.
func (t *trainer) checkStored() (*Run, error) {
	stored, err := rundir.StoredConfig(t.path)
	if stored == nil {
		return nil, err
	}
	if err := settings.CheckContinue(*stored, *t.config); err != nil {
		return nil, err
	}
	// A summary that does not open is rebuilt from the checkpoint, and so is a lost policy file.
	run, err := Open(t.path)
	if ended := err == nil && run.Summary.covers(t.config) && rundir.HasPolicies(t.path, t.config.Eval.Every > 0); !ended {
		return nil, nil
	}
	checkpoint, err := rundir.LastCheckpoint(t.path, t.monitor.Warn)
	if checkpoint != nil {
		err = t.checkUnedited(checkpoint)
	}
	if err != nil {
		return nil, err
	}
	t.monitor.Info("the run in " + t.path + " has ended; there is nothing to do")
	return run, run.Summary.failures()
}

// load opens the backend and plans the learner's memory on it.
func (t *trainer) load() (err error) {
	if t.backend, err = openBackend(t.config, t.monitor); err != nil {
		return err
	}
	learner, err := newLearner(t.backend, t.config)
	if err == nil {
		t.learner = learner
	}
	return err
}

func openBackend(cfg *config.Config, monitor Monitor) (backend.Backend, error) {
	name, reason := cfg.Backend, ""
	if cfg.Tabular() {
		name, reason = "cpu", "; q-learning runs on the CPU only"
	}
	b, description, err := hardware.Open(name, cfg.Threads)
	if err == nil {
		monitor.Info(description + reason)
	}
	return b, err
}

func newLearner(b backend.Backend, cfg *config.Config) (learning.Learner, error) {
	if cfg.Tabular() {
		return tabular.New(cfg, b.Info().Threads)
	}
	return ppo.New(b, ppo.AgentsOf(cfg))
}

// restore takes the learner and the log back to the last checkpoint, if there is one.
func (t *trainer) restore() error {
	checkpoint, err := t.dir.Load(t.monitor.Warn)
	if checkpoint != nil {
		err = t.adopt(checkpoint)
	}
	if err != nil {
		return err
	}
	t.unsaved = checkpoint == nil
	return t.dir.Begin(settings.Format(*t.config), checkpoint, t.monitor.Warn)
}

// checkUnedited refuses settings that agree with config.toml only because that file was edited.
func (t *trainer) checkUnedited(checkpoint *rundir.Checkpoint) error {
	saved, err := settings.Resolve(settings.Sources{File: &settings.File{Name: "the checkpoint's config", Data: []byte(checkpoint.Config)}})
	if err != nil {
		return err
	}
	if err := settings.CheckContinue(saved, *t.config); err != nil {
		return fmt.Errorf("%s no longer matches the checkpoint: %w", filepath.Join(t.path, rundir.ConfigFile), err)
	}
	return nil
}

func (t *trainer) adopt(checkpoint *rundir.Checkpoint) error {
	if err := t.checkUnedited(checkpoint); err != nil {
		return err
	}
	if t.begun = len(checkpoint.State) > 0; !t.begun {
		t.monitor.Info("continuing " + t.path + " from its start")
		return nil
	}
	if err := t.learner.Restore(checkpoint.State); err != nil {
		return fmt.Errorf("the checkpoint in %s does not fit the run: %w", t.path, err)
	}
	t.trained = time.Duration(math.Round(checkpoint.TrainSeconds * float64(time.Second)))
	t.monitor.Info(fmt.Sprintf("continuing %s from step %d", t.path, t.progress().Steps))
	if device := t.backend.Info().Device; device != checkpoint.Device && !t.config.Tabular() {
		t.monitor.Warn(fmt.Sprintf("the run was saved on %s and continues on %s, which rounds differently: "+
			"it will not have the same bytes as an unbroken run", checkpoint.Device, device))
	}
	return nil
}

// train runs the learner between a first save and a last one.
func (t *trainer) train(ctx context.Context) error {
	t.saver = saver{dir: t.dir, saved: t.summary(StatusRunning)}
	if !t.begun {
		if err := t.learner.Init(ctx); err != nil {
			return err
		}
	}
	// Saving at once gives a live run a policy to read, and finds a disk that cannot be written before work is lost.
	if err := t.save(StatusRunning); err != nil {
		return err
	}
	t.monitor.Progress(t.progress())
	err := t.loop(ctx)
	if err != nil && !errors.Is(err, ctx.Err()) {
		return err // the device or the disk has failed, and the last checkpoint stands
	}
	t.monitor.Progress(t.progress())
	return cmp.Or(t.save(StatusInterrupted), t.saver.wait(), err)
}

// loop iterates until every seed is done. In between it reports, and saves in the background.
func (t *trainer) loop(ctx context.Context) error {
	lastSave, lastReport := time.Now(), time.Now()
	for !t.learner.Done() {
		if time.Since(lastReport) >= reportInterval {
			lastReport = time.Now()
			t.monitor.Progress(t.progress())
			if err := t.lines.refresh(t.dir); err != nil {
				return err
			}
		}
		busy, err := t.saver.poll()
		if err == nil && !busy && time.Since(lastSave) >= t.config.Checkpoint.Every {
			err, lastSave = t.save(StatusRunning), time.Now()
		}
		if err != nil {
			return err
		}
		if err := t.iterate(ctx); err != nil {
			return err
		}
	}
	return nil
}

// iterate takes one iteration and logs it. One that is cancelled counts for nothing, in the time as in the state.
func (t *trainer) iterate(ctx context.Context) error {
	start, evalBefore := time.Now(), t.learner.EvalTime()
	metrics, err := t.learner.Iterate(ctx)
	if err != nil {
		return err
	}
	t.begun, t.unsaved = true, true
	trained := func() time.Duration { return t.trained + time.Since(start) - (t.learner.EvalTime() - evalBefore) }
	err = t.lines.add(t.dir, metrics, trained(), t.config.Threads != 1)
	t.trained = trained()
	return err
}

// conclude turns how training ended into Train's results.
func (t *trainer) conclude(ctx context.Context, cause error) (*Run, error) {
	saveErr := t.saver.wait()
	run := &Run{Dir: t.path, Config: t.config, Summary: t.saver.saved}
	if cause == nil {
		return run, run.Summary.failures()
	}
	status := StatusFailed
	if errors.Is(cause, ctx.Err()) {
		status = StatusInterrupted
	}
	if run.Summary.Status == StatusRunning {
		run.Summary.stop(status)
		_ = t.dir.WriteSummary(run.Summary) // a full disk may refuse this too, and the cause is the better message
	}
	return run, errors.Join(cause, saveErr)
}

// interruption gives a context's error a message for users.
type interruption struct{ error }

func (e interruption) Error() string { return "training was interrupted" }
func (e interruption) Unwrap() error { return e.error }

func (t *trainer) close() (err error) {
	if t.dir != nil {
		err = errors.Join(t.lines.background.wait(), t.dir.Close())
	}
	if t.learner != nil {
		err = errors.Join(err, t.learner.Close())
	}
	if t.backend != nil {
		err = errors.Join(err, t.backend.Close())
	}
	return err
}
