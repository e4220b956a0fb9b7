package engine_test

import (
	"context"
	"encoding/csv"
	"errors"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rltrain/rltrain/engine"
	"github.com/rltrain/rltrain/envs"
)

// fuse burns for five steps, unless its fault comes at the third.
type fuse struct {
	Fault string `toml:"fault"`
	age   int
}

var interruptFuse context.CancelFunc

func init() {
	envs.Register(envs.Definition[fuse]{ID: "Fuse", MaxEpisodeSteps: 5, New: func(f fuse) (envs.Env, error) { return &f, nil }})
}

func (*fuse) Spaces() envs.Spaces { return envs.Spaces{Observations: 1, Choices: 2} }

func (f *fuse) Reset(*rand.Rand, []float32) error {
	f.age = 0
	return nil
}

func (f *fuse) Step(_, observation []float32) (envs.Outcome, error) {
	if f.age++; f.age == 3 {
		switch f.Fault {
		case "crash":
			return envs.Outcome{}, errors.New("it blew")
		case "reward":
			return envs.Outcome{Reward: math.NaN()}, nil
		case "observation":
			observation[0] = float32(math.Inf(1))
		case "interrupt":
			interruptFuse()
		}
	}
	return envs.Outcome{Reward: 1}, nil
}

const oneUpdate = "steps = 32\nenv.n_envs = 2\nppo = {n_steps = 16, batch_size = 32}\nnetwork.hidden = [4]\n"

func recordedRun(t *testing.T, settings string) (*engine.Run, *engine.Policy) {
	t.Helper()
	run := must(engine.Train(t.Context(), must(engine.LoadConfig([]byte("backend = 'cpu'\n"+settings))), t.TempDir(), engine.Monitor{}))
	return run, must(run.Policy(run.Config.Seed))
}

func recordedRows(file string) [][]string {
	return must(csv.NewReader(strings.NewReader(string(must(os.ReadFile(file))))).ReadAll())
}

func TestATrajectorysRewardsAddUpToTheReturns(t *testing.T) {
	for _, settings := range []string{
		"env.id = 'CartPole-v1'\n" + oneUpdate, "env.id = 'Fuse'\n" + oneUpdate, "env.id = 'Maze-Dynamic-v0'\nalgorithm = 'q-learning'\nq.episodes = 1\n",
	} {
		run, policy := recordedRun(t, settings+"eval.episodes = 5")
		files := engine.EvalOptions{Trajectory: filepath.Join(t.TempDir(), "a.csv"), Plot: filepath.Join(t.TempDir(), "a.svg")}
		played, sums, lengths := must(policy.Evaluate(t.Context(), run.Config, files, engine.Monitor{})), make([]float64, 5), make([]int, 5)
		for _, row := range recordedRows(files.Trajectory)[1:] {
			episode := must(strconv.Atoi(row[0]))
			sums[episode] += must(strconv.ParseFloat(row[len(row)-1], 32))
			lengths[episode]++
		}
		for i, sum := range sums {
			if math.Abs(sum-played.Returns[i]) > 1e-9 {
				t.Errorf("%s: the rewards add up to %v, and the returns are %v", run.Config.Env.ID, sums, played.Returns)
			}
		}
		if !strings.Contains(string(must(os.ReadFile(files.Plot))), "of "+strconv.Itoa(lengths[0])+" steps") {
			t.Errorf("%s: the plot is not of the first episode's %d steps", run.Config.Env.ID, lengths[0])
		}
	}
}

func TestTheStepsOfAFailedEvaluationAreKept(t *testing.T) {
	run, policy := recordedRun(t, "env.id = 'Fuse'\neval.episodes = 1\n"+oneUpdate)
	for fault, want := range map[string]string{"crash": "1 1", "reward": "1 1 nan 1 1", "observation": "1 1 1 nan", "interrupt": ""} {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		interruptFuse = cancel
		cfg, dir, warnings := *run.Config, t.TempDir(), 0
		cfg.Env.Options = map[string]any{"fault": fault}
		files := engine.EvalOptions{Trajectory: filepath.Join(dir, "a.csv"), Plot: filepath.Join(dir, "a.pdf")}
		_, err := policy.Evaluate(ctx, &cfg, files, engine.Monitor{Warn: func(string) { warnings++ }})
		var rewards []string
		kept := len(must(os.ReadDir(dir)))
		if kept > 0 {
			for _, row := range recordedRows(files.Trajectory)[1:] {
				rewards = append(rewards, row[4])
			}
		}
		if err == nil || strings.Join(rewards, " ") != want || warnings != kept || kept == 1 {
			t.Errorf("%s: %v leaves %d files, %d warnings and the rewards %q", fault, err, kept, warnings, rewards)
		}
	}
}

func TestABadFileIsRefusedBeforeAnyStep(t *testing.T) {
	run, policy := recordedRun(t, "env.id = 'Fuse'\neval.episodes = 1\n"+oneUpdate)
	cfg, dir := *run.Config, t.TempDir()
	cfg.Env.Options = map[string]any{"fault": "crash"}
	in := func(name string) string { return filepath.Join(dir, name) }
	for want, files := range map[string]engine.EvalOptions{
		"must end in .csv":         {Trajectory: in("a.json")},
		"must end in .svg or .pdf": {Plot: in("a.png")},
		"the run's own files":      {Trajectory: filepath.Join(run.Dir, "checkpoint", "a.csv")},
		in("absent"):               {Plot: in("absent/a.svg")},
		"two files":                {Trajectory: in("a.csv"), GIF: in("a.csv")},
		"Fuse has no picture":      {GIF: in("a.gif")},
	} {
		if _, err := policy.Evaluate(t.Context(), &cfg, files, engine.Monitor{}); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "blew") {
			t.Errorf("%+v: %v, want %q", files, err, want)
		}
	}
	if left := must(os.ReadDir(dir)); len(left) > 0 {
		t.Errorf("the refusals left %v", left)
	}
}
