package tabular

import (
	"slices"
	"testing"

	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/learn"
	"github.com/rltrain/rltrain/engine/internal/settings"
)

// configure resolves pairs of keys and values over Q-learning in the dynamic maze.
func configure(t testing.TB, pairs ...string) *config.Config {
	t.Helper()
	var sources settings.Sources
	for pair := range slices.Chunk(append([]string{"algorithm", "q-learning", "env.id", "Maze-Dynamic-v0"}, pairs...), 2) {
		sources.Overrides = append(sources.Overrides, settings.Override{Key: pair[0], Value: pair[1], Flag: "--set"})
	}
	c, err := settings.Resolve(sources)
	must(t, err)
	return &c
}

func start(t testing.TB, c *config.Config, threads int) *Learner {
	t.Helper()
	l, err := New(c, threads)
	must(t, err)
	return l
}

func keep(all, more []learn.Metrics) []learn.Metrics {
	for _, m := range more {
		m.Values = slices.Clone(m.Values)
		all = append(all, m)
	}
	return all
}

func finish(t testing.TB, l *Learner) (all []learn.Metrics) {
	t.Helper()
	for !l.Done() {
		metrics, err := l.Iterate(t.Context())
		must(t, err)
		all = keep(all, metrics)
	}
	return all
}

func valueOf(m learn.Metrics, name string) float64 {
	return m.Values[slices.IndexFunc(m.Values, func(v learn.Value) bool { return v.Name == name })].Value
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func BenchmarkThePapersDynamicExperiment(b *testing.B) {
	c := configure(b, "seeds", "100", "regulator", "reflection")
	for b.Loop() {
		finish(b, start(b, c, 1))
	}
}
