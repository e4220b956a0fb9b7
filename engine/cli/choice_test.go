package cli_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

type judged struct {
	Seed     int64
	Mean     float64 `json:"mean_return"`
	Metrics  map[string]float64
	CI95     map[string][2]float64
	Episodes int
	EvalSeed int64 `json:"eval_seed"`
	Returns  []float64
	Values   map[string]any
	Problem  string

	Choice         *judged
	Policies, Grid []judged
}

func judge(t *testing.T, dir string, flags ...any) judged {
	t.Helper()
	return decode[judged](t, succeed(t, append([]string{"eval", dir, "--json"}, strings.Fields(fmt.Sprintln(flags...))...)...))
}

func TestEveryCommandNamesTheSameBestSeed(t *testing.T) {
	t.Parallel()
	dir := trained(t, "--set", "ppo.learning_rate=0.02")
	all := judge(t, dir, "--policy-seed all")
	first, worst := all.Policies[0], all.Policies[2]
	if all.Episodes != 100 || first.Mean <= worst.Mean {
		t.Fatalf("the ranking is %+v", all)
	}
	replay := func(seed int64, on judged) judged {
		return judge(t, dir, "--policy-seed", seed, "--episodes", on.Episodes, fmt.Sprint("--set=eval.seed=", on.EvalSeed))
	}
	common := replay(first.Seed, all)
	equal(t, "the first row", first.CI95, common.CI95)

	best := judge(t, dir, "--policy-seed best")
	equal(t, "the best seed", best.Seed, first.Seed)
	equal(t, "its score again", replay(best.Seed, best).Returns, best.Returns)
	earlier := slices.Concat(common.Returns, judge(t, dir, "--policy-seed", best.Seed).Returns)
	if len(best.Returns) != 100 || slices.ContainsFunc(best.Returns, func(value float64) bool { return slices.Contains(earlier, value) }) {
		t.Errorf("the score's episodes are not 100 fresh ones: %v", best.Returns)
	}
	other := judge(t, dir, "--policy-seed best --episodes 1 --stochastic --grid g=2,20")
	equal(t, "the choice under other flags", other.Choice, best.Choice)
	equal(t, "the grid's episodes", [2]int64{int64(other.Episodes), other.EvalSeed}, [2]int64{1, best.EvalSeed})
	equal(t, "the choice's own episodes", judge(t, dir, "--policy-seed best --choice-episodes 7").Choice.Episodes, 7)

	equal(t, "the export", export(t, dir, "--policy-seed", "best"), export(t, dir, "--policy-seed", fmt.Sprint(first.Seed)))
	contrary := []string{"--policy-seed", "best", "--set", "eval.minimize=true", "--set", "env.clip_obs=99"}
	equal(t, "the export by number, with the flags that chose", export(t, dir, "--policy-seed", "best"),
		export(t, dir, "--policy-seed", fmt.Sprint(first.Seed), "--env", "Pendulum-v1", "--threads", "1", "--set", "eval.minimize=true"))
	equal(t, "the export of the lowest", export(t, dir, contrary...), export(t, dir, "--policy-seed", fmt.Sprint(worst.Seed)))
	run(t, append([]string{"eval", dir}, contrary...)...).expect(0,
		fmt.Sprintf("seed %d is the best of 3 seeds, by the lowest return on 100 common episodes", worst.Seed),
		"under --set eval.minimize=true --set env.clip_obs=99\n", fmt.Sprintf("rltrain export '%s' --policy-seed %d ", dir, worst.Seed))
}

func TestFlagsThatCannotGoTogetherAreRefusedBeforeAnyEpisode(t *testing.T) {
	t.Parallel()
	dir := trained(t)
	for args, mention := range map[string]string{
		"eval --policy-seed all --grid g=1,2":                      "--grid is for one policy",
		"eval --policy-seed all --plot a.svg":                      "--plot is for one policy",
		"eval --policy-seed all --episodes 5 --choice-episodes 6":  "keep one",
		"eval --choice-episodes 5":                                 "has no effect",
		"eval --policy-seed worst":                                 "a seed's number",
		"eval --grid g=1,2 --trajectory a.csv":                     "--trajectory is for one evaluation",
		"eval --plot a.svg --gif ./a.svg":                          "two files",
		"eval --policy-seed best --grid g=1,low":                   "grid point g=low",
		"eval --policy-seed best --grid g=1,2 --plot a.txt":        ".svg",
		"export --policy-seed all --onnx a":                        "one policy",
		"export --set eval.minimize=true --onnx a":                 "eval.minimize has no effect",
		"export --policy-seed 1 --set env.clip_obs=5 --onnx a":     "env.clip_obs has no effect",
		"export --policy-seed best --set eval.episodes=5 --onnx a": "--choice-episodes",
		"export --policy-seed best --onnx a --safetensors a":       "the same file",
	} {
		if p := run(t, append(strings.Fields(args), dir)...).expect(2, mention); strings.Contains(p.stderr.String(), "is the best") {
			t.Errorf("%s chose a seed first", args)
		}
	}
}

