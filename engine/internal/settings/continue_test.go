package settings

import (
	"testing"

	"github.com/rltrain/rltrain/engine/config"
)

// carryOn does what a command does when its --out holds a run.
func carryOn(t *testing.T, stored config.Config, file string, sets ...string) (config.Config, error) {
	t.Helper()
	s := sources(file, sets...)
	s.Stored, s.Resume = &stored, file == ""
	wanted, err := Resolve(s)
	if err != nil {
		return wanted, err
	}
	return wanted, CheckContinue(stored, wanted)
}

func reopened(t *testing.T, text string) config.Config {
	t.Helper()
	c, err := ResolveStored(&File{Name: "config.toml", Data: []byte(text)})
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestTheSameCommandContinues(t *testing.T) {
	for _, file := range []string{
		"", everyKey, "ppo.n_minibatches = 3", "ppo.batch_size = 1e9", "env.id = 'acrobot_v1'", "[env.corruption]",
		"env.corruption = {kind = 'none', probability = 0.1}", "regulator = 'Meta_Trust'",
	} {
		stored := mustResolve(t, file)
		for _, again := range []string{file, "", string(Format(stored))} {
			got, err := carryOn(t, stored, again)
			if err != nil {
				t.Errorf("%q after %q: %v", again, file, err)
			}
			wantEqual(t, got, stored)
		}
	}
}

func TestNewDefaultsDoNotDisturbAStoredRun(t *testing.T) {
	const file = "[[regulator]]\nkind = 'meta-trust'"
	stored := mustResolve(t, file)
	stored.PPO.NEpochs, stored.Env.MaxEpisodeSteps, stored.Regulators[0].Settings["beta"] = 77, 123, 0.75
	stored.Defaults.Values["ppo.n_epochs"], stored.Defaults.Values[limitKey], stored.Defaults.Values["regulator.meta-trust.beta"] = "77", "123", "0.75"
	stored = reopened(t, string(Format(stored)))
	got, err := carryOn(t, stored, file)
	if err != nil {
		t.Fatal(err)
	}
	wantEqual(t, got, stored)
}

func TestEveryChangeButBackendAndThreadsIsRefusedByName(t *testing.T) {
	stored := mustResolve(t, everyKey)
	// A valid other value for each key.
	other := mustResolve(t, "", "preset=sb3", "env.id=Pendulum-v1", "env.corruption={}", "regulator=kl-adaptive,elastic")
	values := map[string]string{}
	for _, e := range entriesOf(stored) {
		values[e.key] = literal(e.value)
	}
	changed := 0
	for _, e := range entriesOf(other) {
		if literal(e.value) == values[e.key] {
			continue
		}
		changed++
		_, err := carryOn(t, stored, "", e.key+"="+literal(e.value))
		if e.key != "backend" && e.key != "threads" {
			wantError(t, err, e.key+": the run has "+values[e.key])
		} else if err != nil {
			t.Error(err)
		}
	}
	if changed < 40 {
		t.Errorf("only %d keys were changed", changed)
	}

	for set, name := range map[string]string{
		"env.id=Acrobot-v1": "env.id", "regulator=none": "regulator", "regulator=elastic": "regulator",
		"env.corruption.kind=none": "env.corruption.kind", "ppo.n_minibatches=2": "ppo.batch_size",
	} {
		_, err := carryOn(t, stored, "", set)
		wantError(t, err, name+": the run has")
	}
	_, err := carryOn(t, stored, "", "seed=8", "ppo.gamma=0.5")
	wantError(t, err, "seed: the run has 7 and cannot continue with 8", "\nppo.gamma: the run has 0.9 and cannot continue with 0.5")
}

func TestCorruptionCannotBeAddedToARun(t *testing.T) {
	for _, set := range []string{"env.corruption.kind=flip", "env.corruption.probability=0.3", "env.corruption={}"} {
		_, err := carryOn(t, mustResolve(t, ""), "", set)
		wantError(t, err, `env.corruption.kind: the run has "none"`)
	}
}

func TestStepsMayGrowUnlessSomethingIsSpreadOverThem(t *testing.T) {
	const base = "preset = 'sb3'\nsteps = 10_000\n"
	for file, obstacle := range map[string]string{
		"":                                       "",
		"eval.every = 1000":                      "",
		"regulator = 'meta-trust'":               "",
		"env.corruption.probability = 0.3":       "",
		"ppo.lr_schedule = 'cosine'":             "ppo.lr_schedule",
		"ppo.clip_range_schedule = 'linear'":     "ppo.clip_range_schedule",
		"env.corruption.final_probability = 0.9": "env.corruption.final_probability",
		"env.corruption.window = [0, 0.5]":       "env.corruption.window",
	} {
		stored := mustResolve(t, base+file)
		got, err := carryOn(t, stored, base+file, "steps=20000")
		if obstacle != "" {
			wantError(t, err, "steps: the run has 10000", obstacle+" depends on it")
		} else if err != nil || got.Steps != 20_000 {
			t.Errorf("%q: got %d steps and the error %v", file, got.Steps, err)
		}
		_, err = carryOn(t, stored, base+file, "steps=5000")
		wantError(t, err, "steps: the run has 10000 and cannot continue with 5000")
	}
}

// Evaluation may play a stored policy in another environment.
func TestAnotherEnvironmentBringsItsOwnLimitAndOptions(t *testing.T) {
	stored := mustResolve(t, everyKey)
	stored.Env.MaxEpisodeSteps, stored.Env.Options["g"] = 200, 10.0
	got, err := ResolveEval(stored, sources("", "env.id=MountainCarContinuous-v0").Overrides, nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	wantEqual(t, []any{got.Env.MaxEpisodeSteps, got.Env.Options, got.PPO}, []any{999, map[string]any{"goal_velocity": 0.0}, stored.PPO})
}
