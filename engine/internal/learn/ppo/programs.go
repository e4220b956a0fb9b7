package ppo

import (
	"slices"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/internal/learn/collect"
	"github.com/rltrain/rltrain/kernels/random"
)

// programs is the stages of an iteration.
type programs struct{ rollout, advantages, update, finish backend.Program }

func (t *tensors) compile() programs {
	return programs{
		rollout:    t.plan.Program(t.rolloutOps()...),
		advantages: t.plan.Program(t.advantageOps()...),
		update:     t.plan.Program(t.updateOps()...),
		finish:     t.plan.Program(t.finishOps()...),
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
	dial, gauge := &t.dials.Layout, &t.gauges.Layout
	return slices.Concat(
		t.rollout.RewardOps(t.target), // not needed yet for its own purpose
		[]backend.Op{
			backend.Advantages{
				Rollout: t.rollout.Ends, Gamma: t.dial(&dial.Gamma), Lambda: t.dial(&dial.Lambda),
				Reward: t.rollout.Reward, Value: t.value, FinalValue: t.finalValue,
				Delta: t.delta, Advantage: t.advantage, Target: t.target,
			},
			t.rollout.Check(t.delta, collect.FaultTDError),
			backend.Moments{Values: t.delta, Out: t.gauge(&gauge.Delta)},
			backend.Moments{Values: t.advantage, Out: t.gauge(&gauge.Advantage)},
			backend.Moments{Values: t.target, Out: t.gauge(&gauge.Target)},
		},
		collect.When(t.weighted, backend.VarianceWeights{Delta: t.delta, Moments: t.gauge(&gauge.Delta), Weight: t.weight}))
}

// updateOps goes through the rollout n_epochs times, in a new order each time.
func (t *tensors) updateOps() []backend.Op {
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
		body = append(body, backend.Repeat{Counter: minibatch, Times: whole, Body: t.minibatchOps(t.order.Each(minibatch, size))})
	}
	if rest > 0 {
		body = append(body, t.minibatchOps(t.order.Slice(samples-rest, rest))...)
	}
	return []backend.Op{backend.Repeat{Counter: epoch, Times: t.epochs, Body: body}}
}

// minibatchOps is one step of the optimizer.
func (t *tensors) minibatchOps(rows backend.Tensor) []backend.Op {
	dial, gauge := &t.dials.Layout, &t.gauges.Layout
	samples := t.order.Len
	input, gradient := t.rollout.Input.Slice(0, t.rollout.Next.Len), t.optimizer.Gradient
	kl, norm := t.gauge(&gauge.Minibatch.Policy.KL), t.gauge(&gauge.Norm)
	head := t.model.Head
	head.Mask = t.rollout.ActionMask

	var moments backend.Tensor
	if t.normalizeAdvantage {
		moments = t.gauge(&gauge.MinibatchAdvantage)
	}
	return append(collect.When(moments.Present(), backend.Moments{Values: t.advantage, Rows: rows, Out: moments}),
		backend.OldBackward{Network: t.model.Actor, Input: input, Rows: rows, Gradient: gradient, Loss: backend.PolicyLoss{
			Head: head, Action: t.rollout.Action, OldLogProb: t.rollout.LogProb,
			Advantage: t.advantage, Moments: moments, Weight: t.weight,
			ClipRange: t.dial(&dial.ClipRange), EntropyWeight: t.dial(&dial.EntropyWeight),
			LogStdGradient: t.model.LogStdOf(gradient), Stats: t.gauge(&gauge.Minibatch.Policy),
		}},
		backend.OldBackward{Network: t.model.Critic, Input: input, Rows: rows, Gradient: gradient, Loss: backend.ValueLoss{
			Target: t.target, OldValue: t.value.Slice(0, samples), Weight: t.weight,
			ClipRange: t.dial(&dial.ValueClipRange), Coefficient: t.dial(&dial.ValueWeight),
			Pessimistic: t.dial(&dial.PessimisticValue), Loss: t.gauge(&gauge.Minibatch.ValueLoss),
		}},
		backend.Accumulate{Values: t.gauge(&gauge.Minibatch), Totals: t.gauge(&gauge.Totals)},
		backend.Accumulate{Values: kl, Totals: t.gauge(&gauge.EpochKL)},
		t.rollout.Check(t.gauge(&gauge.Minibatch), collect.FaultLoss),
		backend.StopAbove{Value: kl, Limit: t.dial(&dial.KLLimit)},
		backend.GradientNorm{Gradient: gradient, Norm: norm},
		t.rollout.Check(norm, collect.FaultGradient),
		backend.Accumulate{Values: norm, Totals: t.gauge(&gauge.GradNorm)},
		t.optimizer.Step(t.dial(&dial.LearningRate), norm, t.dial(&dial.MaxGradNorm)))
}

// finishOps is a program of its own because target_kl and regulators may cut the update short or skip it.
func (t *tensors) finishOps() []backend.Op {
	return append([]backend.Op{t.rollout.Check(t.model.Parameters, collect.FaultParameter)}, t.rollout.TrackOps()...)
}
