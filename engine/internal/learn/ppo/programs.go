package ppo

import (
	"slices"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/internal/learn/collect"
	"github.com/rltrain/rltrain/kernels/random"
	"github.com/rltrain/rltrain/kernels/trace"
)

// programs is the stages of an iteration.
type programs struct{ rollout, advantages, update backend.Program }

func (t *tensors) compile() programs {
	return programs{
		rollout:    t.plan.Program(t.rolloutOps()...),
		advantages: t.plan.Program(t.advantageOps()...),
		update:     t.plan.Program(t.updateOps()...),
	}
}

// rolloutOps plays, and then lets the critic value all that was seen at once.
func (t *tensors) rolloutOps() []backend.Op {
	r := t.rollout
	return slices.Concat(
		r.Ops(),
		r.Policy.Perceive(r.Latest(r.Observation), r.Latest(r.Input)),
		r.Policy.Perceive(r.Next, r.Next),
		r.EpisodeOps(),
		[]backend.Op{
			backend.Forward{Network: t.model.Critic, Input: r.Input, Output: t.value},
			backend.Forward{Network: t.model.Critic, Input: r.Next, Output: t.finalValue, Only: r.Ends.Truncated},
		})
}

// advantageOps repairs and scales the rewards, and estimates the advantages.
func (t *tensors) advantageOps() []backend.Op {
	gauge := &t.gauges.Layout
	return slices.Concat(
		t.rollout.RewardOps(t.target), // not needed yet for its own purpose
		[]backend.Op{t.estimateAdvantages()},
		t.rollout.Check(collect.Finite{Values: t.delta, Quantity: collect.FaultTDError}),
		[]backend.Op{
			backend.Reduce{Kind: backend.MeanAndVariance, Values: t.delta, Out: t.gauge(&gauge.Delta)},
			backend.Reduce{Kind: backend.MeanAndVariance, Values: t.advantage, Out: t.gauge(&gauge.Advantage)},
			backend.Reduce{Kind: backend.MeanAndVariance, Values: t.target, Out: t.gauge(&gauge.Target)},
		},
		t.weighOps())
}

// updateOps trains, unless a regulator has skipped that or until target_kl ends it, and then concludes the iteration.
func (t *tensors) updateOps() []backend.Op {
	actorInput, narrow := t.rollout.Shape.ActorInput(t.plan, t.rollout.ActedOn(t.rollout.Input))
	return slices.Concat(
		[]backend.Op{backend.When{Flag: t.dial(&t.dials.Layout.Updating), Body: append(narrow, t.epochLoop(actorInput))}},
		t.rollout.Check(collect.Finite{Values: t.model.Parameters, Quantity: collect.FaultParameter}),
		t.rollout.TrackOps())
}

// epochLoop goes through the rollout n_epochs times, in a new order each time.
func (t *tensors) epochLoop(actorInput backend.Tensor) backend.Op {
	epoch, minibatch := t.plan.Counter(), t.plan.Counter()
	samples, size := t.order.Len, t.batch
	whole, rest := samples/size, samples%size
	if rest == 1 { // one sample has no deviation to normalise by, so it joins the minibatch before it
		whole, rest = whole-1, size+1
	}

	body := []backend.Op{
		backend.Shuffle{Stream: t.rollout.Stream(random.Order), Epoch: epoch, Order: t.order},
		backend.Clear{Tensor: t.gauge(&t.gauges.Layout.EpochKL)},
	}
	if whole > 0 {
		body = append(body, backend.Repeat{Counter: minibatch, Times: whole, Body: t.minibatchOps(actorInput, t.order.Each(minibatch, size))})
	}
	if rest > 0 {
		body = append(body, t.minibatchOps(actorInput, t.order.Slice(samples-rest, rest))...)
	}
	return backend.Repeat{Counter: epoch, Times: t.epochs, Body: body}
}

// minibatchOps is one step of the optimizer.
func (t *tensors) minibatchOps(actorInput, rows backend.Tensor) []backend.Op {
	input, gradient := t.rollout.ActedOn(t.rollout.Input), t.optimizer.Gradient
	prepare, advantage := t.minibatchAdvantages(rows)
	return append(prepare,
		backend.Minibatch{Passes: []backend.Pass{
			t.plan.Pass(t.model.Actor, actorInput, rows, gradient, t.policyObjective(advantage)),
			t.plan.Pass(t.model.Critic, input, rows, gradient, t.valueObjective()),
		}},
		t.optimizer.Measure(),
		t.plan.Map("review", 1, t.review),
		t.optimizer.Step(&t.dials.Layout.Adam, t.dial))
}

// review adds a minibatch to the totals, and decides whether the optimizer may take its step.
func (t *tensors) review(r *backend.Row) {
	dial, gauge := &t.dials.Layout, &t.gauges.Layout
	accumulate := func(totals any, values ...trace.Value) {
		sums := r.Own(t.gauge(totals))
		for i, value := range append(values, trace.Const(1)) {
			sums.Set(i, sums.At(i).Add(value.To(trace.Float64)))
		}
	}
	figures, norm, limit := r.Own(t.figures).Values(), r.Number(t.optimizer.Norm), r.Number(t.dial(&dial.KLLimit))
	accumulate(&gauge.Totals, figures...)
	accumulate(&gauge.EpochKL, figures[klFigure])

	culprit := trace.Integer(-1)
	for i, figure := range slices.Backward(figures) {
		culprit = trace.Select(figure.IsFinite(), culprit, trace.Integer(i))
	}
	sound, tooFar := culprit.Below(0), limit.Above(0).And(figures[klFigure].Greater(limit))
	r.If(sound.Not(), func() { t.rollout.Fail(r, collect.FaultLoss, culprit) })
	r.If(tooFar, func() { r.Own(t.dial(&dial.Updating)).Set(0, trace.Integer(0)) })
	r.If(sound.And(tooFar.Not()), func() {
		r.If(norm.IsFinite().Not(), func() { t.rollout.Fail(r, collect.FaultGradient, trace.Integer(0)) })
		accumulate(&gauge.GradNorm, norm)
	})
}
