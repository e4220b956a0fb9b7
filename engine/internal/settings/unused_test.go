package settings

import (
	"cmp"
	"strings"
	"testing"

	"github.com/rltrain/rltrain/engine/config"
)

const plainPendulum = "preset = 'sb3'\nenv.id = 'Pendulum-v1'\n"

func TestAChosenValueThatNoRunReadsIsRefused(t *testing.T) {
	for _, c := range []struct{ file, set, reason string }{
		{tabular, "steps=1000000", "q.episodes sets its length"},
		{tabular, "ppo.gamma=0.99", "q-learning"},
		{tabular, "env.normalize_obs=true", "q-learning"},
		{tabular, "preset='sb3'", "q-learning"},
		{tabular + "regulator = 'reflection'\n", "q.epsilon_min=0.5", "reflection"},
		{plainPendulum, "q.alpha=0.5", "ppo"},
		{plainPendulum, "env.clip_obs=5", "env.normalize_obs"},
		{plainPendulum, "env.clip_reward=5", "env.normalize_reward"},
		{plainPendulum, "env.reward_gamma=0.9", "env.normalize_reward"},
		{plainPendulum, "env.reward_normalizer='gymnasium'", "env.normalize_reward"},
		{plainPendulum, "env.action_mask='info'", "gym:"},
		{plainPendulum, "env.timeout='5s'", "gym:"},
		{plainPendulum + "init_from = 'a'\n", "network.log_std_init=-1", "init_from"},
		{plainPendulum + "algorithm = 'sac'\ninit_from = 'a'\n", "sac.initial_ent_coef=0.1", "init_from"},
		{plainPendulum + "env.corruption.kind = 'flip'\n", "env.corruption.scale=2", "flip"},
		{"", "network.log_std_init=-1", "discrete"},
		{"", "env.rescale_actions=true", "discrete"},
		{tabular, "env.options.window_radius=3", `observation = "position"`},
		{"env.id = 'Maze-Static-v0'\n", "env.options.max_flips=5", "change_every = 0"},
		{"env.id = 'Maze-Static-v0'\n", "eval.options.goal_move_probability=1", "change_every = 0"},
	} {
		name, _, _ := strings.Cut(c.set, "=")
		wantRefusal(t, sources(c.file, c.set), "--set: "+name+": has no effect", c.reason)
		wantRefusal(t, sources(c.file+c.set), "run.toml:", name+": has no effect", c.reason)
	}
	wantRefusal(t, sources("regulator = 'reflection'", "regulator.reflection.replay_batch=8"), "--set: regulator.reflection.replay_batch: has no effect", "ppo")
	wantRefusal(t, sources(tabular+"[[regulator]]\nkind = 'confidence'\nmax_entropy = 1"), "run.toml:", "max_entropy: has no effect", "q-learning")
	printed := string(Format(mustResolve(t, plainPendulum)))
	wantRefusal(t, sources(strings.Replace(printed, "clip_obs = 10.0", "clip_obs = 5.0", 1)), "run.toml:", "env.clip_obs: has no effect")
	wantRefusal(t, sources(printed, "preset=cleanrl"), "--set: preset: has no effect", "sets every key")
	wantRefusal(t, sources("steps = 5", "algorithm=q-learning", "env.id=Maze-Static-v0"), "run.toml:1: steps: has no effect")
	wantRefusal(t, sources("env.corruption.kind = 'none'", "env.corruption.probability=0.2"), "--set: env.corruption.probability: has no effect")
}

func TestSwitchingAFeatureOffIsLegalAndSoIsWhatItPrints(t *testing.T) {
	for _, s := range []Sources{
		sources(everyKey, "env.normalize_obs=false", "env.normalize_reward=false", "env.corruption.kind=none"),
		sources(plainPendulum + "env.normalize_obs = false\nenv.clip_obs = 5"),
		sources(plainPendulum+"network.log_std_init = -1", "init_from=a"),
		sources(plainPendulum+"network.log_std_init = -1", "env.id=CartPole-v1"),
		sources(plainPendulum+"env.corruption.scale = 2", "env.corruption.kind=drop"),
		sources(tabular+"q.epsilon_min = 0.5", "regulator=reflection"),
		sources(tabular, "env.normalize_obs=false"),
		sources("env = {id = 'Maze-Dynamic-v0', options.max_flips = 5}", "env.options.change_every=0"),
		sources("env = {id = 'Maze-Dynamic-v0', options.max_flips = 5}", "env.id=Maze-Static-v0"),
		sources("env = {id = 'Maze-Static-v0', options.max_flips = 5}\neval.options.change_every = 9"),
		sources(tabular+"[[regulator]]\nkind = 'reflection'\nreplay_batch = 8", "algorithm=ppo"),
		sources(string(Format(mustResolve(t, "preset = 'sb3'\nenv = {id = 'Maze-Static-v0', options.observation = 'local'}"))), "algorithm=q-learning"),
	} {
		if !checkAny(t, s) {
			_, err := Resolve(s)
			t.Errorf("%v: %v", s.Overrides, err)
		}
	}
}

