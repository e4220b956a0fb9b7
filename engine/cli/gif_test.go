package cli_test

import (
	"bytes"
	"image/gif"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// drawn returns an evaluation and its GIF.
func drawn(t *testing.T, dir string, flags ...string) (evaluation, []byte) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "episode.gif")
	played := evaluate(t, dir, slices.Concat(flags, []string{"--gif", path})...)
	return played, read(t, path)
}

func frames(t *testing.T, file []byte) int {
	t.Helper()
	animation, err := gif.DecodeAll(bytes.NewReader(file))
	check(t, err)
	return len(animation.Image)
}

func TestAGIFFollowsEvalsFlags(t *testing.T) {
	dir := trained(t, "--set", "ppo.learning_rate=0.02")
	played, plain := drawn(t, dir)
	equal(t, "the evaluation", played, evaluate(t, dir))
	equal(t, "the frames of 21 steps", frames(t, plain), 22)
	if _, alone := drawn(t, dir, "--episodes", "1"); !bytes.Equal(alone, plain) {
		t.Error("the first of three episodes is not drawn as it is alone")
	}
	for _, flags := range [][]string{{"--stochastic"}, {"--set", "env.options.g=2"}, {"--policy-seed", "2"}} {
		if _, changed := drawn(t, dir, flags...); bytes.Equal(changed, plain) {
			t.Errorf("%q changed nothing", flags)
		}
	}
	run(t, "eval", dir, "--gif", "long.gif", "--set", "env.max_episode_steps=1300").expect(0, "the first 1199 of the episode's 1300 steps")
}

func TestAGIFOfQLearning(t *testing.T) {
	dir := newDir(t)
	succeed(t, "--out", dir, "--env", "Maze-Static-v0", "--set", "algorithm=q-learning", "--set", "q.episodes=1")
	// Under these rewards, a return counts the steps.
	counting := strings.Fields(`--env Maze-Dynamic-v0 --set env.options.goal_reward=1 --set env.options.collision_reward=1
		--set env.options.step_reward=1 --set env.options.progress_reward=0`)
	// Most of the table is still tied, so each episode takes another way.
	room := write(t, filepath.Join(t.TempDir(), "maze.txt"), strings.Repeat("##########\n", 8)+"#####S....\n#####....G")
	played, file := drawn(t, dir, append(counting, "--set", "env.options.layout="+room, "--episodes", "2")...)
	equal(t, "the frames", frames(t, file), int(played.Returns[0])+1)
	if played.Returns[0] == played.Returns[1] {
		t.Errorf("episodes of %v steps cannot be told apart", played.Returns)
	}
}

func TestAGIFDoesNotOverwriteTheRun(t *testing.T) {
	dir := trained(t)
	before := files(t, dir)
	for _, name := range []string{"policy.safetensors", "checkpoint/episode.gif"} {
		run(t, "eval", dir, "--gif", filepath.Join(dir, name)).expect(2, "the run's own files")
	}
	run(t, "eval", dir, "--gif", "").expect(2, "--gif")
	run(t, "eval", dir, "--gif", dir).expect(1, dir)
	run(t, "eval", dir, "--gif", filepath.Join("no", "such", "folder")).expect(1, filepath.Join("no", "such", "folder"))
	run(t, "eval", dir, "--gif", filepath.Join(dir, "refused.gif"), "--env", "CartPole-v1").expect(2, "env.id")
	equal(t, "files", files(t, dir), before)
	succeed(t, "eval", dir, "--gif", filepath.Join(dir, "mine.gif"))
}
