package settings

import (
	"math"
	"slices"
	"strings"

	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/learn"
)

// The limits keep every count that a device holds within an int32, and every total of steps within an int64.
const (
	maxSeed   = 9e18
	maxSeeds  = 1e6
	maxSteps  = learn.MaxSteps
	maxEnvs   = 1 << 24
	maxWidth  = 1 << 16
	maxDepth  = 64
	unbounded = learn.Unbounded
)

const (
	corruptionTable     = "env.corruption"
	optionsTable        = "env.options"
	evalOptionsTable    = "eval.options"
	presetKey           = "preset"
	algorithmKey        = "algorithm"
	corruptionKindKey   = "env.corruption.kind"
	rescaleKey          = "env.rescale_actions"
	probabilityKey      = "env.corruption.probability"
	finalProbabilityKey = "env.corruption.final_probability"
	initFromKey         = "init_from"
	regulatorKey        = "regulator"
	none                = "none"
)

// key ties a name to the field that holds its value.
type key struct {
	name string
	field
}

// keysOf lists the keys that every config has, in the order in which they are printed. An environment's options and
// the regulators' settings come on top.
func keysOf(c *config.Config, corruption *config.Corruption) []key {
	return slices.Concat([]key{
		{presetKey, choice(&c.Preset, "tuned", "sb3", "cleanrl")},
		{"seed", integer(&c.Seed, 0, maxSeed)},
		{"seeds", integer(&c.Seeds, 1, maxSeeds)},
		{"steps", integer(&c.Steps, 1, maxSteps)},
		{"backend", choice(&c.Backend, "auto", "cpu", "cuda")},
		{"threads", integer(&c.Threads, 0, 4096)},
		{algorithmKey, choice(&c.Algorithm, learn.Names()...)},
		{initFromKey, newField(&c.InitFrom, parsePath)},

		{idKey, environment(&c.Env.ID)},
		{"env.n_envs", integer(&c.Env.NEnvs, 1, maxEnvs)},
		{limitKey, integer(&c.Env.MaxEpisodeSteps, 1, math.MaxInt32)},
		{frameStackKey, integer(&c.Env.FrameStack, 1, maxFrames)},
		{criticOnlyKey, newField(&c.Env.CriticOnly, parseKeys)},
		{"env.normalize_obs", boolean(&c.Env.NormalizeObs)},
		{"env.normalize_reward", boolean(&c.Env.NormalizeReward)},
		{"env.clip_obs", positive(&c.Env.ClipObs)},
		{"env.clip_reward", positive(&c.Env.ClipReward)},
		{"env.reward_normalizer", choice(&c.Env.RewardNormalizer, "sb3", "gymnasium")},
		{"env.reward_gamma", number(&c.Env.RewardGamma, 0, 1)},
		{rescaleKey, boolean(&c.Env.RescaleActions)},
		{curriculumKey, boolean(&c.Env.Curriculum)},
		{maskKey, choice(&c.Env.ActionMask, "auto", "info", "method", "observation", none)},
		{seedBitsKey, integer(&c.Env.SeedBits, 31, 32)},
		{timeoutKey, duration(&c.Env.Timeout)},
		{spacesKey, newField(&c.Env.Spaces, parseString)},

		{corruptionKindKey, choice(&corruption.Kind, "uniform", "gaussian", "flip", "drop", "spike", none)},
		{probabilityKey, number(&corruption.Probability, 0, 1)},
		{finalProbabilityKey, number(&corruption.FinalProbability, 0, 1)},
		{"env.corruption.scale", number(&corruption.Scale, 0, unbounded)},
		{"env.corruption.window", interval(&corruption.Window)},

		{hiddenKey, widths(&c.Network.Hidden)},
		{criticHiddenKey, criticWidths(&c.Network.CriticHidden)},
		{activationKey, choice(&c.Network.Activation, "tanh", "relu", "elu", "silu")},
		{layerNormKey, boolean(&c.Network.LayerNorm)},
		{precisionKey, precision(&c.Network.Precision)},
		{"network.ortho_init", boolean(&c.Network.OrthoInit)},
		{"network.log_std_init", number(&c.Network.LogStdInit, -40, 40)}, // the variance must fit a float32
	}, algorithmKeys(c), []key{
		{"eval.episodes", integer(&c.Eval.Episodes, 0, 1e6)},
		{"eval.every", integer(&c.Eval.Every, 0, maxSteps)},
		{metricKey, newField(&c.Eval.Metric, parseMetric)},
		{minimizeKey, boolean(&c.Eval.Minimize)},
		{stopAtKey, optional(&c.Eval.StopAt, none, func(value any) (float64, error) { return parseNumber(value, -unbounded, unbounded) })},
		{evalSeedKey, optional(&c.Eval.Seed, none, func(value any) (int64, error) { return parseInteger(value, 0, maxSeed) })},

		{"checkpoint.every", duration(&c.Checkpoint.Every)},
	})
}

// within is whether a dotted key lies anywhere under a table.
func within(name, table string) bool { return strings.HasPrefix(name, table+".") }

// optionsOf is the table of options that a key lies under, if any.
func optionsOf(name string) string {
	for _, table := range []string{optionsTable, evalOptionsTable} {
		if within(name, table) {
			return table
		}
	}
	return ""
}

// split parts a dotted key into its table, which may be empty, and its last word.
func split(name string) (table, leaf string) {
	dot := strings.LastIndexByte(name, '.')
	return name[:max(dot, 0)], name[dot+1:]
}
