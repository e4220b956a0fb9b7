package settings

import (
	"strings"
	"testing"
)

func TestFileErrorsNameTheLineAndTheKey(t *testing.T) {
	for _, c := range []struct{ file, start, phrase string }{
		// Unknown keys.
		{"\n[ppo]\ngamma = 0.9\nlearning_rat = 1", "run.toml:4: ppo.learning_rat: unknown key", "did you mean ppo.learning_rate?"},
		{"learning_rate = 1", "run.toml:1: learning_rate: unknown key", "did you mean ppo.learning_rate?"},
		{"[ppo]\nn_envs = 4", "run.toml:2: ppo.n_envs: unknown key", "did you mean env.n_envs?"},
		{"[ppo]\nsteps = 4", "run.toml:2: ppo.steps: unknown key", "steps, which goes above the first [table]?"},
		{"[PPO]\ngamma = 0.9", "run.toml:2: PPO.gamma: unknown key", "did you mean ppo.gamma?"},
		{"[networks]\nhidden = [8]", "run.toml:2: networks.hidden: unknown key", "did you mean network.hidden?"},
		{"a2c.gamma = 0.9", "run.toml:1: a2c.gamma: unknown key", "not supported"},
		{"steps = !!float 2e4", "run.toml:1: not valid TOML", "write only 2e4"},
		{"policy_kwargs = dict(net_arch=[64])", "run.toml:1: not valid TOML", "network.hidden"},
		{"algorithm = 'dqn'\ndqn.train_freq = [4, 'step']", "run.toml:2: dqn.train_freq: must be", "write only 4"},
		{"train_freq = (1, 'episode')", "run.toml:1: not valid TOML", "by the episode is not supported"},
		{"algorithm = 'dqn'\ndqn.log_std_init = -3", "run.toml:2: dqn.log_std_init: unknown key", "network.log_std_init, which has no effect"},
		{"sac.gamma = 0.9", "run.toml:1: sac.gamma: has no effect", `"ppo"`},
		{"algorithm = 'dqn'\nlearning_rate = 0.9", "run.toml:2: learning_rate: unknown key", "dqn.learning_rate"},
		{"algorithm = 'dqn'\n[dqn]\nlr = 0.9", "run.toml:3: dqn.lr: unknown key", "use dqn.learning_rate"},
		{"algorithm = 'dqn'\ndqn.n_epochs = 9", "run.toml:2: dqn.n_epochs: unknown key", "not supported by dqn, but by ppo"},
		{"algorithm = 'sac'\nenv.id = 'Pendulum-v1'\nsac.ent_coef = 'auto_0.1'", "run.toml:3: sac.ent_coef: must be a number", "initial_ent_coef = 0.1"},
		{"[eval]\nsteps = 3", "run.toml:2: eval.steps: unknown key", "not supported for evaluation alone; did you mean steps"},
		{"\n[weather]", "run.toml:2: weather: unknown key", "not supported"},
		{"ppo = {gamma = 0.9, gama = 1}", "run.toml:1: ppo.gama: unknown key", "did you mean ppo.gamma?"},
		{"[[ppo]]\ngamma = 0.9", "run.toml:1: ppo: is a table", "ppo.n_steps"},
		{"env.id = 'Pendulum-v1'\nenv.options.gravity = 9", "run.toml:2: env.options.gravity: unknown key", "Pendulum-v1 has g"},
		{"env.id = 'Acrobot-v1'\nenv.options.g = 9", "run.toml:2: env.options.g: unknown key", "Acrobot-v1 has"},

		// Wrong types and values.
		{"steps = 1.5", "run.toml:1: steps: must be a whole number", "not 1.5"},
		{"steps = 2020-01-01", "run.toml:1: steps: must be a whole number", "not 2020-01-01"},
		{"seeds = '4'", "run.toml:1: seeds: must be a whole number", "leave out the quotes"},
		{"ppo.gamma = 99", "run.toml:1: ppo.gamma: must be from 0 to 1", "not 99"},
		{"ppo.gamma = true", "run.toml:1: ppo.gamma: must be a number", "not true"},
		{"ppo.gamma = {}", "run.toml:1: ppo.gamma: must be a number", "not a table"},
		{"ppo.ent_coef = -1", "run.toml:1: ppo.ent_coef: must be at least 0", "not -1"},
		{"ppo.max_grad_norm = 0", "run.toml:1: ppo.max_grad_norm: must be finite and above 0", "for no limit"},
		{"env.normalize_obs = 1", "run.toml:1: env.normalize_obs: must be true or false", "not 1"},
		{"network.hidden = 64", "run.toml:1: network.hidden: must be a list", "[64, 64]"},
		{"\nnetwork.hidden = [\n64,\n0]", "run.toml:2: network.hidden: each width must be", "not 0"},
		{"network.activation = 'tahn'", "run.toml:1: network.activation: must be one of tanh, relu", `did you mean "tanh"?`},
		{"env.id = 'CartPole'", "run.toml:1: env.id: must be one of", `did you mean "CartPole-v1"?`},
		{"env.corruption.window = [0.5, 0.5]", "run.toml:1: env.corruption.window: must be two rising", "not [0.5, 0.5]"},
		{"checkpoint.every = 60", "run.toml:1: checkpoint.every: must be a duration", `"60s"`},
		{"checkpoint.every = '-1s'", "run.toml:1: checkpoint.every: must be a duration", `not "-1s"`},

		// Rules that span keys.
		{"ppo.batch_size = 8\nppo.n_minibatches = 2", "run.toml:2: ppo.n_minibatches", "ppo.batch_size at run.toml:1"},
		{"ppo.n_minibatches = 1e6", "run.toml:1: ppo.n_minibatches", "env.n_envs * ppo.n_steps"},
		{"ppo.batch_size = 1", "run.toml:1: ppo.batch_size", "ppo.normalize_advantage"},
		{"preset = 'sb3'\nppo.n_steps = 1", "run.toml:2: ppo.n_steps", "ppo.normalize_advantage"},
		{"env.n_envs = 1e7\nppo.n_steps = 1e9", "run.toml:2: ppo.n_steps", "env.n_envs * ppo.n_steps is a rollout of 10000000000000000"},
		{"steps = 1e12\nenv.n_envs = 1\nppo.n_steps = 2", "run.toml:1: steps", "500000000000 iterations"},
		{"eval.episodes = 0\neval.every = 100", "run.toml:2: eval.every", "eval.episodes = 0"},

		// Regulators.
		{"[[regulator]]\nkind = 'metatrust'", "run.toml:2: regulator.kind", `did you mean "meta-trust"?`},
		{"[[regulator]]\nkind = 'elastic'\n[[regulator]]", "run.toml:3: regulator", "needs a kind"},
		{"\nregulator = [{beta = 1}]", "run.toml:2: regulator", "needs a kind"},
		{"[[regulator]]\nkind = 'elastic'\n[[regulator]]\nkind = 'Elastic'", "run.toml:4: regulator.kind", "named twice"},
		{"[[regulator]]\nkind = 'elastic'\n[[regulator]]\nkind = 'meta-trust'\nbeta = 2", "run.toml:5: regulator.meta-trust.beta", "from 0 to 1"},
		{"[[regulator]]\nkind = 'meta-trust'\neta_upp = 1", "run.toml:3: regulator.meta-trust.eta_upp", "did you mean eta_up?"},
		{"[[regulator]]\nkind = 'meta-trust'\nwindow = 1.5", "run.toml:3: regulator.meta-trust.window", "whole number"},
		{"[[regulator]]\nkind = 'elastic'\nseeds = 4", "run.toml:3: regulator.elastic.seeds", "above the first [table]"},
		{"[[regulator]]\nkind = 'elastic'\nmax_scale = 0.1", "run.toml:1: regulator.elastic.min_scale", "above max_scale"},
		{"\n[[regulator]]\nkind = 'elastic'\n[regulator.extra]", "run.toml:2: regulator.elastic.extra", "unknown key"},
		{"[regulator.elastic]\nbeta = 0.5", "run.toml:2: regulator.elastic.beta", "--regulator elastic"},

		// Not TOML.
		{"seed = 1\nseed = 2", "run.toml:2: not valid TOML", "already defined"},
		{"ppo.gamma = 0.5\n'ppo.gamma' = 0.6", "run.toml:1: ppo.gamma", "is also set"},
		{"[env]\nid = Pendulum-v1", "run.toml:2: not valid TOML", "text needs quotes"},
		{"env.id = “Pendulum-v1”", "run.toml:1: not valid TOML", "straight quotes"},
		{"seed = 1\nseeds =\u00a04", "run.toml:2: not valid TOML", "U+00A0 is not ASCII"},
		{"network.log_std_init = −1", "run.toml:1: not valid TOML", "U+2212 is not ASCII"},
		{"ppo.gamma = 0,99", "run.toml:1: not valid TOML", "no commas"},
		{"steps = 1,000,000", "run.toml:1: not valid TOML", "no commas"},
		{"ppo.gamma = .99", "run.toml:1: not valid TOML", "a digit on each side"},
		{"env.normalize_obs = True", "run.toml:1: not valid TOML", "lower case"},
		{"ppo.target_kl = None", "run.toml:1: not valid TOML", "write 0 where 0 is off"},
		{"network.hidden = (64, 64)", "run.toml:1: not valid TOML", "square brackets"},
		{"CartPole-v1:\n  n_envs: 8", "run.toml:1: not valid TOML", "not YAML"},
		{`{"seed": 1}`, "run.toml:1: not valid TOML", "JSON"},
		{"```toml\nseed = 1\n```", "run.toml:1: not valid TOML", "leave out the lines of ```"},
		{"s\x00e\x00e\x00d\x00", "run.toml:1: not valid TOML", "UTF-8"},
	} {
		wantRefusal(t, sources(c.file), c.start, c.phrase)
	}
}

