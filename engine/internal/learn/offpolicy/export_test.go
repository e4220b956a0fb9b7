package offpolicy

import (
	"github.com/rltrain/rltrain/engine/internal/learn/cohort"
	"github.com/rltrain/rltrain/nn"
)

// Inside is what the tests see of a learner of any method.
type Inside struct {
	*cohort.Cohort
	Model *nn.QModel
	Batch Batch
}

func (l *Learner[D]) Inside() Inside { return Inside{l.Cohort, l.Model, l.Batch} }
