package figure

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestTicksAreRoundAndReadable(t *testing.T) {
	for want, a := range map[string]axis{
		"0 50k 100k":             timeAxis(122880, 3),
		"0 1 2":                  timeAxis(2, 7),
		"−0.1 0 0.1 0.2 0.3":     linearAxis(extent{low: -0.1, high: 0.3}, 5, 0.04),
		"460 480 500 520 540":    linearAxis(extent{low: 500, high: 500}, 7, 0.04),
		"0 0.5 1":                linearAxis(extent{}, 5, 0.04),
		"0 1e-05 2e-05":          linearAxis(extent{high: 2e-5}, 3, 0.04),
		"0.01 1 100 10k 1M 100M": logAxis(extent{low: 0.01, high: 1e8}, 5),
	} {
		var texts []string
		for _, tick := range a.ticks {
			texts = append(texts, tick.text)
		}
		if got := strings.Join(texts, " "); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestEverythingStaysWithinTheFigure(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		number := rapid.OneOf(rapid.Float64(), rapid.SampledFrom([]float64{0, 1, 1 + 1e-15, 5e-324, math.MaxFloat64, -math.MaxFloat64}))
		values := rapid.SliceOfN(number, 1, 4).Draw(t, "values")
		series := Series{Name: strings.Repeat(rapid.String().Draw(t, "name"), rapid.IntRange(1, 40).Draw(t, "repeats"))}
		line := Line{Series: series}
		for i, value := range values {
			line.Points = append(line.Points, Point{float64(i + 1), value, slices.Min(values), slices.Max(values)})
		}
		panel := Panel{Label: series.Name, Lines: []Line{line}, Log: rapid.Bool().Draw(t, "log")}
		var estimates []Estimate
		var row []Stretch
		for i, value := range values {
			estimates = append(estimates, Estimate{Known: i != 2, Worst: i == 1, Mean: value, Interval: &[2]float64{values[0], value}})
			row = append(row, StretchOf(value))
		}
		name, names := series.Name, slices.Repeat([]string{series.Name}, len(values))
		charts := []Chart{
			Sweep{name, name, name, names, slices.Sorted(slices.Values(values)), estimates},
			Sweep{name, name, name, names, nil, estimates},
			HeatMap{name, name, name, name, names[:1], names, []Table{{name, estimates}}, panel.Log},
			Traces{name, name, len(row), 1, []Trace{{name, 1, [][]Stretch{row}, 1}}},
		}
		for _, chart := range []Chart{
			charts[rapid.IntRange(0, len(charts)-1).Draw(t, "chart")],
			Lines{Panels: []Panel{panel}},
			Lines{Panels: slices.Repeat([]Panel{panel}, 4), Tiled: true},
			Strips{Rows: []Strip{{Series: series, Values: values, Failed: values, Mean: &values[0]}, {}}},
		} {
			s := layOut(chart, spellInFace)
			for _, l := range append(s.series, &s.frame) {
				for _, p := range l.extremes() {
					if !(p.x >= -0.01 && p.x <= width+0.01 && p.y >= 0 && p.y <= s.height) {
						t.Fatalf("%T has a mark at %v", chart, p)
					}
				}
			}
		}
	})
}

func TestALongLabelIsWrappedWhole(t *testing.T) {
	var panels []Panel
	var rows []Strip
	names := []string{strings.Repeat("W", 200), "short", strings.Repeat("rate 0.001, ", 15) + "end", strings.Repeat("学", 60)}
	for _, name := range names {
		series := Series{Name: name}
		panels = append(panels, Panel{Label: name, Lines: []Line{{series, []Point{{X: 1}, {X: 2}}}}})
		rows = append(rows, Strip{Series: series, Values: []float64{1}})
	}
	for _, chart := range []Chart{Lines{Panels: panels}, Lines{Panels: panels, Tiled: true}, Strips{Rows: rows}} {
		s := layOut(chart, spellInFace)
		var drawn string
		var boxes []box
		for _, l := range append(s.series, &s.frame) {
			for _, label := range l.labels {
				w := textWidth(label.text, label.size)
				left := label.at.x - float64(label.anchor)*w
				own := box{left, label.at.y - 0.8*label.size, left + w, label.at.y}
				if slices.ContainsFunc(boxes, func(b box) bool {
					return own.left < b.right && b.left < own.right && own.top < b.bottom && b.top < own.bottom
				}) {
					t.Errorf("%T draws %q over another label", chart, label.text)
				}
				drawn, boxes = drawn+strings.ReplaceAll(label.text, " ", ""), append(boxes, own)
			}
		}
		for _, name := range names {
			if !strings.Contains(drawn, strings.ReplaceAll(spellInFace(name), " ", "")) || strings.Contains(drawn, "…") {
				t.Errorf("%T clips %q", chart, name)
			}
		}
	}
}

func (l *layer) extremes() (points []point) {
	for _, a := range l.areas {
		points = append(points, a.outline...)
	}
	for _, s := range l.strokes {
		points = append(points, s.path...)
	}
	for _, d := range l.dots {
		points = append(points, d.centres...)
	}
	for _, t := range l.labels {
		w := textWidth(t.text, t.size)
		left := t.at.x - float64(t.anchor)*w
		points = append(points, point{left, t.at.y}, point{left + w, t.at.y})
	}
	return points
}

func TestStylesDiffer(t *testing.T) {
	looks := map[string]bool{}
	for style := range Style(28) {
		looks[fmt.Sprint(style.stroke())] = true
	}
	if len(looks) != 28 {
		t.Errorf("28 styles have %d looks", len(looks))
	}
}

func TestAPDFEmbedsItsFontAndSpellsOutWhatThatLacks(t *testing.T) {
	const name = "λ Ж 学 😀"
	if got := spellInFace(name); got != "λ Ж [U+5B66] [U+1F600]" {
		t.Error(got)
	}
	var pdf bytes.Buffer
	if err := WritePDF(&pdf, Strips{Rows: []Strip{{Series: Series{Name: name}, Values: []float64{1}}}}, name, "us"); err != nil {
		t.Fatal(err)
	}
	if !bytes.Contains(pdf.Bytes(), []byte("/FontFile2")) || pdf.Len() > 50_000 {
		t.Errorf("a PDF of %d bytes, which must hold the used part of its font", pdf.Len())
	}
}