func TestFlagErrorsNameTheFlagAndTheKey(t *testing.T) {
	for _, c := range []struct{ set, start, phrase string }{
		{"ppo.gama=0.9", "--set: ppo.gama: unknown key", "did you mean ppo.gamma?"},
		{"ppo.gamma=", "--set: ppo.gamma: must be a number", `not ""`},
		{"=1", "--set: needs a key", "ppo.gamma=0.99"},
		{"network.hidden=64,64", "--set: network.hidden: must be a list", "square brackets"},
		{"env.corruption=none", "--set: env.corruption: is a table", "env.corruption.kind"},
		{"regulator=elastic,trust", "--set: regulator: must be one of", `not "trust"`},
		{"regulator.kind=elastic", "--set: regulator.kind: unknown key", "--regulator"},
		{"regulator.eta_up=0", "--set: regulator.eta_up: unknown key", "regulator.meta-trust.eta_up?"},
		{"regulator.meta-trust.eta_up=0", "--set: regulator.meta-trust.eta_up: meta-trust is not on", "--regulator meta-trust"},
		{"ppo.n_steps=1e9", "--set: ppo.n_steps", "env.n_envs * ppo.n_steps"},
	} {
		wantRefusal(t, sources("env.n_envs = 2", c.set), c.start, c.phrase)
	}
}

