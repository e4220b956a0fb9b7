package report

import (
	"fmt"
	"iter"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/rltrain/rltrain/engine/internal/lab/report/page"
	"github.com/rltrain/rltrain/engine/internal/lab/report/words"
	"github.com/rltrain/rltrain/engine/internal/learn/metric"
	"github.com/rltrain/rltrain/engine/internal/settings"
	"github.com/rltrain/rltrain/engine/internal/store/rundir"
)

// How many of an environment's metrics are shown, of the thousands that it may have.
const (
	metricColumns = 8
	metricRows    = 24
)

// MetricRemedy follows [NoSuchMetric] in a study.
const MetricRemedy = "Correct eval.metric and run the study again; unless eval.stop_at is set, that retrains nothing."

// NoSuchMetric ends a sentence.
func NoSuchMetric(missing string, reported []string) string {
	others := slices.DeleteFunc(slices.Clone(reported), func(other string) bool { return other == metric.Return })
	return fmt.Sprintf("the environment has not reported %s in any evaluation; %s.", name(missing), settings.OtherMetrics(missing, others))
}

func formatOf(name string) func(float64) string {
	if name == metric.SuccessRate {
		return words.Percent
	}
	return words.Number
}

func judgedBy(a *arm) string {
	switch {
	case a.Metric == "" && a.JudgedInTraining():
		return "by " + a.algorithm().Title + "'s usual measure"
	case a.Minimize:
		return "by " + name(a.Judged()) + ", lower is better"
	}
	return "by " + name(a.Judged()) + ", higher is better"
}

func judgingFacts(arms []*arm) []page.Fact {
	if len(gather(arms, judgedBy)) != 1 || arms[0].Metric == "" {
		return nil
	}
	return []page.Fact{{Name: "Judged by", Value: strings.TrimPrefix(judgedBy(arms[0]), "by ")}}
}

func metricNames(arms []*arm) []string {
	return keysOf(arms, func(a *arm) iter.Seq[string] { return maps.Keys(a.Metrics) })
}

// ownMetrics are those that come from an environment's info. The others have columns of their own.
func ownMetrics(names []string) []string {
	return slices.DeleteFunc(names, func(name string) bool { return !strings.Contains(name, "/") })
}

// listedMetrics puts those first that judge an arm. A number that comes once in an episode, or never changes, has an info/
// that says what its final/ does, and is left out.
func listedMetrics(arms []*arm) []string {
	judging := map[string]bool{}
	for _, a := range arms {
		judging[a.Metric] = true
	}
	names := slices.DeleteFunc(ownMetrics(metricNames(arms)), func(key string) bool {
		own, isInfo := strings.CutPrefix(key, metric.Info)
		twin := metric.Final + own
		if !isInfo {
			twin = metric.Info + strings.TrimPrefix(key, metric.Final)
		}
		return !judging[key] && (isInfo || judging[twin]) && !slices.ContainsFunc(arms, func(a *arm) bool { return a.Metrics[key] != a.Metrics[twin] })
	})
	later := func(key string) bool { return !judging[key] }
	return slices.Concat(slices.DeleteFunc(slices.Clone(names), later), slices.DeleteFunc(names, func(key string) bool { return !later(key) }))
}

// averageCell says so if only some of the seeds have the metric.
func averageCell(a *arm, key string) page.Cell {
	average, has := a.Metrics[key]
	if !has {
		return page.Cell{}
	}
	cell := number(&average.Mean)
	if average.N < a.N {
		cell.Aside = fmt.Sprintf("(%d of %d seeds)", average.N, a.N)
	}
	return cell
}

const metricsNote = "final/NAME is a number's last value in an episode, and info/NAME its mean over the steps that reported it. " +
	"Where the two are equal, only one is shown."

func metricsTable(arms []*arm) page.Table {
	table := page.Table{
		Title: "Metrics", Columns: []page.Column{{Name: "Arm", Text: true}},
		Note: "The means over seeds of the final evaluations. " + metricsNote,
	}
	names := listedMetrics(arms)
	if len(names) > metricColumns {
		table.Note = leftOut(metricColumns, len(names), "metric", resultsCSV) + " " + table.Note
		names = names[:metricColumns]
	}
	for _, key := range names {
		table.Columns = append(table.Columns, page.Column{Name: words.Shorten(key, longestName/3)})
	}
	measured := having(arms, func(a *arm) bool {
		return slices.ContainsFunc(names, func(key string) bool { return a.Metrics[key].N > 0 })
	})
	fill(&table, measured, "arm", resultsCSV, func(a *arm) (string, []page.Row) {
		row := page.Row{{Text: name(a.Name)}}
		for _, key := range names {
			row = append(row, averageCell(a, key))
		}
		return heading(a.Cell, a.Group), []page.Row{row}
	})
	return table
}

func runMetricsTable(a *arm, seeds []seedRecord) page.Table {
	table := page.Table{
		Title: "Metrics", Columns: []page.Column{{Name: "Metric", Text: true}, {Name: "Mean"}, {Name: "Lowest seed"}, {Name: "Highest seed"}},
		Note: "Of the latest evaluations. " + metricsNote,
	}
	names := listedMetrics([]*arm{a})
	if len(names) > metricRows {
		table.LeftOut, names = leftOut(metricRows, len(names), "metric", rundir.SummaryFile), names[:metricRows]
	}
	for _, key := range names {
		row := page.Row{{Text: name(key)}, averageCell(a, key), {}, {}}
		lowest, highest := math.Inf(1), math.Inf(-1)
		for _, s := range seeds {
			if value, has := s.Metrics[key]; has {
				lowest, highest = min(lowest, value), max(highest, value)
			}
		}
		if a.N > 1 {
			row[2], row[3] = number(&lowest), number(&highest)
		}
		table.Add("", row)
	}
	table.DropEmptyColumns()
	return table
}

// inferenceAlerts say what eval.seed and eval.stop_at do to the meaning of a verdict.
func inferenceAlerts(arms []*arm) (alerts []page.Alert) {
	if slices.ContainsFunc(arms, func(a *arm) bool { return a.EvalSeed != nil && a.N > 0 }) {
		alerts = append(alerts, page.Alert{Text: "Under eval.seed all seeds are evaluated on one set of episodes. The verdicts and intervals " +
			"hold for that set: they allow for the luck of training, and not for the luck of the episodes, which more eval.episodes lessen."})
	}
	return append(alerts, stoppedAlerts(arms, stoppedStudy)...)
}
