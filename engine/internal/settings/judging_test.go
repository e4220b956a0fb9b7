package settings

import (
	"regexp"
	"strings"
	"testing"

	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/envs/host"
)

// ownEnv is a user's own environment, by the record of its spaces.
func ownEnv(id string) string {
	spaces := host.Spaces{Observation: host.Space{Type: host.Discrete, Counts: []int{3}}, Action: host.Space{Type: host.Discrete, Counts: []int{2}}}
	return "env.id = 'gym:" + id + "'\nenv.spaces = " + quote(spaces.Text()) + "\n"
}

const judged = "eval = {every = 100, metric = 'final/cost', minimize = true, stop_at = -2.5, seed = 0}\n"

func TestTheKeysOfJudgingRoundTripAndCanBeUnset(t *testing.T) {
	c := mustResolve(t, ownEnv("A")+judged, "env.curriculum=true", "eval.metric='Final/a \"b\".C '")
	wantEqual(t, c.Eval, config.Eval{Episodes: 10, Every: 100, Metric: "final/a \"b\".C ", Minimize: true, StopAt: new(-2.5), Seed: new(int64(0))})
	wantEqual(t, mustResolve(t, string(Format(c))), c)

	c = mustResolve(t, string(Format(c)), "eval.stop_at=none", "eval.seed=None", "eval.metric=Success-Rate")
	wantEqual(t, c.Eval, config.Eval{Episodes: 10, Every: 100, Metric: "success_rate", Minimize: true})
	wantEqual(t, mustResolve(t, string(Format(c))), c)
}

func TestWhatCannotBeJudgedIsRefused(t *testing.T) {
	for _, test := range []struct{ file, set, phrase string }{
		{ownEnv("A"), "eval.metric=profit", "write info/profit for its mean over steps, or final/profit"},
		{ownEnv("A"), "eval.metric=finl/profit", "did you mean final/profit?"},
		{ownEnv("A"), "eval.metric=info.profit", "did you mean info/profit?"},
		{ownEnv("A"), "eval.metric=eval/final/profit", "did you mean final/profit?"},
		{ownEnv("A"), "eval.metric=mean_reward", "did you mean return?"},
		{ownEnv("A"), "eval.metric=is_success", "did you mean success_rate?"},
		{ownEnv("A"), "eval.metric=info/", "must be return, success_rate, info/NAME or final/NAME"},
		{"", "eval.metric=final/x", "CartPole-v1 is built in"},
		{"", "eval.metric=success_rate", "CartPole-v1 has no goal"},
		{"", "eval.stop_at=3", "set eval.every"},
		{"", "eval.stop_at=nan", "finite"},
		{"", "eval.seed=-1", "a whole number"},
		{"env.id = 'Maze-Dynamic-v0'\neval = {every = 9, metric = 'success_rate'}", "eval.stop_at=95", "from 0 to 1"},
		{"", "env.curriculum=true", "has no effect on CartPole-v1"},
	} {
		name, _, _ := strings.Cut(test.set, "=")
		wantRefusal(t, sources(test.file, test.set), "--set: "+name+": ", test.phrase)
	}
	mustResolve(t, "eval = {episodes = 0, minimize = true, seed = 3}") // they serve eval and export too
}

func TestACurriculumIsSpreadOverTheRun(t *testing.T) {
	file := "preset = 'sb3'\nenv.curriculum = true\n" + ownEnv("A")
	wantError(t, CheckContinue(mustResolve(t, file), mustResolve(t, file, "steps=2e6")), "steps: ", "env.curriculum depends on it")
}

func TestAMetricGoesWithItsPolicy(t *testing.T) {
	run := mustResolve(t, ownEnv("A")+judged, "env.curriculum=true")
	from := func(file string, sets ...string) config.Config {
		s := sources(file, sets...)
		s.Origin = &run
		c, err := Resolve(s)
		if err != nil {
			t.Fatal(err)
		}
		return c
	}
	wantEqual(t, from(ownEnv("A")).Eval, config.Eval{Episodes: 10, Metric: "final/cost", Minimize: true})
	wantEqual(t, from(ownEnv("A")).Env.Curriculum, false)
	wantEqual(t, from(ownEnv("A"), "eval.metric=info/pay").Eval, config.Eval{Episodes: 10, Metric: "info/pay"})
	wantEqual(t, from(ownEnv("B")).Eval, config.Eval{Episodes: 10, Metric: "return"})

	for set, want := range map[string]config.Eval{
		"eval.episodes=10":       {Metric: "final/cost", Minimize: true},
		"eval.metric=final/cost": {Metric: "final/cost", Minimize: true},
		"eval.metric=return":     {Metric: "return"},
		"env.id=CartPole-v1":     {Metric: "return"},
	} {
		c, err := ResolveEval(run, sources("", set).Overrides, nil, nil)
		want.Episodes, want.Every, want.Seed = 10, 100, new(int64(0))
		if wantEqual(t, c.Eval, want); err != nil {
			t.Errorf("%s: %v", set, err)
		}
	}
}

func TestOnlyALikelySlipIsMisspelt(t *testing.T) {
	reported := []string{"final/cost", "final/kpi/cycles", "final/profit", "final/stage1", "final/x", "final/cost_x", "final/max_temp", "info/cost", "info/profit"}
	for wanted, want := range map[string]string{
		"final/proft": "final/profit", "info/Profit": "info/profit", "final/cots": "final/cost", "info/costs": "info/cost",
		"final/cycle": "final/kpi/cycles", "final/kpi.cycles": "final/kpi/cycles", "final/kpi": "final/kpi/cycles",
		"final/prafit": "final/profit", "final/maxTemp": "final/max_temp", "final/max_tmep": "final/max_temp",
		"final/cost_y": "", "final/min_temp": "", "final/lost": "", "final/stage10": "",
		"final/stage2": "", "final/y": "", "final/bonus": "", "final/true_profit": "", "success_rate": "",
	} {
		if got := Misspelt(wanted, reported); got != want {
			t.Errorf("%s is taken for %q, want %q", wanted, got, want)
		}
	}
	wantEqual(t, OtherMetrics("info/cash", []string{"final/price", "final/till/cash", "info/till/cash"}), "beside return it has info/till/cash, final/till/cash, final/price")
}

func TestAFilePrintedBeforeTheKeysIsStillWhole(t *testing.T) {
	today := mustResolve(t, "")
	before := regexp.MustCompile(`(?m)^(curriculum|metric|minimize|stop_at) = .*\n|^seed = "none"\n`).ReplaceAllString(string(Format(today)), "")
	stored, err := ResolveStored(&File{Name: "config.toml", Data: []byte(before)})
	if err != nil || strings.Count(string(Format(today)), "\n")-strings.Count(before, "\n") != 5 {
		t.Fatalf("%v in\n%s", err, before)
	}
	wantEqual(t, string(Format(stored)), string(Format(today)))
	wantRefusal(t, sources(before, "preset=sb3"), "--set: preset: has no effect")
}
