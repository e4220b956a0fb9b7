package study

import (
	"fmt"
	"slices"

	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/report"
	"github.com/rltrain/rltrain/engine/internal/results"
	"github.com/rltrain/rltrain/engine/internal/rundir"
	"github.com/rltrain/rltrain/engine/internal/settings"
)

// A summary has every metric, and the manifest says which one judges. So unless eval.stop_at went by it, a study's metric may
// change while its units stay as they are.

func sameMetric(a, b *config.Config) bool {
	ours, theirs := settings.JudgingOf(a), settings.JudgingOf(b)
	return ours.Judged() == theirs.Judged() && ours.Minimize == theirs.Minimize
}

// keepMetric lets a unit that has begun go on with its own, if a run could not change it.
func (s *Study) keepMetric(u *unit) {
	stored, _ := rundir.StoredConfig(s.path(u.dir())) // training says what is wrong with it
	if stored == nil || sameMetric(stored, u.config()) || rundir.Untrained(s.path(u.dir())) {
		return
	}
	if settings.CheckContinue(*stored, *u.config()) != nil {
		u.beganWith = &stored.Eval
	}
}

func (s *Study) warnOfOtherBest(warn func(string)) {
	var arms []string
	for _, arm := range s.Arms {
		if arm.otherBest {
			arms = withNew(arms, fmt.Sprintf("%q", arm.Name))
		}
	}
	if len(arms) > 0 {
		warn(fmt.Sprintf("the %s of the finished units of %s stays as the metric in each one's %s chose it; "+
			"the verdicts are on the final policies, and go by today's metric", rundir.BestFile, someOf(arms), rundir.ConfigFile))
	}
}

// metricWatch tells of a metric that no unit has reported yet, once. It stops nothing, as an arm that is still to come may report
// it, and the work serves the right name as well.
type metricWatch struct {
	warn    func(string)
	settled []string // those that have been reported, or told of
}

// see takes units that have finished.
func (w *metricWatch) see(units []*unit) {
	samples := make([]results.Sample, len(units))
	for i, u := range units {
		samples[i] = results.Sample{Label: u.arm.Label, Seeds: u.outcomes()}
	}
	reported := results.Reported(samples)
	for _, name := range results.Unreported(samples) {
		if !slices.Contains(w.settled, name) {
			w.warn("so far " + report.NoSuchMetric(name, reported) + " Training goes on. " + report.MetricRemedy)
			w.settled = append(w.settled, name)
		}
	}
	w.settled = slices.Compact(slices.Sorted(slices.Values(append(w.settled, reported...))))
}
