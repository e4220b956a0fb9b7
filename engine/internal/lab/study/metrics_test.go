package study

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rltrain/rltrain/engine"
	"github.com/rltrain/rltrain/engine/internal/lab/results"
	"github.com/rltrain/rltrain/engine/internal/settings"
	"github.com/rltrain/rltrain/engine/internal/store/rundir"
	"github.com/rltrain/rltrain/envs"
	"github.com/rltrain/rltrain/envs/catalog"
)

// meter pays 1 a step, and its bill grows by its rate, whatever the policy does.
type meter struct {
	Rate float64 `toml:"rate"`
	bill float64
}

func init() {
	envs.Register(envs.Definition[meter]{ID: "Meter-v0", MaxEpisodeSteps: 4, Defaults: meter{Rate: 2}, New: func(m meter) (envs.Env, error) { return &m, nil }})
}

func (m *meter) Spaces() envs.Spaces { return envs.Spaces{Observations: 1, Choices: 2} }

func (m *meter) Reset(*rand.Rand, []float32) error {
	m.bill = 0
	return nil
}

func (m *meter) Step(_, _ []float32) (envs.Outcome, error) {
	m.bill += m.Rate
	return envs.Outcome{Reward: 1}, nil
}

func (m *meter) SetProgress(float64) {}

func (m *meter) Report(add func(string, float64)) { add("bill", m.bill) }

const meterStudy = `seeds = 4
comparable = "env.options.rate"
[[arm]]
name = "plain"
[[arm]]
name = "cheap"
env.options.rate = 1
[base]
backend = "cpu"
preset = "sb3"
env.id = "Meter-v0"
network.hidden = [2]
ppo = { n_steps = 16, batch_size = 16, n_epochs = 1 }
eval.episodes = 2
eval.every = 16
`

// runMeters adds settings to the base, and runs the study.
func runMeters(t *testing.T, dir string, base ...string) (warnings string, err error) {
	t.Helper()
	file, warn := filepath.Join(t.TempDir(), "study.toml"), func(message string) { warnings += message + "\n" }
	if err := os.WriteFile(file, []byte(meterStudy+strings.Join(base, "\n")), 0o666); err != nil {
		t.Fatal(err)
	}
	s, err := Load(t.Context(), file, Request{Dir: dir, Warn: warn})
	if err == nil {
		err = s.Train(t.Context(), Whole, engine.Monitor{Info: func(string) {}, Warn: warn, Progress: func(engine.Progress) {}, Phase: func(_, _ string) {}})
	}
	return warnings, err
}

func cheapArm(t *testing.T, dir string, base ...string) (arm results.Arm, warnings string) {
	t.Helper()
	warnings, err := runMeters(t, dir, base...)
	if err != nil {
		t.Fatal(err)
	}
	return must(must(Open(dir)).Report(t.Context())).Arms[1], warnings
}

func unitFiles(dir string) map[string]string {
	files := map[string]string{}
	for _, path := range must(filepath.Glob(filepath.Join(dir, runsFolder, "*", "seeds-1-4", "*.*"))) {
		files[path] = string(must(os.ReadFile(path)))
	}
	return files
}

func TestAFinishedStudyIsJudgedAgainWithoutTraining(t *testing.T) {
	dir := t.TempDir()
	arm, warnings := cheapArm(t, dir, "steps = 32", `eval.metric = "final/fee"`)
	if arm.VsBaseline != nil || strings.Count(warnings, "not reported final/fee") != 1 || !strings.Contains(warnings, "final/bill") {
		t.Errorf("a wrong metric gives %+v, and the warnings %q", arm.VsBaseline, warnings)
	}
	trained := unitFiles(dir)
	for judging, want := range map[string][]any{
		"":                           {"eval_return", 0.0, results.NoEvidence},
		`eval.metric = "final/bill"`: {"final/bill", -4.0, results.Worse},
		"eval.metric = 'info/bill'\neval.minimize = true": {"info/bill", -2.5, results.Better},
	} {
		arm, warnings := cheapArm(t, dir, "steps = 32", judging)
		equal(t, judging, []any{arm.VsBaseline.Measure, arm.VsBaseline.Difference, arm.Verdict}, want)
		equal(t, "the mean return, and word of the best policies", []any{*arm.Mean, strings.Contains(warnings, rundir.BestFile)}, []any{4.0, true})
	}
	equal(t, "the units", unitFiles(dir), trained)

	// The wrong metric chose no best policy, so the unit takes the next. That one does, and stays.
	for i, name := range []string{"final/bill", "info/bill"} {
		arm, _ = cheapArm(t, dir, fmt.Sprintf("steps = %d\neval.metric = %q", 48+16*i, name))
		unit := must(engine.Open(filepath.Join(dir, arm.Dir, "seeds-1-4")))
		equal(t, "the measure and the unit's metric, once it has grown", []string{arm.VsBaseline.Measure, unit.Config.Eval.Metric}, []string{name, "final/bill"})
	}
}

