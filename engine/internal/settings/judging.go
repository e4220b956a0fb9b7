package settings

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/learn/metric"
	"github.com/rltrain/rltrain/envs/task"
)

const (
	metricKey     = "eval.metric"
	minimizeKey   = "eval.minimize"
	stopAtKey     = "eval.stop_at"
	evalSeedKey   = "eval.seed"
	curriculumKey = "env.curriculum"
)

// metricAliases has, by a metric, what it is called in logs, in results and by other libraries.
var metricAliases = map[string][]string{
	metric.Return:      {"returns", "reward", "mean_reward", "eval/return", "eval/mean_reward", "mean_return", "eval_return", "episode_return", "score"},
	metric.SuccessRate: {"success", "is_success", "eval_success_rate", "eval/success_rate"},
}

// parseMetric keeps a name from an environment's info exactly as it is written.
func parseMetric(value any) (string, error) {
	const forms = "return, success_rate, info/NAME or final/NAME"
	text, err := parseString(value)
	if err != nil {
		return "", mustBe(forms, value)
	}
	first, name, slashed := strings.Cut(text, "/")
	prefixes := []string{metric.Info, metric.Final}
	if prefix := fold(first) + "/"; name != "" && slices.Contains(prefixes, prefix) {
		return prefix + name, nil
	}
	if own, err := parseChoice(text, []string{metric.Return, metric.SuccessRate}); err == nil {
		return own, nil
	}

	problem := mustBe(forms, text)
	for own, aliases := range metricAliases {
		if slices.ContainsFunc(aliases, func(alias string) bool { return fold(alias) == fold(text) }) || distance(text, own) <= 2 {
			return "", fmt.Errorf("%w; did you mean %s?", problem, own)
		}
	}
	if first+"/" == metric.Logged && (strings.HasPrefix(name, metric.Info) || strings.HasPrefix(name, metric.Final)) {
		return "", fmt.Errorf("%w; did you mean %s?", problem, Printable(name))
	}
	if i := strings.IndexAny(text, `/.:\`); i > 0 && i < len(text)-1 {
		if prefix, near := nearest(text[:i]+"/", prefixes); near {
			return "", fmt.Errorf("%w; did you mean %s?", problem, Printable(prefix+text[i+1:]))
		}
	}
	if strings.TrimSpace(text) == "" || slashed && name == "" {
		return "", problem
	}
	return "", fmt.Errorf("%w; for that number of the environment's info, write info/%s for its mean over steps, or final/%[2]s for its value when an episode ends",
		problem, Printable(text))
}

// carriedMetric is how a policy's run judged it, which holds until the user names another metric.
func (d *draft) carriedMetric(trained *config.Config) []entry {
	own := filled(*trained).Eval.Metric
	named := own
	for _, e := range d.user {
		if e.key == metricKey {
			named, _ = parseMetric(e.value)
		}
	}
	if named != own {
		return nil
	}
	return carry(trained, func(e entry) bool { return e.key == metricKey || e.key == minimizeKey })
}

// lacks says why a task can never have a metric, if that is so. A hosted environment says what it reports only as it plays.
func lacks(t *task.Task, name string) string {
	switch {
	case t.Script != nil:
		return scriptLacks(t, name)
	case t.Hosted != nil || name == metric.Return || name == metric.SuccessRate && t.Goal:
		return ""
	case name == metric.SuccessRate:
		return t.ID + " has no goal, and so no success rate; its only metric is return"
	case t.Goal:
		return t.ID + " is built in, and reports no info; its metrics are return and success_rate"
	}
	return t.ID + " is built in, and reports no info; its only metric is return"
}

// finishEval applies the rules that span the keys of [eval].
func (d *draft) finishEval(t *task.Task) {
	if d.Eval.Every > 0 && d.Eval.Episodes == 0 {
		d.note(d.latest("eval.every", "eval.episodes").fault("eval.every asks for evaluations, but eval.episodes = 0 turns them off"))
	}
	if t.Script != nil { // what it reports may follow its options
		played, _ := t.With(d.EvalEnv().Options) // a fault in those is found later
		t = cmp.Or(played, t)
	}
	if why := lacks(t, d.Eval.Metric); why != "" && d.origins[metricKey].layer == originLayer {
		d.Eval.Metric = metric.Return // it belonged to the environment that the policy comes from
		d.Eval.Minimize = d.Eval.Minimize && d.origins[minimizeKey].layer != originLayer
	} else if why != "" {
		d.note(d.origins[metricKey].fault("%s", why))
	}
	switch target := d.Eval.StopAt; {
	case target == nil:
	case d.Eval.Every == 0:
		d.note(d.origins[stopAtKey].fault(`needs evaluations during training: set eval.every to the steps between them, or eval.stop_at to "none"`))
	case d.Eval.Metric == metric.SuccessRate && (*target < 0 || *target > 1):
		d.note(d.origins[stopAtKey].fault("a success rate is from 0 to 1, not %v", *target))
	}
}

// JudgedAs is a config with another's eval.metric, eval.minimize and eval.stop_at.
func JudgedAs(c, other config.Config) config.Config {
	c.Eval.Metric, c.Eval.Minimize, c.Eval.StopAt = other.Eval.Metric, other.Eval.Minimize, other.Eval.StopAt
	return c
}

// JudgedAlike is whether two configs agree in those keys.
func JudgedAlike(a, b config.Config) bool { return maps.Equal(valuesOf(a), valuesOf(JudgedAs(a, b))) }
