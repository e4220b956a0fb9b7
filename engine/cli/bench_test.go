package cli_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rltrain/rltrain/engine/internal/inspect/bench"
	"github.com/rltrain/rltrain/kernels"
)

func TestBenchCountsTheWork(t *testing.T) {
	type report struct {
		Threads   int
		Workloads []bench.Result
	}
	got := decode[report](t, succeed(t, "bench", "--backend=cpu", "--json", "--time=1h", "--seeds=2", "--set=ppo.n_steps=4", "--set=steps=12",
		"--set=sac.iteration_steps=4", "--set=sac.learning_starts=0", "--set=dqn.iteration_steps=4", "--set=dqn.learning_starts=6"))
	// Narrow's two networks have 4*64 + 64*64 + 64*2 and 4*64 + 64*64 + 64 weights: 2 * 8896 * 31 - 10 * 2 * 512.
	// SAC's update is 4 passes of its actor and 12 of a critic, and DQN's 4 of its network. DQN warms up for two iterations.
	want := []struct{ steps, flop float64 }{
		{16, 541_312}, {512, 227_200}, {32, 120_320}, {16, 627_072}, {128, 8_260_096},
		{16, 8832 + 100*(4+12)*8832}, {16, 145_920 + 256*(4*145_920+12*143_360)}, {8, 8960 + 32*4*8960/4},
	}
	equal(t, "threads and workloads", []int{got.Threads, len(got.Workloads)}, []int{1, len(want)})
	for i, r := range got.Workloads {
		equal(t, r.Name+": steps and operations", []float64{float64(r.Steps), r.FLOPPerStep}, []float64{want[i].steps, want[i].flop})
		fastest := *r.ShareOfPeak * *r.PeakFLOPS / r.FLOPPerStep // in steps a second
		joint := r.Time.Rollout == nil && r.Time.Advantages == nil
		if !(fastest > 0.999*r.StepsPerSecond && joint == (i >= 5) && (joint || *r.Time.Rollout > 0) && r.Time.Update > 0 && r.Time.Other > 0) {
			t.Errorf("the result is %+v", r)
		}
	}
}

func TestBenchSaysWhichPathsRan(t *testing.T) {
	tiny := []string{"bench", "narrow", "--backend=cpu", "--time=0s", "--set=ppo.n_steps=2"}
	best := kernels.Supported()[len(kernels.Supported())-1]
	for _, fused := range []bool{true, false} {
		output := succeed(t, slices.Concat([]string{"RLTRAIN_ISA=" + best.String()}, tiny, []string{"--json", fmt.Sprint("--unfused=", !fused)})...)
		got := decode[struct {
			Workloads []struct{ Paths map[string]bool }
		}](t, output).Workloads[0].Paths
		equal(t, "paths", got, map[string]bool{"fused_rollout": fused, "fused_update": fused, "whole_update": false, "interpreted": best == kernels.Portable})
	}
	if text := string(succeed(t, slices.Concat([]string{"RLTRAIN_ISA=portable"}, tiny, []string{"--unfused"})...)); !strings.Contains(text, "unfused, interpreted") {
		t.Errorf("the table is %q", text)
	}
}

func TestBenchTakesNamesAndFiles(t *testing.T) {
	tiny := []string{"bench", "--backend=cpu", "--time=0s", "--seeds=1", "--set=env.n_envs=1", "--set=ppo.n_steps=2"}
	succeed(t, append(append(tiny, bench.Standard["cuda"]...), write(t, filepath.Join(t.TempDir(), "own.toml"), "env.id = 'Acrobot-v1'"))...)
	run(t, "bench", "narow").expect(2, `unknown workload "narow"`, "narrow")
	run(t, "bench", write(t, filepath.Join(t.TempDir(), "q.toml"), "algorithm = 'q-learning'\nenv.id = 'Maze-Static-v0'")).expect(2, "not q-learning")
	run(t, "bench", "wide", "--seeds=1e6").expect(2, "memory")
	run(t, "bench", "dqn", "--backend=cpu", "--set=dqn.learning_starts=1e6").expect(2, "no learning to time")
	run(t, "bench", "--time=-1s").expect(2, "--time", "negative")
}

func TestBenchCountsOnlyMinibatchesThatRan(t *testing.T) {
	const forward, row = 17_792, 52_352 // of narrow's networks
	for name, c := range map[string]struct {
		flags []string
		want  float64
	}{
		// The first minibatch meets the policy that played, so the second is the first with any KL.
		"target_kl":           {[]string{"--set=ppo.target_kl=1e-12", "--set=ppo.learning_rate=0.01", "--set=ppo.n_steps=16"}, forward + row/2},
		"a short minibatch":   {[]string{"--set=ppo.n_steps=10"}, forward + 10*row},
		"a last sample alone": {[]string{"--set=ppo.n_steps=9"}, forward + 10*row},
	} {
		args := append([]string{"bench", "narrow", "--backend=cpu", "--json", "--time=0s", "--set=ppo.batch_size=4"}, c.flags...)
		equal(t, name, decode[struct{ Workloads []bench.Result }](t, succeed(t, args...)).Workloads[0].FLOPPerStep, c.want)
	}
}

func TestBenchTakesTheBackendFromFiles(t *testing.T) {
	t.Setenv("CUDA_VISIBLE_DEVICES", "-1")
	gpu := write(t, filepath.Join(t.TempDir(), "gpu.toml"), "backend = 'cuda'")
	cpu := write(t, filepath.Join(t.TempDir(), "cpu.toml"), "backend = 'cpu'\nthreads = 3")
	tiny := func(args ...string) *process {
		return run(t, append([]string{"bench", "--time=0s", "--set=ppo.n_steps=2"}, args...)...)
	}
	tiny("narrow", gpu).expect(1, "--backend=cpu")
	tiny(gpu, "--backend=cpu").expect(0, "backend: cpu")
	tiny(cpu, gpu).expect(2, "cpu.toml", "gpu.toml", "--backend")
	tiny(cpu).expect(0, "backend: cpu", "1 thread", "threads = 3 is ignored")
	if stderr := tiny(cpu, "--threads=2").expect(0, "2 threads").stderr.String(); strings.Contains(stderr, "warning") {
		t.Errorf("the flag settles the threads, yet: %s", stderr)
	}
}

func TestBenchKeepsResultsBeforeAFailure(t *testing.T) {
	huge := write(t, filepath.Join(t.TempDir(), "huge.toml"), "seeds = 1_000_000\nenv.n_envs = 4096")
	failed := run(t, "bench", "narrow", huge, "--backend=cpu", "--time=0s", "--set=ppo.n_steps=64").expect(2, "huge.toml", "memory")
	if !strings.Contains(failed.stdout.String(), "narrow") {
		t.Errorf("the table is %q", &failed.stdout)
	}
}