func TestUnitsFromBeforeMetricsAreEvaluatedAgainForOne(t *testing.T) {
	dir := t.TempDir()
	cheapArm(t, dir, "steps = 16")
	for _, path := range must(filepath.Glob(filepath.Join(dir, runsFolder, "*", "*", rundir.SummaryFile))) {
		summary := must(engine.Open(filepath.Dir(path))).Summary
		for i := range summary.Seeds {
			summary.Seeds[i].Metrics = nil
		}
		if err := os.WriteFile(path, must(json.Marshal(summary)), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	stored, replays := unitFiles(dir), filepath.Join(dir, runsFolder, "*", "*"+rundir.ReplaySuffix)
	arm, _ := cheapArm(t, dir, "steps = 16")
	equal(t, "the seeds and the replays, by the return", []int{arm.N, len(must(filepath.Glob(replays)))}, []int{4, 0})
	arm, _ = cheapArm(t, dir, "steps = 16", `eval.metric = "final/bill"`)
	equal(t, "the score and the verdict", []any{*arm.Score.Mean, arm.Verdict}, []any{4.0, results.Worse})
	equal(t, "the units", unitFiles(dir), stored)

	if err := os.Remove(must(filepath.Glob(replays))[0]); err != nil {
		t.Fatal(err)
	}
	equal(t, "the units that are missing without a replay", len(must(must(Open(dir)).Report(t.Context())).Missing), 1)
}

func TestSeedsThatReachTheTargetAreWhole(t *testing.T) {
	dir, target := t.TempDir(), "eval.metric = 'final/bill'\neval.stop_at = 5\n"
	for _, steps := range []int64{48, 64} {
		arm, _ := cheapArm(t, dir, "eval.minimize = true", target, fmt.Sprint("steps = ", steps))
		equal(t, "the seeds that reached it, and their steps", []any{arm.Stopping.Reached, *arm.Stopping.MedianSteps}, []any{4, 16.0})
		status := must(must(Open(dir)).Status())
		equal(t, "the status", status.Tally, Tally{Runs: 8, FinishedRuns: 8, StoppedRuns: 4, Steps: 4*16 + 4*steps, TotalSteps: 4*16 + 4*steps})
	}
	if _, err := runMeters(t, dir, target, "steps = 64"); err == nil || !strings.Contains(err.Error(), results.MinimizeKey) {
		t.Errorf("another direction, for seeds that the first has stopped, gives %v", err)
	}
}

// lottery pays what its reset drew, whatever the policy does. A curriculum adds its progress.
type lottery struct {
	Spread          float64 `toml:"spread"`
	prize, progress float64
}

func init() {
	envs.Register(envs.Definition[lottery]{ID: "Lottery-v0", New: func(l lottery) (envs.Env, error) { return &l, nil }})
}

func (l *lottery) Spaces() envs.Spaces          { return envs.Spaces{Observations: 1, Choices: 2} }
func (l *lottery) SetProgress(progress float64) { l.progress = progress }

func (l *lottery) Reset(r *rand.Rand, _ []float32) error {
	l.prize = l.progress + l.Spread*r.Float64()
	return nil
}

func (l *lottery) Step(_, _ []float32) (envs.Outcome, error) {
	return envs.Outcome{Reward: l.prize, Terminated: true}, nil
}

func lotteries(t *testing.T, dir, more string) []results.Arm {
	t.Helper()
	text := `seeds = 4
[base]
backend = "cpu"
env.id = "Lottery-v0"
network.hidden = []
ppo = { n_steps = 16, batch_size = 16, n_epochs = 1 }
eval = { episodes = 1, every = 16 }
steps = 16
[[arm]]
name = "plain"
` + more
	quiet := func(string) {}
	s := must(place(t.Context(), must(settings.ResolveStudy(&settings.File{Name: "study.toml", Data: []byte(text)}, nil, catalog.Asker(t.Context()), nil, nil, nil)),
		Request{Dir: dir, Warn: quiet}))
	must(0, s.Train(t.Context(), Whole, engine.Monitor{Info: quiet, Warn: quiet, Progress: func(engine.Progress) {}, Phase: func(_, _ string) {}}))
	return must(must(Open(dir)).Report(t.Context())).Arms
}

func TestTheEvaluationThatStopsASeedDoesNotScoreIt(t *testing.T) {
	dir := t.TempDir()
	arm := lotteries(t, dir, "env.options.spread = 1\neval.stop_at = 0")[0]
	for i, seed := range must(engine.Open(filepath.Join(dir, arm.Dir, "seeds-1-4"))).Summary.Seeds {
		if score := *arm.Returns[i]; !seed.StoppedEarly || score == *seed.EvalReturn || score == *arm.Returns[(i+1)%4] {
			t.Errorf("%+v scores %v", seed, score)
		}
	}
}

func TestAPlainArmIsScoredOnTheTaskThatACurriculumEndsWith(t *testing.T) {
	dir := t.TempDir()
	for _, want := range []float64{0, 1, 0} {
		taught := strings.Repeat("[[arm]]\nname = 'taught'\nenv.curriculum = true", int(want))
		equal(t, "the plain arm's mean beside "+taught, *lotteries(t, dir, taught)[0].Mean, want)
	}
}

func TestOnlyASlipThatSeedsShouldStopByStopsTheStudyAndOnlyOnce(t *testing.T) {
	for judging, stops := range map[string]bool{"'final/bills'\neval.stop_at = 5": true, "'final/fee'\neval.stop_at = 5": false, "'final/bills'": false} {
		dir := t.TempDir()
		warnings, err := runMeters(t, dir, "steps = 16", "eval.metric = "+judging)
		equal(t, judging, []bool{err != nil, strings.Contains(fmt.Sprint(err, warnings), "it has final/bill")}, []bool{stops, true})
		arm, _ := cheapArm(t, dir, "steps = 16", "eval.metric = "+judging)
		equal(t, "the seeds", arm.N, 4)
	}
}

func TestAnArmDoesNotInheritItsMetricFromItsOrigin(t *testing.T) {
	dir := t.TempDir()
	first, _ := cheapArm(t, dir, "steps = 16", "eval.metric = 'final/bill'", "eval.minimize = true")
	arm, _ := cheapArm(t, t.TempDir(), "steps = 16", fmt.Sprintf("init_from = %q", filepath.Join(dir, first.Dir, "seeds-1-4")))
	equal(t, "how it is judged", arm.Judging, results.Judging{})
}

func TestArmsThatAreJudgedOtherwiseAreNamedBeforeTraining(t *testing.T) {
	for setting, want := range map[string]string{"eval.minimize = true": "different directions", "eval.seed = 3": "eval.seed", "eval.metric = 'return'": "", "env.curriculum = true": ""} {
		var warnings string
		text := "base.env.id = 'Meter-v0'\n[[arm]]\nname = 'a'\n[[arm]]\nname = 'b'\n" + setting
		must(place(t.Context(), must(settings.ResolveStudy(&settings.File{Name: "study.toml", Data: []byte(text)}, nil, catalog.Asker(t.Context()), nil, nil, nil)),
			Request{Dir: t.TempDir(), Warn: func(message string) { warnings += message }}))
		if !strings.Contains(warnings, want) || (want == "") != (warnings == "") {
			t.Errorf("%s: the warnings are %q", setting, warnings)
		}
	}
}

func TestAnotherMetricKeepsTheDefaultsThatAnArmWasTrainedWith(t *testing.T) {
	s, _, err := sampleAs(t, t.TempDir(), "steps = 32", "steps = 32\neval.minimize = true")
	if err != nil {
		t.Fatal(err)
	}
	equal(t, "ppo.gamma and the direction", []any{s.Arms[0].config.PPO.Gamma, s.Arms[0].config.Eval.Minimize}, []any{0.9, true})
}
