package cli

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/rltrain/rltrain/engine"
	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/lab/report/words"
	"github.com/rltrain/rltrain/engine/internal/learn/metric"
)

const intervalHeading = "95% interval"

// describeEvaluation has a row for each metric: the one that judges, then the two that are not from info, then the rest.
func describeEvaluation(t terms, played engine.Evaluation) string {
	lead := map[string]int{metric.SuccessRate: 1, metric.Return: 2}
	lead[t.Metric] = 3
	rows := [][]string{{"metric", "mean", intervalHeading}}
	for _, name := range slices.SortedFunc(maps.Keys(played.Metrics), func(a, b string) int { return cmp.Or(lead[b]-lead[a], cmp.Compare(a, b)) }) {
		value, interval := describeMetric(played, name)
		rows = append(rows, []string{name, value, interval, describeRarity(played, name)})
	}
	return columns(rows) + "\nreturn: " + describeReturns(played.Returns, "episode")
}

func describeFresh(seed int64, t terms) string {
	return fmt.Sprintf("seed %d on %s; to play %s again, add --policy-seed %d --episodes %d --set eval.seed=%d\n\n",
		seed, words.Count(t.Episodes, "fresh episode"), english.PluralWord(t.Episodes, "it", "them"), seed, t.Episodes, t.EvalSeed)
}

func describeRanking(cfg *config.Config, ranking engine.Ranking, conditions string) string {
	t, first := termsOf(cfg, ranking.EvalSeed), ranking.Standings[0].Seed
	rows := [][]string{t.headings("seed")}
	for _, standing := range ranking.Standings {
		mark := ""
		if standing.Tied {
			mark = fmt.Sprintf("cannot be told from seed %d", first)
		}
		rows = append(rows, t.row([]string{strconv.FormatInt(standing.Seed, 10)}, standing.Outcome, mark))
	}
	text := columns(rows) + "\n" + describeFirst(cfg, ranking, conditions)
	if len(ranking.Standings) > 1 {
		text += "its figure flatters it, since luck in these episodes helped it to come first; --policy-seed best scores a seed on fresh ones\n"
	}
	return text
}

// describeFirst says which seed won, by what, and over whom. The conditions are flags.
func describeFirst(cfg *config.Config, ranking engine.Ranking, conditions string) string {
	t, extreme := termsOf(cfg, ranking.EvalSeed), "highest"
	if t.Minimize {
		extreme = "lowest"
	}
	if conditions != "" {
		conditions = ", under " + conditions
	}
	text := fmt.Sprintf("seed %d is the best of %s, by the %s %s on %s (eval.seed=%d)%s\n", ranking.Standings[0].Seed,
		words.Count(len(ranking.Standings), "seed"), extreme, words.Visible(t.Metric), words.Count(t.Episodes, "common episode"), t.EvalSeed, conditions)
	if tied := tiedSeeds(ranking); len(tied) > 0 {
		text += "these episodes cannot tell it from " + listSeeds(tied) + "\n"
	}
	// Whether to have a metric seldom is bad, as with the time to a goal, or good, as with a crash's speed, only the user knows.
	if rarity := describeRarity(ranking.Standings[0].Evaluation, t.Metric); rarity != "" {
		reports := func(s engine.Standing) int { return s.Metrics[t.Metric].Episodes }
		text += fmt.Sprintf("it reported %s %s", words.Visible(t.Metric), rarity)
		if most := slices.MaxFunc(ranking.Standings, func(a, b engine.Standing) int { return reports(a) - reports(b) }); most.Seed != ranking.Standings[0].Seed {
			text += fmt.Sprintf(", and seed %d in %d", most.Seed, reports(most))
		}
		text += "; the other episodes did not count for or against it\n"
	}
	if i := slices.IndexFunc(ranking.Standings[1:], func(s engine.Standing) bool { return s.Problem != "" }); i >= 0 {
		last := ranking.Standings[1+i:]
		text += fmt.Sprintf("%s came last for a problem; seed %d: %s\n", words.Count(len(last), "seed"), last[0].Seed, words.Visible(last[0].Problem))
	}
	return text
}

func listSeeds(seeds []int64) string {
	var items []string
	for _, seed := range seeds[:min(len(seeds), listedSeeds)] {
		items = append(items, strconv.FormatInt(seed, 10))
	}
	if len(seeds) > len(items) {
		items = append(items, words.Count(len(seeds)-len(items), "other"))
	}
	return english.PluralWord(len(seeds), "seed", "") + " " + english.WordSeries(items, "and")
}

