package engine_test

import (
	"bytes"
	"encoding/csv"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/rltrain/rltrain/engine"
	"github.com/rltrain/rltrain/envs"
)

const dial = `
pay = option("pay", 1)
rate = option("rate", 0.5)
loud = option("loud", False)
label = option("label", "a")
weights = option("weights", [1, 2])
ceiling = option("ceiling", inf)
max_episode_steps = option("max_episode_steps", 4)
action_space = Box([10, -3], [20, 5], 2)

def reset(s):
    s.x = uniform(-1, 1, len(weights))

def step(s, action):
    report("first", action[0])
    if loud:
        report("is_success", action[0] > 15)
    return minimum(pay, ceiling), False

def observe(s):
    return s.x
`

// inDial moves to a folder with the script, and returns a function that writes it again.
func inDial(t *testing.T) func(source string) {
	t.Chdir(t.TempDir())
	rewrite := func(source string) {
		if err := errors.Join(os.MkdirAll("envs", 0o777), os.WriteFile(filepath.Join("envs", "dial.star"), []byte(source), 0o666)); err != nil {
			t.Fatal(err)
		}
	}
	rewrite(dial)
	return rewrite
}

const dialConfig = "backend = 'cpu'\nsteps = 1\nnetwork.hidden = [4]\nenv.id = 'envs/dial.star'\n"

func TestAScriptsOptionsAreChecked(t *testing.T) {
	rewrite := inDial(t)
	cfg, err := engine.LoadConfig([]byte(dialConfig + "eval.metric = 'success_rate'\neval.options.loud = true\nenv.options = { pay = 0.5, rate = 2, weights = [1, 2.5, 3] }"))
	if err != nil {
		t.Fatal(err)
	}
	want := map[string]any{"pay": 0.5, "rate": 2.0, "loud": false, "label": "a", "weights": []any{int64(1), 2.5, int64(3)}, "max_episode_steps": int64(4)}
	if diff := cmp.Diff([]any{"dial.star", want, 4, 16, true, true}, []any{
		cfg.Env.ID, cfg.Env.Options, cfg.Env.MaxEpisodeSteps, cfg.Env.NEnvs, cfg.Env.NormalizeObs, cfg.Env.RescaleActions,
	}); diff != "" {
		t.Errorf("the config (-want +got):\n%s", diff)
	}
	for setting, mention := range map[string]string{
		"env.options.pya = 2":                "config:5: env.options.pya: unknown key; dial.star has pay, rate, loud, label, weights, ceiling, max_episode_steps",
		"eval.options.rates = 2":             "did you mean rate?",
		"env.options.pay = 'much'":           "config:5: env.options.pay: must be a number",
		"env.options.loud = 1":               "must be true or false",
		"env.options.label = 1":              "must be UTF-8 text",
		"env.options.weights = [1, 'a']":     "each item must be a number",
		"eval.options.weights = [1]":         "cannot be evaluated with",
		"eval.options.max_episode_steps = 9": "changes the environment's own time limit from 4 to 9",
		"eval.metric = 'info/frist'":         "does not report info/frist; beside return it has info/first",
		"eval.metric = 'success_rate'":       `report("is_success"`,
		"env.curriculum = true":              "has no effect on a script",
		"env.timeout = '5s'":                 "has no effect on dial.star",
		"env.critic_only = ['x']":            "names keys of a Dict observation",
		"algorithm = 'q-learning'":           "built-in mazes only",
	} {
		if _, err := engine.LoadConfig([]byte(dialConfig + setting)); !errors.Is(err, engine.ErrInvalid) || !strings.Contains(err.Error(), mention) {
			t.Errorf("%s: got %v, want a refusal that mentions %q", setting, err, mention)
		}
	}
	rewrite(strings.Replace(dial, "return s.x", "return s.y", 1))
	if _, err := engine.LoadConfig([]byte(dialConfig)); !errors.Is(err, engine.ErrInvalid) || !strings.HasPrefix(err.Error(), "dial.star:21: ") {
		t.Errorf("got %v, want a refusal that begins with the line", err)
	}
}

func TestAProgramTrainsTheScriptThatItLoaded(t *testing.T) {
	rewrite := inDial(t)
	info, err := envs.Describe("envs/dial.star")
	if diff := cmp.Diff([]any{2, []float32{10, -3}, 4, 0.5}, []any{info.Observations, info.Low, info.MaxEpisodeSteps, info.Options["rate"]}); err != nil || diff != "" {
		t.Errorf("the description: %v (-want +got):\n%s", err, diff)
	}
	train := func(toml string, change func(options map[string]any)) *engine.Run {
		cfg := must(engine.LoadConfig([]byte(dialConfig + toml)))
		change(cfg.Env.Options)
		return must(engine.Open(must(engine.Train(t.Context(), cfg, t.TempDir(), engine.Monitor{})).Dir))
	}
	first := train("", func(options map[string]any) {
		options["pay"] = 2
		rewrite(strings.Replace(dial, "minimum(pay, ceiling)", "10 * pay", 1))
	})
	first.Config.Env.Options["ceiling"] = 1e6 // which its config does not have, since that cannot say inf
	if _, err := engine.Train(t.Context(), first.Config, first.Dir, engine.Monitor{}); !errors.Is(err, engine.ErrInvalid) {
		t.Errorf("to continue with another option gives %v", err)
	}
	second := train("algorithm = 'sac'\nsac = { learning_starts = 8, iteration_steps = 16, batch_size = 4 }", func(map[string]any) {})
	for run, want := range map[*engine.Run]float64{first: 8, second: 40} {
		policy := must(run.Policy(1))
		run.Config.Env.Options["pay"] = run.Config.Env.Options["pay"].(int64) * 3
		played, err := policy.Evaluate(t.Context(), run.Config, engine.EvalOptions{Trajectory: "steps.csv"}, engine.Monitor{})
		if err != nil || *run.Summary.Seeds[0].EvalReturn != want || played.Metrics["return"].Value != 3*want {
			t.Errorf("%s: the return is %v, and under thrice the pay %v (%v); want %v", run.Config.Algorithm, *run.Summary.Seeds[0].EvalReturn, played.Metrics["return"], err, want)
		}
		actor, action := must(policy.NewActor()), make([]float32, 2)
		for _, row := range must(csv.NewReader(bytes.NewReader(must(os.ReadFile("steps.csv")))).ReadAll())[1:] {
			var numbers []float32 // the observation and the action
			for _, cell := range row[2:6] {
				numbers = append(numbers, float32(must(strconv.ParseFloat(cell, 32))))
			}
			if err := actor.Act(numbers[:2], action); err != nil || !cmp.Equal(action, numbers[2:], cmpopts.EquateApprox(0, 1e-4)) {
				t.Fatalf("%s: the actor gives %v and %v, where the evaluation had %v", run.Config.Algorithm, action, err, row)
			}
		}
	}
}

func TestAScriptThatNeverSucceedsHasASuccessRate(t *testing.T) {
	inDial(t)(strings.Replace(dial, "if loud:", "if action[0] > 20:", 1))
	run := must(engine.Train(t.Context(), must(engine.LoadConfig([]byte(dialConfig))), t.TempDir(), engine.Monitor{}))
	if rate := run.Summary.Seeds[0].SuccessRate; rate == nil || *rate != 0 {
		t.Errorf("the evaluation's success rate is %v, want 0", rate)
	}
	if log := must(os.ReadFile(filepath.Join(run.Dir, "metrics.jsonl"))); !bytes.Contains(log, []byte(`,"success_rate":0,`)) {
		t.Errorf("training has no success rate of 0: %s", log)
	}
}
