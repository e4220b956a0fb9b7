package ppo

import (
	"math"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/kernels/trace"
)

// estimateAdvantages is generalised advantage estimation (Schulman et al., 2016), from the last step back:
//
//	delta = reward + gamma * (the value after the step) - value
//	advantage = delta + gamma * lambda * (the next step's advantage, in the same episode)
//
// The value after a termination is 0, and after a time limit it is that of the observation which the step led to.
func (t *tensors) estimateAdvantages() backend.Op {
	last := trace.Integer(t.rollout.Shape.Steps - 1)
	carried := t.plan.Tensor(backend.Float32, t.rollout.Shape.Envs)
	return t.rollout.Walk("advantages", func(env *backend.Row, loop func(func(trace.Value))) {
		gamma, lambda := env.Number(t.dial(&t.dials.Layout.Gamma)), env.Number(t.dial(&t.dials.Layout.Lambda))
		values, next, zero := env.Column(t.value), env.Var(env.Own(carried).At(0)), trace.Const(0)
		loop(func(back trace.Value) {
			step := last.Sub(back)
			terminated, truncated := t.rollout.Ended(env, step)
			value, after := values.Load(step), trace.Select(truncated, env.Column(t.finalValue).Load(step), values.Load(step.Plus(1)))
			delta := env.Column(t.rollout.Reward).Load(step).Add(gamma.Mul(trace.Select(terminated, zero, after))).Sub(value)
			advantage := delta.Add(gamma.Mul(lambda).Mul(trace.Select(terminated.Or(truncated).Or(step.Equal(last)), zero, next.Get())))
			env.Column(t.delta).Store(step, delta)
			env.Column(t.advantage).Store(step, advantage)
			env.Column(t.target).Store(step, advantage.Add(value))
			next.Set(advantage)
		})
		env.Own(carried).Set(0, next.Get())
	})
}

// perSample is a number that a loss looks up.
type perSample func(r *backend.Row, sample trace.Value) trace.Value

// minibatchAdvantages gives the advantages as the loss takes them, and what must run before it. If they are normalised, that
// is by the minibatch's own mean and its unbiased deviation.
func (t *tensors) minibatchAdvantages(rows backend.Tensor) ([]backend.Op, perSample) {
	raw := func(r *backend.Row, sample trace.Value) trace.Value { return r.Shared(t.advantage).Load(sample) }
	if !t.normalizeAdvantage || rows.Len == 1 {
		return nil, raw
	}
	n, moments, scaling := float64(rows.Len), t.plan.Tensor(backend.Float64, 2), t.plan.Tensor(backend.Float32, 2)
	prepare := []backend.Op{
		backend.Reduce{Kind: backend.MeanAndVariance, Values: t.advantage, Rows: rows, Out: moments},
		t.plan.Map("advantage scaling", 1, func(r *backend.Row) {
			mean, deviation := r.Own(moments).At(0), r.Own(moments).At(1).Times(n).Div(trace.Const(n-1)).Sqrt()
			r.Own(scaling).SetValues(mean.To(trace.Float32), trace.Const(1).Div(deviation.Plus(1e-8)).To(trace.Float32))
		}),
	}
	return prepare, func(r *backend.Row, sample trace.Value) trace.Value {
		return raw(r, sample).Sub(r.Shared(scaling).At(0)).Mul(r.Shared(scaling).At(1))
	}
}

// weighOps is ppo.sample_weighting = "td-variance". A sample's weight is 1 / (1 + z²), where z is its TD error in deviations
// from their mean, or 0 if they are all alike.
func (t *tensors) weighOps() []backend.Op {
	if !t.weighted {
		return nil
	}
	scaling := t.plan.Tensor(backend.Float32, 3)
	return []backend.Op{
		t.plan.Map("TD error scaling", 1, func(r *backend.Row) {
			moments := r.Own(t.gauge(&t.gauges.Layout.Delta))
			mean, variance := moments.At(0), moments.At(1)
			// The mean comes in two parts, since the errors may differ by little more than float32's rounding of it.
			coarse := mean.To(trace.Float32)
			factor := trace.Select(variance.Above(0), trace.Const(1).Div(variance.Sqrt()).Min(trace.Const(math.MaxFloat32)), trace.Const(0))
			r.Own(scaling).SetValues(coarse, mean.Sub(coarse.To(trace.Float64)).To(trace.Float32), factor.To(trace.Float32))
		}),
		t.plan.Map("weights", t.weight.Len, func(r *backend.Row) {
			by := r.Shared(scaling)
			z := r.Own(t.delta).At(0).Sub(by.At(0)).Sub(by.At(1)).Mul(by.At(2))
			r.Own(t.weight).Set(0, trace.Const(1).Div(z.Square().Plus(1)))
		}),
		backend.Reduce{Kind: backend.Mean, Values: t.weight, Out: t.meanWeight},
	}
}

// weightOf is how much a sample counts. The rollout's weights have a mean of 1.
func (t *tensors) weightOf(r *backend.Row, sample trace.Value) trace.Value {
	if !t.weighted {
		return trace.Const(1)
	}
	return r.Shared(t.weight).Load(sample).Div(r.Number(t.meanWeight))
}
