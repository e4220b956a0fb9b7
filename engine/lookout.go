package engine

import (
	"bufio"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/buger/jsonparser"

	"github.com/rltrain/rltrain/engine/internal/hint"
	"github.com/rltrain/rltrain/engine/internal/learning"
	"github.com/rltrain/rltrain/engine/internal/metric"
	"github.com/rltrain/rltrain/engine/internal/rundir"
	"github.com/rltrain/rltrain/engine/internal/settings"
)

// lookout watches a run's log until a user's environment has reported eval.metric. Nothing tells a name that will never
// come from one that comes only with success, so training goes on, unless the name looks like a slip for one that has come.
// A nil lookout has nothing to wait for.
type lookout struct {
	wanted   string
	reported map[string]bool // the metrics that have come, by name
	ended    bool            // whether an episode has, since some numbers come only then

	compared int    // how many had been reported when they were last compared with the wanted one
	excused  string // the likely name that the user has been told of, and has not taken
	warned   bool
}

// unreported stops a run whose metric looks misspelt. The run can be saved after it.
type unreported struct{ error }

func (e unreported) Unwrap() error { return e.error }

// postLookout takes in the log so far. A run that goes on under the name that it was stopped for is not stopped again.
func (t *trainer) postLookout() {
	if t.config.Env.Spaces == "" || t.config.Eval.Metric == metric.Return {
		return
	}
	t.lookout = &lookout{wanted: t.config.Eval.Metric, reported: map[string]bool{}}
	// A run opens and trains without its log, and the lookout then only knows less.
	if log, err := rundir.OpenLog(t.path); err == nil {
		defer log.Close() //nolint:errcheck // nothing was written
		t.lookout.read(log)
	}
	if t.lookout.ended && !t.rejudged {
		t.lookout.excused = settings.Misspelt(t.lookout.wanted, t.lookout.names())
	}
}

func (l *lookout) waiting() bool { return l != nil && !l.reported[l.wanted] }

func (l *lookout) read(log io.Reader) {
	lines := bufio.NewScanner(log)
	lines.Buffer(nil, math.MaxInt)
	for l.waiting() && lines.Scan() {
		_ = jsonparser.ObjectEach(lines.Bytes(), func(key, _ []byte, kind jsonparser.ValueType, _ int) error {
			if kind == jsonparser.Number {
				l.ended = l.ended || string(key) == "episode_return" || string(key) == "eval_return"
				l.note(string(key))
			}
			return nil
		})
	}
}

func (l *lookout) add(lines []learning.Metrics) {
	for i := 0; l.waiting() && i < len(lines); i++ {
		l.ended = l.ended || !math.IsNaN(lines[i].EpisodeReturn) || !math.IsNaN(lines[i].EvalReturn)
		for _, value := range lines[i].Values {
			l.note(value.Name)
		}
	}
}

// note takes a key of the log. A number that a step has reported is the last of its episode, if no other follows.
func (l *lookout) note(key string) {
	switch key = strings.TrimPrefix(key, metric.Logged); {
	case l.reported[key]:
	case key == metric.SuccessRate || key == learning.LoggedSuccess:
		l.reported[metric.SuccessRate] = true
	case strings.HasPrefix(key, metric.Info) || strings.HasPrefix(key, metric.Final):
		_, name, _ := strings.Cut(key, "/")
		l.reported[metric.Info+name], l.reported[metric.Final+name] = true, true
	}
}

func (l *lookout) names() []string { return slices.Sorted(maps.Keys(l.reported)) }

// watch comes before each iteration.
func (t *trainer) watch() error {
	l := t.lookout
	if !l.waiting() || !l.ended || l.warned && l.compared == len(l.reported) {
		return nil
	}
	if p := progressOf(t); p.Steps == p.TotalSteps { // only an evaluation is left
		return nil
	}
	l.compared = len(l.reported)
	if meant := settings.Misspelt(l.wanted, l.names()); meant != "" && meant != l.excused {
		return unreported{invalidf("%s\nTraining has stopped and is saved. To go on by %s: %s\n"+
			"If the name is right, and is reported only later in training, run the same command again",
			t.describeUnreported("so far"), settings.Printable(meant), t.metricHint(meant))}
	}
	if !l.warned {
		l.warned = true
		t.monitor.Warn(t.describeUnreported("so far") + "\nTraining goes on, in case only some episodes report it. " +
			"If the name is wrong, stop the run, which loses nothing, and go on with: " + t.metricHint(""))
	}
	return nil
}

// checkReported is an error if the run has ended without one value of its metric.
func (t *trainer) checkReported() error {
	if t.ended != nil {
		t.postLookout()
	}
	if !t.lookout.waiting() || !t.lookout.ended {
		return nil
	}
	return invalidf("%s\nThe run is whole and saved, but nothing was judged by that metric. To judge it by another: %s",
		t.describeUnreported("in the whole run"), t.metricHint(settings.Misspelt(t.lookout.wanted, t.lookout.names())))
}

func (t *trainer) describeUnreported(when string) string {
	return fmt.Sprintf("eval.metric: %s has not reported %s %s; %s", settings.Printable(t.config.Env.ID), settings.Printable(t.lookout.wanted), when,
		settings.OtherMetrics(t.lookout.wanted, t.lookout.names()))
}

// metricHint is the command that goes on by a metric, or by one that the user is to fill in.
func (t *trainer) metricHint(name string) string {
	if name == "" || name != settings.Printable(name) {
		name = "NAME"
	}
	return hint.Resume("rltrain", t.path, t.config.Env.ID) + " --set " + shellescape.Quote("eval.metric="+name)
}