func TestAStudyRefusesOnlyWhatNoArmReads(t *testing.T) {
	const arms = "[base]\nenv.clip_obs = 5\n[[arm]]\nname = 'plain'\n[[arm]]\nname = 'other'\n"
	unused := func(file string) error {
		s, _, err := study(file)
		return cmp.Or(err, s.Unused)
	}
	wantEqual(t, unused(arms+"env.normalize_obs = true"), nil)
	wantError(t, unused(arms), "run.toml:2: env.clip_obs: has no effect")
	wantError(t, unused(arms+"env.normalize_obs = true\nq.alpha = 0.5"), "run.toml:8: q.alpha: has no effect")
}

func TestWorkloadsShareAnOverrideThatOneOfThemReads(t *testing.T) {
	discrete, continuous := sources("", "network.log_std_init=-1"), sources(plainPendulum, "network.log_std_init=-1")
	_, err := ResolveEach(discrete, continuous)
	wantEqual(t, err, nil)
	_, err = ResolveEach(discrete, discrete)
	wantError(t, err, "--set: network.log_std_init: has no effect")
}

func TestAProgramsChangeMustHaveAnEffect(t *testing.T) {
	c := mustResolve(t, tabular)
	c.Steps = 5
	_, err := Validate(c, nil)
	wantError(t, err, "steps: has no effect")

	c = mustResolve(t, plainPendulum)
	c.Env.ClipObs = 5
	_, err = Validate(c, nil)
	wantError(t, err, "env.clip_obs: has no effect")

	c = mustResolve(t, everyKey)
	c.Env.NormalizeObs, c.Env.RewardNormalizer, c.Env.ActionMask, c.Env.SeedBits = false, "", "", 0
	_, err = Validate(c, nil)
	wantEqual(t, err, nil)
}

func TestAProgramCannotKeepAnotherPresetsValues(t *testing.T) {
	for start, change := range map[string]func(*config.Config){
		"preset: was changed": func(c *config.Config) { c.Preset = "sb3" },
		"env.id: was changed": func(c *config.Config) { c.Env.ID = "Pendulum-v1" },
		"":                    func(c *config.Config) { c.Seeds, c.PPO.Gamma, c.Preset = 4, 0.5, "Tuned" },
	} {
		c := mustResolve(t, "")
		change(&c)
		valid, err := Validate(c, nil)
		wantEqual(t, err, nil)
		if err = CheckNew(valid, nil); start == "" {
			wantEqual(t, err, nil)
		} else {
			wantError(t, err, start, "LoadConfig")
		}
	}
}

func TestAProgramCannotKeepTheLimitOfOtherOptions(t *testing.T) {
	c, _ := Resolve(swinging("env.id = 'gym:Swing-v0'"))
	c.Env.Options["horizon"] = int64(500)
	wantError(t, CheckNew(c, swing), "env.max_episode_steps: is still 77", "500")
	c.Env.MaxEpisodeSteps = 90
	wantEqual(t, CheckNew(c, swing), nil)

	_, tuned, _ := elsewhere(stored(t, "env = {id = 'gym:Swing-v0', max_episode_steps = 9}"))
	wantEqual(t, CheckNew(tuned, swing), nil)
}

func TestAllErrorsComeAtOnce(t *testing.T) {
	wantRefusal(t, sources("ppo.gama = 1\nseeds = 0\nenv.clip_obs = 5\neval = {episodes = 0, every = 5}\n[[regulator]]\nkind = 'brake'", "network.hidden=3"), "",
		"run.toml:1: ppo.gama", "run.toml:2: seeds", "run.toml:3: env.clip_obs", "run.toml:4: eval.every", "run.toml:6: regulator.kind", "--set: network.hidden")

	wantRefusal(t, sources(tabular, "backend=cuda", "env.corruption.kind=flip", "regulator=elastic"), "", "CPU only", "remove the table", "cannot steer")

	// Options are not judged for an environment that is unknown.
	_, err := Resolve(sources("env.id = 'Pendulm-v1'\nenv.options.g = 3\nseeds = 0"))
	wantEqual(t, strings.Count(err.Error(), "run.toml:"), 2)
	wantRefusal(t, asking(sources("seeds = 0\nenv.options.a = inf", "env.id="+warehouse)), "", "run.toml:1: seeds", "run.toml:2: env.options.a")
}
