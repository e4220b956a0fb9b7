package cli_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

var tabular = []string{"--env", "Maze-Dynamic-v0", "--set", "algorithm=q-learning", "--regulator", "reflection", "--seeds", "3"}

func TestATabularRun(t *testing.T) {
	dir, layout := newDir(t), write(t, filepath.Join(t.TempDir(), "maze.txt"), "S..#\r\n.#..\r\n...G")
	flags := slices.Concat(tabular, []string{"--set", "env.options.layout=" + layout, "--set", "env.max_episode_steps=20", "--set", "eval.every=1"})
	unbroken := newDir(t)
	succeed(t, append(flags, "--out", unbroken, "--set", "q.episodes=12")...)
	run(t, append(flags, "--out", dir, "--set", "q.episodes=5")...).expect(0, "q-learning runs on the CPU only")
	check(t, os.Remove(layout))
	succeed(t, "--out", dir, "--set", "q.episodes=12")
	sameResults(t, dir, unbroken)
	run(t, "resume", dir).expect(0, "nothing to do")

	seed, successes := summary(t, dir).Seeds[0], 0.0
	for _, line := range metrics(t, dir) {
		for _, name := range []string{"confidence", "efficiency", "stability", "success", "epsilon", "alpha", "fast_firings", "reflections"} {
			if line["reflection/"+name] == nil {
				t.Fatalf("%v lacks %s", line, name)
			}
		}
		if line["seed"] == 1.0 {
			successes += line["success"].(float64)
		}
	}
	equal(t, "the lines", logged(dir), 36)
	equal(t, "the success rate", *seed.SuccessRate, successes/12)
	equal(t, "the evaluation", evaluate(t, dir).Mean, *seed.EvalReturn)
	if !strings.Contains(string(export(t, dir)), `"shape":[3,4,4]`) {
		t.Errorf("the export is %q", export(t, dir))
	}

	run(t, "eval", dir, "--stochastic").expect(2, "no distribution")
	run(t, "eval", dir, "--env", "Maze-Static-v0", "--set", "env.options={}").expect(2, "states: 3x4", "states: 10x10")
	run(t, "eval", dir, "--set", "algorithm=ppo").expect(2, "algorithm")
	run(t, append(tabular, "--backend=cuda")...).expect(2, "CPU only")
}

func TestAMazePolicyTakesItsObservationToAnotherMaze(t *testing.T) {
	dir := newDir(t)
	succeed(t, "--out", dir, "--env", "Maze-Dynamic-v0", "--steps", "2e4", "--set", "env.options.observation=local", "--regulator", "reflection,meta-trust")
	rate := *summary(t, dir).Seeds[0].SuccessRate
	if equal(t, "the success rate", *evaluate(t, dir).Success, rate); !(rate > 0 && rate < 1) {
		t.Errorf("a success rate of %v proves little", rate)
	}
	if evaluate(t, dir, "--env", "Maze-Static-v0").Success == nil || evaluate(t, trained(t)).Success != nil {
		t.Error("only a task with a goal has a success rate")
	}
	run(t, "eval", dir, "--set", "env.options.observation=window").expect(2, "env.options", "observations Box(29)")
}

func TestSteppingAMazeByHand(t *testing.T) {
	step := func(state string) *process {
		p := command(t, "env", "step", "Maze-Static-v0", "--set", `env.options.layout=["S.G"]`, "--set", "env.options.observation=position")
		p.Stdin = strings.NewReader(`{"state": [` + state + `], "action": [1]}`)
		return p.start()
	}
	equal(t, "the answer", step("2, 0,1, 0,2, 0, 0,0, 0,0,0").expect(0).stdout.String(),
		`{"state":[2,0,2,0,2,0,0,0,0,0,0],"observation":[0,2],"reward":10,"terminated":true}`+"\n")
	step("2, 0,3, 0,2, 0, 0,0, 0,0,0").expect(2, "line 1: state[2]: must be a whole number from 0 to 2, not 3")
}
