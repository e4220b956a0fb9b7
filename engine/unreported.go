package engine

import (
	"bufio"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/buger/jsonparser"

	"github.com/rltrain/rltrain/engine/internal/learn"
	"github.com/rltrain/rltrain/engine/internal/learn/metric"
	"github.com/rltrain/rltrain/engine/internal/settings"
	"github.com/rltrain/rltrain/engine/internal/settings/hint"
	"github.com/rltrain/rltrain/engine/internal/store/rundir"
)

// A user's environment shows what it reports only as it plays, and nothing tells a name that will never come from one that
// comes only with success. So eval.metric is looked for twice: in the first episodes, and when the run has ended.

// metricNames is a set of them.
type metricNames map[string]bool

// addLogged takes a key of the log. A number that a step has reported is the last of its episode, if no other follows.
func (names metricNames) addLogged(key string) {
	switch key = strings.TrimPrefix(key, metric.Logged); {
	case names[key]:
	case key == metric.SuccessRate || key == learn.LoggedSuccess:
		names[metric.SuccessRate] = true
	case strings.HasPrefix(key, metric.Info) || strings.HasPrefix(key, metric.Final):
		_, name, _ := strings.Cut(key, "/")
		names[metric.Info+name], names[metric.Final+name] = true, true
	}
}

// checkFirstEpisodes takes an iteration's lines. If they lack the metric it warns, or stops training for a likely slip.
func (t *trainer) checkFirstEpisodes(lines []learn.Metrics) error {
	ended := func(line learn.Metrics) bool {
		return !math.IsNaN(line.EpisodeReturn) || !math.IsNaN(line.EvalReturn)
	}
	if !t.newMetric || t.learner.Done() || !slices.ContainsFunc(lines, ended) {
		return nil
	}
	t.newMetric = false
	names := metricNames{}
	for _, line := range lines {
		for _, value := range line.Values {
			names.addLogged(value.Name)
		}
	}
	if names[t.config.Eval.Metric] {
		return nil
	}
	problem, meant := t.describeUnreported(names, "so far")
	if meant != "" {
		return invalidf("%s\nTraining has stopped and is saved. To go on by %s: %s\n"+
			"If the name is right, and is reported only later in training, run the same command again",
			problem, settings.Printable(meant), t.metricHint(meant))
	}
	t.monitor.Warn(problem + "\nTraining goes on, in case only some episodes report it. " +
		"If the name is wrong, stop the run, which loses nothing, and go on with: " + t.metricHint(""))
	return nil
}

// checkWholeRun is an error if the run has been evaluated, and no episode of it has ever reported the metric.
func (t *trainer) checkWholeRun(seeds []SeedSummary) error {
	wanted, names := t.config.Eval.Metric, metricNames{}
	for _, seed := range seeds {
		for name := range seed.Metrics {
			names[name] = true
		}
	}
	if len(names) == 0 || names[wanted] {
		return nil
	}
	delete(names, metric.Return)
	if log, err := rundir.OpenLog(t.path); err == nil { // a run opens without it
		defer log.Close() //nolint:errcheck // nothing was written
		lines := bufio.NewScanner(log)
		for lines.Buffer(nil, math.MaxInt); !names[wanted] && lines.Scan(); {
			_ = jsonparser.ObjectEach(lines.Bytes(), func(key, _ []byte, kind jsonparser.ValueType, _ int) error {
				if kind == jsonparser.Number {
					names.addLogged(string(key))
				}
				return nil
			})
		}
	}
	if names[wanted] {
		return nil
	}
	problem, meant := t.describeUnreported(names, "in the whole run")
	return fmt.Errorf("%s\nThe run is whole and saved, but nothing was judged by that metric. To judge it by another: %s", problem, t.metricHint(meant))
}

// describeUnreported also returns the metric that was very likely meant, if there is one.
func (t *trainer) describeUnreported(names metricNames, when string) (problem, meant string) {
	wanted, reported := t.config.Eval.Metric, slices.Sorted(maps.Keys(names))
	return fmt.Sprintf("eval.metric: %s has not reported %s %s; %s", settings.Printable(t.config.Env.ID), settings.Printable(wanted), when,
		settings.OtherMetrics(wanted, reported)), settings.Misspelt(wanted, reported)
}

// metricHint is the command that goes on by a metric, or by one that the user is to fill in.
func (t *trainer) metricHint(name string) string {
	if name == "" || name != settings.Printable(name) {
		name = "NAME"
	}
	return hint.Resume("rltrain", t.path, t.config.Env.ID) + " --set " + shellescape.Quote("eval.metric="+name)
}
