package cli_test

import (
	"bytes"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rltrain/rltrain/engine"
)

func TestWithoutArgumentsItTrainsCartPoleUnderRuns(t *testing.T) {
	p := run(t, "--steps", "1", "--set", "network.hidden=[8]")
	p.expect(0, "preset tuned chose:", "ppo.n_steps=", "backend: auto chose ", "steps/s")
	dirs, err := filepath.Glob(filepath.Join(p.Dir, "runs", "CartPole-v1-*"))
	if err != nil || len(dirs) != 1 {
		t.Fatalf("runs/ holds %q (%v)", dirs, err)
	}
	if !strings.Contains(p.stdout.String(), filepath.Base(dirs[0])) || strings.ContainsAny(p.stderr.String(), "\r\x1b") {
		t.Errorf("want the folder on stdout and plain lines on stderr, got:\n%s\n%q", &p.stdout, &p.stderr)
	}
}

func TestARunsFiles(t *testing.T) {
	dir := newDir(t)
	p := run(t, smallRun(dir, "--seed", "7", "--threads", "2", "--json", "--quiet")...).expect(0)
	equal(t, "stderr under --quiet", p.stderr.String(), "")
	equal(t, "stdout", p.stdout.String(), string(read(t, dir, "summary.json")))
	names := slices.Sorted(maps.Keys(files(t, dir)))
	for i := range names {
		names[i], _, _ = strings.Cut(names[i], "events.out.tfevents.") // a time follows
	}
	equal(t, "files", names, []string{
		"best.safetensors", "checkpoint/000001.ckpt", "checkpoint/000002.ckpt", "checkpoint/birth", "checkpoint/rltrain.lock",
		"config.toml", "metrics.jsonl", "policy.safetensors", "report.html", "summary.json",
		"tensorboard/mean/", "tensorboard/seed-7/", "tensorboard/seed-8/", "tensorboard/seed-9/",
	})
	equal(t, "the summary's keys", slices.Sorted(maps.Keys(decode[map[string]any](t, p.stdout.Bytes()))),
		strings.Fields("backend device env format_version seeds status steps_per_second threads total_steps train_seconds versions"))

	s, lines := summary(t, dir), metrics(t, dir)
	equal(t, "summary", []any{s.FormatVersion, s.Status, s.Env, s.Backend, s.Threads, s.TotalSteps},
		[]any{1, engine.StatusFinished, "Pendulum-v1", "cpu", 2, int64(3 * iterations * rollout)})
	if !(math.Abs(s.StepsPerSecond*s.TrainSeconds-float64(s.TotalSteps)) < 1e-6) {
		t.Errorf("%v steps/s for %v s are not %d steps", s.StepsPerSecond, s.TrainSeconds, s.TotalSteps)
	}
	if len(lines) != 3*iterations {
		t.Fatalf("%d lines of metrics, want %d", len(lines), 3*iterations)
	}
	for i, line := range lines {
		iteration := float64(i / 3)
		equal(t, "a line's place", []any{line["seed"], line["iteration"], line["step"], line[`meddler/"calls"`], line["eval_return"] != nil},
			[]any{float64(7 + i%3), iteration, (iteration + 1) * rollout, iteration + 1, i/3%10 == 9})
	}
	for _, key := range strings.Fields(`seconds episode_return episode_length eval_return policy_loss value_loss entropy
		approx_kl clip_fraction explained_variance grad_norm learning_rate meta-trust/trust`) {
		if _, isNumber := lines[len(lines)-1][key].(float64); !isNumber {
			t.Errorf("the last line has no number for %s", key)
		}
	}
	if value, present := lines[0]["episode_return"]; !present || value != nil {
		t.Errorf("before an episode has ended episode_return is %v, want null", value)
	}
	for i, line := range lines[len(lines)-3:] {
		train, eval := line["episode_return"].(float64), line["eval_return"].(float64)
		best := eval
		for j := 9*3 + i; j < len(lines); j += 10 * 3 { // the seed's lines that have an evaluation
			best = max(best, lines[j]["eval_return"].(float64))
		}
		equal(t, "a seed", s.Seeds[i], engine.SeedSummary{
			Seed: int64(7 + i), Status: "finished", Steps: iterations * rollout, TrainReturn: &train, EvalReturn: &eval,
			Metrics: map[string]float64{"return": eval}, BestValue: &best,
		})
	}
}

