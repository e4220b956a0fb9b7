package cli_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/internal/store/rundir"
)

func TestInitFromCarriesEachSeedsPolicyAndItsStatistics(t *testing.T) {
	t.Parallel()
	origin, dir := trained(t), newDir(t)
	// Nothing is learnt, and the environment and the network are left to the other run.
	succeed(t, "--init-from", origin, "--out", dir, "--seed", "3", "--seeds", "2", "--steps", "8", "--backend", "cpu",
		"--set", "ppo={learning_rate=0,n_steps=8}", "--set", "env.n_envs=1", "--set", "env.options.g=9")
	tensors := func(dir, seed string) map[string][]byte {
		file, err := rundir.ReadPolicy(write(t, filepath.Join(t.TempDir(), "policy"), string(export(t, dir, "--policy-seed", seed))))
		check(t, err)
		named := map[string][]byte{}
		for _, array := range file.Arrays {
			named[array.Name] = array.Data
		}
		return named
	}
	for seed, source := range map[string]string{"3": "3", "4": "1"} {
		got, want := tensors(dir, seed), tensors(origin, source)
		equal(t, "the observations counted", backend.Values[float64](got["observation.count"])[0], backend.Values[float64](want["observation.count"])[0]+8)
		for name := range want {
			if !strings.HasPrefix(name, "observation.") {
				equal(t, name, got[name], want[name])
			}
		}
	}
}

func TestAFineTunedRunResumesWithoutItsOrigin(t *testing.T) {
	t.Parallel()
	origin, dir := trained(t), newDir(t)
	unbroken := trained(t, "--init-from", origin)
	if slices.Equal(export(t, unbroken), export(t, origin)) {
		t.Error("the run did not start from the other")
	}
	live(t, dir, "--init-from", origin).kill()
	check(t, os.RemoveAll(origin))
	succeed(t, smallRun(dir, "--init-from", origin)...)
	sameResults(t, dir, unbroken)
}

func TestInitFromRefusesWhatDoesNotFit(t *testing.T) {
	t.Parallel()
	origin, dir := trained(t), newDir(t)
	for mention, flags := range map[string][]string{
		"env.id":             {"--env", "CartPole-v1"},
		"network.hidden":     {"--set", "network.hidden=[9]"},
		"network.activation": {"--set", "network.activation=relu"},
		"env.normalize_obs":  {"--set", "env.normalize_obs=false"},
		"an empty table":     {"--env", "Maze-Static-v0", "--set", "algorithm=q-learning"},
		"there is no run in": {"--init-from", "2024"},
	} {
		run(t, append([]string{"--init-from", origin, "--out", dir}, flags...)...).expect(2, mention)
	}
	if _, err := os.Stat(dir); err == nil {
		t.Error("a refused run left its folder")
	}
	run(t, smallRun(origin, "--init-from", origin)...).expect(2, "init_from", "cannot continue")
}

func TestInitFromInAFileIsRelativeToIt(t *testing.T) {
	t.Parallel()
	origin := trained(t)
	file := write(t, filepath.Join(filepath.Dir(origin), "more.toml"), `init_from = "a run"`)
	equal(t, "init_from", decode[map[string]any](t, succeed(t, "config", file, "--json"))["init_from"], any(origin))
}

func TestAStudyTakesOverWhatARunWould(t *testing.T) {
	t.Parallel()
	origin, dir := trained(t), newDir(t)
	text := fmt.Sprintf("seeds = 2\nbase = {init_from = %q, steps = 16, backend = 'cpu', env.n_envs = 1, ppo.n_steps = 16}\n[[arm]]\nname = 'tuned'", origin)
	succeed(t, studyOf(t, text, dir)...)
	arm := gathered(t, dir).Arms[0]
	equal(t, "the environment", arm.Env, "Pendulum-v1")
	units, err := filepath.Glob(filepath.Join(dir, arm.Dir, "seeds-*"))
	check(t, err)
	unit, err := rundir.StoredConfig(units[0])
	check(t, err)
	equal(t, "the time limit", unit.Env.MaxEpisodeSteps, 21)
}
