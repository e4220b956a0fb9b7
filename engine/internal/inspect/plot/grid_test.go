package plot

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/rltrain/rltrain/engine/internal/lab/report/figure"
)

// gridOf has every combination of the values, and the means 0, 1, 2 and so on.
func gridOf(values ...[]any) Grid {
	g := Grid{Keys: []string{"a", "b", "c"}[:len(values)], Metric: "final/cost", Points: []Point{{}}}
	for _, choices := range values {
		var points []Point
		for _, p := range g.Points {
			for _, value := range choices {
				mean := float64(len(points))
				points = append(points, Point{append(slices.Clone(p.Values), value), mean, &[2]float64{mean - 1, mean + 2}})
			}
		}
		g.Points = points
	}
	return g
}

func TestOneKeyIsASweep(t *testing.T) {
	g := gridOf([]any{"x"}, []any{int64(10), 0.01, 1.0, 0.1})
	g.Minimize, g.Points[0].Mean = true, math.NaN()
	sweep := g.chart().(figure.Sweep)
	if e := sweep.Estimates; !slices.Equal(sweep.Numbers, []float64{0.01, 0.1, 1, 10}) || e[0].Worst || e[1].Mean != 3 || !e[1].Worst || e[3].Known {
		t.Errorf("%+v", sweep)
	}
	said := strings.Join(texts(t, g.Write), " ")
	for _, want := range []string{"final/cost (lower is better), a = x", "b (log scale)", "95% intervals", "no value"} {
		if !strings.Contains(said, want) {
			t.Errorf("%q is not in %q", want, said)
		}
	}
	if said := texts(t, gridOf([]any{1.0, 50.0, 100.0}).Write); !slices.Contains(said, "a") {
		t.Errorf("even steps are not on a plain axis: %q", said)
	}
}

func TestTextsAreCategoriesInTheirOwnOrder(t *testing.T) {
	g := gridOf([]any{"1", int64(1), oddName, "", []any{true}})
	if sweep := g.chart().(figure.Sweep); sweep.Numbers != nil || !slices.Equal(sweep.Names, []string{"1", "1", oddName, `""`, "[true]"}) {
		t.Errorf("%+v", sweep)
	}
	if said := texts(t, g.Write); !slices.Contains(said, `<script>&"[U+001B][U+FFFF]`) {
		t.Errorf("%q", said)
	}
}

func TestMoreKeysAreHeatMaps(t *testing.T) {
	g := gridOf([]any{"x", "y"}, []any{3.0, 2.0, 1.0}, []any{true, false})
	for i := range g.Points {
		g.Points[i].Mean = 1 + float64(i)/1e5
	}
	heat := g.chart().(figure.HeatMap)
	// The first cell of the second table is a = x, b = 1, c = false.
	if second := heat.Tables[1]; heat.RowKey != "b" || heat.ColumnKey != "a" || second.Label != "c = false" ||
		second.Cells[0].Mean != g.Points[5].Mean || !heat.Tables[0].Cells[4].Worst {
		t.Errorf("%+v", heat)
	}
	if said := texts(t, g.Write); !slices.Contains(said, "1.00005") || !slices.Contains(said, "best: 1.00011") {
		t.Errorf("close values cannot be told apart in %q", said)
	}
}

func TestAGridWithoutALoserMarksNone(t *testing.T) {
	for _, mean := range []float64{500, math.NaN()} {
		for _, g := range []Grid{gridOf([]any{1.0, 2.0}), gridOf([]any{1.0, 2.0}, []any{1.0, 2.0})} {
			for i := range g.Points {
				g.Points[i].Mean, g.Points[i].Interval = mean, nil
			}
			if said := strings.Join(texts(t, g.Write), " "); strings.Contains(said, "worst") || strings.Contains(said, "NaN") {
				t.Error(said)
			}
		}
	}
}
