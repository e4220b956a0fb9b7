package engine

import (
	"fmt"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/rltrain/rltrain/engine/internal/lab/report/words"
	"github.com/rltrain/rltrain/engine/internal/learn"
)

// briefEvaluation is how long one in a built-in environment may last before it is worth a word and a save.
const briefEvaluation = time.Second

// monitorObserver is a learn.Observer that tells a monitor.
type monitorObserver struct {
	monitor  Monitor
	reported time.Time // when it last spoke of an evaluation, if it has
}

func (o *monitorObserver) Warn(message string) { o.monitor.Warn(message) }

func (o *monitorObserver) Phase(name string) {
	if name == "" && !o.reported.IsZero() {
		name = evaluating
	}
	o.monitor.Phase(name, "")
}

const evaluating = "evaluating"

func (o *monitorObserver) Evaluating(p learn.EvalProgress) error {
	if time.Since(o.reported) < reportInterval {
		return nil
	}
	detail := ""
	if p.Steps > 0 {
		detail = fmt.Sprintf("%s of %s, at step %s", humanize.Comma(int64(p.Ended)), words.Count(p.Episodes, "episode"), humanize.Comma(p.Steps))
	}
	o.reported = time.Now()
	o.monitor.Phase(evaluating, detail)
	return nil
}

// end follows the call that was observed.
func (o *monitorObserver) end() {
	if !o.reported.IsZero() {
		o.monitor.Phase("", "")
	}
}

// iterationObserver observes one iteration of a batch. It also times the training, and saves it before an evaluation
// that may be long or may never return.
type iterationObserver struct {
	monitorObserver
	batch         *batch
	seeds         int       // that take part
	start, paused time.Time // the start is put off by every phase
	credited      time.Time // when the training was over, if it is
}

func (b *batch) newIterationObserver() *iterationObserver {
	o := &iterationObserver{monitorObserver: monitorObserver{monitor: b.monitor}, batch: b, start: time.Now()}
	for _, t := range b.live {
		if t.working = !t.learner.Done(); t.working {
			o.seeds += t.config.Seeds
		}
	}
	return o
}

func (o *iterationObserver) Phase(name string) {
	if name == "" {
		o.start = o.start.Add(time.Since(o.paused))
	}
	o.paused = time.Now()
	o.monitorObserver.Phase(name)
}

// credit shares the time of training among the runs by their numbers of seeds, once.
func (o *iterationObserver) credit() {
	if !o.credited.IsZero() {
		return
	}
	o.credited = time.Now()
	for _, t := range o.batch.live {
		if t.working {
			t.begun, t.unsaved = true, true
			t.trained += o.credited.Sub(o.start) / time.Duration(o.seeds) * time.Duration(t.config.Seeds)
		}
	}
}

func (o *iterationObserver) Evaluating(p learn.EvalProgress) error {
	b := o.batch
	if !o.reported.IsZero() {
		return o.monitorObserver.Evaluating(p)
	}
	if o.credit(); !b.hosted() && time.Since(o.credited) < briefEvaluation {
		return nil
	}
	progress := progressOf(b.live...)
	// A user's evaluations may be brief and many, so only the last waits for the disk.
	wait := !b.hosted() || progress.Steps == progress.TotalSteps
	err := b.each(func(t *trainer) error {
		if !t.unsaved {
			return nil
		}
		return t.save(StatusRunning)
	})
	if err == nil && wait {
		err = b.each(func(t *trainer) error { return t.saver.wait() })
	}
	if err != nil {
		return err
	}
	defer b.monitor.Progress(progress)
	return o.monitorObserver.Evaluating(p)
}