func TestAGridsTableMarksTheWorstPoint(t *testing.T) {
	t.Parallel()
	dir, figure := trained(t), filepath.Join(t.TempDir(), "grid.svg")
	grid := judge(t, dir, "--grid env.options.g=2,12 --grid max_episode_steps=5,40").Grid
	equal(t, "the values", grid[2].Values, map[string]any{"env.options.g": 12.0, "max_episode_steps": 5.0})
	equal(t, "a point", grid[2].Metrics, judge(t, dir, "--set env.options.g=12 --set env.max_episode_steps=5").Metrics)
	for minimize, worst := range map[bool]string{false: "40 ", true: "5 "} {
		rows := strings.Split(string(succeed(t, "eval", dir, "--grid", "max_episode_steps=20, 40, 5", "--plot", figure, "--set", fmt.Sprint("eval.minimize=", minimize))), "\n")
		if rows = slices.DeleteFunc(rows, func(row string) bool { return !strings.HasSuffix(row, "worst") }); len(rows) != 1 || !strings.HasPrefix(rows[0], worst) {
			t.Errorf("with minimize = %v, the worst is %q", minimize, rows)
		}
	}
	if !strings.Contains(string(read(t, figure)), "<svg") {
		t.Error("the figure is no SVG")
	}
}

func TestTablesAreChosenToo(t *testing.T) {
	t.Parallel()
	dir := newDir(t)
	succeed(t, "--env", "Maze-Static-v0", "--set", "algorithm=q-learning", "--set", "q.episodes=30", "--set", "eval.episodes=0", "--seeds", "3", "--out", dir)
	all, best := judge(t, dir, "--policy-seed all"), judge(t, dir, "--policy-seed best --grid max_episode_steps=1,50")
	equal(t, "the best seed", best.Seed, all.Policies[0].Seed)
	equal(t, "success in one step", best.Grid[0].Metrics["success_rate"], 0)
}

// The length of its episodes, and so its time limit, follows an option.
const ladderSource = `
import gymnasium as gym
import numpy as np

class Ladder(gym.Env):
    def __init__(self, pay: dict[str, float]) -> None:
        self.pay = pay
        self.observation_space = gym.spaces.Box(0, pay["base"], (1,))
        self.action_space = gym.spaces.Discrete(2)

    def reset(self, seed: int | None = None, options: dict | None = None) -> tuple:
        super().reset(seed=seed)
        return np.zeros(1, np.float32), {}

    def step(self, action: int) -> tuple:
        return np.zeros(1, np.float32), self.pay["base"] + self.pay.get("tip", 0), False, False, {}

def make(rungs: int = 3, **options: dict[str, float]) -> gym.Env:
    return gym.wrappers.TimeLimit(Ladder(**options), rungs)

gym.register("Ladder-v0", entry_point=make)
`

func TestGymGridsTakeNestedOptionsAndTheirOwnLimits(t *testing.T) {
	const id = "gym:ladder:Ladder-v0"
	dir, project := newDir(t), t.TempDir()
	check(t, os.WriteFile(filepath.Join(project, "ladder.py"), []byte(ladderSource), 0o600))
	inProject := func(args ...string) *process { return withGym(t, with("PYTHONPATH="+project, args...)...) }
	inProject(gymRun(id, dir, "--steps", "128", "--seeds", "2", "--set", "env.options.pay={base=1,tip=10}", "--set", "eval.episodes=1")...).expect(0)
	var means []float64
	for _, point := range decode[judged](t, inProject("eval", dir, "--env", id, "--json", "--grid", "rungs=2,7", "--grid", "pay.base=5").expect(0).stdout.Bytes()).Grid {
		means = append(means, point.Mean)
	}
	equal(t, "the returns", means, []float64{30, 105})
	run(t, "RLTRAIN_PYTHON=/no/such/python", "export", dir, "--policy-seed", "best", "--onnx", "a.onnx").expect(2, "repeat the name: --env "+id)
}
