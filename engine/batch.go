package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/internal/learn"
	"github.com/rltrain/rltrain/engine/internal/learn/metric"
	"github.com/rltrain/rltrain/engine/internal/settings"
	"github.com/rltrain/rltrain/engine/internal/store/rundir"
)

// batch takes runs from wherever they stand to their ends, on one learner.
type batch struct {
	monitor   Monitor
	all, live []*trainer // the latter have work left, and share the learner in this order
	alone     bool       // whether it is Train's one run, which gets event files and a check of its metric
	on        string     // the backend, if the caller has chosen it in the configs' stead

	backend backend.Backend
	learner learn.Learner
}

func (b *batch) run(ctx context.Context) ([]*Run, error) {
	if err := b.open(ctx); err != nil {
		return nil, err
	}
	var cause error
	if len(b.live) > 0 {
		cause = b.train(ctx)
	}
	runs, errs := make([]*Run, len(b.all)), make([]error, len(b.all))
	for i, t := range b.all {
		runs[i], errs[i] = t.conclude(ctx, cause)
	}
	return runs, errors.Join(cause, cmp.Or(errs...))
}

// open locks the runs that have work left, and restores them.
func (b *batch) open(ctx context.Context) error {
	b.live = slices.Clone(b.all)
	if err := b.dropEnded(); err != nil || len(b.live) == 0 {
		return err
	}
	// New runs are loaded before their folders are made, so that a refusal leaves nothing behind. Stored ones are locked
	// first, because a live owner may be holding the memory.
	exists, err := rundir.Exists(b.live[0].path)
	if err == nil && !exists {
		err = b.load()
	}
	if err == nil && !exists {
		err = b.each(func(t *trainer) error {
			if stored, _ := rundir.Exists(t.path); stored {
				return nil
			}
			return t.readOrigin()
		})
	}
	if err != nil {
		return err
	}
	loaded := len(b.live)
	if err := b.each(func(t *trainer) (err error) { t.dir, err = rundir.Lock(ctx, t.path); return err }); err != nil {
		return err
	}
	// A lock's last owner may have begun or finished its run since the first look.
	if err := b.dropEnded(); err != nil || len(b.live) == 0 {
		return err
	}
	if exists || len(b.live) != loaded {
		if err := cmp.Or(b.unload(), b.load()); err != nil {
			return err
		}
	}
	return b.each((*trainer).restore)
}

func (b *batch) each(do func(*trainer) error) error {
	for _, t := range b.live {
		if err := do(t); err != nil {
			return err
		}
	}
	return nil
}

func (b *batch) dropEnded() error {
	err := b.each((*trainer).checkStored)
	b.live = slices.DeleteFunc(b.live, func(t *trainer) bool { return t.ended != nil })
	return err
}

// load opens the backend and plans the learner's memory on it.
func (b *batch) load() (err error) {
	if b.backend, err = b.openBackend(); err != nil {
		return err
	}
	return b.newLearner()
}

func (b *batch) newLearner() error {
	for _, t := range b.live {
		t.device = b.backend.Info()
	}
	learner, err := learn.Of(b.live[0].config).Training.New(b.backend, configsOf(b.live)...)
	if err != nil {
		return err
	}
	b.learner = learner
	first := 0
	for _, t := range b.live {
		t.learner = learner.Part(first, t.config.Seeds)
		first += t.config.Seeds
	}
	return nil
}

// train runs the learner between a first save and a last one.
func (b *batch) train(ctx context.Context) error {
	b.monitor.Phase("initialising the policies", "")
	err := b.each(func(t *trainer) error { return t.begin(ctx) })
	if b.monitor.Phase("", ""); err != nil {
		return err
	}
	// Whoever chose the backend may be keeping others waiting until the choice can be read from the disk.
	if b.on != "" {
		if err := b.live[0].saver.wait(); err != nil {
			return err
		}
	}
	if t := b.live[0]; t.config.Env.Curriculum && b.hosted() {
		if described, _ := t.ask(settings.Recipe(&t.config.Env)); described.IgnoresProgress {
			b.monitor.Warn("env.curriculum changes nothing, since the reset of " + t.config.Env.ID + ` does not read options["progress"]`)
		}
	}
	if b.alone {
		t := b.live[0]
		t.newMetric = t.config.Eval.Metric != metric.Return && b.hosted() && (t.untrained || t.rejudged)
		if err := t.openEvents(ctx); err != nil {
			return err
		}
	}
	b.monitor.Progress(progressOf(b.live...))
	err = b.loop(ctx)
	status := StatusInterrupted
	if _, ofEnv := errors.AsType[*learn.EnvError](err); ofEnv {
		status = StatusFailed
	} else if err != nil && !errors.Is(err, ErrInvalid) && !errors.Is(err, ctx.Err()) {
		return err // the device or the disk has failed, and the last checkpoints stand
	}
	b.monitor.Progress(progressOf(b.live...))
	return cmp.Or(b.each(func(t *trainer) error { return t.save(status) }),
		b.each(func(t *trainer) error { return t.saver.wait() }), err)
}

// loop iterates until every seed is done. In between it reports, and saves in the background.
func (b *batch) loop(ctx context.Context) error {
	buffer, replays := b.live[0].learner.(learn.Replayer)
	replays = replays && buffer.RecordWidth() > 0
	for lastReport := time.Now(); !b.learner.Done(); {
		if time.Since(lastReport) >= reportInterval {
			lastReport = time.Now()
			b.monitor.Progress(progressOf(b.live...))
			if err := b.each(func(t *trainer) error { return t.lines.refresh(t.dir) }); err != nil {
				return err
			}
		}
		if err := b.each((*trainer).saveIfDue); err != nil {
			return err
		}
		if err := b.iterate(ctx); err != nil {
			return err
		}
		if replays {
			limitGarbage()
		}
	}
	return nil
}

// iterate takes one iteration and logs it. One that is cancelled before its evaluation counts for nothing, in the time as
// in the state.
func (b *batch) iterate(ctx context.Context) error {
	w := b.newIterationObserver()
	metrics, err := b.learner.Iterate(learn.Observed(ctx, w))
	if w.end(); err != nil {
		return err
	}
	w.credit()
	end := 0
	return b.each(func(t *trainer) error {
		if end += t.config.Seeds; !t.working {
			return nil
		}
		own, _ := slices.BinarySearchFunc(metrics, end, func(m learn.Metrics, slot int) int { return m.Slot - slot })
		t.unsaved = true
		err := cmp.Or(t.lines.add(t.dir, metrics[:own], t.trained, t.config.Threads != 1), t.checkFirstEpisodes(metrics[:own]))
		metrics = metrics[own:]
		return err
	})
}

// hosted is whether the learner's environments are a user's Python or Go.
func (b *batch) hosted() bool { return len(b.live) > 0 && settings.IsHosted(&b.live[0].config.Env) }

func (b *batch) unload() (err error) {
	if b.learner != nil {
		err = b.learner.Close()
	}
	if b.backend != nil {
		err = errors.Join(err, b.backend.Close())
	}
	b.learner, b.backend = nil, nil
	return err
}

func (b *batch) close() (err error) {
	for _, t := range b.all {
		err = errors.Join(err, t.close())
	}
	if b.hosted() {
		b.monitor.Phase(learn.Closing, "")
		defer b.monitor.Phase("", "")
	}
	return errors.Join(err, b.unload())
}
