package results

import (
	"fmt"
	"math"
	"slices"
)

const qLearning = "q-learning"

// largestScore is far beyond float32, and keeps a sum of squares finite.
const largestScore = 1e100

// A measure is one of the numbers of a [Seed].
type measure int

const (
	evalReturn measure = iota
	successRate
	steps
	reward
	pathEfficiency
	rewardStability
	measureCount
)

var measures = [measureCount]struct {
	name   string // in results.json, for those that arms are compared on
	of     func(Seed) float64
	isCost bool // more is worse
	share  bool // from 0 to 1
}{
	evalReturn:      {name: "eval_return", of: func(s Seed) float64 { return s.Return }},
	successRate:     {name: "success_rate", of: func(s Seed) float64 { return s.SuccessRate }, share: true},
	steps:           {of: func(s Seed) float64 { return s.Steps }, isCost: true},
	reward:          {of: func(s Seed) float64 { return s.Reward }},
	pathEfficiency:  {of: func(s Seed) float64 { return s.PathEfficiency }},
	rewardStability: {of: func(s Seed) float64 { return s.RewardStability }},
}

// scored is a sample in which every seed has a number for the statistics to use.
type scored struct {
	Sample
	cell     string                  // equal for equal Cell maps
	position map[int64]int           // of each seed in Seeds
	scores   [measureCount][]float64 // in the order of Seeds; nil for what the arm did not measure
}

// CellID is equal for equal cells, since fmt prints a map in the order of its keys.
func CellID(cell map[string]any) string {
	if len(cell) == 0 {
		return ""
	}
	return fmt.Sprintf("%#v", cell)
}

// score gives a seed that lacks a figure the worst there is in its cell and environment, or 0 for a share. To drop it would
// reward an arm for failing.
func score(samples []Sample) []*scored {
	type task struct{ cell, env string }
	tasks := map[task][]*scored{}
	arms := make([]*scored, len(samples))
	for i, sample := range samples {
		if sample.Cell == nil {
			sample.Cell = map[string]any{}
		}
		arm := &scored{Sample: sample, cell: CellID(sample.Cell), position: make(map[int64]int, len(sample.Seeds))}
		for j, seed := range sample.Seeds {
			arm.position[seed.Seed] = j
		}
		arms[i] = arm
		key := task{arm.cell, arm.Env}
		tasks[key] = append(tasks[key], arm)
	}
	for _, peers := range tasks {
		for m := range measureCount {
			worst := m.worst(peers)
			for _, arm := range peers {
				arm.scores[m] = m.score(arm.Seeds, worst)
			}
		}
	}
	return arms
}

// worst is infinite if no seed has the measure.
func (m measure) worst(arms []*scored) float64 {
	lowest, highest := math.Inf(1), math.Inf(-1)
	for _, arm := range arms {
		for _, seed := range arm.Seeds {
			if value := measures[m].of(seed); finite(value) {
				lowest, highest = min(lowest, value), max(highest, value)
			}
		}
	}
	switch {
	case measures[m].isCost:
		return highest
	case measures[m].share && finite(lowest):
		return 0
	}
	return lowest
}

func (m measure) score(seeds []Seed, worst float64) []float64 {
	// An arm that ran to its end and has no figure at all was not measured, as with eval.episodes = 0. It did not do badly.
	measured := slices.ContainsFunc(seeds, func(s Seed) bool { return finite(measures[m].of(s)) })
	finished := slices.ContainsFunc(seeds, func(s Seed) bool { return !s.Failed })
	if len(seeds) == 0 || !finite(worst) || (finished && !measured) {
		return nil
	}
	scores := make([]float64, len(seeds))
	for i, seed := range seeds {
		value := measures[m].of(seed)
		if !finite(value) {
			value = worst
		}
		scores[i] = min(max(value, -largestScore), largestScore)
	}
	return scores
}

// commonMeasure is what the arms are compared on. Q-learning's claim is about its training episodes, not its last policy.
func commonMeasure(arms ...*scored) measure {
	if slices.ContainsFunc(arms, func(arm *scored) bool { return arm.Algorithm == qLearning }) {
		return successRate
	}
	return evalReturn
}

// pairedScores gives each arm's scores on the seeds that all of them have scored.
func pairedScores(m measure, arms ...*scored) [][]float64 {
	paired := make([][]float64, len(arms))
	for _, seed := range arms[0].Seeds {
		lacks := func(arm *scored) bool {
			_, has := arm.position[seed.Seed]
			return !has || arm.scores[m] == nil
		}
		if slices.ContainsFunc(arms, lacks) {
			continue
		}
		for i, arm := range arms {
			paired[i] = append(paired[i], arm.scores[m][arm.position[seed.Seed]])
		}
	}
	return paired
}

func finite(x float64) bool { return !math.IsNaN(x) && !math.IsInf(x, 0) }
