package engine_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/rltrain/rltrain/engine"
	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/learn"
	"github.com/rltrain/rltrain/envs"
)

// rig pays the number of its resets so far, modulo 2, at the end of each episode.
type rig struct {
	rigOptions
	resets, age int
	seated      bool
}

type rigOptions struct {
	Length    int    `toml:"length"`    // of an episode; at 0 it has no end
	Exclusive string `toml:"exclusive"` // "new" or "reset", where it takes the only seat
	Judged    bool   `toml:"judged"`    // whether its next step calls onJudgedStep
	Jams      bool   `toml:"jams"`      // whether Close fails once it has trained
}

var (
	rigSeat      atomic.Bool
	rigSteps     atomic.Int64
	onJudgedStep atomic.Pointer[func() error]
)

func init() {
	envs.Register(envs.Definition[rigOptions]{ID: "Rig", Defaults: rigOptions{Length: 2}, New: func(o rigOptions) (envs.Env, error) {
		r := &rig{rigOptions: o}
		return r, r.sit("new")
	}})
}

func (r *rig) sit(at string) error {
	if r.Exclusive != at || r.seated {
		return nil
	}
	if r.seated = rigSeat.CompareAndSwap(false, true); !r.seated {
		return errors.New("the seat is taken")
	}
	return nil
}

func (r *rig) Close() error {
	if r.seated {
		rigSeat.Store(false)
	}
	if r.Jams && r.resets > 10 {
		return errors.New("the lid is jammed")
	}
	return nil
}

func (*rig) Spaces() envs.Spaces { return envs.Spaces{Observations: 1, Choices: 2} }

func (r *rig) Reset(*rand.Rand, []float32) error {
	r.resets, r.age = r.resets+1, 0
	return r.sit("reset")
}

func (r *rig) Report(add func(string, float64)) {
	add("age", float64(r.age))
	add("resets", float64(r.resets))
}

func (r *rig) Step(_, observation []float32) (outcome envs.Outcome, err error) {
	rigSteps.Add(1)
	if r.Judged {
		if hook := onJudgedStep.Swap(nil); hook != nil {
			err = (*hook)()
		}
	}
	r.age++
	observation[0] = float32(r.age % 2)
	if outcome.Terminated = r.age == r.Length; outcome.Terminated {
		outcome.Reward = float64(r.resets % 2)
	}
	return outcome, err
}

func rigRun(more string) *config.Config {
	return must(engine.LoadConfig([]byte(`
		preset = "sb3"
		backend = "cpu"
		threads = 1
		steps = 48
		env.id = "Rig"
		network.hidden = [4]
		ppo = {n_steps = 16, batch_size = 16, n_epochs = 1}
		` + more)))
}

func TestAnEvaluationBeginsOnlyTheEpisodesThatItPlays(t *testing.T) {
	// The last evaluation would begin at the other scenario if it kept the instance of the one before.
	run := must(engine.Train(t.Context(), rigRun("eval = {episodes = 3, every = 32}"), t.TempDir(), engine.Monitor{}))
	played := must(must(run.Policy(run.Config.Seed)).Evaluate(t.Context(), run.Config, engine.EvalOptions{}, engine.Monitor{}))
	if got := *run.Summary.Seeds[0].EvalReturn; got != 2.0/3 || !slices.Equal(played.Returns, []float64{1, 0, 1}) {
		t.Errorf("the run's evaluation returned %v, and a later one %v", got, played.Returns)
	}
}

func TestAFailureToCloseCostsNoEvaluation(t *testing.T) {
	var warnings []string
	run := must(engine.Train(t.Context(), rigRun("env.options.jams = true\neval.episodes = 2"), t.TempDir(),
		engine.Monitor{Warn: func(message string) { warnings = append(warnings, message) }}))
	if seed := run.Summary.Seeds[0]; seed.EvalReturn == nil || len(warnings) != 1 || !strings.Contains(warnings[0], "the lid is jammed") {
		t.Errorf("the seed is %+v, and the warnings are %q", seed, warnings)
	}
}

