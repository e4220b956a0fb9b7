package settings

import (
	"testing"
	"time"

	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/learn"
	"github.com/rltrain/rltrain/envs/builtin"
)

var defaultQ = config.Q{Episodes: 100, Alpha: 0.05, Gamma: 0.9, Epsilon: 1, EpsilonMin: 0.3, EpsilonDecay: 0.999}

func TestEveryKeyReachesItsField(t *testing.T) {
	want := config.Config{
		Preset: "cleanrl", Seed: 7, Seeds: 3, Steps: 50_000, Backend: "cpu", Threads: 2, Algorithm: "ppo",
		Env: config.Env{
			ID: "Pendulum-v1", NEnvs: 5, MaxEpisodeSteps: 150, NormalizeObs: true, NormalizeReward: true, ClipObs: 4, ClipReward: 6.5, Timeout: time.Minute,
			RewardNormalizer: "gymnasium", RewardGamma: 0.75, RescaleActions: true, ActionMask: "auto", SeedBits: 31, FrameStack: 1,
			Options:    map[string]any{"g": 9.81},
			Corruption: &config.Corruption{Kind: "spike", Probability: 0.2, FinalProbability: 0.6, Scale: 3, Window: [2]float64{0.25, 0.75}},
		},
		Network: config.Network{Hidden: []int{32, 16, 8}, Activation: "relu", LogStdInit: -1.5, Precision: "float32"},
		PPO: config.PPO{
			NSteps: 100, BatchSize: 50, NEpochs: 3, LearningRate: 1e-5, LRSchedule: "cosine", Gamma: 0.9, GAELambda: 0.8,
			ClipRange: 0.1, ClipRangeSchedule: "linear", ClipRangeVF: 0.3, ValueLoss: "cleanrl", EntCoef: 0.02, VFCoef: 0.7,
			MaxGradNorm: 1.25, TargetKL: 0.03, SampleWeighting: "td-variance",
		},
		Regulators: []config.Regulator{
			{Kind: "kl-adaptive", Settings: map[string]any{"target": 0.02, "tolerance": 2.0, "factor": 1.5, "min_rate": 1e-5, "max_rate": 1e-2}},
			{Kind: "elastic", Settings: map[string]any{"beta": 0.1, "min_scale": 0.5, "max_scale": 2.0}},
		},
		Q:          defaultQ,
		Eval:       config.Eval{Episodes: 4, Every: 10_000, Metric: "return"},
		Checkpoint: config.Checkpoint{Every: 90 * time.Minute},
	}
	want = withOtherTables(t, want)
	wantEqual(t, mustResolve(t, everyKey), want)

	var sets []string
	for _, e := range entriesOf(want) {
		sets = append(sets, e.key+"="+literal(e.value))
	}
	wantEqual(t, mustResolve(t, "", sets...), want)
}

// sb3 is the "sb3" preset on Pendulum.
func sb3() config.Config {
	return config.Config{
		Preset: "sb3", Seed: 1, Seeds: 1, Steps: 1_000_000, Backend: "auto", Algorithm: "ppo",
		Env: config.Env{
			ID: "Pendulum-v1", NEnvs: 1, MaxEpisodeSteps: 200, ClipObs: 10, ClipReward: 10, Timeout: time.Minute, Options: map[string]any{"g": 10.0},
			RewardNormalizer: "sb3", RewardGamma: 0.99, ActionMask: "auto", SeedBits: 31, FrameStack: 1,
		},
		Network: config.Network{Hidden: []int{64, 64}, Activation: "tanh", OrthoInit: true, Precision: "float32"},
		PPO: config.PPO{
			NSteps: 2048, BatchSize: 64, NEpochs: 10, LearningRate: 3e-4, LRSchedule: "constant", Gamma: 0.99, GAELambda: 0.95,
			ClipRange: 0.2, ClipRangeSchedule: "constant", ValueLoss: "sb3", VFCoef: 0.5, MaxGradNorm: 0.5,
			NormalizeAdvantage: true, SampleWeighting: "none",
		},
		Q:          defaultQ,
		Eval:       config.Eval{Episodes: 10, Metric: "return"},
		Checkpoint: config.Checkpoint{Every: time.Minute},
	}
}

func TestSB3Preset(t *testing.T) {
	wantEqual(t, mustResolve(t, "", "preset=sb3", "env.id=Pendulum-v1"), withOtherTables(t, sb3()))
}

