package offpolicy

import (
	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/learn"
	"github.com/rltrain/rltrain/nn"
)

// StageTimes is over all iterations so far. Playing and learning are one program, which counts as the update.
func (l *Learner[D]) StageTimes() learn.StageTimes {
	return learn.StageTimes{Update: l.Time(l.program), Joint: true}
}

// operations counts two for each multiply-add of the networks, in choosing an action and in an update.
func (m *Method[D]) operations(c *config.Config, model *nn.QModel) (step, update float64) {
	actor, critic := m.Passes(c)
	step = learn.ForwardOperations(model.Actor)
	if update = actor * step; len(model.Critics) > 0 {
		update += critic * learn.ForwardOperations(model.Critics[0])
	}
	return step, update * float64(m.Keys(c).BatchSize)
}

// rowsPerCore is the share of a batch that keeps a core busy.
const rowsPerCore = 128

// work is the size of whole runs of one shape that train as one batch, without their evaluations.
func (m *Method[D]) work(runs ...*config.Config) (learn.Work, error) {
	s, err := m.shapeOf(runs[0])
	if err != nil {
		return learn.Work{}, err
	}
	w, own, model := learn.WorkIn(s.Task), s.Own.(sizes), nn.NewQModel(backend.NewPlan(1), s.Network)
	for _, c := range runs {
		steps := float64(m.length(c).Steps)
		updates := max(steps-float64(m.Keys(c).LearningStarts), 0) / float64(s.RoundSteps*s.Envs) * float64(own.updates)
		step, update := m.operations(c, model)
		w.Operations += float64(c.Seeds) * (steps*(w.StepOperations+step) + updates*update)
		w.Cores += float64(c.Seeds * min(max(own.batch/rowsPerCore, 1), max(len(model.Critics), 1)))
		w.Updates, w.Steps = max(w.Updates, updates*m.Launches/learn.MinibatchLaunches), max(w.Steps, steps/float64(s.Envs))
	}
	return w, nil
}

// Operations is the networks' in the latest iteration, over all seeds.
func (l *Learner[D]) Operations() (sum float64) {
	for _, s := range l.Seeds {
		if s.Learning() {
			step, update := l.method.operations(s.Config, l.Model)
			sum += float64(l.Rollout.Shape.Samples())*step + l.gauges.Seeds[s.Slot].Totals[ValueLoss].Count*update
		}
	}
	return sum
}

// trialUpdates is about how many an iteration of a trial has.
const trialUpdates = 16

func (m *Method[D]) trial(c *config.Config) {
	keys := m.Keys(c)
	keys.IterationSteps = min(keys.IterationSteps, max(trialUpdates/updatesOf(c, keys), 1)*keys.TrainFreq*c.Env.NEnvs)
	keys.BufferSize, keys.LearningStarts = min(keys.BufferSize, 10_000), 0
	keys.LearningRate, c.Env.Corruption, c.Regulators = min(keys.LearningRate, 1e-3), nil, nil
}