func TestAnEpisodeThatDoesNotEndGivesNoReturn(t *testing.T) {
	var warnings []string
	rigSteps.Store(0)
	run := must(engine.Train(t.Context(), rigRun("env.options.length = 0\neval.every = 16"), t.TempDir(),
		engine.Monitor{Warn: func(message string) { warnings = append(warnings, message) }}))
	if seed := run.Summary.Seeds[0]; seed.Status != engine.StatusFinished || seed.EvalReturn != nil || !strings.Contains(seed.EvalNote, "env.max_episode_steps") {
		t.Errorf("the seed is %+v", seed)
	}
	if len(warnings) != 1 || !strings.Contains(warnings[0], "env.max_episode_steps") {
		t.Errorf("the warnings are %q", warnings)
	}
	if steps := rigSteps.Load(); steps != 48+2*100_000 {
		t.Errorf("%d steps were taken, want training's and one episode of the first and of the last evaluation", steps)
	}
	read := func(name string) string { return string(must(os.ReadFile(filepath.Join(run.Dir, name)))) }
	if read("best.safetensors") != read("policy.safetensors") {
		t.Error("with no evaluation to go by, the best policy is not the latest")
	}

	policy, cfg := must(run.Policy(run.Config.Seed)), *run.Config
	if _, err := policy.Evaluate(t.Context(), &cfg, engine.EvalOptions{}, engine.Monitor{}); !errors.Is(err, learn.ErrNoReturn) ||
		!strings.Contains(err.Error(), "env.max_episode_steps") {
		t.Errorf("got %v", err)
	}
	cfg.Env.MaxEpisodeSteps, cfg.Eval.Episodes, cfg.Eval.Options = 200_000, 1, map[string]any{"length": int64(100_001)}
	if played := must(policy.Evaluate(t.Context(), &cfg, engine.EvalOptions{}, engine.Monitor{})); played.Returns[0] != 1 {
		t.Errorf("under a time limit the long episode returns %v", played.Returns)
	}
}

var loggedTime = regexp.MustCompile(`"seconds":[^,]*`)

// resultsIn is what a break must not change.
func resultsIn(dir string) string {
	log := must(os.ReadFile(filepath.Join(dir, "metrics.jsonl")))
	return string(loggedTime.ReplaceAll(log, nil)) + string(must(os.ReadFile(filepath.Join(dir, "policy.safetensors"))))
}

func TestABreakInTheLastEvaluationLosesNoTraining(t *testing.T) {
	cfg := rigRun("seeds = 2\nregulator = 'kl-adaptive'\neval.options.judged = true")
	want := resultsIn(must(engine.Train(t.Context(), cfg, t.TempDir(), engine.Monitor{})).Dir)

	for _, way := range []string{"stop", "crash", "kill"} {
		ctx, stop := context.WithCancel(t.Context())
		dir, left := t.TempDir(), t.TempDir()
		var phase, brokenIn atomic.Value
		onJudgedStep.Store(new(func() error {
			switch brokenIn.Store(phase.Load()); way {
			case "stop":
				stop()
				return nil
			case "kill": // leaves what is on the disk at this moment
				return errors.Join(os.CopyFS(left, os.DirFS(dir)), errors.New("killed"))
			}
			return errors.New("crashed")
		}))
		_, err := engine.Train(ctx, cfg, dir, engine.Monitor{Phase: func(name, _ string) { phase.Store(name) }})
		if stop(); way == "kill" {
			dir = left
		}
		summary := must(engine.Open(dir)).Summary
		if err == nil || summary.TotalSteps != 96 || summary.Status == engine.StatusFinished || brokenIn.Load() != "evaluating" {
			t.Errorf("%s: the error %v in the phase %q left %+v", way, err, brokenIn.Load(), summary)
		}

		rigSteps.Store(0)
		resumed := must(engine.Train(t.Context(), cfg, dir, engine.Monitor{}))
		if steps := rigSteps.Load(); steps != 2*10*2 || resumed.Summary.Status != engine.StatusFinished {
			t.Errorf("%s: a resume took %d steps, want the evaluation's alone, and is %s", way, steps, resumed.Summary.Status)
		}
		if resultsIn(dir) != want {
			t.Errorf("%s: the results differ from an unbroken run's", way)
		}
	}
}

