package cli_test

import (
	"math"
	"path/filepath"
	"testing"

	"github.com/rltrain/rltrain/engine/internal/bench"
)

func TestBenchCountsTheWork(t *testing.T) {
	type report struct {
		Threads   int
		Workloads []bench.Result
	}
	got := decode[report](t, succeed(t, "bench", "--backend=cpu", "--json", "--time=1h", "--seeds=2", "--set=ppo.n_steps=4", "--set=steps=12"))
	// Narrow's two networks have 4*64 + 64*64 + 64*2 and 4*64 + 64*64 + 64 weights: 2 * 8896 * 31 - 10 * 2 * 512.
	want := []struct{ steps, flop float64 }{{16, 541_312}, {512, 227_200}, {32, 120_320}, {16, 627_072}, {128, 8_260_096}}
	equal(t, "threads and workloads", []int{got.Threads, len(got.Workloads)}, []int{1, len(want)})
	for i, r := range got.Workloads {
		equal(t, r.Name+": steps and operations", []float64{float64(r.Steps), r.FLOPPerStep}, []float64{want[i].steps, want[i].flop})
		if !(math.Abs(*r.ShareOfPeak**r.PeakFLOPS*r.Seconds/float64(r.Steps)/r.FLOPPerStep-1) < 1e-9 && r.Time.Rollout > 0 && r.Time.Update > 0 && r.Time.Other > 0) {
			t.Errorf("the result is %+v", r)
		}
	}
}

func TestBenchTakesNamesAndFiles(t *testing.T) {
	tiny := []string{"bench", "--backend=cpu", "--time=0s", "--seeds=1", "--set=env.n_envs=1", "--set=ppo.n_steps=2"}
	succeed(t, append(append(tiny, bench.Standard["cuda"]...), write(t, filepath.Join(t.TempDir(), "own.toml"), "env.id = 'Acrobot-v1'"))...)
	run(t, "bench", "narow").expect(2, `unknown workload "narow"`, "narrow")
	run(t, "bench", write(t, filepath.Join(t.TempDir(), "q.toml"), "algorithm = 'q-learning'\nenv.id = 'Maze-Static-v0'")).expect(2, "not q-learning")
	run(t, "bench", "wide", "--seeds=1e6").expect(2, "memory")
}
