package engine_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rltrain/rltrain/engine"
	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/envs"
)

// pump pays for its flow, which also wears it. Its episodes have two steps, and owe nothing to chance, so a run that is
// continued has the bytes of an unbroken one.
type pump struct {
	pumpOptions
	age        int
	flow, wear float64
}

type pumpOptions struct {
	Judged bool `toml:"judged"` // whether its steps call onPumpStep
}

const oddName = "a \"b\"\\\n\x1b[31m<é>"

var onPumpStep atomic.Pointer[func()]

func init() {
	envs.Register(envs.Definition[pumpOptions]{ID: "Pump", New: func(o pumpOptions) (envs.Env, error) { return &pump{pumpOptions: o}, nil }})
}

func (*pump) Spaces() envs.Spaces {
	return envs.Spaces{Observations: 1, Low: []float32{-9}, High: []float32{9}}
}

func (p *pump) Reset(_ *rand.Rand, observation []float32) error {
	p.age, p.wear, observation[0] = 0, 0, 1
	return nil
}

func (p *pump) Step(action, observation []float32) (envs.Outcome, error) {
	if hook := onPumpStep.Load(); p.Judged && hook != nil {
		(*hook)()
	}
	p.flow, observation[0] = float64(action[0]), 1
	p.age, p.wear = p.age+1, p.wear+p.flow
	return envs.Outcome{Reward: p.flow, Terminated: p.age == 2}, nil
}

func (p *pump) Report(add func(string, float64)) {
	add("wear", p.wear)
	add(oddName, float64(p.age))
	add("unprintable\xff", 1)
	if p.flow > 3 { // far from where a policy begins
		add("surge", p.flow)
	}
}

func pumpRun(more string) *config.Config {
	return must(engine.LoadConfig([]byte(`
		preset = "sb3"
		backend = "cpu"
		threads = 1
		steps = 256
		env.id = "Pump"
		network.hidden = []
		ppo = {n_steps = 32, batch_size = 32, n_epochs = 4, learning_rate = 0.1, clip_range = 5.0}
		eval.episodes = 2
		` + more)))
}

func trainIn(t *testing.T, cfg *config.Config) *engine.Run {
	t.Helper()
	return must(engine.Train(t.Context(), cfg, t.TempDir(), engine.Monitor{}))
}

// loggedOf lists a seed's values of a key of the log.
func loggedOf(dir string, seed int64, key string) (values []float64) {
	for text := range strings.Lines(string(must(os.ReadFile(filepath.Join(dir, "metrics.jsonl"))))) {
		var line map[string]*float64
		must(0, json.Unmarshal([]byte(text), &line))
		if *line["seed"] == float64(seed) && line[key] != nil {
			values = append(values, *line[key])
		}
	}
	return values
}

// judgedIn is what a break must not change, with the best policies and the seeds' summaries.
func judgedIn(dir string) string {
	return resultsIn(dir) + string(must(os.ReadFile(filepath.Join(dir, "best.safetensors")))) + string(must(json.Marshal(must(engine.Open(dir)).Summary.Seeds)))
}

func returnOfBest(t *testing.T, run *engine.Run) float64 {
	t.Helper()
	return must(must(run.BestPolicy(1)).Evaluate(t.Context(), run.Config, engine.EvalOptions{}, engine.Monitor{})).Returns[0]
}

func TestTheBestPolicyGoesByTheMetric(t *testing.T) {
	plain := trainIn(t, pumpRun("eval.every = 32"))
	gentle := trainIn(t, pumpRun("eval.every = 32\neval.metric = 'final/wear'\neval.minimize = true"))
	if resultsIn(plain.Dir) != resultsIn(gentle.Dir) {
		t.Error("the metric changed training")
	}
	wear := loggedOf(gentle.Dir, 1, "eval/final/wear") // which equals the return
	if low, high := returnOfBest(t, gentle), returnOfBest(t, plain); low != slices.Min(wear) || high != slices.Max(wear) || low == high {
		t.Errorf("of %v, the least wear kept %v and the highest return %v", wear, low, high)
	}
	if best := gentle.Summary.Seeds[0].BestValue; best == nil || *best != slices.Min(wear) {
		t.Errorf("the best value is %v", best)
	}
}

