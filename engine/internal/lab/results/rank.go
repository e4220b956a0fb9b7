package results

import (
	"slices"

	"github.com/rltrain/rltrain/engine/internal/lab/stats"
)

// rankGroups lists the groups in the order of their first arms that have seeds which did not fail.
func rankGroups(arms []*scored) []Ranking {
	var keys []armKey
	groups := map[armKey][]*scored{}
	for _, arm := range arms {
		if !slices.ContainsFunc(arm.Seeds, func(seed Seed) bool { return !seed.Failed }) {
			continue
		}
		key := armKey{arm.cell, arm.Group}
		if groups[key] == nil {
			keys = append(keys, key)
		}
		groups[key] = append(groups[key], arm)
	}
	rankings := []Ranking{}
	for _, key := range keys {
		if ranking, ok := rank(groups[key]); ok {
			rankings = append(rankings, ranking)
		}
	}
	return rankings
}

func rank(group []*scored) (Ranking, bool) {
	first, m := group[0], commonMeasure(group...)
	if len(group) < 2 || slices.ContainsFunc(group, func(arm *scored) bool { return arm.yardstickNumber != first.yardstickNumber }) {
		return Ranking{}, false
	}
	_, scores := pairedScores(m, group...)
	shared := len(scores[0])
	if shared < 2 { // every resample of one seed is that seed, so any order would seem certain
		return Ranking{}, false
	}
	g := first.gauge(m)
	for i := range scores {
		scores[i] = g.gains(scores[i])
	}
	ranking := Ranking{Cell: first.Cell, Group: first.Group, Measure: g.name, Minimize: g.isCost}
	order := stats.Order(scores)
	for place, i := range order {
		if place > 0 && stats.Mean(scores[i]) == stats.Mean(scores[order[place-1]]) {
			ranking.Ties = append(ranking.Ties, place)
		}
		ranking.Order = append(ranking.Order, group[i].Name)
	}
	ranking.OrderSurvives, ranking.BestSurvives = stats.OrderSurvival(scores, shared)
	ranking.OrderSurvivesFive, _ = stats.OrderSurvival(scores, 5)
	return ranking, true
}
