package plot

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/rltrain/rltrain/engine/internal/lab/report/figure"
	"github.com/rltrain/rltrain/engine/internal/lab/report/words"
)

// Grid is a metric at each combination of some options' values.
type Grid struct {
	Keys     []string
	Metric   string
	Minimize bool
	Points   []Point // at least one, in any order
}

// Point is the metric at one combination.
type Point struct {
	Values   []any       // one for each key
	Mean     float64     // NaN if it has no value
	Interval *[2]float64 // of 95%, or nil
}

// Write replaces an SVG or PDF file with the grid's figure.
func (g Grid) Write(file string) error {
	return write(file, g.chart(), g.Metric+" by "+strings.Join(g.Keys, ", "))
}

// dimension is a key and its values: numbers in rising order, and any others as they first appear.
type dimension struct {
	key     string
	names   []string
	numbers []float64 // nil unless every value is a finite number
	places  []int     // of each point's value among them
}

func (g Grid) dimension(key int) dimension {
	d := dimension{key: g.Keys[key]}
	var values []any
	for _, p := range g.Points {
		values = append(values, p.Values[key])
	}
	ordered := slices.Clone(values)
	numeric := !slices.ContainsFunc(values, func(value any) bool { return !isFinite(number(value)) })
	if numeric {
		slices.SortStableFunc(ordered, func(a, b any) int { return cmp.Compare(number(a), number(b)) })
	}
	// The type keeps the text "1" apart from the number.
	identity, places := func(value any) string { return fmt.Sprintf("%T %#[1]v", value) }, map[string]int{}
	for _, value := range ordered {
		if _, seen := places[identity(value)]; seen {
			continue
		}
		places[identity(value)], d.names = len(d.names), append(d.names, valueName(value))
		if numeric {
			d.numbers = append(d.numbers, number(value))
		}
	}
	for _, value := range values {
		d.places = append(d.places, places[identity(value)])
	}
	return d
}

func number(value any) float64 {
	switch value := value.(type) {
	case int64:
		return float64(value)
	case float64:
		return value
	}
	return math.NaN()
}

func isFinite(value float64) bool { return value-value == 0 }

func valueName(value any) string { return cmp.Or(words.Value(value), `""`) }

func (d dimension) setting(place int) string { return d.key + " = " + d.names[place] }

func (g Grid) chart() figure.Chart {
	var dimensions []dimension
	for key := range g.Keys {
		dimensions = append(dimensions, g.dimension(key))
	}
	// The keys with the most values get the axes, and one with a single value is only named.
	slices.SortStableFunc(dimensions, func(a, b dimension) int { return cmp.Compare(len(b.names), len(a.names)) })
	title := g.Metric + " (higher is better)"
	if g.Minimize {
		title = g.Metric + " (lower is better)"
	}
	for last := len(dimensions) - 1; last > 0 && len(dimensions[last].names) == 1; last-- {
		title, dimensions = title+", "+dimensions[last].setting(0), dimensions[:last]
	}
	estimates := g.estimates()
	if len(dimensions) > 1 {
		return g.heatMap(title, dimensions, estimates)
	}
	d := dimensions[0]
	sweep := figure.Sweep{Title: title, Key: d.key, Names: d.names, Numbers: d.numbers, Estimates: make([]figure.Estimate, len(d.names))}
	for i, e := range estimates {
		sweep.Estimates[d.places[i]] = e
	}
	if slices.ContainsFunc(estimates, func(e figure.Estimate) bool { return e.Interval != nil }) {
		sweep.Note = "Bars are 95% intervals of the mean. "
	}
	sweep.Note += legend(estimates, "The worst mean is ringed. ")
	return sweep
}

// estimates marks the worst, since a grid is for finding where a policy fails, unless several share that place.
func (g Grid) estimates() []figure.Estimate {
	estimates, worst, sharing := make([]figure.Estimate, len(g.Points)), 0, 0
	for i, p := range g.Points {
		if !isFinite(p.Mean) {
			continue
		}
		estimates[i] = figure.Estimate{Known: true, Mean: p.Mean}
		if p.Interval != nil && isFinite(p.Interval[0]) && isFinite(p.Interval[1]) {
			estimates[i].Interval = p.Interval
		}
		if other := g.Points[worst].Mean; p.Mean == other {
			sharing++
		} else if sharing == 0 || p.Mean > other == g.Minimize {
			worst, sharing = i, 1
		}
	}
	estimates[worst].Worst = sharing == 1 && len(estimates) > 1
	return estimates
}

func legend(estimates []figure.Estimate, ofWorst string) (note string) {
	if slices.ContainsFunc(estimates, func(e figure.Estimate) bool { return e.Worst }) {
		note = ofWorst
	}
	if slices.ContainsFunc(estimates, func(e figure.Estimate) bool { return !e.Known }) {
		note += "A cross marks a point that has no value."
	}
	return note
}

// heatMap has a table for each combination of the keys after the first two.
func (g Grid) heatMap(title string, dimensions []dimension, estimates []figure.Estimate) figure.Chart {
	rows, columns := dimensions[0], dimensions[1]
	chart := figure.HeatMap{
		Title: title, RowKey: rows.key, Rows: rows.names, ColumnKey: columns.key, Columns: columns.names, LowIsBetter: g.Minimize,
	}
	tables, reach := map[string]int{}, 0.0
	for i, e := range estimates {
		var settings []string
		var places []int
		for _, d := range dimensions[2:] {
			settings, places = append(settings, d.setting(d.places[i])), append(places, d.places[i])
		}
		table, seen := tables[fmt.Sprint(places)]
		if !seen {
			table, tables[fmt.Sprint(places)] = len(chart.Tables), len(chart.Tables)
			chart.Tables = append(chart.Tables, figure.Table{
				Label: strings.Join(settings, ", "), Cells: make([]figure.Estimate, len(rows.names)*len(columns.names)),
			})
		}
		chart.Tables[table].Cells[rows.places[i]*len(columns.names)+columns.places[i]] = e
		if e.Interval != nil {
			reach = max(reach, e.Mean-e.Interval[0], e.Interval[1]-e.Mean)
		}
	}
	if reach > 0 {
		chart.Note = "Each point shows its mean, whose 95% interval reaches at most " + words.Number(reach) + " to either side. "
	}
	chart.Note += legend(estimates, "The worst mean is framed. ")
	return chart
}