func TestTheSummaryHasEveryMetricAndKeepsThem(t *testing.T) {
	cfg := pumpRun("eval.every = 128")
	cfg.PPO.LearningRate = 0.01
	run := trainIn(t, cfg)
	last := *run.Summary.Seeds[0].EvalReturn
	want := map[string]float64{"return": last, "final/wear": last, "info/wear": 0.75 * last, "final/" + oddName: 2, "info/" + oddName: 1.5}
	want["final/unprintable\uFFFD"], want["info/unprintable\uFFFD"] = 1, 1
	if diff := cmp.Diff(want, run.Summary.Seeds[0].Metrics); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
	if got := loggedOf(run.Dir, 1, "eval/info/"+oddName); !slices.Equal(got, []float64{1.5, 1.5}) {
		t.Errorf("the log has %v", got)
	}
	before := judgedIn(run.Dir)
	must(0, os.Remove(filepath.Join(run.Dir, "summary.json")))
	if must(engine.Train(t.Context(), cfg, run.Dir, engine.Monitor{})); judgedIn(run.Dir) != before {
		t.Error("a summary from the checkpoint differs")
	}
}

func TestASeedStopsAtItsTargetAndTheOthersGoOn(t *testing.T) {
	const cartPole = "preset = 'sb3'\nbackend = 'cpu'\nnetwork.hidden = [4]\nsteps = 256\nppo = {n_steps = 32, learning_rate = 0.02}\neval.episodes = 2\neval.every = 64\n"
	const maze = "env.id = 'Maze-Dynamic-v0'\nalgorithm = 'q-learning'\nq.episodes = 6\nenv.max_episode_steps = 50\neval.episodes = 3\neval.every = 50\n"
	load := func(text string) *config.Config { return must(engine.LoadConfig([]byte(text))) }
	for name, test := range map[string]struct {
		load     func(more string) *config.Config
		key      string
		minimize bool
	}{
		"a user's own": {func(more string) *config.Config {
			return pumpRun("eval.every = 32\neval.metric = 'info/wear'\n" + more)
		}, "eval/info/wear", false},
		"built in":  {func(more string) *config.Config { return load(cartPole + more) }, "eval_return", false},
		"minimised": {func(more string) *config.Config { return load(maze + "eval.minimize = true\n" + more) }, "eval_return", true},
	} {
		t.Run(name, func(t *testing.T) {
			const seeds = 4
			whole := trainIn(t, test.load("seeds = 4"))
			// The target is met exactly, by one seed before its end.
			var early []float64
			for seed := range int64(seeds) {
				values := loggedOf(whole.Dir, 1+seed, test.key)
				early = append(early, values[:len(values)-1]...)
			}
			target := slices.Max(early)
			if test.minimize {
				target = slices.Min(early)
			}
			cfg := test.load(fmt.Sprint("seeds = 4\neval.stop_at = ", target))
			var progress engine.Progress
			run := must(engine.Train(t.Context(), cfg, t.TempDir(), engine.Monitor{Progress: func(p engine.Progress) { progress = p }}))
			if run.Summary.Status != engine.StatusFinished || progress.Steps != progress.TotalSteps || run.Summary.TotalSteps >= whole.Summary.TotalSteps {
				t.Errorf("the run ended as %+v, with %+v", run.Summary, progress)
			}
			unstopped := 0
			for i, seed := range run.Summary.Seeds {
				want := loggedOf(whole.Dir, seed.Seed, test.key)
				first := slices.IndexFunc(want, func(value float64) bool { return !cfg.Eval.Better(target, value) })
				if first >= 0 {
					want = want[:first+1]
				} else if unstopped++; !cmp.Equal(seed, whole.Summary.Seeds[i]) {
					t.Errorf("seed %d did not go on as it would have", seed.Seed)
				}
				if got := loggedOf(run.Dir, seed.Seed, test.key); !slices.Equal(got, want) || seed.StoppedEarly != (first >= 0) || seed.Status != engine.StatusFinished {
					t.Errorf("%+v evaluated to %v, want %v", seed, got, want)
				}
			}
			if unstopped == 0 {
				t.Error("every seed stopped")
			}

			cfg.Steps, cfg.Q.Episodes = cfg.Steps*2, cfg.Q.Episodes*2
			cfg.Defaults = nil
			for i, seed := range must(engine.Train(t.Context(), cfg, run.Dir, engine.Monitor{})).Summary.Seeds {
				if before := run.Summary.Seeds[i]; (seed.Steps == before.Steps) != before.StoppedEarly {
					t.Errorf("a longer run took %+v to %d steps", before, seed.Steps)
				}
			}
		})
	}
}

