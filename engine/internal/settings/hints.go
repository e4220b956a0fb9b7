package settings

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/agnivade/levenshtein"
	"github.com/dustin/go-humanize/english"

	"github.com/rltrain/rltrain/engine/internal/learn"
)

// foreignKeys answers the names that CleanRL, Stable-Baselines3 and the RL Zoo use, in whatever table they stand.
var foreignKeys = []struct{ names, answer string }{
	{"n_timesteps total_timesteps timesteps total_steps", "use steps"},
	{"num_envs", "use env.n_envs"},
	{"env env_id env_name gym_id", "use env.id"},
	{"env_kwargs", "use the table env.options"},
	{"normalize normalize_kwargs", "use env.normalize_obs and env.normalize_reward"},
	{"norm_obs", "use env.normalize_obs"},
	{"norm_reward", "use env.normalize_reward"},
	{"net_arch", "use network.hidden, and network.critic_hidden if the critic's layers differ"},
	{"pi actor_hidden", "use network.hidden"},
	{"vf qf", "use network.critic_hidden"},
	{"layernorm use_layer_norm", "use network.layer_norm"},
	{"amp use_amp autocast mixed_precision bf16 bfloat16", `use network.precision = "bf16"`},
	{"n_stack stack_size num_stack", "use env.frame_stack"},
	{"activation_fn", "use network.activation"},
	{"policy policy_kwargs", "other policies than an MLP are not supported: use network.hidden, network.activation, network.ortho_init and network.log_std_init"},
	{"device cuda", "use backend"},
	{"algo", "use algorithm"},
	{"n_eval_episodes eval_episodes", "use eval.episodes"},
	{"eval_freq", "use eval.every"},
	{"reward_threshold target_reward early_stopping", "use eval.stop_at"},
	{"maximize", "use eval.minimize"},
	{"save_freq", "use checkpoint.every"},
	{"regulators", "use [[regulator]]"},
	{"use_sde sde_sample_freq use_sde_at_warmup", "state-dependent exploration is not supported"},
	{"env_wrapper vec_env_wrapper", "wrappers are not supported here; register the wrapped environment under an ID of its own"},
	{"callback stats_window_size rollout_buffer_class optimizer_class optimizer_kwargs weight_decay share_features_extractor squash_output", "it is not supported; leave it out"},
	{"verbose tensorboard_log track capture_video exp_name torch_deterministic", "it is not supported; leave it out"},
}

// knownAlgorithms are those that users of other libraries may ask for in vain.
const knownAlgorithms = "a2c ars crossq ddpg qrdqn tqc trpo"

// hintsFor has the answers of the algorithm whose table a key is in, or else of the config's, and then the common ones.
func (d *draft) hintsFor(name string) []learn.Hint {
	hints := learn.Of(&d.Config).Settings.Hints
	for _, a := range learn.Algorithms() {
		if within(name, a.Settings.Table) {
			hints = a.Settings.Hints
		}
	}
	hints = slices.Clone(hints)
	for _, foreign := range foreignKeys {
		hints = append(hints, learn.Hint{Names: foreign.names, Answer: foreign.answer})
	}
	return hints
}

