package study

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"github.com/rltrain/rltrain/engine"
)

// largeBatch is the memory from which a batch's garbage must go before the next batch is measured against what is free.
const largeBatch = 64 << 20

// liveFile is locked, shared, by every process that is training: between two batches it holds no unit.
const liveFile = "rltrain.lock"

// Train does what is left of a shard's work. The monitor's progress covers all of that shard. Seeds that fail are no error.
func (s *Study) Train(ctx context.Context, shard Shard, monitor engine.Monitor) (err error) {
	plan := func() (*work, error) { return s.plan(shard, monitor.Info) }
	w, err := abandonable(ctx, plan)
	if err != nil {
		return err
	}
	// Each batch opens the backend for itself. While this one stays open, a card keeps its kernels between them.
	defer func() { err = errors.Join(err, w.close()) }()
	if err := s.save(); err != nil {
		return err
	}
	if err := s.setAside(ctx, monitor.Info); err != nil {
		return err
	}
	if err := s.keepScripts(); err != nil {
		return err
	}
	if len(w.batches) == 0 {
		return s.replayFinished(ctx, w.units, monitor)
	}
	presence, err := s.in(runsFolder).Share(ctx, liveFile)
	if err != nil {
		return err
	}
	defer presence.Close() //nolint:errcheck // nothing was written
	settled := func() {}
	if w.unsettled {
		turn, err := s.awaitTurn(ctx, monitor.Info)
		if err != nil {
			return err
		}
		settled = sync.OnceFunc(func() { _ = turn.Close() }) // nothing was written
		defer settled()
		again, err := abandonable(ctx, plan)
		if err != nil {
			return err
		}
		if err, w = w.close(), again; err != nil || len(w.batches) == 0 {
			return err
		}
		if !w.unsettled {
			settled()
		}
	}
	monitor.Info(w.description)
	if err := s.replayFinished(ctx, w.units, monitor); err != nil {
		return err
	}

	first := !slices.ContainsFunc(w.units, func(u *unit) bool { return u.finished })
	p := &progress{start: time.Now(), report: func(whole engine.Progress) {
		settled() // a unit has been saved by now
		monitor.Progress(whole)
	}}
	p.done, p.total = sumSteps(w.units)
	p.before = p.done
	for _, u := range w.units {
		if u.finished {
			p.failed += failedSeeds(u.summary.Seeds)
		}
	}
	for _, b := range w.batches {
		if err := ctx.Err(); err != nil {
			return err
		}
		done, total := sumSteps(b.units)
		p.done, p.total = p.done-done, p.total-total
		runs, err := s.trainBatch(ctx, w.backend.Info().Name, b, monitor, p.update)
		if err != nil {
			return err
		}
		for i, run := range runs {
			failed := failedSeeds(run.Summary.Seeds)
			if failed > 0 {
				monitor.Warn(fmt.Sprintf("arm %q: %d of the seeds in %s failed, and count as failures", b.units[i].arm.Name, failed, run.Dir))
			}
			p.done, p.total, p.failed = p.done+run.Summary.TotalSteps, p.total+run.Summary.TotalSteps, p.failed+failed
			b.units[i].summary = run.Summary
		}
		if err = s.checkSource(ctx, b.units[0].arm); err == nil && first {
			first, err = false, checkFirstBatch(b.units, monitor.Warn)
		}
		if err != nil {
			return err
		}
		if b.memory >= largeBatch {
			debug.FreeOSMemory()
		}
		for _, u := range b.units {
			if u.finished = true; u.rescored() {
				if err := s.replay(ctx, u, monitor); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (s *Study) trainBatch(ctx context.Context, backend string, b batch, monitor engine.Monitor, report func(engine.Progress)) ([]*engine.Run, error) {
	jobs := make([]engine.Job, len(b.units))
	for i, u := range b.units {
		jobs[i] = engine.Job{Config: u.config(), Dir: s.path(u.dir())}
	}
	// By the first report of progress, the units' stored configs are their arms'.
	var notMarked error
	mark := sync.OnceFunc(func() {
		for _, u := range b.units {
			notMarked = cmp.Or(notMarked, s.markChosen(u.arm))
		}
	})
	runs, err := engine.TrainBatchOn(ctx, backend, jobs, engine.Monitor{Warn: monitor.Warn, Phase: monitor.Phase, Progress: func(p engine.Progress) {
		mark()
		report(p)
	}})
	return runs, cmp.Or(err, notMarked)
}

func failedSeeds(seeds []engine.SeedSummary) (failed int) {
	for _, seed := range seeds {
		if seed.Status == engine.StatusFailed {
			failed++
		}
	}
	return failed
}

// progress adds the rest of a shard to the batch in hand.
type progress struct {
	report      func(engine.Progress)
	done, total int64 // the steps of all other units
	failed      int
	start       time.Time
	before      int64 // the steps done by then
}

func (p *progress) update(batch engine.Progress) {
	done := p.done + batch.Steps
	whole := engine.Progress{Steps: done, TotalSteps: p.total + batch.TotalSteps, FailedSeeds: p.failed + batch.FailedSeeds, Return: math.NaN()}
	if done > p.before {
		// By the clock, so that the time left allows for starting, evaluating and saving.
		whole.StepsPerSecond, whole.Return = float64(done-p.before)/time.Since(p.start).Seconds(), batch.Return
	}
	p.report(whole)
}
