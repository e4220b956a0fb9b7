package cli_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rltrain/rltrain/engine"
)

// withGym starts the command in a folder that holds the bridge's test environments, as a user's project would.
func withGym(t *testing.T, args ...string) *process {
	t.Helper()
	p := command(t, slices.Concat([]string{"PYTHONDONTWRITEBYTECODE=1"}, args, []string{"--python", python(t)})...)
	check(t, os.CopyFS(p.Dir, os.DirFS("../../envs/gym/testdata")))
	return p.start()
}

func gymRun(id, dir string, flags ...string) []string {
	return slices.Concat([]string{"--env", id, "--out", dir}, strings.Fields(`--backend cpu --threads 2 --steps 640
		--set env.n_envs=4 --set ppo.n_steps=32 --set ppo.learning_rate=5e-3 --set ppo.gamma=0.1 --set ppo.n_epochs=4`), flags)
}

func TestGymEnvironmentsOfEverySpaceAreLearnt(t *testing.T) {
	// The best return is 10. Random play earns at most 5, and 7.5 in Aim.
	for _, name := range []string{"Start", "Dials", "Switches", "Masked", "MaskedDials", "Parts", "Aim"} {
		t.Run(name, func(t *testing.T) {
			dir, id := newDir(t), "gym:tasks:"+name+"-v0"
			withGym(t, gymRun(id, dir, "--steps", "8000")...).expect(0)
			final := *summary(t, dir).Seeds[0].EvalReturn
			if final < 9 {
				t.Errorf("the return is %v", final)
			}
			equal(t, "the mean of a number in info", metrics(t, dir)[0]["info/clock/step"], 5.25) // three episodes and two steps
			played := withGym(t, "eval", dir, "--env", id, "--json").expect(0)
			if again := decode[map[string]any](t, played.stdout.Bytes())["mean_return"].(float64); again-final > 1e-9 || final-again > 1e-9 {
				t.Errorf("eval gives %v, and the run %v", again, final)
			}
		})
	}
}

func TestGymRunsRepeatWhateverTheWorkers(t *testing.T) {
	one, two := newDir(t), newDir(t)
	withGym(t, gymRun("gym:CartPole-v1", one, "--seeds", "2", "--threads", "1")...).expect(0)
	withGym(t, gymRun("gym:CartPole-v1", two, "--seeds", "2", "--threads", "3")...).expect(0)
	equal(t, "metrics", timeless(t, two, ""), timeless(t, one, ""))
	equal(t, "policy", export(t, two), export(t, one))
}

func TestGymModulesAreImportedOnlyWhenTheUserNamesThem(t *testing.T) {
	const id = "gym:tasks:Masked-v0"
	dir, study := newDir(t), newDir(t)
	withGym(t, gymRun(id, dir)...).expect(0)
	file := write(t, filepath.Join(t.TempDir(), "study.toml"), fmt.Sprintf(
		"seeds = 2\nbase = {steps = 64, backend = 'cpu', ppo.n_steps = 64, env.id = %q}\n[[arm]]\nname = 'plain'\n[[arm]]\nname = 'slow'\nppo.learning_rate = 1e-5", id))
	withGym(t, "study", file, "--out", study).expect(0)

	// With no interpreter, any attempt to start one would fail.
	const noPython = "RLTRAIN_PYTHON=/no/such/python"
	for _, args := range [][]string{{"status", dir}, {"report", dir}, {"export", dir, "--onnx", "a.onnx", "--safetensors", "a.safetensors"}, {"status", study}, {"report", study}} {
		succeed(t, with(noPython, args...)...)
	}
	for _, args := range [][]string{{"eval", dir}, {"resume", dir, "--steps", "768"}, {"--out", dir}, {"config", "--out", dir}, {"--init-from", dir}} {
		run(t, with(noPython, args...)...).expect(2, "repeat the name: --env "+id)
	}
	run(t, with(noPython, studyOf(t, fmt.Sprintf("[[arm]]\nname = 'tuned'\ninit_from = %q", dir), newDir(t))...)...).expect(2, "repeat the name: --set env.id="+id)
	withGym(t, "resume", dir, "--steps", "768", "--env", id).expect(0, "restarts its episodes")
	equal(t, "steps", summary(t, dir).TotalSteps, 768)
	withGym(t, "eval", dir, "--env", id, "--gif", "a.gif").expect(2, "cannot be drawn")
	withGym(t, "eval", dir, "--env", "gym:tasks:Start-v0").expect(2, "Discrete(5) under a mask", "Discrete(3 from -1)")

	// A study takes its settings from its units' configs, but never their environment.
	units, err := filepath.Glob(filepath.Join(study, "runs", "*", "*", "config.toml"))
	check(t, err)
	for _, unit := range units {
		write(t, unit, strings.Replace(string(read(t, unit)), id, "gym:planted:Masked-v0", 1))
	}
	withGym(t, "study", file, "--out", study, "--seeds", "40").expect(2, "cannot continue with")
}

