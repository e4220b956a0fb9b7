package results

import (
	"fmt"
	"math"
	"slices"

	"github.com/rltrain/rltrain/engine/internal/learn/metric"
)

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
	chosen // an arm's metric
	measureCount
)

// gauge says how to read a measure.
type gauge struct {
	name   string // in results.json, for those that arms are compared on
	of     func(Seed) float64
	isCost bool // more is worse
	share  bool // from 0 to 1
}

var gauges = [chosen]gauge{
	evalReturn:      {name: "eval_return", of: func(s Seed) float64 { return s.Return }},
	successRate:     {name: "success_rate", of: func(s Seed) float64 { return s.SuccessRate }, share: true},
	steps:           {of: func(s Seed) float64 { return s.Steps }, isCost: true},
	reward:          {of: func(s Seed) float64 { return s.Reward }},
	pathEfficiency:  {of: func(s Seed) float64 { return s.PathEfficiency }},
	rewardStability: {of: func(s Seed) float64 { return s.RewardStability }},
}

// gauge is the same for all arms of one yardstick.
func (j Judging) gauge(m measure) gauge {
	if m != chosen {
		return gauges[m]
	}
	name := j.Judged()
	if name == metric.Return {
		g := gauges[evalReturn]
		g.isCost = j.Minimize
		return g
	}
	return gauge{name: name, isCost: j.Minimize, share: name == metric.SuccessRate, of: func(s Seed) float64 {
		if value, reported := s.Metrics[name]; reported {
			return value
		}
		return math.NaN()
	}}
}

// gains are scores of which more is better.
func (g gauge) gains(scores []float64) []float64 {
	if !g.isCost {
		return scores
	}
	gains := make([]float64, len(scores))
	for i, score := range scores {
		gains[i] = -score
	}
	return gains
}

// scored is a sample in which every seed has a number for the statistics to use.
type scored struct {
	Sample
	cell     string                  // equal for equal Cell maps
	position map[int64]int           // of each seed in Seeds
	scores   [measureCount][]float64 // in the order of Seeds; nil for what the arm did not measure
	worst    [measureCount]float64   // of all arms that have its cell and yardstick

	yardstickNumber int
}

// CellID is equal for equal cells, since fmt prints a map in the order of its keys.
func CellID(cell map[string]any) string {
	if len(cell) == 0 {
		return ""
	}
	return fmt.Sprintf("%#v", cell)
}

// score gives a failed seed that lacks a figure the worst there is in its cell by its yardstick, or the worst possible
// for a share. To drop it would reward an arm for failing.
func score(samples []Sample) []*scored {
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
	}
	numberYardsticks(arms)
	type task struct {
		cell      string
		yardstick int
	}
	tasks := map[task][]*scored{}
	for _, arm := range arms {
		key := task{arm.cell, arm.yardstickNumber}
		tasks[key] = append(tasks[key], arm)
	}
	for _, peers := range tasks {
		for m := range measureCount {
			g := peers[0].gauge(m)
			worst := g.worst(peers)
			for _, arm := range peers {
				arm.scores[m], arm.worst[m] = g.score(arm.Seeds, worst), bounded(worst)
			}
		}
	}
	return arms
}

// worst is infinite if no seed has the measure.
func (g gauge) worst(arms []*scored) float64 {
	lowest, highest := math.Inf(1), math.Inf(-1)
	for _, arm := range arms {
		for _, seed := range arm.Seeds {
			if value := g.of(seed); finite(value) {
				lowest, highest = min(lowest, value), max(highest, value)
			}
		}
	}
	switch {
	case g.share && finite(lowest) && g.isCost:
		return 1
	case g.share && finite(lowest):
		return 0
	case g.isCost:
		return highest
	}
	return lowest
}

func (g gauge) score(seeds []Seed, worst float64) []float64 {
	// A seed that ran to its end and has no figure was not measured, as when its episodes never end. It may have done well or
	// badly, so the others cannot speak for the arm.
	unmeasured := slices.ContainsFunc(seeds, func(s Seed) bool { return !s.Failed && !finite(g.of(s)) })
	if len(seeds) == 0 || !finite(worst) || unmeasured {
		return nil
	}
	scores := make([]float64, len(seeds))
	for i, seed := range seeds {
		value := g.of(seed)
		if !finite(value) {
			value = worst
		}
		scores[i] = bounded(value)
	}
	return scores
}

// pairedScores gives each arm's scores on the seeds that all of them have scored. In the strict ones a seed that failed
// has the worst score there is, whatever the policy that it kept could do.
func pairedScores(m measure, arms ...*scored) (paired, strict [][]float64) {
	paired, strict = make([][]float64, len(arms)), make([][]float64, len(arms))
	for _, seed := range arms[0].Seeds {
		lacks := func(arm *scored) bool {
			_, has := arm.position[seed.Seed]
			return !has || arm.scores[m] == nil
		}
		if slices.ContainsFunc(arms, lacks) {
			continue
		}
		for i, arm := range arms {
			place := arm.position[seed.Seed]
			score := arm.scores[m][place]
			paired[i] = append(paired[i], score)
			if arm.Seeds[place].Failed {
				score = arm.worst[m]
			}
			strict[i] = append(strict[i], score)
		}
	}
	return paired, strict
}

func bounded(score float64) float64 { return min(max(score, -largestScore), largestScore) }

func finite(x float64) bool { return !math.IsNaN(x) && !math.IsInf(x, 0) }
