package engine

import (
	"encoding/json"
	"errors"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rltrain/rltrain/engine/internal/learn"
	"github.com/rltrain/rltrain/engine/internal/store/rundir"
)

func TestEveryLineOfMetricsIsJSON(t *testing.T) {
	for _, value := range []float64{math.NaN(), math.Inf(-1), 0, -1e-300, 3e-4, 1e21, 1e39, math.MaxFloat64} {
		const name = "own/\"odd\"\n\\é"
		lines := newMetricLines(learn.Named("ppo").Results.Columns)
		lines.format(&learn.Metrics{Seed: 9e18, Figures: [learn.MaxFigures]float64{1: value}, Values: []learn.Value{{Name: name, Value: value}}}, time.Second)
		var line map[string]*float64
		if err := json.Unmarshal(lines.pending, &line); err != nil {
			t.Fatalf("%v in %s", err, lines.pending)
		}
		if got, present := line[name]; !present || (got != nil) != isFinite(value) || got != nil && *got != value {
			t.Errorf("%v is logged in %s", value, lines.pending)
		}
		if got := line["value_loss"]; (got != nil) != (math.Abs(value) <= math.MaxFloat32) || got != nil && float32(*got) != float32(value) {
			t.Errorf("a loss of %v is logged in %s", value, lines.pending)
		}
	}
}

var typical = learn.Metrics{
	Seed: 4096, Iteration: 195, Step: 200704, EpisodeReturn: 431.27, EpisodeLength: 431.27, EvalReturn: math.NaN(),
	Figures: [learn.MaxFigures]float64{-1.0 / 7000, 1.0 / 3, math.Ln2, 1.0 / 900, 1.0 / 30, math.Sqrt2, 8.0 / 9}, LearningRate: 1e-3 / 7,
	Values: []learn.Value{{Name: "meta-trust/vpes", Value: 1.0 / 7}, {Name: "meta-trust/trust", Value: 2.0 / 3}},
}

func TestALineOfMetricsAllocatesNothing(t *testing.T) {
	lines := newMetricLines(learn.Named("ppo").Results.Columns)
	if n := testing.AllocsPerRun(10, func() { lines.pending = lines.pending[:0]; lines.format(&typical, time.Second) }); n != 0 {
		t.Errorf("a line takes %v allocations", n)
	}
}

func BenchmarkMetricsLine(b *testing.B) {
	lines := newMetricLines(learn.Named("ppo").Results.Columns)
	for b.Loop() {
		lines.pending = lines.pending[:0]
		lines.format(&typical, 1234567*time.Microsecond)
	}
}

func TestLinesWrittenInTheBackgroundAreTheSame(t *testing.T) {
	logOf := func(spareCore bool) string {
		path := t.TempDir()
		dir, err := rundir.Lock(t.Context(), path)
		if err == nil {
			err = dir.Begin(nil, nil, nil)
		}
		lines := newMetricLines(learn.Named("ppo").Results.Columns)
		metrics, values := make([]learn.Metrics, 3*manyLines), make([]learn.Value, 3*manyLines)
		for iteration, count := range []int{3 * manyLines, 5, 2 * manyLines, manyLines} {
			for i := range count { // a learner reuses its memory
				values[i] = learn.Value{Name: "x", Value: float64(i * iteration)}
				metrics[i] = learn.Metrics{Seed: int64(i), Iteration: int64(iteration), Values: values[i : i+1]}
			}
			err = errors.Join(err, lines.add(dir, metrics[:count], time.Second, spareCore), lines.refresh(dir))
		}
		if err := errors.Join(err, lines.flush(dir, true), dir.Close()); err != nil {
			t.Fatal(err)
		}
		log, _ := os.ReadFile(filepath.Join(path, rundir.MetricsFile))
		return string(log)
	}
	if got, want := logOf(true), logOf(false); got != want || strings.Count(got, "\n") != 6*manyLines+5 {
		t.Errorf("the logs have %d and %d bytes", len(got), len(want))
	}
}
