package ppo

import (
	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/learn"
	"github.com/rltrain/rltrain/nn"
)

// StageTimes is over all iterations so far.
func (l *Learner) StageTimes() learn.StageTimes {
	return learn.StageTimes{Rollout: l.Time(l.programs.rollout), Advantages: l.Time(l.programs.advantages), Update: l.Time(l.programs.update)}
}

// operations counts two for each multiply-add of the networks: in a forward pass of one row, and in a forward and a
// backward pass, which is twice the forward less the input's gradient.
func operations(network nn.Architecture) (forward, both float64) {
	var first float64
	model := nn.NewActorCritic(backend.NewPlan(1), network)
	for _, network := range []backend.Network{model.Actor, model.Critic} {
		forward += learn.ForwardOperations(network)
		first += 2 * float64(network.Stages()[0].In) * float64(network.Stages()[0].Out)
	}
	return forward, 3*forward - first
}

// minibatches is how many an epoch of so many samples has.
func (u update) minibatches(samples int) int {
	if samples%u.batch > 1 { // as in epochLoop
		return samples/u.batch + 1
	}
	return samples / u.batch
}

// rowsPerCore is the share of a minibatch that keeps a core busy: the actor and the critic take one each for 256 rows.
const rowsPerCore = 128

// work is the size of whole runs of one shape that train as one batch, without their evaluations.
func work(runs ...*config.Config) (learn.Work, error) {
	s, err := shapeOf(runs[0])
	if err != nil {
		return learn.Work{}, err
	}
	w := learn.WorkIn(s.Task)
	var seeds, samples, longest float64
	for _, c := range runs {
		iterations := float64(s.Iterations(c))
		seeds, longest = seeds+float64(c.Seeds), max(longest, iterations)
		samples += float64(c.Seeds) * iterations * float64(s.Samples())
	}
	u := s.Own.(update)
	forward, both := operations(s.Network)
	w.Operations = samples * (w.StepOperations + forward + float64(u.epochs)*both)
	w.Cores = seeds * float64(max(u.batch/rowsPerCore, 1))
	w.Updates, w.Steps = longest*float64(u.epochs)*float64(u.minibatches(s.Samples())), longest*float64(s.Steps)
	return w, nil
}

// Operations is the networks' in the latest iteration, over all seeds: a forward pass for each step of the rollout, and
// both passes for each row of a minibatch that ran.
func (l *Learner) Operations() (sum float64) {
	forward, both := operations(l.rollout.Shape.Network)
	samples, size, perEpoch := l.order.Len, l.batch, l.minibatches(l.order.Len)
	for _, s := range l.Seeds {
		if s.Learning() {
			ran := int(l.gauges.Seeds[s.Slot].Totals.Count) // target_kl and regulators may cut the update short or skip it
			rows := float64(ran/perEpoch)*float64(samples) + float64(ran%perEpoch*size)
			sum += float64(samples)*forward + rows*both
		}
	}
	return sum
}