func TestARunWhoseSeedsHaveAllStoppedHasEnded(t *testing.T) {
	cfg := pumpRun("eval.every = 32\neval.stop_at = -100")
	dir, said := trainIn(t, cfg).Dir, ""
	run := must(engine.Train(t.Context(), cfg, dir, engine.Monitor{Info: func(message string) { said += message }}))
	if run.Summary.TotalSteps != 32 || !strings.Contains(said, "nothing to do") {
		t.Errorf("after %d steps it said %q", run.Summary.TotalSteps, said)
	}
}

func TestABreakInAnyEvaluationChangesNoJudgement(t *testing.T) {
	const common = "seeds = 2\neval.every = 64\neval.metric = 'final/wear'\neval.options.judged = true\n"
	reached := trainIn(t, pumpRun(common)).Dir
	cfg := pumpRun(fmt.Sprint(common, "eval.stop_at = ", max(loggedOf(reached, 1, "eval/final/wear")[1], loggedOf(reached, 2, "eval/final/wear")[1])))
	want := judgedIn(trainIn(t, cfg).Dir)
	t.Cleanup(func() { onPumpStep.Store(nil) })
	for _, step := range []int{1, 9, 17} { // in each of three evaluations
		ctx, stop := context.WithCancel(t.Context())
		dir, steps := t.TempDir(), 0
		onPumpStep.Store(new(func() {
			if steps++; steps == step {
				stop()
			}
		}))
		if _, err := engine.Train(ctx, cfg, dir, engine.Monitor{}); !errors.Is(err, context.Canceled) {
			t.Fatalf("a break at step %d gave %v", step, err)
		}
		if must(engine.Train(t.Context(), cfg, dir, engine.Monitor{})); judgedIn(dir) != want {
			t.Errorf("after a break at step %d the results differ from an unbroken run's", step)
		}
	}
}

func wantInvalid(t *testing.T, err error, mentions ...string) {
	t.Helper()
	for _, mention := range mentions {
		if !errors.Is(err, engine.ErrInvalid) || !strings.Contains(err.Error(), mention) {
			t.Errorf("got %v, want ErrInvalid with %q", err, mention)
		}
	}
}

func TestAMisspeltMetricStopsAtOnceAndCanBePutRight(t *testing.T) {
	for _, every := range []string{"32", "64"} { // with an evaluation before the stop, and without
		judgedBy := func(name string) *config.Config {
			return pumpRun("eval.minimize = true\neval.every = " + every + "\neval.metric = '" + name + "'")
		}
		dir := t.TempDir()
		run, err := engine.Train(t.Context(), judgedBy("final/waer"), dir, engine.Monitor{})
		wantInvalid(t, err, "has not reported final/waer", "it has final/wear, info/wear, ", `\x1b[31m`, "--set eval.metric=final/wear\n")
		if run.Summary.TotalSteps != 32 || run.Summary.Status != engine.StatusInterrupted {
			t.Errorf("the run stopped as %+v", run.Summary)
		}
		must(engine.Train(t.Context(), judgedBy("final/wear"), dir, engine.Monitor{}))
		if judgedIn(dir) != judgedIn(trainIn(t, judgedBy("final/wear")).Dir) {
			t.Errorf("every %s steps: the results differ from those of a run without the slip", every)
		}
	}
}

