package engine

import (
	"encoding/json"
	"strconv"
	"time"

	"github.com/rltrain/rltrain/engine/internal/learning"
	"github.com/rltrain/rltrain/engine/internal/rundir"
)

// metricsBuffer is how many bytes of lines are gathered for one write.
const metricsBuffer = 256 << 10

// metricLines gathers lines of metrics.jsonl. They are formatted by hand, because an iteration of thousands of seeds
// must not allocate or reflect for each.
type metricLines struct {
	pending []byte
	keys    map[string]string // of the Values, as JSON
}

func (l *metricLines) add(dir *rundir.Dir, metrics []learning.Metrics, trained time.Duration) error {
	for i := range metrics {
		l.format(&metrics[i], trained)
		if len(l.pending) >= metricsBuffer {
			if err := l.flush(dir); err != nil {
				return err
			}
		}
	}
	return nil
}

func (l *metricLines) flush(dir *rundir.Dir) error {
	err := dir.Log(l.pending)
	l.pending = l.pending[:0]
	return err
}

func (l *metricLines) format(m *learning.Metrics, trained time.Duration) {
	l.integer(`{"seed":`, m.Seed)
	l.integer(`,"iteration":`, m.Iteration)
	l.integer(`,"step":`, m.Step)
	l.double(`,"seconds":`, float64(trained.Microseconds())/1e6)
	l.double(`,"episode_return":`, m.EpisodeReturn)
	l.double(`,"episode_length":`, m.EpisodeLength)
	l.double(`,"eval_return":`, m.EvalReturn)
	l.single(`,"policy_loss":`, m.PolicyLoss)
	l.single(`,"value_loss":`, m.ValueLoss)
	l.single(`,"entropy":`, m.Entropy)
	l.single(`,"approx_kl":`, m.ApproxKL)
	l.single(`,"clip_fraction":`, m.ClipFraction)
	l.single(`,"explained_variance":`, m.ExplainedVariance)
	l.single(`,"grad_norm":`, m.GradNorm)
	l.double(`,"learning_rate":`, m.LearningRate)
	for _, value := range m.Values {
		l.double(l.key(value.Name), value.Value)
	}
	l.pending = append(l.pending, "}\n"...)
}

// key quotes a name, which a user's own regulator may have chosen.
func (l *metricLines) key(name string) string {
	key, known := l.keys[name]
	if !known {
		if l.keys == nil {
			l.keys = map[string]string{}
		}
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
