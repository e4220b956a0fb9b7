package settings

import (
	"regexp"
	"strings"
	"testing"

	"github.com/rltrain/rltrain/engine/config"
)

// earlierText is a config as the first release printed it.
func earlierText(c config.Config) string {
	later := regexp.MustCompile(`(?m)^(reward_normalizer|reward_gamma|rescale_actions|action_mask|seed_bits|#) .*\n`)
	return later.ReplaceAllString(string(Format(c)), "")
}

func withoutNewKeys(t *testing.T, c config.Config) config.Config {
	t.Helper()
	return reopened(t, earlierText(c))
}

func TestAnEarlierConfigRepeatsItsRunInANewFolder(t *testing.T) {
	newKeys := func(file string, sets ...string) []any {
		t.Helper()
		c, err := Resolve(swinging(file, sets...))
		wantEqual(t, err, nil)
		return []any{c.Env.RewardNormalizer, c.Env.RewardGamma, c.Env.RescaleActions, c.Env.SeedBits, c.Env.ActionMask}
	}
	const own = "env.id = 'gym:Swing-v0'\n"
	for _, preset := range []string{"tuned", "sb3", "cleanrl"} {
		wantEqual(t, newKeys(earlierText(stored(t, own+"preset = "+quote(preset)))), []any{"sb3", 0.0, false, 32, "auto"})
	}
	file := earlierText(stored(t, own))
	wantEqual(t, newKeys(file, "env.rescale_actions=true"), []any{"sb3", 0.0, true, 32, "auto"})
	wantEqual(t, newKeys(file, "env.id=gym:Other-v0"), []any{"sb3", 0.0, true, 31, "auto"})
	wantEqual(t, newKeys(strings.Replace(file, "n_epochs", "# n_epochs", 1)), []any{"sb3", 0.0, true, 31, "auto"})
	wantRefusal(t, swinging(file, "preset=sb3"), "--set: preset: has no effect")

	// That release printed values that it did not read.
	mustResolve(t, strings.Replace(earlierText(mustResolve(t, tabular)), `"tuned"`, `"sb3"`, 1))
	mustResolve(t, strings.Replace(earlierText(mustResolve(t, "env.corruption.kind = 'flip'")), "scale = 10.0", "scale = 3.0", 1))
}

// again gives the error of a train command into a run's folder.
func again(run config.Config, s Sources) error {
	s.Stored = &run
	wanted, err := Resolve(s)
	if err != nil {
		return err
	}
	return CheckContinue(run, wanted)
}

func TestARemovedKeyIsAChange(t *testing.T) {
	const base = "env.id = 'Pendulum-v1'\n"
	for removed, name := range map[string]string{
		"ppo.gamma = 0.5": "ppo.gamma", "preset = 'sb3'": "preset", "env.options.g = 3": "env.options.g", "[env.corruption]": "env.corruption.kind",
		"[[regulator]]\nkind = 'elastic'": "regulator", "eval.options.g = 3": "eval.options", "ppo.n_minibatches = 1": "ppo.batch_size",
		"env.max_episode_steps = 9": "env.max_episode_steps", "init_from = 'a'": "init_from",
	} {
		run := stored(t, base+removed)
		for _, run := range []config.Config{run, withoutNewKeys(t, run)} {
			wantError(t, again(run, sources(base)), "", name+": the run has")
			wantEqual(t, again(run, sources(base+removed)), nil)
		}
	}
	wantError(t, again(stored(t, "env = {id = 'gym:Swing-v0', options.a = 1}"), swinging("env.id = 'gym:Swing-v0'")), "env.options: the run has")
	wantError(t, again(stored(t, "[[regulator]]\nkind = 'elastic'\nbeta = 0.5"), sources("regulator = 'elastic'")), "regulator.elastic.beta")
	wantEqual(t, again(stored(t, "threads = 3\ncheckpoint.every = '1s'"), sources("")), nil)
}

