package study

import (
	"errors"
	"fmt"
	"slices"

	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/lab/report"
	"github.com/rltrain/rltrain/engine/internal/lab/results"
	"github.com/rltrain/rltrain/engine/internal/learn"
	"github.com/rltrain/rltrain/engine/internal/settings"
	"github.com/rltrain/rltrain/engine/internal/store/rundir"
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
	if saved, _ := rundir.LastCheckpoint(s.path(u.dir()), func(string) {}); saved != nil && learn.Judged(saved.State) {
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

// checkFirstBatch tells of a metric that the first units to finish lack. It can be corrected afterwards at no cost, so the study
// goes on, unless the name looks like a slip and the seeds are meant to stop by it.
func checkFirstBatch(units []*unit, warn func(string)) error {
	samples := make([]results.Sample, len(units))
	for i, u := range units {
		samples[i] = results.Sample{Label: u.arm.Label, Seeds: u.outcomes()}
	}
	reported := results.Reported(samples)
	for _, name := range results.Unreported(samples) {
		problem := results.MetricKey + ": so far " + report.NoSuchMetric(name, reported)
		if settings.Misspelt(name, reported) != "" && slices.ContainsFunc(units, func(u *unit) bool { return u.arm.Metric == name && u.arm.StopAt != nil }) {
			return errors.New(problem + "\nNo seed can reach eval.stop_at without it. Correct it, and give the study a new folder. " +
				"If the name is right, run the same command again to go on")
		}
		warn(problem + " Training goes on. " + report.MetricRemedy)
	}
	return nil
}