// unknownKey says what to write instead of a name that is no key.
func (d *draft) unknownKey(name string) string {
	table, leaf := split(name)
	var names, siblings []string
	for _, k := range d.keys {
		names = append(names, k.name)
		if keyTable, keyLeaf := split(k.name); keyTable == table {
			siblings = append(siblings, keyLeaf)
		}
	}

	hints := d.hintsFor(name)
	for _, h := range hints {
		if table != "" && slices.Contains(strings.Fields(h.Names), name) {
			return "unknown key; " + h.Answer
		}
	}
	first, _, _ := strings.Cut(name, ".")
	switch fold(first) {
	case "arm", "base", "grid":
		return `unknown key here; it belongs in a study's file, which "rltrain study" runs`
	}
	if slices.Contains(strings.Fields(knownAlgorithms), fold(first)) {
		return "unknown key; that algorithm is not supported"
	}
	if name == "regulator.kind" {
		return "unknown key; choose the kinds with --regulator A[,B]"
	}
	ofEnv := table == optionsOf(name) && table != ""
	if ofEnv || within(name, regulatorKey) && len(siblings) > 0 {
		owner := d.Env.ID
		if !ofEnv {
			_, owner = split(table)
		}
		problem := fmt.Sprintf("unknown key; %s has %s", owner, cmp.Or(strings.Join(siblings, ", "), "no options"))
		if guess, near := nearest(leaf, siblings); near {
			return fmt.Sprintf("%s; did you mean %s?", problem, guess)
		}
		// A key of another table is easily left under the last header of a file.
		if guess, near := nearestKey(leaf, names); near {
			return problem + suggest(guess, name)
		}
		return problem
	}
	for _, word := range slices.Backward(strings.Split(name, ".")) {
		for _, foreign := range hints {
			// "env" is CleanRL's name for the ID, but only where it is not our table.
			if slices.Contains(strings.Fields(fold(foreign.Names)), fold(word)) && (word != "env" || leaf == "env") {
				return "unknown key; " + foreign.Answer
			}
		}
		if slices.ContainsFunc(names, func(known string) bool { return strings.HasSuffix("."+known, "."+word) }) {
			break
		}
	}
	if d.isTable(name) {
		example := name + ".NAME"
		if i := slices.IndexFunc(names, func(known string) bool { return within(known, name) }); i >= 0 {
			example = names[i]
		}
		return "is a table; set its keys, such as " + example
	}
	if !slices.ContainsFunc(names, func(known string) bool { return applies(known, d.Algorithm) && strings.HasSuffix("."+known, "."+leaf) }) {
		if moved := join("network", leaf); d.indexOf(moved) >= 0 {
			return fmt.Sprintf("unknown key; it would be %s, which has no effect under algorithm = %q", moved, d.Algorithm)
		}
		if owners := d.algorithmsWith(leaf); len(owners) > 0 && strings.Contains(leaf, "_") {
			return fmt.Sprintf("unknown key; it is not supported by %s, but by %s, which --algorithm chooses", d.Algorithm, english.WordSeries(owners, "and"))
		}
	}
	// A word such as alpha or beta does not point to a regulator, or to another algorithm, that merely has one of that name.
	guess, near := nearestKey(name, slices.DeleteFunc(names, func(known string) bool {
		owner, _, _ := strings.Cut(known, ".")
		return distance(first, owner) > 1 && (owner == regulatorKey && !strings.Contains(leaf, "_") || !applies(known, d.Algorithm))
	}))
	switch {
	case !near:
		return "unknown key; it is not supported, and docs/config.md lists the keys that are"
	case table == "eval" && !within(guess, table): // it may as well ask for a limit of evaluation's own
		return "unknown key; it is not supported for evaluation alone" + suggest(guess, name)
	}
	return "unknown key" + suggest(guess, name)
}

// algorithmsWith lists those whose tables have such a key.
func (d *draft) algorithmsWith(leaf string) (owners []string) {
	for _, a := range learn.Algorithms() {
		if d.indexOf(join(a.Settings.Table, leaf)) >= 0 {
			owners = append(owners, a.Name)
		}
	}
	return owners
}

func suggest(guess, written string) string {
	if strings.Contains(written, ".") && !strings.Contains(guess, ".") {
		guess += ", which goes above the first [table]"
	}
	return "; did you mean " + guess + "?"
}

// nearestKey is nearest for dotted keys: the right last word in the wrong table is a near miss too.
func nearestKey(name string, names []string) (guess string, near bool) {
	_, leaf := split(name)
	score := func(known string) int {
		_, knownLeaf := split(known)
		whole := distance(name, known)
		// Of several keys with the same last word, the one in the nearest table wins.
		return 1000*min(whole, distance(leaf, knownLeaf)+1) + whole
	}
	guess = slices.MinFunc(names, func(a, b string) int { return score(a) - score(b) })
	// A slip of the fingers changes a letter or two. More than that makes another word, as in reward_scale and reward_gamma.
	_, guessed := split(guess)
	// In a short word, two are enough for that: kl_coef is not vf_coef.
	if written, known := strings.Split(leaf, "_"), strings.Split(guessed, "_"); len(written) == len(known) {
		for i, word := range written {
			if distance(word, known[i]) >= max(2, len(word)) {
				return guess, false
			}
		}
	}
	return guess, min(distance(name, guess), distance(leaf, guessed)) <= min(2, len(leaf)/3)
}