func TestCleanRLPreset(t *testing.T) {
	both := withOtherTables(t, sb3())
	both.Preset, both.PPO.LRSchedule, both.PPO.ClipRangeVF, both.PPO.ValueLoss = "cleanrl", "linear", 0.2, "cleanrl"

	both.Env.RewardNormalizer, both.Env.RewardGamma = "gymnasium", 0

	continuous := both
	continuous.Env.NormalizeObs, continuous.Env.NormalizeReward = true, true
	wantEqual(t, mustResolve(t, "", "preset=cleanrl", "env.id=Pendulum-v1"), continuous)

	discrete := both
	discrete.Env = both.Env
	discrete.Env.ID, discrete.Env.NEnvs, discrete.Env.MaxEpisodeSteps, discrete.Env.Options = "CartPole-v1", 4, 500, nil
	discrete.PPO.NSteps, discrete.PPO.BatchSize, discrete.PPO.NEpochs = 128, 128, 4
	discrete.PPO.LearningRate, discrete.PPO.EntCoef = 2.5e-4, 0.01
	got := mustResolve(t, "", "preset=cleanrl")
	got.Env.Options = nil
	wantEqual(t, got, discrete)
}

func TestTunedPresetIsTheEnvironmentsOwnOverSB3(t *testing.T) {
	for _, task := range builtin.All() {
		want := mustResolve(t, task.Tuned["ppo"], "preset=sb3", "env.id="+task.ID)
		want.Preset, want.Env.RewardGamma = "tuned", 0
		wantEqual(t, mustResolve(t, "", "env.id="+task.ID), want)
	}
	c, err := Resolve(Sources{})
	if err != nil || c.Preset != "tuned" || c.Env.ID != "CartPole-v1" {
		t.Errorf("no sources give the preset %q on %q, and the error %v", c.Preset, c.Env.ID, err)
	}
}

func TestLaterWins(t *testing.T) {
	// The preset lies under the file even when a flag names it, and it is that of the environment named last.
	c := mustResolve(t, "preset = 'sb3'\nenv.id = 'Pendulum-v1'\nppo.n_steps = 256\nppo.gamma = 0.5",
		"ppo.gamma=0.6", "ppo.gamma=0.7", "preset=cleanrl", "env.id=Acrobot-v1")
	wantEqual(t, []any{c.PPO.NEpochs, c.PPO.NSteps, c.PPO.Gamma, c.Env.MaxEpisodeSteps}, []any{4, 256, 0.7, 500})
}

func TestMinibatchSize(t *testing.T) {
	const rollout = "preset = 'sb3'\nenv.n_envs = 4\nppo.n_steps = 25\n"
	for _, c := range []struct {
		file string
		sets []string
		want int
	}{
		{"ppo.n_minibatches = 4", nil, 25},
		{"ppo.n_minibatches = 3", nil, 34},
		{"ppo.n_minibatches = 4", []string{"env.n_envs=8"}, 50},
		{"ppo.n_minibatches = 4", []string{"ppo.batch_size=10"}, 10},
		{"ppo.batch_size = 10", []string{"ppo.n_minibatches=2"}, 50},
		{"ppo.batch_size = 1e9", nil, 100},
		{"ppo.batch_size = 1\nppo.normalize_advantage = false", nil, 1},
	} {
		if got := mustResolve(t, rollout+c.file, c.sets...).PPO.BatchSize; got != c.want {
			t.Errorf("%q with %q gives minibatches of %d, want %d", c.file, c.sets, got, c.want)
		}
	}
}

func TestStepsRoundUpToWholeIterations(t *testing.T) {
	for steps, want := range map[string]int64{"1": 1, "2048": 1, "2049": 2, "1e6": 489} {
		c := mustResolve(t, "preset = 'sb3'", "steps="+steps)
		wantEqual(t, learn.LengthOf(&c), learn.Length{Steps: want * 2048, IterationSteps: 2048})
	}
}

func TestCorruption(t *testing.T) {
	whole := [2]float64{0, 1}
	wantEqual(t, mustResolve(t, "[env.corruption]").Env.Corruption,
		&config.Corruption{Kind: "uniform", Probability: 0.5, FinalProbability: 0.5, Scale: 10, Window: whole})
	wantEqual(t, mustResolve(t, "env.corruption.kind = 'flip'", "env.corruption.probability=0.1").Env.Corruption,
		&config.Corruption{Kind: "flip", Probability: 0.1, FinalProbability: 0.1, Scale: 10, Window: whole})
	wantEqual(t, mustResolve(t, everyKey, "env.corruption.kind=none").Env.Corruption, (*config.Corruption)(nil))
}

