package cli_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rltrain/rltrain/engine/internal/lab/results"
	"github.com/rltrain/rltrain/engine/internal/lab/study"
)

// smallStudy has arms that share a batch though their regulators and lengths differ, and one of another shape.
const smallStudy = `seeds = 3
failure_below = -150

[base]
preset = "cleanrl"
backend = "cpu"
steps = 640
env = {id = "Pendulum-v1", n_envs = 2, max_episode_steps = 21, corruption.scale = 1}
ppo = {n_steps = 16, batch_size = 16, n_epochs = 2}
network.hidden = [8]
eval = {episodes = 3, every = 320}

[[arm]]
name = "plain"
regulator = "meddler"

[[arm]]
name = "../trust <b>"
regulator = "meta-trust,kl-adaptive"
steps = 320
ppo.gamma = 0.9

[[arm]]
name = "narrow"
network.hidden = [4]
`

// studyOf gives the arguments that run a study into dir.
func studyOf(t *testing.T, text, dir string, flags ...string) []string {
	t.Helper()
	return append([]string{"study", write(t, filepath.Join(t.TempDir(), "small.toml"), text), "--out", dir}, flags...)
}

func gathered(t *testing.T, dir string) results.Study {
	t.Helper()
	return decode[results.Study](t, succeed(t, "report", dir, "--json"))
}

func statusOf(t *testing.T, dir string) study.Status {
	t.Helper()
	return decode[study.Status](t, succeed(t, "status", dir, "--json"))
}

// studyLines counts the lines in all of a study's logs.
func studyLines(dir string) (lines int) {
	units, _ := filepath.Glob(filepath.Join(dir, "runs", "*", "seeds-*")) // the pattern is well formed
	for _, unit := range units {
		lines += logged(unit)
	}
	return lines
}

func TestAUnitOfABatchIsTheRunThatTrainMakesAlone(t *testing.T) {
	t.Parallel()
	dir := newDir(t)
	printed := succeed(t, studyOf(t, smallStudy, dir, "--json")...)
	got := decode[results.Study](t, printed)
	equal(t, "results.json", decode[results.Study](t, read(t, dir, "results.json")), got)
	equal(t, "arms and missing units", []int{len(got.Arms), len(got.Missing)}, []int{3, 0})
	for _, arm := range got.Arms {
		unit, alone := filepath.Join(dir, arm.Dir, "seeds-1-3"), newDir(t)
		succeed(t, filepath.Join(unit, "config.toml"), "--out", alone)
		sameResults(t, unit, alone)
		for i, seed := range summary(t, alone).Seeds {
			equal(t, "a seed and its return", []any{arm.Seeds[i], arm.Returns[i]}, []any{seed.Seed, seed.EvalReturn})
		}
	}
	for _, name := range []string{"results.csv", "report.md", "report.html"} {
		if !strings.Contains(string(read(t, dir, name)), "narrow") {
			t.Errorf("%s does not name an arm", name)
		}
	}
}

func TestShardsInAnyOrderTwiceOrKilledGiveTheSameResults(t *testing.T) {
	t.Parallel()
	text := strings.Replace(smallStudy, "seeds = 3", "seeds = 17", 1)
	whole, dir := newDir(t), newDir(t)
	succeed(t, studyOf(t, text, whole)...)
	shard := func(part string) []string { return studyOf(t, text, dir, "--shard", part, "--set", "threads=1") }

	succeed(t, shard("2/3")...)
	if _, err := os.Stat(filepath.Join(dir, "results.json")); err == nil {
		t.Error("a shard wrote results")
	}
	partial := gathered(t, dir)
	equal(t, "the units that are missing", len(partial.Missing), 4)
	equal(t, "those of the status", statusOf(t, dir).Missing, partial.Missing)
	for _, page := range []string{"report.md", "report.html"} {
		if !strings.Contains(string(read(t, dir, page)), partial.Missing[0]) {
			t.Errorf("%s does not say that %s is missing", page, partial.Missing[0])
		}
	}

	before := studyLines(dir)
	live := run(t, with(dawdle, shard("0/3")...)...).await(func() bool { return studyLines(dir) > before })
	status := statusOf(t, dir)
	if status.Status != "running" || status.RunningRuns == 0 || status.Steps >= status.TotalSteps {
		t.Errorf("a live study's status is %+v", status)
	}
	run(t, shard("0/3")...).expect(75, "locked")
	succeed(t, shard("1/3")...)
	live.kill()
	equal(t, "the status after a kill", statusOf(t, dir).Status, "interrupted")

	for _, part := range []string{"0/3", "0/3", "1/2"} {
		succeed(t, shard(part)...)
	}
	gathered(t, dir)
	equal(t, "results.json", string(read(t, dir, "results.json")), string(read(t, whole, "results.json")))
	equal(t, "the status at the end", statusOf(t, dir).Status, "finished")
}

