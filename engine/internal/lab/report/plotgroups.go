package report

import (
	"fmt"
	"slices"

	"github.com/rltrain/rltrain/engine/internal/lab/report/figure"
)

// plotGroupSize is how many arms a figure has, besides their baselines.
const plotGroupSize = 18

// plotGroup is arms that are drawn together: those of a cell and a group that may share an axis, after the
// baselines that may share it too, and before any others that they are compared with.
type plotGroup struct {
	title     string
	arms      []*arm
	baselines int // how many of the first arms are one
}

// axis is equal for the arms of a cell that may be drawn on one.
type axis struct {
	env       string
	yardstick int
	measure   measure
}

// measure is equal for the algorithms whose curves and scores mean the same.
type measure struct{ episodeLines, judgedInTraining bool }

func (a *arm) axis() axis {
	results := &a.algorithm().Results
	return axis{a.Env, a.Yardstick, measure{results.EpisodeLines, results.JudgedInTraining}}
}

// algorithmsOf names each once.
func algorithmsOf(arms []*arm) (names []string) {
	for _, alike := range gather(arms, func(a *arm) string { return a.Algorithm }) {
		names = append(names, name(alike[0].Algorithm))
	}
	return names
}

type armID struct{ cell, name string }

func armsByID(arms []*arm) map[armID]*arm {
	byID := make(map[armID]*arm, len(arms))
	for _, a := range arms {
		byID[armID{a.cell, a.Name}] = a
	}
	return byID
}

func plotGroupsOf(arms []*arm) []plotGroup {
	byID := armsByID(arms)
	rivalOf := func(a *arm, name string) *arm {
		if b := byID[armID{a.cell, name}]; b != nil && b != a && b.axis() == a.axis() {
			return b
		}
		return nil
	}
	baselineOf := func(a *arm) *arm { return rivalOf(a, a.Baseline) }
	drawnAsBaseline := map[*arm]bool{}
	for _, a := range arms {
		drawnAsBaseline[baselineOf(a)] = true
	}
	namesEnv := len(gather(arms, func(a *arm) string { return a.Env })) > 1
	namesAlgorithm := len(gather(arms, func(a *arm) measure { return a.axis().measure })) > 1

	var groups []plotGroup
	titled := map[string]bool{}
	for _, group := range gather(arms, func(a *arm) [3]any { return [...]any{a.cell, a.Group, a.axis()} }) {
		first := group[0]
		var apart []string
		if namesEnv && first.Cell["env.id"] == nil && first.Group != first.Env {
			apart = append(apart, name(first.Env))
		}
		if namesAlgorithm && first.Cell["algorithm"] == nil {
			apart = append(apart, algorithmsOf(group)...)
		}
		if len(group) == 1 && baselineOf(first) == nil && drawnAsBaseline[first] {
			continue
		}
		if titled[heading(first.Cell, first.Group, apart...)] {
			apart = append(apart, "as measured for "+name(first.Name))
		}
		titled[heading(first.Cell, first.Group, apart...)] = true
		parts := (len(group) + plotGroupSize - 1) / plotGroupSize
		for i := range parts {
			g := newPlotGroup(group[i*len(group)/parts:(i+1)*len(group)/parts], rivalOf)
			g.title = heading(first.Cell, first.Group, apart...)
			if parts > 1 {
				g.title = heading(first.Cell, first.Group, append(apart, fmt.Sprintf("part %d of %d", i+1, parts))...)
			}
			groups = append(groups, g)
		}
	}
	return groups
}

func newPlotGroup(arms []*arm, rivalOf func(*arm, string) *arm) plotGroup {
	var g plotGroup
	add := func(a *arm) {
		if a != nil && !slices.Contains(g.arms, a) {
			g.arms = append(g.arms, a)
		}
	}
	for _, a := range arms {
		add(rivalOf(a, a.Baseline))
	}
	g.baselines = len(g.arms)
	for _, a := range arms {
		add(a)
	}
	for _, a := range arms {
		for _, name := range a.AlsoAgainst {
			if len(g.arms) < g.baselines+plotGroupSize {
				add(rivalOf(a, name))
			}
		}
	}
	return g
}

// assignStyles gives each name the plainest style that no name it is ever drawn with has, so that an arm looks the same
// in every figure and cell, and small groups get solid lines however many arms the study has.
func assignStyles(groups []plotGroup) {
	groupsWith := map[string][]plotGroup{}
	for _, g := range groups {
		for _, a := range g.arms {
			groupsWith[a.Name] = append(groupsWith[a.Name], g)
		}
	}
	styles := map[string]figure.Style{}
	for _, g := range groups {
		for _, a := range g.arms {
			if _, chosen := styles[a.Name]; !chosen {
				styles[a.Name] = freeStyle(groupsWith[a.Name], styles, a.Name == a.Baseline)
			}
			a.style = styles[a.Name]
		}
	}
}

func freeStyle(groups []plotGroup, styles map[string]figure.Style, baseline bool) figure.Style {
	taken := map[figure.Style]bool{}
	for _, g := range groups {
		for _, other := range g.arms {
			if style, chosen := styles[other.Name]; chosen {
				taken[style] = true
			}
		}
	}
	var style figure.Style
	for taken[style] || style.Reference() && !baseline {
		style++
	}
	return style
}