func TestSetTakesTOMLOrABareString(t *testing.T) {
	for set, file := range map[string]string{
		"network.activation=relu":                    "network.activation = 'relu'",
		`network.activation="relu"`:                  "network.activation = 'relu'",
		" network.activation = relu ":                "network.activation = 'relu'",
		"network.hidden=[8,4]":                       "network.hidden = [8, 4]",
		"network.hidden=[]":                          "network.hidden = []",
		"steps=2e4":                                  "steps = 20000",
		"steps=20_000":                               "steps = 20000",
		"seed=007":                                   "seed = 7",
		"seed=8999999999999999999":                   "seed = 8_999_999_999_999_999_999",
		"ppo.gamma=.5":                               "ppo.gamma = 0.5",
		"ppo.gamma=1":                                "ppo.gamma = 1.0",
		"env.normalize_obs=True":                     "env.normalize_obs = true",
		"checkpoint.every=5m":                        "checkpoint.every = '300s'",
		"env.options.sutton_barto_reward=true":       "[env.options]\nsutton_barto_reward = true",
		"env.corruption={kind='spike', scale=1}":     "[env.corruption]\nkind = 'spike'\nscale = 1",
		"regulator=[{kind='elastic', beta=0.5}]":     "[[regulator]]\nkind = 'elastic'\nbeta = 0.5",
		"regulator={kind='elastic', beta=0.5}":       "[regulator]\nkind = 'elastic'\nbeta = 0.5",
		"regulator=meta-trust, elastic":              "[[regulator]]\nkind = 'meta-trust'\n[[regulator]]\nkind = 'elastic'",
		"regulator=['meta-trust', {kind='elastic'}]": "regulator = 'meta-trust,elastic'",
	} {
		t.Run(set, func(t *testing.T) { wantEqual(t, mustResolve(t, "", set), mustResolve(t, file)) })
	}
	// A value is one value, and cannot set a second key.
	wantRefusal(t, sources("", "seed=3\nseeds=2"), "--set: seed: must be a whole number")
}

func TestChoicesMatchInAnyCaseAndWithUnderscores(t *testing.T) {
	c := mustResolve(t, "preset = 'CleanRL'\nbackend = 'CPU'\nalgorithm = 'PPO'\nenv.id = 'mountaincar_V0'\n[[regulator]]\nkind = 'Meta_Trust'",
		"network.activation=ReLU", "ppo.sample_weighting=TD_Variance", "ppo.lr_schedule=COSINE", "env.corruption.kind=Gaussian",
		"regulator.META_TRUST.window=3")
	wantEqual(t,
		[]string{c.Preset, c.Backend, c.Algorithm, c.Env.ID, c.Regulators[0].Kind, c.Network.Activation, c.PPO.SampleWeighting, c.PPO.LRSchedule, c.Env.Corruption.Kind},
		[]string{"cleanrl", "cpu", "ppo", "MountainCar-v0", "meta-trust", "relu", "td-variance", "cosine", "gaussian"})
	wantEqual(t, c.Regulators[0].Settings["window"], int64(3))
}

func TestRegulatorsAcrossLayers(t *testing.T) {
	const file = "[[regulator]]\nkind = 'meta-trust'\neta_up = 0.5"
	etas := func(sets ...string) []any {
		regulators := mustResolve(t, file, sets...).Regulators
		last := regulators[len(regulators)-1].Settings
		return []any{len(regulators), last["eta_up"], last["eta_down"]}
	}
	wantEqual(t, etas("regulator.meta-trust.eta_down=0.25"), []any{1, 0.5, 0.25})
	wantEqual(t, etas("regulator=elastic,meta-trust"), []any{2, 0.5, 0.05})                    // a name keeps the file's keys
	wantEqual(t, etas("regulator=[{kind='meta-trust', eta_down=0.25}]"), []any{1, 0.02, 0.25}) // a table starts afresh
	for _, off := range []string{"regulator=none", "regulator=[]"} {
		wantEqual(t, len(mustResolve(t, file, off).Regulators), 0)
	}
}

func TestPresetChoicesLeaveOutWhatTheUserSet(t *testing.T) {
	wantEqual(t, PresetChoices(sources("preset = 'cleanrl'\nppo.n_epochs = 2", "steps=5000", "ppo.value_loss=sb3")), []Setting{
		{"env.n_envs", "4"}, {"network.hidden", "[64, 64]"}, {"ppo.n_steps", "128"}, {"ppo.batch_size", "128"},
		{"ppo.learning_rate", "0.00025"}, {"ppo.lr_schedule", `"linear"`}, {"ppo.clip_range_vf", "0.2"}, {"ppo.ent_coef", "0.01"},
	})
}