func TestAStudyThatGrowsRunsOnlyWhatIsNew(t *testing.T) {
	t.Parallel()
	dir, whole := newDir(t), newDir(t)
	succeed(t, studyOf(t, smallStudy, dir)...)
	small, runs := read(t, dir, "results.json"), filepath.Join(dir, "runs")
	before := files(t, runs)

	grown := smallStudy + "[[arm]]\nname = 'new'\nppo.ent_coef = 0.1"
	estimate := decode[study.Estimate](t, succeed(t, studyOf(t, grown, dir, "--seeds", "5", "--dry-run", "--json")...))
	if estimate.Runs != 20 || estimate.RunsLeft != 11 || estimate.Batches != 2 || estimate.Memory <= 0 || estimate.Seconds <= 0 {
		t.Errorf("the dry run says %+v", estimate)
	}
	equal(t, "the files after a dry run", files(t, runs), before)

	for _, out := range []string{dir, whole} {
		succeed(t, studyOf(t, grown, out, "--seeds", "5")...)
	}
	equal(t, "results.json", string(read(t, dir, "results.json")), string(read(t, whole, "results.json")))
	after := files(t, runs)
	maps.DeleteFunc(after, func(path, _ string) bool {
		return strings.Contains(path, "seeds-4-5") || strings.HasPrefix(path, "new-")
	})
	equal(t, "the first units", after, before)

	succeed(t, studyOf(t, smallStudy, whole)...)
	equal(t, "the results of fewer seeds again", string(read(t, whole, "results.json")), string(small))
}

func TestAChangedArmIsRefusedByName(t *testing.T) {
	t.Parallel()
	dir := newDir(t)
	succeed(t, studyOf(t, smallStudy, dir)...)
	before := files(t, dir)
	for _, change := range []string{"ppo.gamma = 0.8", ""} {
		run(t, studyOf(t, strings.Replace(smallStudy, "ppo.gamma = 0.9", change, 1), dir)...).expect(2, "trust <b>", "ppo.gamma", "0.9")
	}
	run(t, "--out", dir).expect(2, "study")
	equal(t, "the files", files(t, dir), before)
}

func TestAFailedSeedIsKeptAndCounted(t *testing.T) {
	t.Parallel()
	text := strings.Replace(smallStudy, "failure_below = -150", "failure_below = -1e9", 1)
	p := run(t, with(spoil, studyOf(t, text, newDir(t), "--json")...)...).expect(0, "1 of the seeds", "failed")
	plain := decode[results.Study](t, p.stdout.Bytes()).Arms[0]
	equal(t, "the arm", []any{plain.N, plain.FailedSeeds, *plain.FailureRate, plain.Returns[1] != nil}, []any{3, []int64{2}, 1.0 / 3, true})
}

func TestAStudyTellsLearningFromNone(t *testing.T) {
	t.Parallel()
	const text = `seeds = 8
		base = {algorithm = "q-learning", env.id = "Maze-Static-v0", q.episodes = 60}
		arm = [{name = "learns"}, {name = "again"}, {name = "random", q.epsilon_min = 1}]`
	var verdicts []results.Verdict
	for _, arm := range decode[results.Study](t, succeed(t, studyOf(t, text, newDir(t), "--json")...)).Arms {
		verdicts = append(verdicts, arm.Verdict)
	}
	equal(t, "the verdicts", verdicts, []results.Verdict{results.Baseline, results.NoEvidence, results.Worse})
}

func TestBadStudyCommands(t *testing.T) {
	t.Parallel()
	dir, foreign := newDir(t), t.TempDir()
	write(t, filepath.Join(foreign, "report.md"), "mine")
	for mention, args := range map[string][]string{
		"guard, meta-trust, reflection": {"study", "metatrust"},
		"needs --out":                   {"study", "reflection", "--shard", "0/2"},
		"counts from 0":                 studyOf(t, smallStudy, dir, "--shard", "2/2"),
		"such as 0/4":                   studyOf(t, smallStudy, dir, "--shard", "1"),
		"report.md is not as":           studyOf(t, smallStudy, foreign),
		"single run":                    studyOf(t, smallStudy, trained(t)),
		"ppo.n_steps":                   studyOf(t, smallStudy, dir, "--seeds", "16", "--set", "ppo.n_steps=5e8"),
		"no run or study":               {"status", dir},
	} {
		run(t, args...).expect(2, mention)
	}
	if _, err := os.Stat(dir); err == nil {
		t.Error("a refused study left its folder")
	}
}