func TestANameThatOnlyLooksMisspeltTrainsWhenItIsRepeated(t *testing.T) {
	cfg, dir := pumpRun("eval.metric = 'final/wears'"), t.TempDir()
	for _, slip := range []*config.Config{pumpRun("eval.metric = 'final/waer'"), cfg} {
		_, err := engine.Train(t.Context(), slip, dir, engine.Monitor{})
		wantInvalid(t, err, "run the same command again")
	}
	if run, _ := engine.Train(t.Context(), cfg, dir, engine.Monitor{}); run.Summary.Status != engine.StatusFinished {
		t.Errorf("the run is %s", run.Summary.Status)
	}
}

func TestAMetricThatComesLateTrains(t *testing.T) {
	var warnings []string
	run := must(engine.Train(t.Context(), pumpRun("eval.every = 32\neval.metric = 'final/surge'"), t.TempDir(),
		engine.Monitor{Warn: func(message string) { warnings = append(warnings, message) }}))
	surges := loggedOf(run.Dir, 1, "eval/final/surge")
	if len(warnings) != 1 || !strings.Contains(warnings[0], "has not reported final/surge so far") || len(surges) == 0 || len(surges) == 8 {
		t.Fatalf("the evaluations have %v, and the warnings are %q", surges, warnings)
	}
	if got := returnOfBest(t, run); got != 2*slices.Max(surges) {
		t.Errorf("the best policy returns %v, with surges of %v", got, surges)
	}
}

func TestAMetricThatNeverComesIsAnErrorOfAWholeRun(t *testing.T) {
	for name, mention := range map[string]string{"final/profit": "in the whole run", "success_rate": `info["is_success"]`} {
		cfg := pumpRun("eval.every = 64\neval.metric = '" + name + "'")
		run, err := engine.Train(t.Context(), cfg, t.TempDir(), engine.Monitor{})
		if run.Summary.Status != engine.StatusFinished || run.Summary.Seeds[0].BestValue != nil {
			t.Errorf("the run ended as %+v", run.Summary)
		}
		_, again := engine.Train(t.Context(), cfg, run.Dir, engine.Monitor{})
		if !strings.Contains(fmt.Sprint(err), mention) || errors.Is(err, engine.ErrInvalid) || fmt.Sprint(again) != fmt.Sprint(err) {
			t.Errorf("it gave %v, and then %v", err, again)
		}
		before := resultsIn(run.Dir)
		run = must(engine.Train(t.Context(), pumpRun("eval.every = 64\neval.metric = 'info/wear'"), run.Dir, engine.Monitor{}))
		if seed := run.Summary.Seeds[0]; seed.BestValue == nil || *seed.BestValue != seed.Metrics["info/wear"] || resultsIn(run.Dir) != before {
			t.Errorf("under another metric the seed is %+v", seed)
		}
		must(engine.TrainBatch(t.Context(), []engine.Job{{Config: cfg, Dir: t.TempDir()}}, engine.Monitor{}))
	}
}

func TestAMetricThatOnlyTrainingReportsIsNoError(t *testing.T) {
	cfg := pumpRun("eval.metric = 'final/surge'")
	cfg.Network.LogStdInit, cfg.PPO.LearningRate = 2, 1e-6
	if metrics := trainIn(t, cfg).Summary.Seeds[0].Metrics; metrics["final/surge"] != 0 {
		t.Errorf("the evaluation has %v", metrics)
	}
}

func TestTheMetricMayChangeUnlessItHasChosenABestPolicy(t *testing.T) {
	dir := trainIn(t, pumpRun("")).Dir
	must(engine.Train(t.Context(), pumpRun("eval.metric = 'final/wear'\neval.minimize = true"), dir, engine.Monitor{}))
	if rules := must(engine.Open(dir)).Config.Eval; rules.Metric != "final/wear" || !rules.Minimize {
		t.Errorf("the run has %+v", rules)
	}

	dir = trainIn(t, pumpRun("eval.every = 64")).Dir
	for key, value := range map[string]string{"eval.metric": "'final/wear'", "eval.minimize": "true", "eval.stop_at": "3", "eval.seed": "3"} {
		_, err := engine.Train(t.Context(), pumpRun("eval.every = 64\n"+key+" = "+value), dir, engine.Monitor{})
		wantInvalid(t, err, key+": the run has")
	}
}
