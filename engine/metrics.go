package engine

import (
	"cmp"
	"encoding/json"
	"strconv"
	"time"

	"github.com/rltrain/rltrain/engine/internal/learn"
	"github.com/rltrain/rltrain/engine/internal/store/rundir"
	"github.com/rltrain/rltrain/engine/internal/store/tensorboard"
)

const (
	metricsBuffer = 256 << 10 // bytes of lines that are gathered for one write
	manyLines     = 512       // take so long to format that the next iteration should not wait for them
)

// metricLines gathers lines of metrics.jsonl. They are formatted by hand, because an iteration of thousands of seeds
// must not allocate or reflect for each.
type metricLines struct {
	columns    []learn.Column
	columnKeys []string // as JSON
	pending    []byte
	keys       map[string]string   // of the Values, as JSON
	events     *tensorboard.Writer // gets the same lines; nil if there is none

	// Lines that are written in the background, with their Values.
	background backgroundJob
	metrics    []learn.Metrics
	values     []learn.Value
}

func newMetricLines(columns []learn.Column) *metricLines {
	l := &metricLines{columns: columns, keys: map[string]string{}}
	for _, column := range columns {
		l.columnKeys = append(l.columnKeys, l.key(column.Key))
	}
	return l
}

// add does not keep metrics. If it may use another core, it may return before it has written them.
func (l *metricLines) add(dir *rundir.Dir, metrics []learn.Metrics, trained time.Duration, spareCore bool) error {
	if err := l.background.wait(); err != nil {
		return err
	}
	if !spareCore || len(metrics) < manyLines {
		return l.write(dir, metrics, trained)
	}
	l.metrics, l.values = append(l.metrics[:0], metrics...), l.values[:0]
	for i := range l.metrics {
		m, first := &l.metrics[i], len(l.values)
		l.values = append(l.values, m.Values...)
		m.Values = l.values[first:]
	}
	l.background.start(func() error { return cmp.Or(l.write(dir, l.metrics, trained), l.writePending(dir)) })
	return nil
}

func (l *metricLines) write(dir *rundir.Dir, metrics []learn.Metrics, trained time.Duration) error {
	now := time.Now()
	for i := range metrics {
		l.format(&metrics[i], trained)
		l.events.Add(&metrics[i], loggedSeconds(trained), now)
		if len(l.pending) >= metricsBuffer {
			if err := l.writePending(dir); err != nil {
				return err
			}
		}
	}
	return nil
}

// flush returns once every line is in the file. The last flush is the one that no line will follow.
func (l *metricLines) flush(dir *rundir.Dir, last bool) error {
	if err := l.background.wait(); err != nil {
		return err
	}
	if last {
		l.events.EndRound()
	}
	return l.writePending(dir)
}

// refresh is flush for readers of a live log, and waits for nothing.
func (l *metricLines) refresh(dir *rundir.Dir) error {
	if busy, err := l.background.poll(); busy || err != nil {
		return err
	}
	return l.writePending(dir)
}

func (l *metricLines) writePending(dir *rundir.Dir) error {
	err := dir.Log(l.pending)
	l.pending = l.pending[:0]
	if err != nil {
		return err
	}
	return l.events.Flush()
}

func (l *metricLines) format(m *learn.Metrics, trained time.Duration) {
	l.integer(`{"seed":`, m.Seed)
	l.integer(`,"iteration":`, m.Iteration)
	l.integer(`,"step":`, m.Step)
	l.double(`,"seconds":`, loggedSeconds(trained))
	l.double(`,"episode_return":`, m.EpisodeReturn)
	l.double(`,"episode_length":`, m.EpisodeLength)
	l.double(`,"eval_return":`, m.EvalReturn)
	for i := range l.columns {
		l.single(l.columnKeys[i], m.Figures[l.columns[i].Figure])
	}
	l.double(`,"learning_rate":`, m.LearningRate)
	for _, value := range m.Values {
		l.double(l.key(value.Name), value.Value)
	}
	l.pending = append(l.pending, "}\n"...)
}

func loggedSeconds(trained time.Duration) float64 { return float64(trained.Microseconds()) / 1e6 }

// key quotes a name, which a user's own regulator may have chosen.
func (l *metricLines) key(name string) string {
	key, known := l.keys[name]
	if !known {
		quoted, _ := json.Marshal(name) // a string cannot fail
		key = "," + string(quoted) + ":"
		l.keys[name] = key
	}
	return key
}

func (l *metricLines) integer(key string, value int64) {
	l.pending = strconv.AppendInt(append(l.pending, key...), value, 10)
}

// single is for what the device computes in float32, where more digits would only be noise.
func (l *metricLines) single(key string, value float64) { l.float(key, float64(float32(value)), 32) }

func (l *metricLines) double(key string, value float64) { l.float(key, value, 64) }

func (l *metricLines) float(key string, value float64, bits int) {
	l.pending = append(l.pending, key...)
	if isFinite(value) {
		l.pending = strconv.AppendFloat(l.pending, value, 'g', -1, bits)
	} else {
		l.pending = append(l.pending, "null"...)
	}
}
