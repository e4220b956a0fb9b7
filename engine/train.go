package engine

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"time"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/hardware"
	"github.com/rltrain/rltrain/engine/internal/learning"
	"github.com/rltrain/rltrain/engine/internal/provenance"
	"github.com/rltrain/rltrain/engine/internal/report"
	"github.com/rltrain/rltrain/engine/internal/rundir"
	"github.com/rltrain/rltrain/engine/internal/settings"
	"github.com/rltrain/rltrain/envs/catalog"
)

// Train trains every seed of cfg, and keeps the run in dir. If dir holds a run with the same settings, Train continues
// it, or does nothing if it is finished. Cancelling ctx stops training promptly and saves. The backend "auto" goes by the
// size of a new run, and keeps the backend that a stored one was last saved on.
//
// Once training has begun the run is returned even with an error: when ctx is cancelled, or a seed, a write or a
// user's environment fails.
func Train(ctx context.Context, cfg *config.Config, dir string, monitor Monitor) (*Run, error) {
	runs, err := (&batch{monitor: monitor.filled(), tensorBoard: true}).trainJobs(ctx, []Job{{cfg, dir}})
	if runs == nil {
		return nil, err
	}
	if err == nil {
		err = errors.Join(runs[0].Summary.failures(), refreshReport(ctx, dir))
	}
	return runs[0], err
}

// refreshReport leaves alone the report of a run that had ended already.
func refreshReport(ctx context.Context, dir string) error {
	page, noPage := os.Stat(filepath.Join(dir, rundir.ReportFile))
	if summary, err := os.Stat(filepath.Join(dir, rundir.SummaryFile)); err == nil && noPage == nil && !page.ModTime().Before(summary.ModTime()) {
		return nil
	}
	return report.WriteRun(ctx, dir, false)
}

// Job is a run to train: what [Train] takes.
type Job struct {
	Config *config.Config
	Dir    string
}

// TrainBatch is [Train] for several runs of PPO at once, which is how small runs fill a GPU. Their configs may differ in
// their seeds, their regulators and every number that sets no size; the first one's backend and threads serve all. On the
// CPU each run gets the bytes that it would get alone. It writes no reports and no files for TensorBoard, and a seed
// that fails is no error: its run's summary says so. The backend "auto" keeps that of the first unfinished run that has
// been saved, or else of a finished one, and otherwise goes by the size of all the runs together.
//
// Once training has begun the runs are returned even with an error, in the order of the jobs.
func TrainBatch(ctx context.Context, jobs []Job, monitor Monitor) ([]*Run, error) {
	return (&batch{monitor: monitor.filled()}).trainJobs(ctx, jobs)
}

// TrainBatchOn is [TrainBatch] on the backend "cpu" or "cuda", whichever the configs ask for, so that many batches can
// share one choice. The configs are stored as they are. By the first report of progress, the first run that has work
// left has been saved.
func TrainBatchOn(ctx context.Context, backend string, jobs []Job, monitor Monitor) ([]*Run, error) {
	if backend != "cpu" && backend != "cuda" {
		return nil, invalidf(`the backend must be "cpu" or "cuda", not %q`, backend)
	}
	return (&batch{monitor: monitor.filled(), on: backend}).trainJobs(ctx, jobs)
}

func (b *batch) trainJobs(ctx context.Context, jobs []Job) ([]*Run, error) {
	for _, job := range jobs {
		valid, err := settings.Validate(*job.Config, catalog.Asker(ctx))
		switch {
		case err != nil:
			return nil, classify(err)
		case job.Dir == "":
			return nil, invalidf("the run directory has no name")
		case valid.Tabular() && len(jobs) > 1:
			return nil, invalidf("q-learning trains one run at a time")
		}
		record, err := provenance.OfSoftware(ctx, &valid)
		if err != nil {
			return nil, err
		}
		b.all = append(b.all, &trainer{config: &valid, path: job.Dir, monitor: b.monitor, provenance: record})
	}
	runs, err := b.run(ctx)
	if ctx.Err() != nil && errors.Is(err, ctx.Err()) {
		err = interruption{err}
	}
	return runs, classify(errors.Join(err, b.close()))
}

