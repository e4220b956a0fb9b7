package engine_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rltrain/rltrain/engine"
	"github.com/rltrain/rltrain/engine/config"
)

// axesOf takes words such as price=1,2.
func axesOf(text string) (axes []engine.Axis) {
	for word := range strings.FieldsSeq(text) {
		key, values, _ := strings.Cut(word, "=")
		axes = append(axes, engine.Axis{Key: key, Values: strings.Split(values, ",")})
	}
	return axes
}

func TestAGridsPointPlaysAsItWouldAlone(t *testing.T) {
	run := stallRun(t, "eval.options = {price = 50.0}")
	policy := must(run.Policy(2))
	grid := must(policy.EvaluateGrid(t.Context(), run.Config, axesOf("price=1,9.5 env.max_episode_steps=3,5 eval.options.ruin=2,-2"), engine.EvalOptions{}, engine.Monitor{}))
	if len(grid) != 8 || !cmp.Equal(grid[6].Values, []any{9.5, int64(5), int64(2)}) {
		t.Fatalf("the grid is %+v", grid)
	}
	for _, point := range grid {
		alone, err := policy.Evaluate(t.Context(), changed(run.Config, func(c *config.Config) {
			c.Eval.Options["price"], c.Env.MaxEpisodeSteps, c.Eval.Options["ruin"] = point.Values[0], int(point.Values[1].(int64)), point.Values[2]
		}), engine.EvalOptions{}, engine.Monitor{})
		if ruined := point.Values[2] == int64(-2); ruined != (err != nil) || ruined && point.Problem != err.Error() {
			t.Errorf("%v has the problem %q, and alone %v", point.Values, point.Problem, err)
		}
		if diff := cmp.Diff(alone, point.Evaluation); diff != "" {
			t.Errorf("%v plays otherwise alone:\n%s", point.Values, diff)
		}
	}
}

func TestAFaultyGridIsRefusedBeforeAnyStep(t *testing.T) {
	run := stallRun(t, "")
	policy, before := must(run.Policy(1)), stallSteps.Load()
	many := strings.Join(slices.Repeat([]string{"1"}, 101), ",")
	for text, mention := range map[string]string{
		"":                                "needs a key",
		"price=1,101 ruin=2":              "grid point price=101, ruin=2: ",
		"sensors=1,2":                     "grid point sensors=2: env.options: the policy was trained with",
		"price=1,high":                    "grid point price=high: env.options.price: must be",
		"prize=1,2":                       "did you mean price?",
		"price=1,2,1.0":                   "price=1.0: repeats the point price=1",
		"price=1 eval.options.price=2":    "is varied already, by price",
		"price=1,":                        "empty value",
		"ppo.gamma=0.5,0.9":               "only the environment's options",
		"seed=1,2":                        "env.options.NAME",
		"env.corruption.scale=1,2":        "only the environment's options",
		"max_episode_steps=-1":            "env.max_episode_steps: must be",
		"price=" + many + " ruin=" + many: "at most 10,000 points",
	} {
		_, err := policy.EvaluateGrid(t.Context(), run.Config, axesOf(text), engine.EvalOptions{}, engine.Monitor{})
		if !errors.Is(err, engine.ErrInvalid) || !strings.Contains(fmt.Sprint(err), mention) {
			t.Errorf("%.40s: got %v, want %q", text, err, mention)
		}
	}
	if steps := stallSteps.Load() - before; steps > 0 {
		t.Errorf("%d steps were played", steps)
	}
}
