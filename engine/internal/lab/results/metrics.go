package results

import (
	"cmp"
	"maps"
	"slices"

	"github.com/rltrain/rltrain/engine/internal/learn"
	"github.com/rltrain/rltrain/engine/internal/learn/metric"
)

// JudgingBy takes the return, maximised, for no choice.
func JudgingBy(name string, minimize bool) Judging {
	if name = cmp.Or(name, metric.Return); name == metric.Return && !minimize {
		return Judging{}
	}
	return Judging{Metric: name, Minimize: minimize}
}

// Judged is the name of the arm's metric.
func (j Judging) Judged() string { return cmp.Or(j.Metric, metric.Return) }

// JudgedInTraining is whether the arm's algorithm counts by its training episodes, and not by its last evaluation.
func (l *Label) JudgedInTraining() bool { return learn.Named(l.Algorithm).Results.JudgedInTraining }

// EvaluatedMetrics is a seed's metrics as its summary has them. One from before metrics has only the return, and a success
// rate unless that is of training.
func EvaluatedMetrics(metrics map[string]float64, evalReturn, successRate *float64, algorithm string) map[string]float64 {
	if metrics != nil || evalReturn == nil {
		return metrics
	}
	metrics = map[string]float64{metric.Return: *evalReturn}
	if successRate != nil && !learn.Named(algorithm).Results.JudgedInTraining {
		metrics[metric.SuccessRate] = *successRate
	}
	return metrics
}

func averages(seeds []Seed) map[string]Average {
	var all map[string]Average
	for _, seed := range seeds {
		for name, value := range seed.Metrics {
			if all == nil {
				all = map[string]Average{}
			}
			a := all[name]
			a.N++
			a.Mean += (bounded(value) - a.Mean) / float64(a.N)
			all[name] = a
		}
	}
	return all
}

// Reported lists the metrics that some seed has, in order.
func Reported(samples []Sample) []string {
	names := map[string]bool{}
	for _, sample := range samples {
		for _, seed := range sample.Seeds {
			for name := range seed.Metrics {
				names[name] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(names))
}

// Unreported lists the metrics that judge an arm which has been evaluated, and that no seed of any arm has.
func Unreported(samples []Sample) (names []string) {
	reported := Reported(samples)
	for _, sample := range samples {
		evaluated := slices.ContainsFunc(sample.Seeds, func(seed Seed) bool { return len(seed.Metrics) > 0 })
		if _, has := slices.BinarySearch(reported, sample.Judged()); evaluated && !has && !slices.Contains(names, sample.Judged()) {
			names = append(names, sample.Judged())
		}
	}
	return names
}

func (s *scored) stopping() *Stopping {
	if s.StopAt == nil {
		return nil
	}
	stopping := &Stopping{Steps: make([]*int64, len(s.Seeds))}
	var taken []float64
	for i, seed := range s.Seeds {
		if seed.StoppedEarly {
			stopping.Steps[i], taken = &seed.StepsTaken, append(taken, float64(seed.StepsTaken))
		}
	}
	slices.Sort(taken)
	if n := len(s.Seeds); len(taken) > n/2 {
		stopping.MedianSteps = new((taken[(n-1)/2] + taken[n/2]) / 2)
	}
	stopping.Reached = len(taken)
	return stopping
}
