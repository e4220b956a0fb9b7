package report

import (
	"cmp"
	"slices"

	"github.com/rltrain/rltrain/engine/internal/lab/report/page"
	"github.com/rltrain/rltrain/engine/internal/lab/report/words"
	"github.com/rltrain/rltrain/engine/internal/lab/results"
	"github.com/rltrain/rltrain/engine/internal/learn/metric"
)

// What a page shows of a table, and of a ranking.
const (
	pageRows       = 400
	rankedPlaces   = 16
	longestRanking = 500 // characters
)

// mazeMeasure is one of the reflection paper's five.
type mazeMeasure struct {
	key, logged    string // in results.json, and in metrics.jsonl
	title, caption string
	format         func(float64) string
	of             func(*results.Maze) results.Estimate
}

func (m mazeMeasure) mean(a *arm) *float64 {
	if a.Maze == nil {
		return nil
	}
	return new(m.of(a.Maze).Mean)
}

var mazeMeasures = []mazeMeasure{
	{"success", "success", "Success", "The share of seeds whose episode reached the goal.", words.Percent,
		func(m *results.Maze) results.Estimate { return m.Success }},
	{"steps", "length", "Steps", "An episode's length.", words.Number,
		func(m *results.Maze) results.Estimate { return m.Steps }},
	{"reward", "return", "Reward", "An episode's sum of rewards.", words.Number,
		func(m *results.Maze) results.Estimate { return m.Reward }},
	{"path_efficiency", "path_efficiency", "Path efficiency", "The shortest path over the steps taken, at most 1.", words.Number,
		func(m *results.Maze) results.Estimate { return m.PathEfficiency }},
	{"reward_stability", "reward_stability", "Reward stability", "1 / (1 + the mean change between successive rewards).", words.Number,
		func(m *results.Maze) results.Estimate { return m.RewardStability }},
}

// fill adds the rows of the first items that have any, and says so if there are more.
func fill[T any](table *page.Table, items []T, noun, file string, rows func(T) (heading string, rows []page.Row)) {
	added := 0
	for i, item := range items {
		if added >= pageRows {
			table.LeftOut = leftOut(i, len(items), noun, file)
			break
		}
		heading, rows := rows(item)
		for _, row := range rows {
			table.Add(heading, row)
		}
		added += len(rows)
	}
	table.DropEmptyColumns()
}

func having(arms []*arm, has func(*arm) bool) []*arm {
	return slices.DeleteFunc(slices.Clone(arms), func(a *arm) bool { return !has(a) })
}

func mazeTable(arms []*arm) page.Table {
	table := page.Table{
		Title: "Maze measures", Columns: []page.Column{{Name: "Arm", Text: true}},
		Note: "Each seed's mean over all its training episodes, then the mean over seeds with its 95% interval.",
	}
	for _, measure := range mazeMeasures {
		table.Columns = append(table.Columns, page.Column{Name: measure.title})
	}
	fill(&table, having(arms, func(a *arm) bool { return a.Maze != nil }), "arm", resultsCSV, func(a *arm) (string, []page.Row) {
		row := page.Row{{Text: name(a.Name)}}
		for _, measure := range mazeMeasures {
			estimate := measure.of(a.Maze)
			row = append(row, page.Cell{Text: measure.format(estimate.Mean), Aside: intervalText(estimate.CI95, measure.format)})
		}
		return heading(a.Cell, a.Group), []page.Row{row}
	})
	return table
}

// publishable is a figure that a paper may have given, and ours.
type publishable struct {
	key, title string
	format     func(float64) string
	ours       func(*arm) *float64
}

func publishables() []publishable {
	figures := []publishable{
		{"mean", "Mean", words.Number, func(a *arm) *float64 { return a.Mean }},
		{"std", "Std", words.Number, func(a *arm) *float64 { return a.Std }},
		{"cvar20", "CVaR 20%", words.Number, func(a *arm) *float64 { return a.CVaR20 }},
		{"failure_rate", "Failures", words.Percent, func(a *arm) *float64 { return a.FailureRate }},
	}
	for _, measure := range mazeMeasures {
		figures = append(figures, publishable{measure.key, measure.title, measure.format, measure.mean})
	}
	return figures
}

func publishedTable(arms []*arm) page.Table {
	table := page.Table{
		Title: "Beside the published figures", Columns: []page.Column{{Name: "Arm", Text: true}, {Name: "Source", Text: true}},
	}
	figures := publishables()
	for _, figure := range figures {
		table.Columns = append(table.Columns, page.Column{Name: figure.title})
	}
	fill(&table, having(arms, func(a *arm) bool { return len(a.Published) > 0 }), "arm", resultsJSON, func(a *arm) (string, []page.Row) {
		var rows []page.Row
		for _, published := range a.Published {
			row := page.Row{{Text: name(a.Name)}, {Text: name(published.Source)}}
			for _, figure := range figures {
				var cell page.Cell
				if theirs, given := published.Figures[figure.key]; given {
					cell = cellOf(figure.ours(a), figure.format)
					cell.Aside = "(paper " + figure.format(theirs) + ")"
				}
				row = append(row, cell)
			}
			rows = append(rows, row)
		}
		return heading(a.Cell, a.Group), rows
	})
	return table
}

func rankingTable(rankings []results.Ranking) page.Table {
	table := page.Table{
		Title: "Rankings",
		Columns: []page.Column{
			{Name: "Arms", Text: true}, {Name: "Best first", Text: true}, {Name: "By", Text: true},
			{Name: "Same best arm"}, {Name: "Same order"}, {Name: "Same order, 5 seeds"},
		},
		Note: "The arms in the order of their means, with a failed seed as the worst, and the shares of resamples of the seeds that agree. " +
			"The last column resamples only five seeds, which is what papers often run.",
	}
	fill(&table, rankings, "ranking", resultsJSON, func(r results.Ranking) (string, []page.Row) {
		measure := cmp.Or(map[string]string{"eval_return": "return", metric.SuccessRate: "success rate"}[r.Measure], name(r.Measure))
		if r.Minimize {
			measure += ", lowest first"
		}
		var order string
		for place, arm := range firstOf(r.Order, rankedPlaces, resultsJSON) {
			switch {
			case slices.Contains(r.Ties, place):
				order += " = "
			case place > 0:
				order += " › "
			}
			order += arm
		}
		order = words.Shorten(order, longestRanking)
		return "", []page.Row{{
			{Text: cmp.Or(heading(r.Cell, r.Group), "all")}, {Text: order}, {Text: measure},
			percent(&r.BestSurvives), percent(&r.OrderSurvives), percent(&r.OrderSurvivesFive),
		}}
	})
	return table
}