func TestARunStoredWithoutAKeyGoesOnAsItWasTrained(t *testing.T) {
	const own = "env.id = 'gym:Swing-v0'\n"
	for _, preset := range []string{"tuned", "sb3", "cleanrl"} {
		old := stored(t, own+"preset = 'sb3'") // which was "tuned" too
		if preset == "cleanrl" {
			old = stored(t, own+"preset = 'cleanrl'")
		}
		old.Preset = preset
		old = withoutNewKeys(t, old)
		env := old.Env
		wantEqual(t, []any{env.RewardNormalizer, env.RewardGamma, env.RescaleActions, env.ActionMask, env.SeedBits}, []any{"sb3", 0.0, false, "none", 32})

		// Once resumed, it is stored with the keys.
		for _, run := range []config.Config{old, reopened(t, string(Format(old)))} {
			s := swinging(own, "preset="+preset)
			wantEqual(t, again(run, s), nil)
			loaded, _ := Resolve(s)
			got, err := Continue(run, loaded)
			wantEqual(t, []any{got, err}, []any{run, nil})

			loaded, _ = Resolve(swinging(own, "preset="+preset, "env.seed_bits=31"))
			_, err = Continue(run, loaded)
			wantError(t, err, "env.seed_bits: the run has 32")
		}
	}
	masked := gymConfig(t, "")
	masked.Env.Spaces = strings.TrimSuffix(masked.Env.Spaces, "}") + `,"masked":true}`
	wantEqual(t, withoutNewKeys(t, masked).Env.ActionMask, "info")
}

func TestARunKeepsTheRoundingOfItsBounds(t *testing.T) {
	s := swinging("env.id = 'gym:Swing-v0'")
	loaded, _ := Resolve(s)
	run := reopened(t, strings.Replace(string(Format(loaded)), `"high":[2]`, `"high":[2.0000002]`, 1))
	if run.Env.Spaces == loaded.Env.Spaces {
		t.Fatal("the bound is unchanged")
	}
	continued, err := Continue(run, loaded)
	wantEqual(t, []any{continued.Env.Spaces, err, again(run, s)}, []any{run.Env.Spaces, nil, nil})
	played, err := ResolveEval(run, nil, swing, nil)
	key, _, _ := ChangedMeaning(&run, &loaded)
	wantEqual(t, []any{played.Env.Spaces, err, key}, []any{run.Env.Spaces, nil, ""})
}

func TestAFineTunedRunContinuesWithOrWithoutItsOrigin(t *testing.T) {
	s := sources("init_from = 'a'")
	s.Origin = new(stored(t, everyKey))
	tuned, err := Resolve(s)
	wantEqual(t, err, nil)
	run := reopened(t, string(Format(tuned)))
	wantEqual(t, again(run, s), nil)
	wantEqual(t, again(run, sources("init_from = 'a'")), nil)
}

func TestOnlyACommandThatNamesNoSettingResumes(t *testing.T) {
	short, usual := stored(t, "steps = 100\nppo.gamma = 0.5"), stored(t, "ppo.gamma = 0.5")
	for _, c := range []struct {
		run            config.Config
		sets           string
		finished, want bool
	}{
		{short, "backend=cpu threads=1", true, true},
		{short, "steps=200", true, true},
		{short, "steps=100", true, false},
		{short, "steps=200 seed=1", true, false},
		{usual, "", false, true},
		{usual, "", true, false},
	} {
		s := Sources{Stored: &c.run, Overrides: sources("", strings.Fields(c.sets)...).Overrides}
		if s.OnlyResumes(c.finished) != c.want {
			t.Errorf("%q on a run of %d steps: want %v", c.sets, c.run.Steps, c.want)
		}
	}
}

// Runs hold this line, so every later release must read it.
func TestTheRecordOfChangesStillReads(t *testing.T) {
	run := reopened(t, "ppo.gamma = 0.5\nppo.n_epochs = 77\n\n# Changed from the preset: ppo.gamma\n")
	wantEqual(t, again(run, sources("ppo.gamma = 0.5")), nil)
	wantError(t, again(run, sources("")), "ppo.gamma: the run has 0.5")
}
