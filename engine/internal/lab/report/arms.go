package report

import (
	"slices"
	"strings"

	"github.com/rltrain/rltrain/engine/internal/lab/report/curves"
	"github.com/rltrain/rltrain/engine/internal/lab/report/figure"
	"github.com/rltrain/rltrain/engine/internal/lab/results"
	"github.com/rltrain/rltrain/engine/internal/learn"
	"github.com/rltrain/rltrain/engine/internal/learn/metric"
)

// arm is an arm in one cell, or a run, with what the report knows of it.
type arm struct {
	*results.Arm
	index  int // in the study
	cell   string
	curves map[string]curves.Curve
	style  figure.Style
}

func (a *arm) algorithm() *learn.Algorithm { return learn.Named(a.Algorithm) }

// score is of what the arm is judged by: its metric, or for want of one its return.
func (a *arm) score() results.Score {
	if a.Score != nil {
		return *a.Score
	}
	return results.Score{Values: a.Returns, Mean: a.Mean, Std: a.Std, IQM: a.IQM, CVaR20: a.CVaR20, CI95: a.CI95}
}

// ownMetric is whether the arm's metric is neither its Returns nor its SuccessRates, which may be of training.
func (a *arm) ownMetric() bool {
	return strings.Contains(a.Metric, "/") || a.Metric == metric.SuccessRate && a.JudgedInTraining()
}

// stopped lists the seeds that reached eval.stop_at.
func (a *arm) stopped() (seeds []int64) {
	for i, seed := range a.Seeds {
		if a.Stopping != nil && a.Stopping.Steps[i] != nil {
			seeds = append(seeds, seed)
		}
	}
	return seeds
}

// armsOf lists a study's arms so that each cell's are together, and within a cell each group's.
func armsOf(study *results.Study) []*arm {
	arms := make([]*arm, len(study.Arms))
	for i := range arms {
		arms[i] = &arm{Arm: &study.Arms[i], index: i, cell: results.CellID(study.Arms[i].Cell)}
	}
	ordered := make([]*arm, 0, len(arms))
	for _, cell := range gather(arms, func(a *arm) string { return a.cell }) {
		ordered = append(ordered, slices.Concat(gather(cell, func(a *arm) string { return a.Group })...)...)
	}
	return ordered
}