func TestOtherTrainersSpellingsAreAnsweredWithOurs(t *testing.T) {
	for theirs, ours := range map[string]string{
		"n_timesteps": "use steps", "total_timesteps": "use steps", "total-timesteps": "use steps", "num_envs": "env.n_envs",
		"env_id": "env.id", "num_steps": "ppo.n_steps", "num_minibatches": "ppo.n_minibatches", "update_epochs": "ppo.n_epochs",
		"anneal_lr": "ppo.lr_schedule", "clip_coef": "ppo.clip_range", "clip_vloss": "ppo.clip_range_vf",
		"norm_adv": "ppo.normalize_advantage", "normalize": "env.normalize_obs", "policy_kwargs": "network.hidden",
		"policy_kwargs.net_arch": "network.hidden", "use_sde": "not supported", "learning_starts": "not supported",
		"reward_scale": "not supported", "kl_coef": "not supported", "alpha": "not supported", "beta": "not supported", "dropout": "not supported",
	} {
		wantRefusal(t, sources(theirs+" = 1"), "run.toml:1: "+theirs+": unknown key", ours)
		wantRefusal(t, sources("[ppo]\n"+theirs+" = 1"), "run.toml:2: ppo."+theirs+": unknown key", ours)
		wantRefusal(t, sources("", theirs+"=1"), "--set: "+theirs+": unknown key", ours)
	}
	for _, s := range []Sources{sources("ppo.learning_rate = 'lin_3e-4'"), sources("ppo.learning_rate = lin_3e-4"), sources("", "ppo.learning_rate=lin_3e-4")} {
		wantRefusal(t, s, "", "learning_rate", "write 3e-4", "ppo.lr_schedule", `"linear"`)
	}
}

func TestAnotherAlgorithmIsNotTakenForASlip(t *testing.T) {
	if _, err := Resolve(sources("algorithm = 'a2c'")); err == nil || strings.Contains(err.Error(), "did you mean") {
		t.Errorf("the error is %v", err)
	}
}

func TestNoNumberKeyTakesWhatTrainingCannotHold(t *testing.T) {
	checked := 0
	for _, e := range entriesOf(mustResolve(t, everyKey)) {
		values := []string{"nan", "-nan", "inf", "-inf", "Infinity", "1e39", "-1e39", "1e400", "1e-39", "1" + strings.Repeat("0", 40)}
		switch e.value.(type) {
		case int, int64:
			values = append(values, "9223372036854775807", "9223372036854775808", "-1", "0.5", "9007199254740993.0")
		case float64:
		default:
			continue
		}
		checked++
		for _, value := range values {
			wantRefusal(t, sources(everyKey, e.key+"="+value), "--set: "+e.key+": ")
		}
	}
	if checked < 30 {
		t.Errorf("only %d keys hold numbers", checked)
	}
	wantRefusal(t, sources("ppo.gamma = nan"), "run.toml:1: ppo.gamma: must be a finite number")
	wantRefusal(t, sources("\nppo.gamma = 1e999"), "run.toml:2: ", "ppo.gamma", "out of range")
	wantRefusal(t, sources("\nsteps = 99999999999999999999"), "run.toml:2: ", "steps", "too large")
	wantRefusal(t, sources("env.corruption.window = [0, nan]"), "run.toml:1: env.corruption.window")
	wantRefusal(t, sources("network.hidden = [inf]"), "run.toml:1: network.hidden")
}

func TestMessagesKeepUsersTextShortAndInert(t *testing.T) {
	long := strings.Repeat("x", 900)
	for _, s := range []Sources{
		sources(`"\u001b[2J" = 1`), sources(`env.id = "\u001b[2J"`), sources("\x1b[2J"), sources("", "\x1b[2J=1"), sources("", "seed=\x1b[2J"),
		sources(long + " = 1"), sources("seed = '" + long + "'"), sources(long), sources("", long+"=1"),
	} {
		if _, err := Resolve(s); err == nil || strings.ContainsRune(err.Error(), 0x1b) || len(err.Error()) > 400 {
			t.Errorf("got the error %q", err)
		}
	}
}
