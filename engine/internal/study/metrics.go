package study

import (
	"fmt"
	"slices"

	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/learning"
	"github.com/rltrain/rltrain/engine/internal/report"
	"github.com/rltrain/rltrain/engine/internal/results"
	"github.com/rltrain/rltrain/engine/internal/rundir"
	"github.com/rltrain/rltrain/engine/internal/settings"
)

// A summary has every metric, and the manifest says which one judges. So unless eval.stop_at went by it, a study's metric may
// change while its units stay as they are.

func sameMetric(a, b *config.Config) bool {
	return results.JudgingBy(a.Eval.Metric, a.Eval.Minimize) == results.JudgingBy(b.Eval.Metric, b.Eval.Minimize)
}

// keepMetric lets a unit go on with its own if it has chosen best policies by it, as a run must.
func (s *Study) keepMetric(u *unit) {
	stored, _ := rundir.StoredConfig(s.path(u.dir())) // training says what is wrong with it
	if stored == nil || sameMetric(stored, u.config()) {
		return
	}
	if saved, _ := rundir.LastCheckpoint(s.path(u.dir()), func(string) {}); saved != nil && learning.Judged(saved.State) {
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
		warn(fmt.Sprintf("units of %s were trained under another metric, which their %s and %s keep. The verdicts do not "+
			"depend on those: they judge the final policies by today's", someOf(arms), rundir.ConfigFile, rundir.BestFile))
	}
}

// metricWatch tells of a metric that no unit has reported yet, once.
type metricWatch struct {
	warn    func(string)
	settled []string // those that have been reported, or told of
}

// see takes units that have finished. An arm that is still to come may report the metric, so a study stops only if the name looks
// like a slip, or work under it would be lost, and only once: for units that are fresh.
func (w *metricWatch) see(units []*unit, fresh bool) error {
	samples := make([]results.Sample, len(units))
	for i, u := range units {
		samples[i] = results.Sample{Label: u.arm.Label, Seeds: u.outcomes()}
	}
	reported := results.Reported(samples)
	for _, name := range results.Unreported(samples) {
		if slices.Contains(w.settled, name) {
			continue
		}
		problem := "so far " + report.NoSuchMetric(name, reported)
		remedy, stops := report.MetricRemedy, settings.Misspelt(name, reported) != ""
		if slices.ContainsFunc(units, func(u *unit) bool { return u.arm.Metric == name && u.arm.StopAt != nil }) {
			remedy, stops = "No seed can reach eval.stop_at without it. Correct it, and give the study a new folder.", true
		}
		if fresh && stops {
			return &settings.Error{Key: results.MetricKey, Problem: problem + "\n" + remedy + " If the name is right, run the same command again to go on"}
		}
		w.warn(problem + " Training goes on. " + remedy)
		w.settled = append(w.settled, name)
	}
	w.settled = slices.Compact(slices.Sorted(slices.Values(append(w.settled, reported...))))
	return nil
}