func TestStatusAndReportOfARun(t *testing.T) {
	t.Parallel()
	dir := newDir(t)
	p := live(t, dir)
	status := statusOf(t, dir)
	if status.Status != "running" || status.Steps < 15*rollout || status.TotalSteps != 3*iterations*rollout {
		t.Errorf("a live run's status is %+v", status)
	}
	succeed(t, "report", dir)
	p.kill()
	early := read(t, dir, "report.html")

	succeed(t, "resume", dir)
	if slices.Equal(read(t, dir, "report.html"), early) {
		t.Error("the finished run kept its early report")
	}
	equal(t, "the status", string(succeed(t, "status", dir)), fmt.Sprintln("finished: step 5,760 of 5,760 (100%); 3 of 3 runs finished"))
}

func TestUnitsOfOtherSettingsOrSeedsAreNeverPooled(t *testing.T) {
	t.Parallel()
	text := strings.Replace(smallStudy, "ppo.gamma = 0.9", "ppo.gamma = 0.8", 1)
	dir, other := newDir(t), newDir(t)
	succeed(t, studyOf(t, smallStudy, dir)...)
	for _, seeds := range []string{"3", "6"} {
		succeed(t, studyOf(t, text, other, "--seeds", seeds)...)
	}
	arm := gathered(t, dir).Arms[1].Dir
	first, second := filepath.Join(dir, arm, "seeds-1-3"), filepath.Join(dir, arm, "seeds-4-6")

	// As after an edit while another process ran, the manifest is not that of the units.
	write(t, filepath.Join(dir, "study.json"), string(read(t, other, "study.json")))
	run(t, studyOf(t, text, dir)...).expect(2, "seeds-1-3", "ppo.gamma")

	check(t, os.CopyFS(second, os.DirFS(filepath.Join(other, arm, "seeds-4-6"))))
	run(t, studyOf(t, smallStudy, dir, "--seeds", "6")...).expect(2, "seeds-4-6", "ppo.gamma")
	run(t, "report", dir).expect(2, "different settings", "ppo.gamma")

	check(t, os.RemoveAll(second))
	check(t, os.CopyFS(second, os.DirFS(first)))
	equal(t, "the seeds with a unit copied", gathered(t, dir).Arms[1].Seeds, []int64{1, 2, 3})

	check(t, os.RemoveAll(second))
	check(t, os.Remove(filepath.Join(first, "config.toml")))
	run(t, studyOf(t, text, dir)...).expect(2, "ppo.gamma")
	check(t, os.Remove(filepath.Join(dir, "study.json")))
	succeed(t, studyOf(t, smallStudy, dir)...)
}

func TestAStudyMayBeLengthenedShardByShard(t *testing.T) {
	t.Parallel()
	const text = "seeds = 17\nbase = {algorithm = 'q-learning', env.id = 'Maze-Static-v0', q.episodes = 2}\narm.name = 'a'"
	dir, whole, longer := newDir(t), newDir(t), strings.Replace(text, "= 2", "= 4", 1)
	succeed(t, studyOf(t, text, dir)...)
	succeed(t, studyOf(t, longer, dir, "--shard", "1/2")...)
	run(t, studyOf(t, text, dir)...).expect(2, "seeds-17-17", "q.episodes")
	for _, out := range []string{dir, whole} {
		succeed(t, studyOf(t, longer, out)...)
	}
	equal(t, "results.json", string(read(t, dir, "results.json")), string(read(t, whole, "results.json")))
}

func TestADamagedLogCostsOnlyItsArmsCurves(t *testing.T) {
	t.Parallel()
	dir := newDir(t)
	want := decode[results.Study](t, succeed(t, studyOf(t, smallStudy, dir, "--json")...))
	logOf := func(arm int) string { return filepath.Join(dir, want.Arms[arm].Dir, "seeds-1-3", "metrics.jsonl") }
	write(t, logOf(0), strings.Join(slices.Collect(strings.Lines(string(read(t, logOf(0)))))[:9], ""))
	write(t, logOf(1), "?"+string(read(t, logOf(1))[9:]))
	want.DamagedLogs, want.Arms[0].Traces, want.Arms[1].Traces = []string{want.Arms[0].Dir, want.Arms[1].Dir}, nil, nil
	equal(t, "the results", gathered(t, dir), want)
}