func TestGymEnvironmentsThatCannotBeMadeLeaveNothing(t *testing.T) {
	dir := newDir(t)
	run(t, gymRun("gym:CartPole-v1", dir, "--python", "/no/such/python")...).expect(2, "/no/such/python")
	withGym(t, gymRun("gym:no_such_module:A-v0", dir)...).expect(2, "no_such_module")
	withGym(t, gymRun("gym:faulty:Unregistered", dir)...).expect(2, "gymnasium.register")
	withGym(t, gymRun("gym:tasks:Start-v0", dir, "--set", "env.options.sise=3")...).expect(2, "sise")
	if _, err := os.Stat(dir); err == nil {
		t.Error("a run directory was made")
	}
}

func TestGymRefusalsThatOnlyAStepShowsDoNotAdviseAResume(t *testing.T) {
	flags := []string{"--set", `env.options={observations = "Discrete(2)", actions = "Discrete(2)", reset = "", steps = ["info = {'action_mask': [1, 0]}"]}`}
	p := withGym(t, gymRun("gym:scripted:Scripted-v0", newDir(t), flags...)...).expect(2, `env.action_mask = "none"`)
	if strings.Contains(p.stderr.String(), "resume") {
		t.Errorf("a resume would meet the same refusal:\n%s", p.stderr.String())
	}
}

func TestGymFaultsAreNamedAndLeaveAUsableRun(t *testing.T) {
	const id = "gym:faulty:Faulty-v0"
	for fault, mentions := range map[string][]string{
		"exception":       {"the gearbox is jammed", "faulty.py"},
		"exit":            {"status 3"},
		"hang":            {"env.timeout"},
		"wrong_shape":     {"shape"},
		"empty_mask":      {"allows no action"},
		"nan_observation": {"observation[1] was not finite at step 281"},
	} {
		t.Run(fault, func(t *testing.T) {
			dir, log := newDir(t), filepath.Join(t.TempDir(), "log")
			// Each environment fails in the third iteration of its life.
			flags := []string{"--set", fmt.Sprintf("env.options={fault = %q, after = 70, log = %q, child = 'plain'}", fault, log), "--steps", "512"}
			if fault == "hang" {
				flags = append(flags, "--set", "env.timeout=3s")
			}
			p := withGym(t, gymRun(id, dir, flags...)...).expect(1, mentions...)
			noneAlive(t, log)
			s := summary(t, dir)
			equal(t, "the saved run", []any{s.Status, s.TotalSteps, logged(dir)}, []any{engine.StatusFailed, int64(256), 2})
			export(t, dir)
			if fault == "nan_observation" {
				equal(t, "the seed", s.Seeds[0].Status, engine.StatusFailed)
				return
			}
			p.expect(1, "to continue: rltrain resume", "--env "+id)
			withGym(t, "resume", dir, "--env", id, "--set", "env.timeout=1m", "--set", "eval.episodes=10").expect(0)
			equal(t, "lines", logged(dir), 4)
		})
	}
}

func TestGymPlaysAPolicyFromTheBuiltInTask(t *testing.T) {
	python(t) // skips before the training
	dir := newDir(t)
	succeed(t, "--env", "CartPole-v1", "--backend", "cpu", "--out", dir)
	played := withGym(t, "eval", dir, "--env", "gym:CartPole-v1", "--episodes", "3", "--json").expect(0)
	equal(t, "the return", decode[map[string]any](t, played.stdout.Bytes())["mean_return"], 500.0)
}

// noneAlive checks the processes in a faulty environment's log, on a system that has /proc.
func noneAlive(t *testing.T, log string) {
	t.Helper()
	for line := range strings.Lines(string(read(t, log))) {
		if _, pid, found := strings.Cut(strings.TrimSpace(line), " "); found {
			if command, _ := os.ReadFile(filepath.Join("/proc", pid, "cmdline")); len(command) > 0 {
				t.Errorf("%s is still running", line)
			}
		}
	}
}
