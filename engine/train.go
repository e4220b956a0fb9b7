package engine

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/lab/report"
	"github.com/rltrain/rltrain/engine/internal/learn"
	"github.com/rltrain/rltrain/engine/internal/settings"
	"github.com/rltrain/rltrain/engine/internal/store/provenance"
	"github.com/rltrain/rltrain/engine/internal/store/rundir"
	"github.com/rltrain/rltrain/envs/catalog"
	"github.com/rltrain/rltrain/envs/gym"
)

// Train trains every seed of cfg, and keeps the run in dir. If dir holds a run with the same settings, Train continues
// it, or does nothing if it is finished. Cancelling ctx stops training promptly and saves. The backend "auto" goes by the
// size of a new run, and keeps the backend that a stored one was last saved on.
//
// Once training has begun the run is returned even with an error: when ctx is cancelled, or a seed, a write or a
// user's environment fails. An eval.metric that looks like a slip for one that the first episodes report stops the run with
// [ErrInvalid], and one that no episode of the whole run reports is a plain error. Either run can go on under another metric.
func Train(ctx context.Context, cfg *config.Config, dir string, monitor Monitor) (*Run, error) {
	b := &batch{monitor: monitor.filled(), alone: true}
	runs, err := b.trainJobs(ctx, []Job{{cfg, dir}})
	if runs == nil {
		return nil, err
	}
	if err == nil {
		err = errors.Join(cmp.Or(runs[0].Summary.failures(), b.all[0].checkWholeRun(runs[0].Summary.Seeds)), refreshReport(ctx, dir))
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

// TrainBatch is [Train] for several runs of one algorithm at once, which is how small runs fill a GPU. Their configs may differ in
// their seeds, their regulators and every number that sets no size; the first one's backend and threads serve all. On the
// CPU each run gets the bytes that it would get alone. It writes no reports and no files for TensorBoard, and neither
// a seed that fails nor a metric that is never reported is an error: the summary shows both. The backend "auto" keeps that of the first unfinished run that has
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
	ask := catalog.Asker(ctx)
	for _, job := range jobs {
		valid, err := settings.Validate(*job.Config, ask)
		switch {
		case err != nil:
			return nil, classify(err)
		case job.Dir == "":
			return nil, invalidf("the run directory has no name")
		case len(jobs) > 1 && learn.Of(&valid).Training.Shape == nil:
			return nil, invalidf("%s trains one run at a time", valid.Algorithm)
		case len(b.all) > 0 && valid.Algorithm != b.all[0].config.Algorithm:
			return nil, invalidf("runs of %s and of %s cannot train in one batch", b.all[0].config.Algorithm, valid.Algorithm)
		}
		lines := newMetricLines(learn.Of(&valid).Results.Columns)
		b.all = append(b.all, &trainer{config: &valid, path: job.Dir, monitor: b.monitor, ask: ask, lines: lines})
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
	ask     settings.Ask

	provenance provenance.Record
	rejudged   bool // whether its checkpoint has another eval.metric, eval.minimize or eval.stop_at
	newMetric  bool // whether eval.metric has yet to be looked for in the first episodes
	untrained  bool // whether its folder held no trained step

	device  backend.Info
	learner learn.Seeds
	ended   *Run            // as stored, if it has nothing left to do
	origin  []backend.Array // the policies that it starts from, until it has
	dir     *rundir.Dir
	saver   saver
	lines   *metricLines

	trained  time.Duration // over the whole run, without evaluation
	begun    bool          // whether the learner is past the state that its seeds give
	working  bool          // whether it takes part in the current iteration
	lastSave time.Time
	unsaved  bool // whether no checkpoint holds the present state
}

var maskSources = map[string]string{
	"": `info["action_mask"]`, "method": "the method action_masks()", "observation": `the observation's key "action_mask"`,
}

// begin readies the seeds and saves at once, which gives a live run a policy to read, and finds a disk that cannot be
// written before work is lost.
func (t *trainer) begin(ctx context.Context) error {
	if spaces := taskOf(t.config).Spaces(); spaces.Masked && strings.HasPrefix(t.config.Env.ID, gym.Prefix) {
		t.monitor.Info("the action mask comes from " + maskSources[spaces.MaskFrom])
	}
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
