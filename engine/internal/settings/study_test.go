package settings

import (
	"fmt"
	"strings"
	"testing"

	"github.com/rltrain/rltrain/engine/internal/lab/results"
)

const twoArms = "[[arm]]\nname = 'plain'\n[[arm]]\nname = 'trust'\nregulator = [{kind = 'meta-trust'}]\n"

func study(file string, sets ...string) (*Study, []string, error) {
	var warnings []string
	s := sources(file, sets...)
	resolved, err := ResolveStudy(s.File, s.Overrides, nil, nil, nil, func(message string) { warnings = append(warnings, message) })
	return resolved, warnings, err
}

func mustStudy(t *testing.T, file string, sets ...string) []Arm {
	t.Helper()
	s, warnings, err := study(file, sets...)
	if err != nil || warnings != nil {
		t.Fatalf("%q: %v, %q", file, err, warnings)
	}
	return s.Arms
}

func TestAnArmIsItsBaseItsChangesItsCellAndTheFlags(t *testing.T) {
	arms := mustStudy(t, `seeds = 7
		failure_below = {cartpole-v1 = 100, Pendulum-v1 = -500.5}
		[base]
		preset = "sb3"
		seed = 5
		ppo = {batch_size = 32, gamma = 0.5, n_epochs = 2}
		[[arm]]
		name = "plain"
		[[arm]]
		name = "trust"
		seeds = 3
		regulator = "meta-trust"
		ppo = {n_minibatches = 4, gamma = 0.6}
		[grid]
		"regulator.meta_trust.eta_up" = [0.1, 0.2]
		env.id = ["CartPole-v1", "Pendulum-v1"]`, "ppo.n_epochs=9")
	var got []string
	for _, arm := range arms {
		got = append(got, fmt.Sprintln(arm.Name, arm.Baseline, arm.Cell, *arm.FailureBelow))
	}
	wantEqual(t, strings.Join(got[:5], ""), `plain plain map[env.id:CartPole-v1 regulator.meta-trust.eta_up:0.1] 100
trust plain map[env.id:CartPole-v1 regulator.meta-trust.eta_up:0.1] 100
plain plain map[env.id:Pendulum-v1 regulator.meta-trust.eta_up:0.1] -500.5
trust plain map[env.id:Pendulum-v1 regulator.meta-trust.eta_up:0.1] -500.5
plain plain map[env.id:CartPole-v1 regulator.meta-trust.eta_up:0.2] 100
`)
	common := "preset = 'sb3'\nseed = 5\nenv.id = 'Pendulum-v1'\nppo.n_epochs = 9\n"
	wantEqual(t, arms[6].Config, mustResolve(t, common+"seeds = 7\nppo.batch_size = 32\nppo.gamma = 0.5"))
	wantEqual(t, arms[7].Config, mustResolve(t, common+"seeds = 3\nppo.batch_size = 512\nppo.gamma = 0.6\nregulator = {kind = 'meta-trust', eta_up = 0.2}"))
}

func TestTheSeedsFlagIsForEveryArm(t *testing.T) {
	for _, arm := range mustStudy(t, "seeds = 7\n"+twoArms+"seeds = 3", "seeds=2") {
		wantEqual(t, arm.Config.Seeds, 2)
	}
}

func TestAnArmMayTurnOffWhatTheBaseHas(t *testing.T) {
	arms := mustStudy(t, `base = {env.corruption.scale = 3, regulator = {kind = "meta-trust", eta_up = 0.5}}
		arm = [{name = "on"}, {name = "off", regulator = [], env.corruption.kind = "none", published = {source = "T", mean = 1}}]`)
	wantEqual(t, []any{arms[0].Config.Env.Corruption.Scale, arms[0].Config.Regulators[0].Settings["eta_up"]}, []any{3.0, 0.5})
	wantEqual(t, arms[1].Config, mustResolve(t, "seeds = 10"))
	wantEqual(t, arms[1].Published, []results.Published{{Source: "T", Figures: map[string]float64{"mean": 1}}})
}

func TestTheDigestFollowsWhatTheStudyChose(t *testing.T) {
	digest := func(file string, sets ...string) string { return mustStudy(t, file, sets...)[1].Chosen }
	plain := digest(twoArms + "ppo.gamma = 0.9")
	wantEqual(t, digest("seeds = 99\n"+twoArms+"ppo = {gamma = 9e-1} # the same", "threads=1", "backend=cpu"), plain)
	for _, other := range []string{twoArms, twoArms + "ppo.gamma = 0.8", twoArms + "ppo.gamma = 0.9\nenv.corruption = {}",
		strings.Replace(twoArms, "meta-trust", "elastic", 1) + "ppo.gamma = 0.9"} {
		if digest(other) == plain {
			t.Errorf("%q has the same digest", other)
		}
	}
}

