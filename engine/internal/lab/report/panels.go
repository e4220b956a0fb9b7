package report

import (
	"fmt"
	"slices"

	"github.com/rltrain/rltrain/engine/internal/lab/report/curves"
	"github.com/rltrain/rltrain/engine/internal/lab/report/figure"
)

// A noisy curve of smoothedFrom points or more is averaged over smoothingReach points on each side.
const (
	smoothedFrom   = 40
	smoothingReach = 3
)

// quantity is a panel. An arm is drawn by the first of the keys that it has.
type quantity struct {
	label string
	keys  []string
	log   bool
	noisy bool // a single episode's value, which is smoothed
}

func logged(label string, keys ...string) quantity { return quantity{label: label, keys: keys} }

func (m mazeMeasure) quantity() quantity {
	return quantity{label: m.title, keys: []string{m.logged}, noisy: true}
}

// stack adds a figure with a panel for each quantity that some arm has logged.
func (ch *chartBuilder) stack(c chart, quantities ...quantity) {
	lines := figure.Lines{Time: ch.timeLabel()}
	for _, q := range quantities {
		if panel := ch.panel(q, ch.arms); len(panel.Lines) > 0 {
			lines.Panels = append(lines.Panels, panel)
			c.caption += ch.smoothingNote(q)
		}
	}
	if len(lines.Panels) > 0 {
		c.Chart = lines
		ch.charts = append(ch.charts, c)
	}
}

func (ch *chartBuilder) panel(q quantity, arms []*arm) figure.Panel {
	panel := figure.Panel{Label: q.label, Log: q.log}
	for _, a := range arms {
		first := slices.IndexFunc(q.keys, func(key string) bool { return a.curves[key] != nil })
		if first < 0 {
			continue
		}
		ch.drawn[armKey{a, q.keys[first]}] = true
		curve := a.curves[q.keys[first]]
		series := figure.Series{Name: a.Name, Style: a.style, Rank: slices.Index(ch.arms, a)}
		line := figure.Line{Series: series, Points: make([]figure.Point, len(curve))}
		for i, p := range curve {
			line.Points[i] = figure.Point{X: p.Step, Y: p.Mean, Low: p.Low, High: p.High}
			if a.algorithm().Results.EpisodeLines {
				line.Points[i].X = p.Iteration + 1
			}
		}
		if ch.smooths(q) {
			line.Points = smoothed(line.Points)
		}
		panel.Lines = append(panel.Lines, line)
	}
	return panel
}

func (ch *chartBuilder) timeLabel() string {
	if ch.arms[0].algorithm().Results.EpisodeLines {
		return "Episode"
	}
	return "Environment steps"
}

// varies is whether a key changes during some arm's run.
func (ch *chartBuilder) varies(key string) bool {
	return slices.ContainsFunc(ch.arms, func(a *arm) bool {
		curve := a.curves[key]
		return slices.ContainsFunc(curve, func(p curves.Point) bool { return p.Mean != curve[0].Mean })
	})
}

func (ch *chartBuilder) smooths(q quantity) bool {
	return q.noisy && slices.ContainsFunc(ch.arms, func(a *arm) bool { return len(a.curves[q.keys[0]]) >= smoothedFrom })
}

func (ch *chartBuilder) smoothingNote(q quantity) string {
	if !ch.smooths(q) {
		return ""
	}
	return fmt.Sprintf(" Lines and bands are smoothed over %d points.", 2*smoothingReach+1)
}

// smoothed narrows its window towards the ends, so that it stays centred and a trend there is not bent.
func smoothed(points []figure.Point) []figure.Point {
	smooth := make([]figure.Point, len(points))
	for i := range points {
		reach := min(smoothingReach, i, len(points)-1-i)
		count := float64(2*reach + 1)
		smooth[i].X = points[i].X
		for _, p := range points[i-reach : i+reach+1] {
			smooth[i].Y += p.Y / count
			smooth[i].Low += p.Low / count
			smooth[i].High += p.High / count
		}
	}
	return smooth
}
