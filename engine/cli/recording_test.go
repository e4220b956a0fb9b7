package cli_test

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"image/color"
	"image/gif"
	"path/filepath"
	"testing"
)

// lampEnv moves a lamp one pixel a step, and reports the action as it gets it.
const lampEnv = `
import gymnasium as gym
import numpy as np

class Lamp(gym.Env):
    metadata = {"render_modes": ["rgb_array"], "render_fps": 5}
    observation_space = gym.spaces.Dict({"=place": gym.spaces.Discrete(4, start=7)})
    action_space = gym.spaces.Discrete(2, start=-5)

    def __init__(self, render_mode=None):
        self.render_mode = render_mode

    def reset(self, seed=None, options=None):
        self.place = 0
        return {"=place": 7}, {}

    def step(self, action):
        self.place += 1
        return {"=place": 7 + self.place}, 0.5, self.place == 3, False, {"got": action}

    def render(self):
        picture = np.zeros((1, 4, 3), np.uint8)
        picture[0, self.place] = 250, 130, 3
        return picture

gym.register("Lamp-v0", entry_point=Lamp)
`

func TestGymEpisodesAreFilmedAndListed(t *testing.T) {
	dir, out := newDir(t), t.TempDir()
	write(t, filepath.Join(out, "lamp.py"), lampEnv)
	id, path, film, csvFile := "gym:lamp:Lamp-v0", "PYTHONPATH="+out, filepath.Join(out, "a.gif"), filepath.Join(out, "a.csv")
	withGym(t, with(path, gymRun(id, dir, "--steps", "128", "--threads", "1", "--set", "eval.episodes=0")...)...).expect(0)
	withGym(t, path, "eval", dir, "--env", id, "--episodes", "2", "--stochastic", "--gif", film, "--trajectory", csvFile).expect(0)

	animation, err := gif.DecodeAll(bytes.NewReader(read(t, film)))
	check(t, err)
	equal(t, "the delays", animation.Delay, []int{20, 20, 20, 100})
	for place, frame := range animation.Image {
		equal(t, "the lamp", frame.At(120*place+60, 60), color.Color(color.RGBA{250, 130, 3, 0xff}))
	}

	rows, err := csv.NewReader(bytes.NewReader(read(t, csvFile))).ReadAll()
	check(t, err)
	equal(t, "the columns", rows[0], []string{"episode", "step", "observation/=place", "action", "reward", "info/got"})
	equal(t, "the rows", len(rows), 7)
	for i, row := range rows[1:] {
		equal(t, "a row", row, []string{fmt.Sprint(i / 3), fmt.Sprint(i % 3), fmt.Sprint(7 + i%3), row[5], "0.5", row[5]})
	}
}
