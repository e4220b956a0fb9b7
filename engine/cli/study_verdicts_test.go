package cli_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rltrain/rltrain/engine/internal/lab/results"
)

const tinyBase = `seeds = 4
[base]
backend = "cpu"
preset = "sb3"
steps = 32
network.hidden = [4]
ppo = {n_steps = 16, batch_size = 16, n_epochs = 1}
eval.episodes = 2
`

func verdictsOf(study results.Study) (verdicts []results.Verdict) {
	for _, arm := range study.Arms[1:] {
		verdicts = append(verdicts, arm.Verdict)
	}
	return verdicts
}

func TestAStudySaysBeforeItTrainsWhichPairsGetNoVerdict(t *testing.T) {
	t.Parallel()
	const text = tinyBase + `env = {id = "Hopper-v5", max_episode_steps = 5}
		[[arm]]
		name = "plain"
		[[arm]]
		name = "bonus"
		env.options.healthy_reward = 100
		[[arm]]
		name = "bonus in training"
		env.options.healthy_reward = 100
		eval.options.healthy_reward = 1
		[[arm]]
		name = "longer"
		env.max_episode_steps = 10
		[[arm]]
		name = "noisy"
		env = {normalize_reward = true, corruption.scale = 1}`
	dir := newDir(t)
	mentions := []string{`"bonus" against "plain"`, "env.options.healthy_reward", "[eval.options]", `comparable = ["env.max_episode_steps"]`}
	run(t, studyOf(t, text, dir, "--dry-run", "--quiet")...).expect(0, mentions...)
	table := run(t, studyOf(t, text, dir)...).expect(0, mentions...).stdout.String()
	if page := string(read(t, dir, "report.md")); strings.Count(table, "not comparable") != 2 || strings.Contains(table+page, "| better") || strings.Contains(page, "Best first") {
		t.Errorf("the study printed\n%s\nand wrote\n%s", table, page)
	}
	study := gathered(t, dir)
	none, even := results.NotComparable, results.NoEvidence
	equal(t, "the verdicts", verdictsOf(study), []results.Verdict{none, even, none, even})
	equal(t, "the keys", study.Arms[1].NotCompared, []results.Mismatch{{Against: "plain", Keys: []string{"env.options.healthy_reward"}}})

	lines := studyLines(dir)
	succeed(t, studyOf(t, "comparable = ['env.max_episode_steps']\n"+text, dir)...)
	equal(t, "the verdicts with comparable", verdictsOf(gathered(t, dir)), []results.Verdict{none, even, results.Better, even})
	equal(t, "the lines logged", studyLines(dir), lines)
}

func TestUnitsFromBeforeInitFromWasRetrainedAreStale(t *testing.T) {
	t.Parallel()
	origin, dir := newDir(t), newDir(t)
	trainOrigin := func(seed string) {
		check(t, os.RemoveAll(origin))
		succeed(t, "--steps", "32", "--set", "ppo.n_steps=32", "--set", "network.hidden=[4]", "--backend", "cpu", "--seed", seed, "--out", origin)
	}
	first := tinyBase + "init_from = '" + origin + "'\n[[arm]]\nname = 'plain'\n"
	both := first + "[[arm]]\nname = 'same'"
	trainOrigin("1")
	succeed(t, studyOf(t, first, dir)...)
	arm := filepath.Join(dir, gathered(t, dir).Arms[0].Dir)
	old := files(t, filepath.Join(arm, "seeds-1-4"))
	before := files(t, dir)

	trainOrigin("2")
	for _, flag := range []string{"--quiet", "--dry-run", "--shard=1/2"} {
		run(t, studyOf(t, both, dir, flag)...).expect(2, "init_from", `"plain"`, "--retrain-stale")
	}
	succeed(t, studyOf(t, both, dir, "--retrain-stale", "--dry-run")...)
	equal(t, "the files", files(t, dir), before)

	for _, part := range []string{"1/2", "0/2"} {
		succeed(t, studyOf(t, both, dir, "--retrain-stale", "--shard", part)...)
	}
	equal(t, "the unit that was set aside", files(t, filepath.Join(arm, "stale-1-seeds-1-4")), old)
	study := gathered(t, dir)
	equal(t, "the returns of identical arms", study.Arms[1].Returns, study.Arms[0].Returns)

	check(t, os.RemoveAll(origin))
	succeed(t, studyOf(t, both, dir)...)

	// As if a shard on another machine had seen the earlier origin.
	check(t, os.RemoveAll(filepath.Join(arm, "seeds-1-4")))
	check(t, os.Rename(filepath.Join(arm, "stale-1-seeds-1-4"), filepath.Join(arm, "seeds-1-4")))
	study = gathered(t, dir)
	equal(t, "the stale units, the seeds and the comparisons", []any{study.Stale, study.Arms[0].N, study.Comparisons},
		[]any{[]string{study.Arms[0].Dir + "/seeds-1-4"}, 0, 0})
}