func TestAnEnvironmentThatAllowsOneInstance(t *testing.T) {
	for _, at := range []string{"new", "reset"} {
		exclusive := "env.options.exclusive = '" + at + "'\n"
		run := must(engine.Train(t.Context(), rigRun(exclusive+"eval.every = 16"), t.TempDir(), engine.Monitor{}))
		if log := resultsIn(run.Dir); strings.Count(log, `"eval_return":0.5,`) != 3 {
			t.Errorf("%s: training and evaluation did not take turns:\n%s", at, log)
		}
		long := must(engine.Train(t.Context(), rigRun(exclusive+"env.options.length = 20\neval.every = 16"), t.TempDir(), engine.Monitor{}))
		if long.Summary.Seeds[0].TrainReturn == nil {
			t.Errorf("%s: evaluations kept training from the end of any episode", at)
		}
		for _, several := range []string{"seeds = 2", "env.n_envs = 2"} {
			_, err := engine.Train(t.Context(), rigRun(exclusive+several), t.TempDir(), engine.Monitor{})
			if err == nil || !strings.Contains(err.Error(), "env.n_envs = 1 and seeds = 1") || !strings.Contains(err.Error(), "the seat is taken") ||
				errors.Is(err, engine.ErrInvalid) != (at == "new") {
				t.Errorf("%s, %s: got %v", at, several, err)
			}
		}
	}
}

func TestEvaluationPlaysItsOwnOptions(t *testing.T) {
	const common = "backend = 'cpu'\nenv.max_episode_steps = 40\neval.episodes = 4\n"
	for _, test := range []struct{ run, option string }{
		{"env.id = 'Pendulum-v1'\nsteps = 32\nenv.n_envs = 1\nppo = {n_steps = 32, batch_size = 32}\nnetwork.hidden = [4]\n", "g = 2.0"},
		{"env.id = 'Maze-Dynamic-v0'\nalgorithm = 'q-learning'\nq.episodes = 3\n", "density = 0.1"},
		{"env.id = 'Maze-Dynamic-v0'\nsteps = 32\nenv.n_envs = 1\nppo = {n_steps = 32, batch_size = 32}\nnetwork.hidden = [4]\n", "size = 14"},
	} {
		load := func(more string) *config.Config { return must(engine.LoadConfig([]byte(common + test.run + more))) }
		plain := must(engine.Train(t.Context(), load(""), t.TempDir(), engine.Monitor{}))
		other := must(engine.Train(t.Context(), load("eval.options."+test.option), t.TempDir(), engine.Monitor{}))
		play := func(cfg *config.Config) (mean float64, gif string) {
			path := filepath.Join(t.TempDir(), "episode.gif")
			played := must(must(plain.Policy(cfg.Seed)).Evaluate(t.Context(), cfg, engine.EvalOptions{GIF: path}, engine.Monitor{}))
			for _, episode := range played.Returns {
				mean += episode / 4
			}
			return mean, string(must(os.ReadFile(path)))
		}
		want, wantGIF := play(load("env.options." + test.option))
		again, gif := play(other.Config)
		if got := *other.Summary.Seeds[0].EvalReturn; got != want || again != want || gif != wantGIF || got == *plain.Summary.Seeds[0].EvalReturn {
			t.Errorf("%s: the run's evaluation returned %v and a later one %v, want %v; the same picture: %v", test.option, got, again, want, gif == wantGIF)
		}
	}
}
