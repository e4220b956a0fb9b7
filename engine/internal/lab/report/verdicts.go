package report

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/rltrain/rltrain/engine/internal/lab/report/page"
	"github.com/rltrain/rltrain/engine/internal/lab/report/words"
	"github.com/rltrain/rltrain/engine/internal/lab/results"
	"github.com/rltrain/rltrain/engine/internal/learn/metric"
)

// What a terminal shows of a large study.
const (
	terminalRows    = 60
	terminalMissing = 5
)

const againstColumn = "Against"

// Table is the verdict table as aligned plain text for a terminal, with a line on what is missing.
func Table(study *results.Study) string {
	arms := armsOf(study)
	table := verdictTable(arms, terminalRows)
	dropObviousRival(&table, arms)
	text := table.Plain()
	if table.LeftOut != "" {
		counts := countVerdicts(arms)
		text += fmt.Sprintf("\n%s\nOf them all: %d better, %d worse, %d with no evidence at this many seeds.\n",
			table.LeftOut, counts[results.Better], counts[results.Worse], counts[results.NoEvidence])
	}
	if stopping := stoppingTable(arms[:min(len(arms), terminalRows)]); len(stopping.Blocks) > 0 {
		text += "\n" + stopping.Plain()
	}
	for _, alert := range studyAlerts(study, arms, terminalMissing) {
		text += "\n" + strings.TrimSpace(alert.Text+" "+strings.Join(alert.Items, ", ")) + "\n"
	}
	return text
}

// dropObviousRival narrows a table in which every arm is against the one baseline, whose own row says so.
func dropObviousRival(table *page.Table, arms []*arm) {
	if !slices.ContainsFunc(arms, func(a *arm) bool { return a.Baseline != arms[0].Baseline || len(a.AlsoAgainst) > 0 }) {
		table.DropColumn(againstColumn)
	}
}

// firstOf lists the first items, and says which file has the others.
func firstOf(items []string, most int, file string) []string {
	var shown []string
	for _, item := range items[:min(most, len(items))] {
		shown = append(shown, words.Shorten(item, longestSentence))
	}
	if len(items) > most {
		shown = append(shown, fmt.Sprintf("and %s more, which %s lists", humanize.Comma(int64(len(items)-most)), file))
	}
	return shown
}

func countVerdicts(arms []*arm) map[results.Verdict]int {
	counts := map[results.Verdict]int{}
	for _, a := range arms {
		if a.VsBaseline != nil {
			counts[a.Verdict]++
		}
	}
	return counts
}

// verdictTable gives an arm a row against its baseline, and one more for each other arm that it is held against.
func verdictTable(arms []*arm, most int) page.Table {
	table := page.Table{Title: "Verdicts", Columns: []page.Column{
		{Name: "Arm", Text: true}, {Name: "Verdict", Text: true}, {Name: againstColumn, Text: true},
		{Name: "Difference [95%]"}, {Name: "P(improve)"}, {Name: "n"}, {Name: "Success"},
		{Name: "Mean return"}, {Name: "Std"}, {Name: "IQM"}, {Name: "CVaR 20%"}, {Name: "Failures"},
	}}
	byMetric := slices.ContainsFunc(arms, func(a *arm) bool { return a.Metric != "" })
	if byMetric {
		table.Columns = slices.Replace(table.Columns, 6, 11, page.Column{Name: "Mean"}, page.Column{Name: "Std"}, page.Column{Name: "IQM"},
			page.Column{Name: "CVaR 20%"}, page.Column{Name: "Success"}, page.Column{Name: "Mean return"})
	}
	rows := 0
	for i, a := range arms {
		if rows >= most {
			table.LeftOut = leftOut(i, len(arms), "arm", resultsCSV)
			break
		}
		title := heading(a.Cell, a.Group)
		figures := slices.Concat(page.Row{percent(meanSuccess(a))}, scoreCells(a))
		if byMetric {
			title, figures = heading(a.Cell, a.Group, judgedBy(a)), slices.Concat(scoreCells(a), asideFromScore(a))
		}
		table.Add(title, slices.Concat(comparisonCells(a, a.VsBaseline), page.Row{{Text: strconv.Itoa(a.N)}}, figures, page.Row{percent(a.FailureRate)}))
		var others []page.Row
		for _, other := range a.VsOthers {
			others = append(others, comparisonCells(a, &other))
		}
		for _, other := range a.NotCompared {
			if other.Against != a.Baseline {
				others = append(others, page.Row{{Text: name(a.Name)}, verdictCell(results.NotComparable), {Text: name(other.Against)}})
			}
		}
		for _, cells := range others {
			table.Add(title, append(cells, make(page.Row, len(table.Columns)-len(cells))...))
		}
		rows += 1 + len(others)
	}
	table.DropEmptyColumns()
	return table
}

func scoreCells(a *arm) page.Row {
	s, format := a.score(), formatOf(a.Metric)
	return page.Row{cellOf(s.Mean, format), cellOf(s.Std, format), cellOf(s.IQM, format), cellOf(s.CVaR20, format)}
}

