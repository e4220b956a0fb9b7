package cli_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rltrain/rltrain/engine/internal/store/rundir"
)

// brief is one short iteration that learns nothing.
var brief = strings.Fields("--steps 8 --backend cpu --set env.n_envs=1 --set ppo={learning_rate=0,n_steps=8,lr_schedule='constant'} --set eval.episodes=1")

func TestADroppedFlagIsRefusedWithAHintThatRuns(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	here := func(args ...string) *process {
		p := command(t, args...)
		p.Dir = folder
		return p.start()
	}
	plain := append(slices.Clone(brief), "--out=-x")
	here(append(plain, "--regulator", "meta-trust")...).expect(0)
	here(plain...).expect(2, "regulator: the run has", "resume ./-x")
	here("--out=-x", "--steps", "8").expect(2, "regulator: the run has")
	here("resume", "./-x").expect(0, "nothing to do")
	here("--out=-x", "--steps", "16").expect(0)
	here("--out=-x", "--steps", "16").expect(0, "nothing to do")
}

func TestTheCriticStartsAfreshUnderAnotherScaleOrShape(t *testing.T) {
	t.Parallel()
	origin := trained(t)
	weights := func(dir string) map[string][]byte {
		file, err := rundir.ReadPolicy(filepath.Join(dir, rundir.PolicyFile))
		check(t, err)
		named := map[string][]byte{}
		for _, array := range file.Arrays {
			named[array.Name] = array.Data
		}
		return named
	}
	dir := newDir(t)
	run(t, append(slices.Clone(brief), "--init-from", origin, "--seeds", "3", "--set", "env.normalize_reward=false", "--out", dir)...).expect(0, "critic starts afresh")
	got, was := weights(dir), weights(origin)
	equal(t, "the actor", got["actor.0.weight"], was["actor.0.weight"])
	equal(t, "the critic's bias", got["critic.0.bias"], make([]byte, len(was["critic.0.bias"])))

	dir = newDir(t)
	run(t, append(slices.Clone(brief), "--init-from", origin, "--seeds", "3", "--set", "network.critic_hidden=[5]", "--out", dir)...).expect(0, "critic starts afresh", "critic_hidden")
	equal(t, "the actor", weights(dir)["actor.0.weight"], was["actor.0.weight"])
	equal(t, "the smaller critic's bias", weights(dir)["critic.0.bias"], make([]byte, 3*5*4))
}

func TestInitFromRefusesAnUntrainedPolicy(t *testing.T) {
	t.Parallel()
	origin := trained(t)
	path := filepath.Join(origin, rundir.SummaryFile)
	text, err := os.ReadFile(path)
	check(t, err)
	var saved map[string]any
	check(t, json.Unmarshal(text, &saved))
	saved["seeds"].([]any)[1].(map[string]any)["steps"] = 0 // as a kill before the second save leaves it
	text, err = json.Marshal(saved)
	check(t, err)
	write(t, path, string(text))
	run(t, append(slices.Clone(brief), "--init-from", origin, "--seeds", "2", "--out", newDir(t))...).expect(2, "init_from", "seed 2", "untrained")
}

func TestCommandsRefuseKeysThatTheyDoNotRead(t *testing.T) {
	t.Parallel()
	run(t, "env", "bench", "CartPole-v1", "--set", "env.corruption.kind=flip").expect(2, "env.corruption.kind: has no effect")
	run(t, "env", "check", "CartPole-v1", "--set", "ppo.gamma=0.5").expect(2, "ppo.gamma: has no effect")
	run(t, "env", "step", "CartPole-v1", "--set", "env.max_episode_steps=5").expect(2, "env.max_episode_steps: has no effect")
	run(t, "bench", "narrow", "--set", "eval.every=5").expect(2, "eval.every: has no effect")
}
