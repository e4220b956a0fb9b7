package report

import (
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/rltrain/rltrain/engine/internal/lab/report/page"
)

func someStopped(arms []*arm) bool {
	return slices.ContainsFunc(arms, func(a *arm) bool { return a.Stopping != nil && a.Stopping.Reached > 0 })
}

func stoppedAlerts(arms []*arm, text string) []page.Alert {
	if !someStopped(arms) {
		return nil
	}
	return []page.Alert{{Text: text}}
}

const (
	stoppedRun = "A seed that reached eval.stop_at is scored by the evaluation that stopped it. That is no independent score: it was " +
		"picked for passing the target, so it tends to flatter the policy."
	stoppedStudy = "Under eval.stop_at each seed's last policy is scored on fresh episodes, so a score may fall short of the target that " +
		"stopped it. A verdict says which arm ends with the better policies, and not which gets there sooner."
)

func heldNote(arms []*arm) string {
	if !someStopped(arms) {
		return ""
	}
	return " A seed that reached eval.stop_at keeps its last values for as long as another goes on."
}

func stoppingTable(arms []*arm) page.Table {
	table := page.Table{
		Title: "Reaching eval.stop_at",
		Columns: []page.Column{
			{Name: "Arm", Text: true}, {Name: "Target"}, {Name: "Reached it"}, {Name: "Median steps"}, {Name: "Fewest steps"}, {Name: "Most steps"},
		},
		Note: "The median is over all seeds, with those that have not reached the target as the slowest, so it exists only if more than half have. " +
			"The fewest and the most are of those that have.",
	}
	fill(&table, having(arms, func(a *arm) bool { return a.Stopping != nil && a.N > 0 }), "arm", resultsJSON, func(a *arm) (string, []page.Row) {
		row := page.Row{
			{Text: name(a.Name)}, cellOf(a.StopAt, formatOf(a.Metric)), {Text: fmt.Sprintf("%d of %d", a.Stopping.Reached, a.N)},
			cellOf(a.Stopping.MedianSteps, humanize.Commaf), {}, {},
		}
		var taken []int64
		for _, steps := range a.Stopping.Steps {
			if steps != nil {
				taken = append(taken, *steps)
			}
		}
		if len(taken) > 0 {
			row[4].Text, row[5].Text = humanize.Comma(slices.Min(taken)), humanize.Comma(slices.Max(taken))
		}
		return heading(a.Cell, a.Group), []page.Row{row}
	})
	return table
}
