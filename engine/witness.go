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

// narrator is a learn.Observer that tells a monitor.
type narrator struct {
	monitor  Monitor
	reported time.Time // when it last spoke of an evaluation, if it has
}

func (n *narrator) Warn(message string) { n.monitor.Warn(message) }

func (n *narrator) Phase(name string) {
	if name == "" && !n.reported.IsZero() {
		name = evaluating
	}
	n.monitor.Phase(name, "")
}

const evaluating = "evaluating"

func (n *narrator) Evaluating(p learn.EvalProgress) error {
	if time.Since(n.reported) < reportInterval {
		return nil
	}
	detail := ""
	if p.Steps > 0 {
		detail = fmt.Sprintf("%s of %s, at step %s", humanize.Comma(int64(p.Ended)), words.Count(p.Episodes, "episode"), humanize.Comma(p.Steps))
	}
	n.reported = time.Now()
	n.monitor.Phase(evaluating, detail)
	return nil
}

// end follows the call that was observed.
func (n *narrator) end() {
	if !n.reported.IsZero() {
		n.monitor.Phase("", "")
	}
}

// witness is the narrator of one iteration of a batch. It also times the training, and saves it before an evaluation
// that may be long or may never return.
type witness struct {
	narrator
	batch         *batch
	seeds         int       // that take part
	start, paused time.Time // the start is put off by every phase
	credited      time.Time // when the training was over, if it is
}

func (b *batch) newWitness() *witness {
	w := &witness{narrator: narrator{monitor: b.monitor}, batch: b, start: time.Now()}
	for _, t := range b.live {
		if t.working = !t.learner.Done(); t.working {
			w.seeds += t.config.Seeds
		}
	}
	return w
}

func (w *witness) Phase(name string) {
	if name == "" {
		w.start = w.start.Add(time.Since(w.paused))
	}
	w.paused = time.Now()
	w.narrator.Phase(name)
}

// credit shares the time of training among the runs by their numbers of seeds, once.
func (w *witness) credit() {
	if !w.credited.IsZero() {
		return
	}
	w.credited = time.Now()
	for _, t := range w.batch.live {
		if t.working {
			t.begun, t.unsaved = true, true
			t.trained += w.credited.Sub(w.start) / time.Duration(w.seeds) * time.Duration(t.config.Seeds)
		}
	}
}

func (w *witness) Evaluating(p learn.EvalProgress) error {
	b := w.batch
	if !w.reported.IsZero() {
		return w.narrator.Evaluating(p)
	}
	if w.credit(); !b.hosted() && time.Since(w.credited) < briefEvaluation {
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
	return w.narrator.Evaluating(p)
}
