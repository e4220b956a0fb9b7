package offpolicy

import (
	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/internal/learn"
	"github.com/rltrain/rltrain/engine/internal/learn/cohort"
	"github.com/rltrain/rltrain/engine/internal/learn/collect"
	"github.com/rltrain/rltrain/kernels/trace"
)

// The places in learn.Metrics.Figures, which a checkpoint holds in this order. All but UpdateCount are means over an iteration.
const (
	UpdateCount = iota // in the whole run
	ValueLoss
	Value // of the actions that were drawn from the buffer, by the first critic
	GradNorm
	ActorLoss
	Entropy
	// OwnFigures is the first that a rule may give any meaning.
	OwnFigures

	// These are only for regulators.
	tdError  = learn.MaxFigures
	tdSquare = tdError + 1
)

// gauges is every number that the device reports of a seed's iteration.
type gauges struct {
	collect.Gauges
	Totals [tdSquare + 1]collect.Total
}

// Log counts a value towards the mean of a figure, from a Map of one row.
func (l *Learner[D]) Log(seed *backend.Row, figure int, value trace.Value) {
	sofar := l.total(seed, figure)
	sofar.SetValues(sofar.At(0).Add(value.To(trace.Float64)), sofar.At(1).Plus(1))
}

func (l *Learner[D]) total(seed *backend.Row, figure int) trace.Array {
	return seed.Own(l.gauges.Field(&l.gauges.Layout.Totals)).Slice(2*figure, 2)
}

// review fails a seed whose losses were not finite. Its iteration is then undone, so no update has to be checked by itself.
func (l *Learner[D]) review(seed *backend.Row) {
	l.Log(seed, UpdateCount, seed.Number(l.ValueOptimizer.Steps))
	sound := func(figure int) trace.Value { return l.total(seed, figure).At(0).IsFinite() }
	seed.If(sound(GradNorm).Not(), func() { l.Rollout.Fail(seed, collect.FaultGradient, trace.Integer(0)) })
	seed.If(sound(ValueLoss).And(sound(ActorLoss)).Not(), func() { l.Rollout.Fail(seed, collect.FaultLoss, trace.Integer(0)) })
}

// Report adds the figures to a seed's line.
func (l *Learner[D]) Report(s *cohort.Seed, m *learn.Metrics) {
	for figure := range m.Figures {
		m.Figures[figure] = l.gauges.Seeds[s.Slot].Totals[figure].Mean()
	}
	if m.LearningRate = l.rates[s.Slot]; l.method.Report != nil {
		l.method.Report(&l.dials.Seeds[s.Slot].Own, &l.Rollout.Shape, m)
	}
}

// columns are those of every method, which follow its own.
var columns = []learn.Column{
	{Key: "q_value", Figure: Value, Tag: "train/q_value"},
	{Key: "grad_norm", Figure: GradNorm, Tag: "train/grad_norm"},
	{Key: "n_updates", Figure: UpdateCount, Tag: "train/n_updates"},
}
