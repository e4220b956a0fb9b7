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

// launchesOf counts the kernels of a whole run, by name.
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
	offPolicy := func(algorithm, env string, steps, updates int) string {
		return fmt.Sprintf("algorithm = %q\nenv.id = %q\nnetwork.hidden = [64, 64]\n[%[1]s]\nlearning_starts = 0\nbatch_size = %[3]d\niteration_steps = %d\ngradient_steps = %d",
			algorithm, env, map[string]int{"dqn": 32, "sac": 100, "td3": 100}[algorithm], steps, updates)
	}
	for name, c := range map[string]struct {
		shape                                 string
		samples, rollouts, minibatches, total int
	}{
		"narrow": {"env.n_envs = 1\nppo = { n_steps = 2048, batch_size = 64, n_epochs = 10 }", 2048, 1, 0, 30},
		"wide":   {"env.n_envs = 64\nppo = { n_steps = 128, batch_size = 2048, n_epochs = 4 }", 8192, 1, 16, 106},
		// An iteration has 18 launches beside its 4 rounds. What a second update adds to a round is the learner's Launches.
		"dqn":            {offPolicy("dqn", "CartPole-v1", 16, 1), 16, 4, 4, 18 + 4*10},
		"dqn, 2 updates": {offPolicy("dqn", "CartPole-v1", 16, 2), 16, 4, 8, 18 + 4*(10+6)},
		"sac":            {offPolicy("sac", "Pendulum-v1", 4, 1), 4, 4, 4, 18 + 4*39},
		"sac, 2 updates": {offPolicy("sac", "Pendulum-v1", 4, 2), 4, 4, 8, 18 + 4*(39+38)},
		"td3":            {offPolicy("td3", "Pendulum-v1", 4, 1), 4, 4, 4, 18 + 4*32},
		"td3, 2 updates": {offPolicy("td3", "Pendulum-v1", 4, 2), 4, 4, 8, 18 + 4*(32+31)},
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
			if counts["play"] != c.rollouts || counts["minibatch"] != c.minibatches || total != c.total {
				t.Errorf("%d launches, want %d with %d rollouts and %d minibatches: %v", total, c.total, c.rollouts, c.minibatches, counts)
			}
		})
	}
}
