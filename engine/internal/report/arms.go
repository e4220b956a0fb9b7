package report

import (
	"slices"

	"github.com/rltrain/rltrain/engine/internal/report/curves"
	"github.com/rltrain/rltrain/engine/internal/report/figure"
	"github.com/rltrain/rltrain/engine/internal/results"
)

// arm is an arm in one cell, or a run, with what the report knows of it.
type arm struct {
	*results.Arm
	index  int // in the study
	cell   string
	curves map[string]curves.Curve
	style  figure.Style
}

func (a *arm) tabular() bool { return a.Algorithm == "q-learning" }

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
