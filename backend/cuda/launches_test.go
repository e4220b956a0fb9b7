package cuda_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rltrain/rltrain/engine"
)

// launchesOf counts the kernels of a whole run on CartPole, by name.
func launchesOf(t *testing.T, steps int, shape string) map[string]int {
	t.Helper()
	log := filepath.Join(t.TempDir(), "log")
	t.Setenv("RLTRAIN_EMULATOR_LOG", log)
	c, err := engine.LoadConfig(fmt.Appendf(nil, "preset = 'sb3'\nbackend = 'cuda'\neval.episodes = 0\nsteps = %d\n%s", steps, shape))
	must(t, err)
	_, err = engine.Train(t.Context(), c, t.TempDir(), engine.Monitor{})
	must(t, err)
	names, err := os.ReadFile(log)
	must(t, err)
	counts := map[string]int{}
	for name := range strings.FieldsSeq(string(names)) {
		counts[name]++
	}
	return counts
}

// docs/cuda.md quotes these counts.
func TestLaunchesOfAnIteration(t *testing.T) {
	must(t, emulator(t).Close())
	for name, c := range map[string]struct {
		shape                       string
		samples, minibatches, total int
	}{
		"narrow": {"env.n_envs = 1\nppo = { n_steps = 2048, batch_size = 64, n_epochs = 10 }", 2048, 320, 1659},
		"wide":   {"env.n_envs = 64\nppo = { n_steps = 128, batch_size = 2048, n_epochs = 4 }", 8192, 16, 138},
	} {
		t.Run(name, func(t *testing.T) {
			// The difference leaves out what starts and ends a run.
			counts, total := launchesOf(t, 2*c.samples, c.shape), 0
			for kernel, n := range launchesOf(t, c.samples, c.shape) {
				counts[kernel] -= n
			}
			maps.DeleteFunc(counts, func(_ string, n int) bool { return n == 0 })
			for _, n := range counts {
				total += n
			}
			if counts["play"] != 1 || counts["minibatch"] != c.minibatches || total != c.total {
				t.Errorf("%d launches, want %d with one rollout and %d minibatches: %v", total, c.total, c.minibatches, counts)
			}
		})
	}
}