func TestTheStoredConfigRepeatsTheRun(t *testing.T) {
	first, second := trained(t), newDir(t)
	equal(t, "rltrain config", string(succeed(t, append([]string{"config"}, small...)...)), string(read(t, first, "config.toml")))
	succeed(t, "train", filepath.Join(first, "config.toml"), "--out", second)
	sameResults(t, second, first)
}

func TestLaterWins(t *testing.T) {
	file := write(t, filepath.Join(t.TempDir(), "c.toml"), "\ufeffpreset = 'cleanrl'\r\nsteps = 5\r\nseed = 3\r\n[ppo]\r\nn_epochs = 7\r\n")
	cfg := decode[struct {
		Steps, Seed int
		PPO         map[string]any
		Regulator   []map[string]any
	}](t, succeed(t, "config", "--steps", "1e3", file, "--set", "steps=2_000", "--set", "regulator.kl-adaptive.target=0.5",
		"--regulator", "KL_adaptive", "--json"))
	equal(t, "settings", []any{cfg.Steps, cfg.Seed, cfg.PPO["n_epochs"], cfg.PPO["n_steps"], cfg.Regulator[0]["target"]},
		[]any{2000, 3, 7.0, 128.0, 0.5})
}

func TestTheThreadCountChangesNoByte(t *testing.T) {
	for name, flags := range map[string][]string{
		"seeds shared out": nil,
		"one seed split": strings.Fields(`--seeds 1 --steps 1024 --set env.n_envs=128 --set ppo.n_steps=4
			--set ppo.batch_size=512 --set ppo.n_epochs=1 --set network.hidden=[64,64]`),
	} {
		t.Run(name, func(t *testing.T) {
			want := trained(t, slices.Concat(flags, []string{"--threads", "1"})...)
			for _, threads := range []string{"2", "7"} {
				sameResults(t, trained(t, slices.Concat(flags, []string{"--threads", threads})...), want)
			}
		})
	}
}

func TestOtherSeedsChangeNoByte(t *testing.T) {
	among, alone := trained(t), trained(t, "--seed", "2", "--seeds", "1")
	equal(t, "metrics", timeless(t, among, `{"seed":2,`), timeless(t, alone, ""))
	equal(t, "policy", export(t, among, "--policy-seed", "2"), export(t, alone))
	equal(t, "best policy", export(t, among, "--policy-seed", "2", "--best"), export(t, alone, "--best"))
	if first, second := export(t, among), export(t, alone); bytes.Equal(first[len(first)-64:], second[len(second)-64:]) {
		t.Error("seeds 1 and 2 have the same weights")
	}
}

// constant leaves nothing in the small run that depends on its length.
var constant = []string{"--set", "ppo.lr_schedule=constant", "--set", "env.corruption.final_probability=0.5"}

func TestAFailedSeedStopsAlone(t *testing.T) {
	dir := newDir(t)
	args := smallRun(dir, append([]string{"--json"}, constant...)...)
	p := run(t, with(spoil, args...)...).expect(1, "1 of 3 seeds failed", "seed 2: ", "not finite at step 128")
	s := decode[engine.Summary](t, p.stdout.Bytes())
	equal(t, "statuses", []any{s.Status, s.Seeds[0].Status, s.Seeds[1].Status, s.Seeds[1].Steps, s.Seeds[2].Status},
		[]any{engine.StatusFailed, engine.StatusFinished, engine.StatusFailed, int64(3 * rollout), engine.StatusFinished})

	whole, short := trained(t, constant...), trained(t, append([]string{"--steps", "96"}, constant...)...)
	equal(t, "another seed's policy", export(t, dir, "--policy-seed", "3"), export(t, whole, "--policy-seed", "3"))
	equal(t, "the failed seed's policy", export(t, dir, "--policy-seed", "2"), export(t, short, "--policy-seed", "2"))
	equal(t, "its score", s.Seeds[1].EvalReturn, summary(t, short).Seeds[1].EvalReturn)
	equal(t, "its lines", len(timeless(t, dir, `{"seed":2,`)), 3)

	before := files(t, dir)
	run(t, args...).expect(1, "nothing to do", "seed 2: ")
	equal(t, "files after a second try", files(t, dir), before)
	run(t, "resume", dir, "--steps", "2000").expect(1, "seed 2: ")
	equal(t, "steps after lengthening", []int64{summary(t, dir).Seeds[0].Steps, summary(t, dir).Seeds[1].Steps}, []int64{2016, 96})
}

