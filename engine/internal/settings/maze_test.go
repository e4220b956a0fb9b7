package settings

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rltrain/rltrain/engine/config"
)

const tabular = "algorithm = 'Q_Learning'\nenv.id = 'Maze-Dynamic-v0'\n"

func TestQLearningHasItsOwnKeys(t *testing.T) {
	s := sources(tabular + "[q]\nepisodes = 7\nalpha = 0.1\ngamma = 0.2\nepsilon = 0.6\nepsilon_min = 0.4\nepsilon_decay = 0.5")
	c, err := Resolve(s)
	wantEqual(t, []any{err, c.Q, c.Env.Options["observation"]}, []any{nil, config.Q{Episodes: 7, Alpha: 0.1, Gamma: 0.2, Epsilon: 0.6, EpsilonMin: 0.4, EpsilonDecay: 0.5}, "position"})
	text := string(Format(c))
	wantEqual(t, mustResolve(t, text), c)
	if ppo := string(Format(mustResolve(t, ""))); strings.Contains(text, "[ppo]") || strings.Contains(ppo, "[q]") {
		t.Errorf("the configs are printed as\n%s\n%s", text, ppo)
	}

	longer, shorter := c, c
	longer.Q.Episodes, shorter.Q.Episodes = 8, 6
	wantEqual(t, CheckContinue(c, longer), nil)
	wantError(t, CheckContinue(c, shorter), "q.episodes: the run has 7")
}

func TestWarningsOfWhatCanHardlyBeMeant(t *testing.T) {
	for sets, want := range map[string]string{
		"regulator=reflection q.epsilon_min=0.3 q.epsilon_decay=0.999": "",
		"env.id=Maze-Static-v0 env.max_episode_steps=13":               "env.max_episode_steps: no episode can succeed in 13 steps: the shortest path takes 14",
		"env.id=Maze-Static-v0 env.max_episode_steps=14":               "",
	} {
		s, got := sources(tabular, strings.Fields(sets)...), ""
		s.Warn = func(message string) { got += message }
		_, err := Resolve(s)
		wantEqual(t, []any{got, err}, []any{want, nil})
	}
}

func TestWhatQLearningAndMazesRefuse(t *testing.T) {
	for sets, want := range map[string]string{
		"backend=cuda":                    "backend: q-learning runs on the CPU only",
		"env.id=Hopper-v4":                "env.id: q-learning needs discrete states, and those of Hopper-v4 are continuous",
		"env.options.observation=window":  "env.options.observation: q-learning needs discrete states",
		"regulator=meta-trust":            "regulator: meta-trust acts on PPO's optimizer",
		"regulator=confidence,reflection": "regulator: confidence and reflection would both set epsilon",
		"q.epsilon=0.1":                   "q.epsilon: epsilon would start at 0.1, under its floor of 0.3",
		"q.learning_rate=0.1":             "q.learning_rate: unknown key; use q.alpha",
		"env.options.corner_size=2":       "env.options.corner_size: is only for placement",
		"ppo.gama=1":                      "ppo.gama: unknown key",
		"env.options.observation=locl":    "env.options.observation: must be one of position, local, window",
		"env.options.size=65":             "env.options.size: must be a whole number from 4 to 64",
		"env.options.min_flips=4":         "env.options.min_flips: 4 is above max_flips",
		"env.options.layout=7":            "env.options.layout: must be the name of a file, or a list",
		"env.options.layout=[1]":          "env.options.layout: must be the name of a file, or a list",
		"env.options.layout=lost.txt":     "env.options.layout: cannot read lost.txt",
		`env.options.layout=["S#G"]`:      "env.options.layout: row 1, column 3: no path",

		"env.id=Maze-Static-v0 env.options.size=12":                      "env.options.size: is for a maze that is drawn at random",
		"env.options.placement=near_corners env.options.corner_size=6":   "env.options.corner_size: corners of 6 cells would overlap",
		"env.options.placement=near_corners env.options.min_distance=19": "env.options.min_distance: no two cells are 19 apart",
	} {
		wantRefusal(t, sources(tabular, strings.Fields(sets)...), "--set: "+want)
	}
	wantRefusal(t, sources(tabular, "env.corruption.scale=1"), "env.corruption: q-learning learns from clean rewards only")
}

func TestALayoutIsKeptAsItsRows(t *testing.T) {
	folder, want := t.TempDir(), []string{"S#", ".G"}
	path := filepath.Join(folder, "my maze.txt")
	resolve := func(content, value string) (config.Config, error) {
		if err := os.WriteFile(path, []byte(content), 0o666); err != nil {
			t.Fatal(err)
		}
		return Resolve(Sources{File: &File{Name: filepath.Join(folder, "run.toml"), Data: []byte(tabular + "env.options.layout = " + value)}})
	}
	for content, value := range map[string]string{
		"\ufeffS# \r\n.G":                       `"my maze.txt"`,
		"\xff\xfeS\x00#\x00\n\x00.\x00G\x00":    "'" + path + "'",
		"this file is not what the key names":   "'''\n  S#\n  .G\n'''",
		"and neither is it when that is a list": `["S#", ".G"]`,
	} {
		c, err := resolve(content, value)
		wantEqual(t, []any{err, c.Env.Options["layout"]}, []any{nil, want})
		wantEqual(t, mustResolve(t, string(Format(c))), c)
	}
	_, err := resolve("S#\n.G.\n", `"my maze.txt"`)
	wantError(t, err, "", "run.toml:3: env.options.layout: ", "my maze.txt: row 2, column 3")
	_, err = resolve(strings.Repeat("\n", maxFileSize)+"SG", `"my maze.txt"`)
	wantError(t, err, "", "at most 1 MiB")
}