func TestStudyErrorsNameTheLineAndTheKey(t *testing.T) {
	wide := "[" + strings.Join(strings.Fields("1 2 3 4 5 6 7 8 9 10"), ",") + "]\n"
	var huge strings.Builder
	for i := range 40 {
		fmt.Fprintf(&huge, "key%d = %s", i, wide)
	}
	for _, c := range []struct{ file, start, phrase string }{
		{"", "run.toml: a study needs an [[arm]]", ""},
		{"steps = 5\n" + twoArms, "run.toml:1: steps: unknown key", "[base]"},
		{"[[arms]]\nname = 'a'", "run.toml:1: arms: unknown key", "did you mean arm?"},
		{"arm = ['a']", "run.toml:1: arm: must hold tables", ""},
		{"[[base]]\n" + twoArms, "run.toml:1: base: must be one table", ""},
		{"[base]\nbaseline = 'plain'\n" + twoArms, "run.toml:2: baseline: is a key of the study", ""},
		{"baseline = 'plane'\n" + twoArms, "run.toml:1: baseline: no arm is named", `"plain"`},
		{"comparable = ['ppo.gamma']\n" + twoArms, "run.toml:1: comparable: takes env.id", `"ppo.gamma"`},
		{"comparable = 'eval.options.bonsu'\n" + twoArms, "run.toml:1: comparable: no arm has the option", "env.options.bonsu"},
		{twoArms + "comparable = ['env.id']", "run.toml:6: comparable: is a key of the study", ""},
		{"seeds = 0\n" + twoArms, `arm "plain": run.toml:1: seeds: must be`, ""},
		{"failure_below = {CartPol = 1}\n" + twoArms, "run.toml:1: failure_below.CartPol:", "CartPole-v1"},
		{"failure_below = nan\n" + twoArms, "run.toml:1: failure_below: must be a finite", ""},
		{twoArms + "ppo.gama = 1", `arm "trust": run.toml:6: ppo.gama: unknown key`, "ppo.gamma"},
		{twoArms + "seed = 4", "run.toml:6: arm.seed: is the same for every arm", ""},
		{twoArms + "eval.episodes = 0", "run.toml:6: eval.episodes: a study compares", ""},
		{twoArms + "also_against = 'plain'", "run.toml:6: arm.also_against:", "already"},
		{twoArms + "published = {men = 1}", "run.toml:6: arm.published.men: unknown key", "cvar20"},
		{twoArms + "[[arm]]\nsteps = 5", "run.toml:6: arm: needs a name", ""},
		{twoArms + "[[arm]]\nname = 'plain '", "run.toml:7: arm.name:", "run.toml:1"},
		{twoArms + "[[arm]]\nname = \"a\\u001b\"", "run.toml:7: arm.name: must be one line", ""},
		{twoArms + "[grid]\nsteps = 5", "run.toml:7: grid.steps: must be a list", ""},
		{twoArms + "[grid]\nsteps = [1000, 1e3]", "run.toml:7: grid.steps: has", "twice"},
		{twoArms + "[grid]\nseed = [1, 2]", "run.toml:7: grid.seed: is the same in every cell", ""},
		{twoArms + "[grid]\n'ppo.gamma' = [0.5, 2]", `arm "plain": run.toml:7: ppo.gamma: must be from 0 to 1`, ""},
		{twoArms + "[grid]\n'regulator.elastic.weight' = [0.5]", "run.toml:7: regulator.elastic.weight: no arm has", ""},
		{twoArms + "steps = 5\n[grid]\nsteps = [7]", "run.toml:8: steps: is also set by the arm", "run.toml:6"},
		{twoArms + "ppo.n_minibatches = 4\n[grid]\n'ppo.batch_size' = [8]", "run.toml:8: ppo.batch_size: is also set by the arm", ""},
		{twoArms + "[grid]\nenv.id = ['CartPole-v1', 'cartpole_v1']", "run.toml:7: grid.env.id: has", "twice"},
		{twoArms + "baselin = 'plain'", `arm "trust": run.toml:6: baselin: unknown key`, "an arm's baseline"},
		{twoArms + "[grid]\n" + huge.String(), "run.toml:6: grid:", "limit of 10000"},
		{"seeds = 50_001\n" + twoArms + "[grid]\nsteps = " + wide, "run.toml:", "limit of 1000000 runs"},
	} {
		_, _, err := study(c.file)
		if err == nil || !strings.HasPrefix(err.Error(), c.start) || !strings.Contains(err.Error(), c.phrase) {
			t.Errorf("%.200q: got %v, want %q and %q", c.file, err, c.start, c.phrase)
		}
	}
}

func TestStudyWarnings(t *testing.T) {
	_, warnings, err := study("failure_below = {CartPole-v1 = 1}\n" + twoArms + "env.id = 'Acrobot-v1'\n[grid]\nsteps = [1, 2]")
	if err != nil || len(warnings) != 1 {
		t.Fatalf("%v, %q", err, warnings)
	}
	for i, phrase := range []string{"no threshold for Acrobot-v1"} {
		if !strings.Contains(warnings[i], phrase) {
			t.Errorf("%q lacks %q", warnings[i], phrase)
		}
	}
}

func TestFlagsNeverBlurArmsOrCellsSilently(t *testing.T) {
	_, _, err := study(twoArms+"[grid]\nsteps = [1, 2]", "steps=5")
	wantError(t, err, "--set: steps: would make the cells", "run.toml:7")
	_, warnings, _ := study(twoArms+"ppo.gamma = 0.5", "ppo.gamma=0.6")
	wantEqual(t, warnings, []string{`--set: ppo.gamma: replaces what the arm "trust" sets at run.toml:6`})
}

func TestARegulatorsSettingsGoWhereItIsOn(t *testing.T) {
	for _, arms := range [][]Arm{
		mustStudy(t, twoArms, "regulator.meta-trust.eta_up=0.5"),
		mustStudy(t, "arm.name = 'a'\n[grid]\n'regulator.meta-trust.eta_up' = [0.5]\nregulator = [[], ['meta-trust']]"),
	} {
		wantEqual(t, []any{len(arms[0].Config.Regulators), arms[1].Config.Regulators[0].Settings["eta_up"]}, []any{0, 0.5})
	}
}

func TestACellDoesNotDependOnItsSpelling(t *testing.T) {
	arms := mustStudy(t, twoArms+"[grid]\nsteps = [1e6]\nenv.id = ['pendulum_v1']\nnetwork.hidden = [[8.0]]")
	wantEqual(t, arms[0].Cell, map[string]any{"steps": int64(1e6), "env.id": "Pendulum-v1", "network.hidden": []any{int64(8)}})
}
