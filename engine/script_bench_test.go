package engine_test

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"testing"

	"github.com/rltrain/rltrain/engine"
)

// A turn of its loop is six operations.
const longScript = `
prices = column("prices.csv", "price")
prices = prices / mean(prices)
max_episode_steps = 2
action_space = Discrete(4)
def reset(s): s.x, s.v = prices[integers(0, len(prices))], zeros(3)
def observe(s): return [s.x, s.v]
def step(s, action):
    for i in range(%d):
        if s.x > i: s.x -= action
        s.v[i %% 3] += s.x * 0.1
    return s.x, False
`

// BenchmarkScriptReady times a whole run of two steps, with its evaluation and its files. What the first case does not take is
// that of loading and compiling the script.
func BenchmarkScriptReady(b *testing.B) {
	for _, size := range []struct{ operations, rows int }{{10, 100}, {10_000, 100}, {100_000, 100}, {10, 100_000}, {10, 1_000_000}} {
		b.Run(fmt.Sprintf("operations=%d/rows=%d", size.operations, size.rows), func(b *testing.B) {
			folder, prices := b.TempDir(), []byte("price\n")
			for i := range size.rows {
				prices = fmt.Appendf(prices, "%.2f\n", 50+20*math.Sin(float64(i)))
			}
			for name, data := range map[string][]byte{"prices.csv": prices, "long.star": fmt.Appendf(nil, longScript, size.operations/6)} {
				if err := os.WriteFile(filepath.Join(folder, name), data, 0o600); err != nil {
					b.Fatal(err)
				}
			}
			toml := fmt.Appendf(nil, "steps = 1\nbackend = 'cpu'\nthreads = 1\nenv.id = %q\nppo = { n_steps = 2, batch_size = 32 }", filepath.Join(folder, "long.star"))
			b.ReportAllocs()
			for b.Loop() {
				cfg, err := engine.LoadConfig(toml)
				if err == nil {
					_, err = engine.Train(b.Context(), cfg, b.TempDir(), engine.Monitor{})
				}
				if err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
