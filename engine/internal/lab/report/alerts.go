package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rltrain/rltrain/engine/internal/lab/report/page"
	"github.com/rltrain/rltrain/engine/internal/lab/report/words"
	"github.com/rltrain/rltrain/engine/internal/lab/results"
)

// studyAlerts is what a reader must know before trusting the verdicts. Each lists at most so many items.
func studyAlerts(study *results.Study, arms []*arm, most int) (alerts []page.Alert) {
	alert := func(text string, items []string) {
		if len(items) > 0 {
			alerts = append(alerts, page.Alert{Text: text, Items: firstOf(items, most, resultsJSON)})
		}
	}
	var failures, unmeasured, lacking, mismatches []string
	for _, a := range arms {
		title := heading(a.Cell, a.Name)
		if len(a.FailedSeeds) > 0 {
			failures = append(failures, fmt.Sprintf("%s: %d of %d", title, len(a.FailedSeeds), a.N))
		}
		if a.Mean == nil && len(a.FailedSeeds) < a.N {
			unmeasured = append(unmeasured, title)
		} else if a.score().Mean == nil && len(a.FailedSeeds) < a.N && !slices.Contains(study.Unreported, a.Metric) {
			lacking = append(lacking, fmt.Sprintf("%s (%d of %d have %s)", title, a.Metrics[a.Metric].N, a.N, name(a.Metric)))
		}
		for _, m := range a.NotCompared {
			mismatches = append(mismatches, fmt.Sprintf("%s against %s (%s)", title, m.Against, strings.Join(m.Keys, ", ")))
		}
	}
	for _, metric := range study.Unreported {
		alerts = append(alerts, page.Alert{Text: "There is no verdict by eval.metric: " + NoSuchMetric(metric, metricNames(arms)) + " " + MetricRemedy})
	}
	alert(fmt.Sprintf("Incomplete: these results lack the seeds of %s:", words.Count(len(study.Missing), "missing unit")), study.Missing)
	alert("Of those, these are stale: the environment's source or the policies of init_from have changed since. "+
		"The study's command with --retrain-stale trains them again:", study.Stale)
	alert("These pairs get no verdict, because the keys in brackets give them different yardsticks:", mismatches)
	alert("Some seeds met a number that was not finite. Each counts as a failure, and is scored by the policy that it kept; "+
		"but an arm wins only if it would with those seeds scored as the worst:", failures)
	alert("These arms have no mean return and no verdict on it, because some of their seeds have no return. "+
		"Where episodes do not end, set env.max_episode_steps:", unmeasured)
	alert("These arms have no mean of their metric and no verdict, because some of their seeds never reported it, and the rest cannot "+
		"speak for those. Have the environment report it in every episode:", lacking)
	alerts = append(alerts, inferenceAlerts(arms)...)
	alert("These arms have no curves or traces, because a metrics.jsonl of theirs is missing or damaged:", study.DamagedLogs)
	return alerts
}
