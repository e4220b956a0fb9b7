package cli_test

import (
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rltrain/rltrain/engine"
)

type evaluation struct {
	Mean    float64   `json:"mean_return"`
	Std     float64   `json:"std_return"`
	Returns []float64 `json:"returns"`
	Success *float64  `json:"success_rate"`
}

func evaluate(t *testing.T, dir string, flags ...string) evaluation {
	t.Helper()
	return decode[evaluation](t, succeed(t, append([]string{"eval", dir, "--json"}, flags...)...))
}

func TestEvalInANewProcessGivesTheSameReturns(t *testing.T) {
	dir := trained(t, "--set", "ppo.learning_rate=0.02")
	bestIsNotLast := false
	for _, seed := range summary(t, dir).Seeds {
		best := math.Inf(-1)
		for _, line := range metrics(t, dir) {
			if value, evaluated := line["eval_return"].(float64); evaluated && line["seed"] == float64(seed.Seed) {
				best = max(best, value)
			}
		}
		number := strconv.FormatInt(seed.Seed, 10)
		equal(t, "the last policy's return", evaluate(t, dir, "--policy-seed", number).Mean, *seed.EvalReturn)
		equal(t, "the best policy's return", evaluate(t, dir, "--policy-seed", number, "--best").Mean, best)
		bestIsNotLast = bestIsNotLast || best != *seed.EvalReturn
	}
	if !bestIsNotLast {
		t.Error("every best policy is the last, so --best was not put to the test")
	}
}

func TestEvalsFlags(t *testing.T) {
	dir := trained(t)
	plain, two := evaluate(t, dir), evaluate(t, dir, "--episodes", "2", "--threads", "1")
	equal(t, "two episodes", two.Returns, plain.Returns[:2])
	if want := math.Abs(two.Returns[0]-two.Returns[1]) / 2; !(math.Abs(two.Std-want) < 1e-9) {
		t.Errorf("std_return is %v, want %v", two.Std, want)
	}
	for _, flags := range [][]string{{"--stochastic"}, {"--set", "env.options.g=2"}, {"--set", "env.max_episode_steps=5"}} {
		changed := evaluate(t, dir, flags...)
		if equal(t, "a second try", evaluate(t, dir, flags...), changed); slices.Equal(changed.Returns, plain.Returns) {
			t.Errorf("%q changed nothing", flags)
		}
	}
	run(t, "eval", dir, "--set", "ppo.gamma=0.5").expect(2, "ppo.gamma: has no effect")
	run(t, "eval", dir, "--set", "env={corruption.kind='flip'}").expect(2, "env.corruption.kind: has no effect")
	equal(t, "without corruption", evaluate(t, dir, "--set", "env.corruption.kind=none"), plain)
	run(t, "eval", dir, "--env", "CartPole-v1").expect(2, "env.id", "observations Box(3)", "observations Box(4)")
	run(t, "eval", dir, "--set", "network.activation=relu").expect(2, "network.activation")
	run(t, "eval", dir, "--set", "network.hidden=[9]").expect(2, "network.hidden")
	run(t, "eval", dir, "--set", "env.normalize_obs=false").expect(2, "env.normalize_obs")
	run(t, "eval", dir, "--episodes", "0").expect(2, "eval.episodes")
	run(t, "eval", dir, "--policy-seed", "0").expect(2, "1 to 3")
}

func TestARunWithoutEvaluation(t *testing.T) {
	dir := trained(t, "--set", "eval.episodes=0", "--set", "eval.every=0")
	equal(t, "eval_return", summary(t, dir).Seeds[0].EvalReturn, nil)
	equal(t, "episodes", len(evaluate(t, dir).Returns), 10)
	run(t, "eval", dir, "--best").expect(2, "eval.every")
	run(t, "eval", dir, "--episodes", "0").expect(2, "eval.episodes")
}

func TestExportDoesNotOverwriteTheRun(t *testing.T) {
	dir := trained(t)
	before := files(t, dir)
	for _, path := range []string{"policy.safetensors", "./checkpoint/../config.toml", "checkpoint/000002.ckpt"} {
		p := command(t, "export", dir, "--safetensors", path)
		p.Dir = dir
		p.start().expect(2, "the run's own files")
	}
	run(t, "export", dir, "--safetensors", filepath.Join("no", "such", "folder")).expect(1, filepath.Join("no", "such", "folder"))
	equal(t, "files", files(t, dir), before)
	succeed(t, "export", dir, "--safetensors", filepath.Join(dir, "mine.safetensors"))
}

func TestARunOpensInAProgramThatLacksItsRegulator(t *testing.T) {
	t.Parallel()
	dir := trained(t)
	policy, returns := export(t, dir), succeed(t, "eval", dir, "--json")
	path := filepath.Join(dir, "config.toml")
	write(t, path, strings.Replace(string(read(t, path)), `kind = "kl-adaptive"`, `kind = "plateau"`, 1))

	opened, err := engine.Open(dir)
	check(t, err)
	equal(t, "the regulators", len(opened.Config.Regulators), 3)
	equal(t, "the second", opened.Config.Regulators[1].Kind, "plateau")
	succeed(t, "status", dir)
	succeed(t, "report", dir)
	succeed(t, "--init-from", dir, "--steps", "64", "--backend", "cpu")
	equal(t, "the policy", export(t, dir), policy)
	equal(t, "the returns", succeed(t, "eval", dir, "--json"), returns)
	run(t, "resume", dir).expect(2, `no regulator "plateau": use the program that registers it`)
	run(t, path).expect(2, "must be one of")
}