// asideFromScore is the success rate and the return, unless the score is one of them.
func asideFromScore(a *arm) page.Row {
	row := make(page.Row, 2)
	if a.Judged() != metric.SuccessRate {
		row[0] = percent(meanSuccess(a))
	}
	if a.Judged() != metric.Return {
		row[1] = number(a.Mean)
	}
	return row
}

func verdictNote(study *results.Study) string {
	note := "A difference is the arm less the one that it is against, on the seeds that both have finished, with its 95% interval. "
	if slices.ContainsFunc(study.Arms, func(a results.Arm) bool { return a.Maze != nil || a.Metric == metric.SuccessRate }) {
		note += "Marked pts, it is of the success rate, in percentage points. "
	}
	if len(study.Arms) > 0 && len(study.Arms[0].Comparable) > 0 {
		note += "By the study's word, a return means the same whatever " + name(strings.Join(study.Arms[0].Comparable, " or ")) + " is. "
	}
	if study.Comparisons > 1 {
		note += "Verdicts are corrected for " + words.Count(study.Comparisons, "comparison") + " and intervals are not, so an " +
			"interval may exclude zero without a verdict. "
	}
	described := "the final evaluations' returns."
	if slices.ContainsFunc(study.Arms, func(a results.Arm) bool { return a.Metric != "" }) {
		described = "the metric in the final evaluations."
	}
	if slices.ContainsFunc(study.Arms, func(a results.Arm) bool { return a.Minimize }) {
		note += "Where lower is better, so is a negative difference, and the worst fifth is the highest. "
	}
	return note + "No evidence does not mean no effect. P(improve) is the chance that a seed of the arm beats a seed of the " +
		"other. Mean, Std, IQM (the mean of the middle half) and CVaR (of the worst fifth) describe " + described
}

func comparisonCells(a *arm, c *results.Comparison) page.Row {
	row := page.Row{{Text: name(a.Name)}, {}, {}, {}, {}}
	switch {
	case c != nil:
		row[1], row[2].Text = verdictCell(c.Verdict), name(c.Against)
		row[3], row[4].Text = differenceCell(c), fmt.Sprintf("%.2f", c.ProbabilityOfImprovement)
		if len(a.FailedSeeds) == a.N { // more of them would change nothing
			row[1].Aside = "(all seeds failed)"
		}
	case a.Verdict == results.Baseline:
		row[1] = verdictCell(a.Verdict)
	case a.Verdict == results.NotComparable:
		row[1], row[2].Text = verdictCell(a.Verdict), name(a.Baseline)
	default:
		row[1], row[2].Text = page.Cell{Text: "no returns to compare", Tone: page.Quiet}, name(a.Baseline)
		if a.Judged() != metric.Return {
			row[1].Text = "no values to compare"
		}
	}
	return row
}

func verdictCell(verdict results.Verdict) page.Cell {
	switch verdict {
	case results.Better:
		return page.Cell{Text: string(verdict), Tone: page.Good}
	case results.Worse:
		return page.Cell{Text: string(verdict), Tone: page.Bad}
	case results.NoEvidence:
		return page.Cell{Text: string(verdict), Aside: "at this many seeds", Tone: page.Neutral}
	}
	return page.Cell{Text: string(verdict), Tone: page.Quiet}
}

func differenceCell(c *results.Comparison) page.Cell {
	format, unit := words.Number, ""
	if c.Measure == metric.SuccessRate {
		format, unit = func(share float64) string { return words.Number(100 * share) }, " pts"
	}
	cell := page.Cell{Text: format(c.Difference) + unit, Aside: intervalText(c.CI95, format)}
	if c.Difference > 0 {
		cell.Text = "+" + cell.Text
	}
	return cell
}

// meanSuccess counts a failed seed that has no rate as 0. Where another has none, the rest cannot speak for the arm.
func meanSuccess(a *arm) *float64 {
	if len(a.SuccessRates) == 0 {
		return nil
	}
	sum := 0.0
	for i, rate := range a.SuccessRates {
		if rate != nil {
			sum += *rate
		} else if !slices.Contains(a.FailedSeeds, a.Seeds[i]) {
			return nil
		}
	}
	return new(sum / float64(len(a.SuccessRates)))
}

func intervalText(interval *results.Interval, format func(float64) string) string {
	if interval == nil {
		return ""
	}
	return "[" + format(interval[0]) + ", " + format(interval[1]) + "]"
}

func number(value *float64) page.Cell  { return cellOf(value, words.Number) }
func percent(share *float64) page.Cell { return cellOf(share, words.Percent) }

func cellOf(value *float64, format func(float64) string) page.Cell {
	if value == nil {
		return page.Cell{}
	}
	return page.Cell{Text: format(*value)}
}

func leftOut(shown, all int, noun, file string) string {
	return fmt.Sprintf("This table has the first %d of %s; %s has them all.", shown, words.Count(all, noun), file)
}