func TestBadUsageExits2AndLeavesNothing(t *testing.T) {
	folder := t.TempDir()
	typo := write(t, filepath.Join(folder, "typo.toml"), "steps = 10\n[ppo]\nlearning_rat = 1e-3\n")
	broken := write(t, filepath.Join(folder, "broken.toml"), "steps = \n")
	for _, c := range []struct{ args, mentions []string }{
		{[]string{typo}, []string{"typo.toml:3", "ppo.learning_rat", "learning_rate"}},
		{[]string{broken}, []string{"broken.toml:1"}},
		{[]string{"missing.toml"}, []string{"missing.toml"}},
		{[]string{"trian"}, []string{`"train"`}},
		{[]string{"train", "a.toml", "b.toml"}, []string{"at most 1"}},
		{[]string{"--step", "5"}, []string{"--step"}},
		{[]string{"--steps", "many"}, []string{"steps", "many"}},
		{[]string{"--seeds", "0"}, []string{"seeds"}},
		{[]string{"--threads", "-1"}, []string{"threads"}},
		{[]string{"--backend", "tpu"}, []string{"backend", "tpu"}},
		{[]string{"--env", "CartPole-v9"}, []string{"env.id", "CartPole-v1"}},
		{[]string{"--regulator", "metatrust"}, []string{"meta-trust"}},
		{[]string{"--set", "ppo.gamma=2"}, []string{"ppo.gamma"}},
		{[]string{"--set", "ppo.gamma=nan"}, []string{"ppo.gamma"}},
		{[]string{"--set", "ppo.gamma"}, []string{"KEY=VALUE"}},
		{[]string{"--out", ""}, []string{"--out"}},
		{[]string{"--out", typo}, []string{"typo.toml", "is a file"}},
		{[]string{"RLTRAIN_ISA=sse9"}, []string{"RLTRAIN_ISA", "avx2"}},
		{
			strings.Fields("--backend cpu --seeds 100000 --set env.n_envs=4096 --set ppo.n_steps=65536"),
			[]string{"memory", "seeds", "env.n_envs", "ppo.n_steps", "network.hidden"},
		},
		{strings.Fields("--backend cpu --seeds 1000000 --set network.hidden=[65536,65536]"), []string{"memory", "network.hidden"}},
		{[]string{"resume"}, []string{"run directory"}},
		{[]string{"resume", "nowhere"}, []string{"no run in nowhere"}},
		{[]string{"eval", "nowhere"}, []string{"no run in nowhere"}},
		{[]string{"export", "nowhere"}, []string{"--safetensors"}},
		{[]string{"env"}, []string{"list"}},
		{[]string{"env", "lst"}, []string{`"list"`}},
		{[]string{"env", "step", "Pendulum"}, []string{"Pendulum-v1"}},
	} {
		p := run(t, c.args...).expect(2, c.mentions...)
		if left, err := os.ReadDir(p.Dir); len(left) > 0 || err != nil || p.stdout.Len() > 0 {
			t.Errorf("%q left %v (%v) and printed %q", c.args, left, err, &p.stdout)
		}
	}
}

func TestSomeoneElsesFilesAreLeftAlone(t *testing.T) {
	dir := t.TempDir()
	write(t, filepath.Join(dir, "job.log"), "mine")
	config := write(t, filepath.Join(dir, "config.toml"), "steps = 1 # mine")
	before := files(t, dir)
	run(t, smallRun(dir)...).expect(2, "config.toml")
	equal(t, "files", files(t, dir), before)

	check(t, os.Remove(config))
	succeed(t, smallRun(dir)...)
	equal(t, "the log", string(read(t, dir, "job.log")), "mine")
}

func TestTheInstructionSetCanBeForced(t *testing.T) {
	dir := newDir(t)
	run(t, with("RLTRAIN_ISA=portable", with("GOMAXPROCS=3", smallRun(dir, "--steps", "1")...)...)...).expect(0, "cpu (portable, 3 threads)")
	equal(t, "device and threads", []any{summary(t, dir).Device, summary(t, dir).Threads}, []any{"portable", 3})
}