func TestValidate(t *testing.T) {
	c := sb3()
	c.Env.ID, c.Env.Options, c.Network.Activation = "pendulum_v1", map[string]any{"g": 3}, "ReLU"
	c.Regulators = []config.Regulator{{Kind: "Meta_Trust", Settings: map[string]any{"window": 2}}}
	got, err := Validate(c, nil)
	if err != nil {
		t.Fatal(err)
	}
	wantEqual(t, got, mustResolve(t, "", "preset=sb3", "env.id=Pendulum-v1", "env.options.g=3", "network.activation=relu",
		"regulator=meta-trust", "regulator.meta-trust.window=2"))

	got.Network.Hidden[0], got.Env.Options["g"] = 1, 1.0
	wantEqual(t, []any{c.Network.Hidden[0], c.Env.Options["g"]}, []any{64, 3})

	for start, spoil := range map[string]func(*config.Config){
		"preset: must be one of":            func(c *config.Config) { *c = config.Config{} },
		"ppo.n_steps: must be":              func(c *config.Config) { c.PPO.NSteps = 0 },
		"checkpoint.every: must be":         func(c *config.Config) { c.Checkpoint.Every = -1 },
		"env.options.g: must be a number":   func(c *config.Config) { c.Env.Options["g"] = nil },
		"env.options.mass: unknown key":     func(c *config.Config) { c.Env.Options["mass"] = 1 },
		"env.corruption.window: must be":    func(c *config.Config) { c.Env.Corruption = &config.Corruption{Kind: "flip"} },
		"regulator: must be one of":         func(c *config.Config) { c.Regulators = []config.Regulator{{Kind: "brake"}} },
		"regulator: elastic is named twice": func(c *config.Config) { c.Regulators = []config.Regulator{{Kind: "elastic"}, {Kind: "elastic"}} },
	} {
		c := sb3()
		spoil(&c)
		_, err := Validate(c, nil)
		wantError(t, err, start)
	}
}

func TestChangingTheProbabilityAloneMakesNoRamp(t *testing.T) {
	const first, final = probabilityKey + "=", finalProbabilityKey + "="
	flat := mustResolve(t, "[env.corruption]")
	printed := string(Format(flat))
	for _, c := range []struct {
		file string
		sets []string
		want [2]float64
	}{
		{printed, []string{first + "0"}, [2]float64{0, 0}},
		{printed, []string{first + "0", first + "0.2"}, [2]float64{0.2, 0.2}},
		{printed, []string{first + "0", final + "0.5"}, [2]float64{0, 0.5}},
		{printed, []string{final + "0.5", first + "0"}, [2]float64{0, 0.5}},
		{final + "0.5", []string{first + "0"}, [2]float64{0, 0.5}},
		{everyKey, []string{first + "0.6", first + "0"}, [2]float64{0, 0.6}},
	} {
		stored := mustResolve(t, c.file, c.sets...)
		wantEqual(t, [2]float64{stored.Env.Corruption.Probability, stored.Env.Corruption.FinalProbability}, c.want)
		if _, err := carryOn(t, stored, c.file, c.sets...); err != nil {
			t.Errorf("%q does not continue its own run: %v", c.sets, err)
		}
	}
	overStored, _ := carryOn(t, flat, first+"0.1") // resolved, and then refused as a change
	wantEqual(t, overStored.Env.Corruption.FinalProbability, 0.1)
}

func TestAnUnknownOptionNamesTheEnvironmentThatWon(t *testing.T) {
	printed := string(Format(mustResolve(t, "", "env.id=Pendulum-v1")))
	wantRefusal(t, sources(printed, "env.id=Acrobot-v1"), "run.toml:", "env.options.g: unknown key; Acrobot-v1 has no options")
	wantRefusal(t, sources("", "env.options.mass=1", "env.id=Pendulum-v1"), "--set: env.options.mass", "Pendulum-v1 has g")
}

// withOtherTables adds the defaults that the test of the docs holds to their values.
func withOtherTables(t *testing.T, c config.Config) config.Config {
	t.Helper()
	defaults := mustResolve(t, "")
	c.SAC, c.TD3, c.DQN = defaults.SAC, defaults.TD3, defaults.DQN
	return c
}
