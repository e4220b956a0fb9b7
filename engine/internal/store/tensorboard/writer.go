// Package tensorboard writes a run's metrics as TensorBoard's event files. They are a view of the log: a resume writes
// them again from it, so they need no syncs and no place in a checkpoint, and no crash can leave the two apart.
package tensorboard

import (
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/rltrain/rltrain/engine/internal/learn"
	"github.com/rltrain/rltrain/engine/internal/store/folder"
)

// shownSeeds have a folder each. More curves than that cannot be told apart.
const shownSeeds = 16

// Writer turns lines of metrics into events. They must come in the order of their iterations. A nil Writer writes nothing.
type Writer struct {
	firstSeed, seeds int64
	files            []*eventFile   // the mean's, and then the shown seeds'
	own              []learn.Column // the algorithm's

	columns []*column // in order of appearance
	byKey   map[string]*column
	points  []point // of the line in hand
	summary []byte
	round   round
}

// column is one key of the metrics.
type column struct {
	key    string
	prefix []byte
	sign   float32

	sum, count float64 // over the round
}

type point struct {
	*column
	value float32
}

// round is the lines of one iteration so far. A learner may deliver them a few at a time.
type round struct {
	iteration int64
	lines     int64
	steps     int64 // summed over the lines
	lastStep  int64 // of the mean before
	when      time.Time
}

// Create starts new files in a folder, in place of the run's earlier ones, which it knows by the run's creation time.
func Create(events folder.Folder, created time.Time, firstSeed int64, seeds int, own []learn.Column) (*Writer, error) {
	w := &Writer{firstSeed: firstSeed, seeds: int64(seeds), own: own, byKey: map[string]*column{}}
	names := []string{"mean"}
	for i := range int64(min(seeds, shownSeeds)) {
		names = append(names, fmt.Sprintf("seed-%d", firstSeed+i))
	}
	for _, name := range names {
		file, err := create(events.In(name), created)
		if err != nil {
			return nil, errors.Join(describe(err), w.Close())
		}
		w.files = append(w.files, file)
	}
	return w, nil
}

// Add takes a line that was logged at a time, after so many seconds of training. It only gathers; Flush writes.
func (w *Writer) Add(m *learn.Metrics, seconds float64, when time.Time) {
	if w == nil {
		return
	}
	w.points = w.points[:0]
	w.note("episode_return", m.EpisodeReturn)
	w.note("episode_length", m.EpisodeLength)
	w.note("eval_return", m.EvalReturn)
	for i := range w.own {
		w.note(w.own[i].Key, m.Figures[w.own[i].Figure])
	}
	w.note("learning_rate", m.LearningRate)
	for _, value := range m.Values {
		w.note(value.Name, value.Value)
	}
	w.endLine(m.Seed, m.Iteration, m.Step, seconds, when)
}

// note adds a value to the line in hand. Lines have the same keys in the same order as a rule, which spares the map.
func (w *Writer) note(key string, value float64) {
	var c *column
	if i := len(w.points); i < len(w.columns) && w.columns[i].key == key {
		c = w.columns[i]
	} else if c = w.byKey[key]; c == nil {
		tag, sign := tagOf(key, w.own)
		c = &column{key: key, prefix: scalarPrefix(tag), sign: sign}
		w.columns, w.byKey[key] = append(w.columns, c), c
	}
	w.points = append(w.points, point{c, c.sign * float32(value)})
}

func (w *Writer) endLine(seed, iteration, step int64, seconds float64, when time.Time) {
	w.note(speedTag, float64(step)/seconds)
	r := &w.round
	if iteration != r.iteration {
		w.EndRound()
	}
	shown := seed >= w.firstSeed && seed-w.firstSeed < int64(len(w.files)-1)
	w.summary = w.summary[:0]
	for _, p := range w.points {
		if finite := math.Abs(float64(p.value)) <= math.MaxFloat32; !finite {
			continue
		}
		p.sum, p.count = p.sum+float64(p.value), p.count+1
		if shown {
			w.summary = appendScalar(w.summary, p.prefix, p.value)
		}
	}
	if shown {
		w.files[1+seed-w.firstSeed].add(when, step, w.summary)
	}
	r.iteration, r.lines, r.steps, r.when = iteration, r.lines+1, r.steps+step, when
	if r.lines == w.seeds {
		w.EndRound()
	}
}

// EndRound adds the mean of the iteration in hand. The last one needs the call, in case a seed has failed.
func (w *Writer) EndRound() {
	if w == nil || w.round.lines == 0 {
		return
	}
	w.summary = w.summary[:0]
	for _, c := range w.columns {
		if c.count > 0 {
			w.summary = appendScalar(w.summary, c.prefix, float32(c.sum/c.count))
		}
		c.sum, c.count = 0, 0
	}
	// The mean step can fall when a seed whose lines are episodes fails, and TensorBoard would take that for a restart.
	r := w.round
	step := max(r.steps/r.lines, r.lastStep+1)
	w.files[0].add(r.when, step, w.summary)
	w.round = round{lastStep: step}
}

// Flush writes what has been gathered.
func (w *Writer) Flush() error {
	if w == nil {
		return nil
	}
	for _, file := range w.files {
		if err := file.flush(); err != nil {
			return describe(err)
		}
	}
	return nil
}

// Close does not flush.
func (w *Writer) Close() (err error) {
	if w == nil {
		return nil
	}
	for _, file := range w.files {
		err = errors.Join(err, file.Close())
	}
	return describe(err)
}

func describe(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("writing TensorBoard's events: %w", err)
}
