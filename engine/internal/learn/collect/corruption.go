package collect

import (
	"math"
	"slices"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/kernels/random"
	"github.com/rltrain/rltrain/kernels/trace"
)

var corruptions = []string{"uniform", "gaussian", "flip", "drop", "spike"}

// corruptionDials is env.corruption in one rollout.
type corruptionDials struct {
	Kind               int32   // among corruptions
	Probability, Slope float32 // at step t the probability is Probability + Slope * t
	Scale              float32
	From, To           float32 // it acts at the steps in [From, To)
}

// corruption restates the run's ramp and window in the steps of the seed's next rollout, which has so many.
func (s *Seed) corruption(steps int) corruptionDials {
	noise := s.Config.Env.Corruption
	if noise == nil {
		return corruptionDials{}
	}
	rollout := float64(steps)
	run, before := float64(s.Planned)*rollout, float64(s.Iterations)*rollout
	slope := (noise.FinalProbability - noise.Probability) / run
	edge := func(fraction float64) float32 { return float32(min(max(math.Round(fraction*run)-before, 0), rollout)) }
	return corruptionDials{
		Kind:        int32(slices.Index(corruptions, noise.Kind)),
		Probability: float32(noise.Probability + slope*before),
		Slope:       float32(slope),
		Scale:       float32(noise.Scale),
		From:        edge(noise.Window[0]),
		To:          edge(noise.Window[1]),
	}
}

func (r *Rollout) corrupt() backend.Op {
	return r.Plan.Map("corrupt", r.Clean.Len, func(sample *backend.Row) {
		sample.Own(r.Reported).Set(0, r.Report(sample, sample.Row(), sample.Own(r.Clean).At(0)))
	})
}

// Report turns the clean reward of sample i into the reported one. It is spoilt if the draw at (i, 0) is under its step's
// probability, and its noise is the draw at (i, 1).
func (r *Rollout) Report(row *backend.Row, i, clean trace.Value) trace.Value {
	if !r.Shape.corrupt {
		return clean
	}
	d, dial := &r.Dials.Layout.Corruption, func(field any) trace.Value { return row.Number(r.dial(field)) }
	key := row.Stream(r.Stream(random.Corruption))
	step := i.Div(trace.Integer(r.Shape.Envs)).To(trace.Float32)
	acts := dial(&d.From).LessEqual(step).And(step.Less(dial(&d.To)))
	spoilt := acts.And(key.Uniform(i, trace.Integer(0)).Less(dial(&d.Probability).Add(dial(&d.Slope).Mul(step))))
	scale, uniform := dial(&d.Scale), key.Uniform(i, trace.Integer(1))
	byKind := map[string]trace.Value{
		"uniform":  clean.Add(scale.Mul(uniform.Times(2).Plus(-1))),
		"gaussian": clean.Add(scale.Mul(key.Normal(i, trace.Integer(1)))),
		"flip":     clean.Neg(),
		"drop":     trace.Const(0),
		"spike":    trace.Select(uniform.Below(0.5), scale.Neg(), scale),
	}
	reported := clean
	for number, kind := range corruptions {
		reported = trace.Select(spoilt.And(dial(&d.Kind).Equal(trace.Integer(number))), byKind[kind], reported)
	}
	return reported
}