// trainer keeps one run of a batch in its folder.
type trainer struct {
	config  *config.Config
	path    string
	monitor Monitor

	provenance provenance.Record

	device  backend.Info
	learner learning.Seeds
	ended   *Run            // as stored, if it has nothing left to do
	origin  []backend.Array // the policies that it starts from, until it has
	dir     *rundir.Dir
	saver   saver
	lines   metricLines

	trained  time.Duration // over the whole run, without evaluation
	begun    bool          // whether the learner is past the state that its seeds give
	working  bool          // whether it takes part in the current iteration
	lastSave time.Time
	unsaved  bool // whether no checkpoint holds the present state
}

// checkStored refuses a stored run that has other settings, and notes one that has nothing left to do.
func (t *trainer) checkStored() error {
	stored, err := rundir.StoredConfig(t.path)
	if stored == nil {
		return err
	}
	if err := settings.CheckContinue(*stored, *t.config); err != nil {
		return fmt.Errorf("%s: %w", t.path, err)
	}
	// A summary that does not open is rebuilt from the checkpoint, and so is a lost policy file.
	run, err := Open(t.path)
	if ended := err == nil && run.Summary.covers(t.config) && rundir.HasPolicies(t.path, t.config.Eval.Every > 0); !ended {
		return nil
	}
	checkpoint, err := rundir.LastCheckpoint(t.path, t.monitor.Warn)
	if checkpoint != nil {
		err = t.checkUnedited(checkpoint)
	}
	if err != nil {
		return err
	}
	t.monitor.Info("the run in " + t.path + " has ended; there is nothing to do")
	t.ended = run
	return nil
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
	t.unsaved, t.saver = checkpoint == nil, saver{dir: t.dir, saved: t.summary(StatusRunning)}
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
	t.monitor.Info(fmt.Sprintf("continuing %s from step %d", t.path, progressOf(t).Steps))
	if t.config.Env.Spaces != "" && !t.learner.Done() {
		t.monitor.Warn("no checkpoint can hold the state of " + t.config.Env.ID + ", so it restarts its episodes: " +
			"the run will not have the same bytes as an unbroken one")
	}
	if t.learner.Done() { // only lost files are written again, and the summary must still say what trained the run
		t.device.Name, t.device.Device = hardware.NameOf(checkpoint.Device), checkpoint.Device
	}
	if device := t.device.Device; device != checkpoint.Device && !t.config.Tabular() {
		t.monitor.Warn(fmt.Sprintf("the run was saved on %s and continues on %s, which rounds differently: "+
			"it will not have the same bytes as an unbroken run", checkpoint.Device, device))
	}
	return nil
}

// begin readies the seeds and saves at once, which gives a live run a policy to read, and finds a disk that cannot be
// written before work is lost.
func (t *trainer) begin(ctx context.Context) error {
	if !t.begun {
		if err := t.learner.Init(ctx); err != nil {
			return err
		}
		if err := t.adoptOrigin(); err != nil {
			return err
		}
	}
	return t.save(StatusRunning)
}

// conclude describes the run as it was last saved, and marks it if the cause has stopped it.
func (t *trainer) conclude(ctx context.Context, cause error) (*Run, error) {
	if t.ended != nil {
		return t.ended, nil
	}
	err := t.saver.wait()
	run := &Run{Dir: t.path, Config: t.config, Summary: t.saver.saved}
	if cause != nil && run.Summary.Status == StatusRunning {
		status := StatusFailed
		if errors.Is(cause, ctx.Err()) {
			status = StatusInterrupted
		}
		run.Summary.stop(status)
		_ = t.dir.WriteSummary(run.Summary) // a full disk may refuse this too, and the cause is the better message
	}
	return run, err
}

// interruption gives a context's error a message for users.
type interruption struct{ error }

func (e interruption) Error() string { return "training was interrupted" }
func (e interruption) Unwrap() error { return e.error }

func (t *trainer) close() error {
	if t.dir == nil {
		return nil
	}
	return errors.Join(t.lines.background.wait(), t.lines.events.Close(), t.dir.Close())
}