// nearest finds the choice most like a name, and whether it is near enough to be what was meant.
func nearest(name string, choices []string) (guess string, near bool) {
	if len(choices) == 0 || name == "" {
		return "", false
	}
	guess = slices.MinFunc(choices, func(a, b string) int { return distance(name, a) - distance(name, b) })
	return guess, distance(name, guess) <= max(2, len(guess)/3) || strings.HasPrefix(fold(guess), fold(name))
}

func distance(a, b string) int { return levenshtein.ComputeDistance(fold(Printable(a)), fold(b)) }

// foreignValues answers values as Python, the RL Zoo and word processors write them. The first match counts.
var foreignValues = []struct{ pattern, answer string }{
	{`\blin_([-+.\deE]+)`, `write $1, and set the table's lr_schedule to "linear", as in sac.lr_schedule or ppo.lr_schedule; a clip range has ppo.clip_range_schedule`},
	{`^!!(?:float|int) +(\S+)`, "that is YAML: write only $1"},
	{`^dict\(`, "write each of its values as a key of its own, such as network.hidden for net_arch"},
	{`^[(\[] *(\d+), *["']step["']`, "write only $1"},
	{`^[(\[] *\d+, *["']episode["']`, "training by the episode is not supported: write the steps of a typical episode"},
	{`\bauto_([.\deE+-]+)`, `write "auto", and set initial_ent_coef = $1`},
	{`^(None|null|~)`, "TOML has no $1: leave the key out, or write 0 where 0 is off"},
	{`^(?i:true|false|yes|no|on|off)\b`, "write true or false, in lower case"},
	{`[“”‘’„]`, `use straight quotes (")`},
	{`^-?\d+(, ?\d+)+$`, "a number has no commas (write 0.5 or 1_000_000), and a list needs square brackets"},
	{`^-?(\.\d|\d+\.($|\D))`, "a decimal point needs a digit on each side"},
	{`^\(`, "write a list in square brackets"},
}

// foreignSyntax gives the end of a message for a value that cannot be read, or nothing.
func foreignSyntax(value string) string {
	for _, foreign := range foreignValues {
		pattern := regexp.MustCompile(foreign.pattern)
		if match := pattern.FindStringSubmatchIndex(value); match != nil {
			return "; " + Printable(string(pattern.ExpandString(nil, foreign.answer, value, match)))
		}
	}
	return ""
}

// foreignLine is foreignSyntax for a line that is not TOML.
func foreignLine(line string) string {
	line, _, _ = strings.Cut(line, "#")
	name, value, assigns := strings.Cut(line, "=")
	value = strings.TrimSpace(value)
	if hint := foreignSyntax(value); hint != "" {
		return hint
	}
	switch {
	case strings.Contains(name, ":") || strings.HasPrefix(name, "{"):
		return "; a config is TOML (key = value), not YAML or JSON"
	case strings.HasPrefix(line, "```"):
		return "; leave out the lines of ``` around the config"
	case strings.ContainsRune(line, 0):
		return "; save the file as UTF-8 text"
	case assigns && value != "" && unicode.IsLetter([]rune(value)[0]):
		return "; text needs quotes"
	}
	return ""
}

// shown is a value as a message quotes it.
func shown(value any) string {
	if _, isTable := value.(map[string]any); isTable {
		return "a table"
	}
	return Printable(literal(value))
}

// Printable makes users' text fit for a message: short, and with nothing that a terminal would act on or hide.
func Printable(text string) string {
	const longest = 120
	var out strings.Builder
	for _, r := range text {
		switch {
		case out.Len() >= longest:
			return out.String() + "..."
		case unicode.IsPrint(r):
			out.WriteRune(r)
		default:
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return out.String()
}
