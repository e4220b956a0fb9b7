package report

import (
	"fmt"
	"slices"

	"github.com/rltrain/rltrain/engine/internal/report/page"
	"github.com/rltrain/rltrain/engine/internal/report/words"
	"github.com/rltrain/rltrain/engine/internal/results"
)

// studyAlerts is what a reader must know before trusting the verdicts. Each lists at most so many items.
func studyAlerts(study *results.Study, arms []*arm, most int) (alerts []page.Alert) {
	alert := func(text string, items []string) {
		if len(items) > 0 {
			alerts = append(alerts, page.Alert{Text: text, Items: firstOf(items, most, resultsJSON)})
		}
	}
	byID := armsByID(arms)
	var failures, otherTask, otherAlgorithm []string
	for _, a := range arms {
		if len(a.FailedSeeds) > 0 {
			failures = append(failures, fmt.Sprintf("%s: %d of %d", heading(a.Cell, a.Name), len(a.FailedSeeds), a.N))
		}
		for _, rival := range slices.Concat([]string{a.Baseline}, a.AlsoAgainst) {
			switch other := byID[armID{a.cell, rival}]; {
			case other == nil:
			case other.Env != a.Env:
				otherTask = append(otherTask, heading(a.Cell, a.Name)+" against "+rival)
			case other.Algorithm != a.Algorithm:
				otherAlgorithm = append(otherAlgorithm, heading(a.Cell, a.Name)+" against "+rival)
			}
		}
	}
	alert(fmt.Sprintf("Incomplete: these results lack the seeds of %s:", words.Count(len(study.Missing), "missing unit")), study.Missing)
	alert("Some seeds met a number that was not finite. Each is scored by the policy that it kept, and counts as a failure:", failures)
	alert("These verdicts compare arms on different environments:", otherTask)
	alert("These verdicts set PPO's success in its final evaluation against Q-learning's over all its training episodes:", otherAlgorithm)
	alert("These arms have no curves or traces, because a metrics.jsonl of theirs is missing or damaged:", study.DamagedLogs)
	return alerts
}
