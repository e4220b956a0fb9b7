package ppo

import (
	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/kernels/trace"
	"github.com/rltrain/rltrain/nn"
)

// Where the two sides of a Min or a Max are equal, the derivative is the first's. They are equal wherever nothing is clipped, so
// the unclipped side comes first. That is PyTorch's gradient too, which takes half of each, and passes through a clip at its bounds.

// policyObjective is the clipped surrogate, with an entropy bonus (Schulman et al., 2017, equations 7 and 9).
func (t *tensors) policyObjective(advantageOf perSample) backend.Objective {
	rollout, dial := t.rollout, &t.dials.Layout
	return backend.Objective{
		Name: "policy loss", Figures: t.figures.Slice(0, actorFigures),
		Learnt: t.model.Head.LogStd, LearntGradient: t.model.LogStdOf(t.optimizer.Gradient),
		Loss: func(r *backend.Row, output trace.Array, sample trace.Value) (trace.Value, []trace.Value) {
			policy := t.model.Head.Policy(r, output, rollout.MaskOf(r, sample))
			epsilon, advantage := r.Number(t.dial(&dial.ClipRange)), advantageOf(r, sample)

			logRatio := policy.LogProb(r.Pick(rollout.Action, sample)).Sub(r.Shared(rollout.LogProb).Load(sample))
			ratio := nn.Exp(logRatio)
			clipped := ratio.Clip(epsilon.Neg().Plus(1), epsilon.Plus(1))
			loss := advantage.Mul(ratio).Min(advantage.Mul(clipped)).Mul(t.weightOf(r, sample)).Neg()
			entropy := policy.Entropy()

			kl, isClipped := ratio.Plus(-1).Sub(logRatio), ratio.Plus(-1).Abs().Greater(epsilon)
			return loss.Sub(r.Number(t.dial(&dial.EntropyWeight)).Mul(entropy)), []trace.Value{loss, entropy, kl, isClipped.To(trace.Float32)}
		},
	}
}

// valueObjective is the squared error of a value that is kept within clip_range_vf of the rollout's, unless that is 0. CleanRL's
// pessimistic form is half of that error or the unclipped one, whichever is larger.
func (t *tensors) valueObjective() backend.Objective {
	dial := &t.dials.Layout
	return backend.Objective{
		Name: "value loss", Figures: t.figures.Slice(actorFigures, 1),
		Loss: func(r *backend.Row, output trace.Array, sample trace.Value) (trace.Value, []trace.Value) {
			value, old, target := output.At(0), r.Shared(t.value).Load(sample), r.Shared(t.target).Load(sample)
			epsilon, change := r.Number(t.dial(&dial.ValueClipRange)), value.Sub(old)

			clipped := trace.Select(epsilon.Above(0).And(change.Abs().Greater(epsilon)), old.Add(change.Clip(epsilon.Neg(), epsilon)), value)
			plain := clipped.Sub(target).Square()
			pessimistic := value.Sub(target).Square().Max(plain).Times(0.5)
			loss := trace.Select(r.Number(t.dial(&dial.PessimisticValue)).To(trace.Bool), pessimistic, plain).Mul(t.weightOf(r, sample))
			return loss.Mul(r.Number(t.dial(&dial.ValueWeight))), []trace.Value{loss}
		},
	}
}