// describeGrid marks the worst point that has a value, and any equal to it, unless all are.
func describeGrid(t terms, axes []engine.Axis, grid []engine.GridPoint) string {
	var keys []string
	for _, axis := range axes {
		keys = append(keys, axis.Key)
	}
	var values []float64
	for _, point := range grid {
		if value := point.Value(t.Metric); !math.IsNaN(value) {
			values = append(values, value)
		}
	}
	worst, best := slices.Min(values), slices.Max(values)
	if t.Minimize {
		worst, best = best, worst
	}
	rows := [][]string{t.headings(keys...)}
	for i, point := range grid {
		typed, mark := make([]string, len(axes)), ""
		for a, axis := range slices.Backward(axes) {
			typed[a], i = axis.Values[i%len(axis.Values)], i/len(axis.Values)
		}
		if point.Value(t.Metric) == worst && worst != best {
			mark = "worst"
		}
		rows = append(rows, t.row(typed, point.Outcome, mark))
	}
	text := fmt.Sprintf("%s\nevery point played the same %s (eval.seed=%d)\n", columns(rows), words.Count(t.Episodes, "episode"), t.EvalSeed)
	if worst == best && len(values) > 1 {
		text += "no point is the worst: " + words.Visible(t.Metric) + " is the same wherever it has a value\n"
	}
	return text
}

// headings and row make a table of outcomes, with the return beside any other metric.
func (t terms) headings(labels ...string) []string {
	if t.Metric == metric.Return {
		return append(labels, t.Metric, intervalHeading)
	}
	return append(labels, t.Metric, intervalHeading, metric.Return)
}

func (t terms) row(labels []string, outcome engine.Outcome, mark string) []string {
	value, interval := describeMetric(outcome.Evaluation, t.Metric)
	labels = append(labels, value, interval)
	if t.Metric != metric.Return {
		labels = append(labels, formatReturn(new(outcome.Value(metric.Return))))
	}
	notes := []string{mark, describeRarity(outcome.Evaluation, t.Metric), outcome.Problem}
	return append(labels, strings.Join(slices.DeleteFunc(notes, func(note string) bool { return note == "" }), "; "))
}

func describeMetric(played engine.Evaluation, name string) (value, interval string) {
	estimate, has := played.Metrics[name]
	number := words.Number
	if name == metric.SuccessRate {
		number = words.Percent
	}
	switch {
	case !has:
		return "-", "-"
	case estimate.Interval == nil:
		return number(estimate.Value), "-"
	case estimate.Interval[0] == estimate.Interval[1]:
		return number(estimate.Value), "never varied"
	}
	low, high := estimate.Interval[0], estimate.Interval[1]
	// A narrow interval needs more digits than usual, or it would look like none. Below this it is only rounding.
	if size, width := math.Abs(estimate.Value), high-low; number(low) == number(high) && name != metric.SuccessRate && width > 1e-7*size {
		digits := 2 + int(math.Ceil(math.Log10(size/width)))
		number = func(x float64) string { return fmt.Sprintf("%#.*g", digits, x) }
	}
	return number(estimate.Value), number(low) + " to " + number(high)
}

// describeRarity is empty unless only some episodes have the metric.
func describeRarity(played engine.Evaluation, name string) string {
	if estimate, has := played.Metrics[name]; has && estimate.Episodes < len(played.Returns) {
		return fmt.Sprintf("in %d of %s", estimate.Episodes, words.Count(len(played.Returns), "episode"))
	}
	return ""
}

// columns aligns cells that may hold users' text. A very long one is shown whole, and puts only its own row out of line.
func columns(rows [][]string) string {
	const widest = 48
	widths := map[int]int{}
	for _, row := range rows {
		for c := range row {
			if row[c] = words.Visible(row[c]); words.Width(row[c]) <= widest {
				widths[c] = max(widths[c], words.Width(row[c]))
			}
		}
	}
	var text strings.Builder
	for _, row := range rows {
		line := ""
		for c, cell := range row {
			line += cell + strings.Repeat(" ", 2+max(0, widths[c]-words.Width(cell)))
		}
		text.WriteString(strings.TrimRight(line, " ") + "\n")
	}
	return text.String()
}
