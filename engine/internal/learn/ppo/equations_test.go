package ppo

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/backend/testbackends"
	"github.com/rltrain/rltrain/engine/internal/learn/collect"
	"github.com/rltrain/rltrain/kernels/trace"
)

// tensorsOf is for CartPole in one environment, under linear networks.
func tensorsOf(t *testing.T, steps int, pairs ...string) *tensors {
	t.Helper()
	n := fmt.Sprint(steps)
	s, err := shapeOf(configure(t, append(pairs, "steps", n, "env.n_envs", "1", "ppo.n_steps", n, "ppo.batch_size", n, "network.hidden", "[]")...))
	must(t, err)
	return newTensors(backend.NewPlan(1), s)
}

func TestAdvantages(t *testing.T) {
	testbackends.Each(t, func(t *testing.T, b backend.Backend) {
		// The second step meets a time limit. Taking it for a termination would give 0.8 and -2, letting the trace through 2.339 and
		// 1.42, and bootstrapping from the next episode 3.635 and 4.3.
		p, nan := tensorsOf(t, 3), math.NaN()
		read := testbackends.Run(t, b, p.plan, testbackends.Numbers{
			p.dial(&p.dials.Layout.Gamma): {0.9}, p.dial(&p.dials.Layout.Lambda): {0.5},
			p.rollout.Reward: {1, 1, 1}, p.rollout.Ends.Truncated: {0, 1, 0}, p.value: {2, 3, 7, 4}, p.finalValue: {nan, 5, nan},
		}, p.estimateAdvantages())
		testbackends.Expect(t, "the TD errors, advantages and targets", slices.Concat(read(p.delta), read(p.advantage), read(p.target)), 1e-6,
			1.7, 2.5, -2.4, 2.825, 2.5, -2.4, 4.825, 5.5, 4.6)

		// With no discount and no values, an advantage is the rewards still to come, through any number of stretches and at every run.
		const steps = 9000
		p = tensorsOf(t, steps)
		want, walk := make([]float64, steps), p.estimateAdvantages()
		for i := range want {
			want[i] = float64(steps - i)
		}
		read = testbackends.Run(t, b, p.plan, testbackends.Numbers{
			p.dial(&p.dials.Layout.Gamma): {1}, p.dial(&p.dials.Layout.Lambda): {1}, p.rollout.Reward: slices.Repeat([]float64{1}, steps),
		}, walk, walk)
		testbackends.Expect(t, "the advantages of a long episode", read(p.advantage), 0, want...)
	})
}

func TestSampleWeights(t *testing.T) {
	testbackends.Each(t, func(t *testing.T, b backend.Backend) {
		// Errors of 0, 0 and 1 lie at z² = 1/2, 1/2 and 2, at any offset and scale.
		for deltas, want := range map[[3]float64][]float64{
			{0, 0, 1}: {1.2, 1.2, 0.6}, {1e4, 1e4, 1e4 + 0x1p-10}: {1.2, 1.2, 0.6}, {0, 0, 1e-30}: {1.2, 1.2, 0.6}, {0.3, 0.3, 0.3}: {1, 1, 1},
		} {
			p := tensorsOf(t, 3, "ppo.sample_weighting", "td-variance")
			read := testbackends.Run(t, b, p.plan, testbackends.Numbers{p.delta: deltas[:]}, slices.Concat(
				[]backend.Op{backend.Reduce{Kind: backend.MeanAndVariance, Values: p.delta, Out: p.gauge(&p.gauges.Layout.Delta)}}, p.weighOps(),
				[]backend.Op{p.plan.Map("show", 3, func(r *backend.Row) { r.Own(p.target).Set(0, p.weightOf(r, r.Row())) })})...)
			testbackends.Expect(t, fmt.Sprint("the weights of ", deltas), read(p.target), 1e-6, want...)
		}
	})
}

// evaluate gives each row of outputs the objective's first figure, and its derivative by the first output.
func (t *tensors) evaluate(o backend.Objective, output backend.Tensor) (op backend.Op, figures, slopes backend.Tensor) {
	figures, slopes = t.plan.Tensor(backend.Float32, output.Rows()), t.plan.Tensor(backend.Float32, output.Rows())
	return t.plan.Map(o.Name, output.Rows(), func(r *backend.Row) {
		gradient := r.Local(trace.Float32, output.Width())
		loss, reported := o.Loss(r, r.Own(output), r.Row())
		r.Differentiate(loss, trace.Gradient{By: r.Own(output), Into: gradient})
		r.Own(figures).Set(0, reported[0])
		r.Own(slopes).Set(0, gradient.At(0))
	}), figures, slopes
}

func TestTheSurrogateStopsOnlyPastItsClip(t *testing.T) {
	testbackends.Each(t, func(t *testing.T, b backend.Backend) {
		// The action has a probability of 1/2, so its log-probability has that slope. With a range of 0, a ratio of 1 lies on both bounds.
		ratios, advantages := []float64{1, 2, 2, 0.25, 0.25}, []float64{4, 4, -4, 4, -4}
		for epsilon, want := range map[float64][]float64{0.5: {-4, -6, 8, -1, 2, -2, 0, 4, -0.5, 0}, 0: {-4, -4, 8, -1, 4, -2, 0, 4, -0.5, 0}} {
			p := tensorsOf(t, 5, "ppo.normalize_advantage", "false")
			var old []float64
			for _, ratio := range ratios {
				old = append(old, math.Log(0.5/ratio))
			}
			_, advantage := p.minibatchAdvantages(p.order)
			op, losses, slopes := p.evaluate(p.policyObjective(advantage), p.plan.Matrix(backend.Float32, 5, 2))
			read := testbackends.Run(t, b, p.plan, testbackends.Numbers{p.rollout.LogProb: old, p.advantage: advantages, p.dial(&p.dials.Layout.ClipRange): {epsilon}}, op)
			testbackends.Expect(t, "the losses and their slopes", slices.Concat(read(losses), read(slopes)), 1e-6, want...)
		}
	})
}

func TestEachFormOfTheValueLoss(t *testing.T) {
	testbackends.Each(t, func(t *testing.T, b backend.Backend) {
		// The old value is 0 and the target 2. The values lie within a range of 1, on its edge, past it towards the target, and away.
		for form, want := range map[[2]float64][]float64{
			{0, 0}: {2.25, 1, 0, 25, -1.5, -1, 0, -5}, {1, 0}: {2.25, 1, 1, 9, -1.5, -1, 0, 0},
			{0, 1}: {1.125, 0.5, 0, 12.5, -0.75, -0.5, 0, -2.5}, {1, 1}: {1.125, 0.5, 0.5, 12.5, -0.75, -0.5, 0, -2.5},
		} {
			p := tensorsOf(t, 4)
			dial, values := &p.dials.Layout, p.plan.Tensor(backend.Float32, 4)
			op, losses, slopes := p.evaluate(p.valueObjective(), values)
			read := testbackends.Run(t, b, p.plan, testbackends.Numbers{
				values: {0.5, 1, 2, -3}, p.target: {2, 2, 2, 2}, p.dial(&dial.ValueWeight): {0.5}, p.dial(&dial.ValueClipRange): form[:1], p.dial(&dial.PessimisticValue): form[1:],
			}, op)
			testbackends.Expect(t, fmt.Sprint("the losses and their slopes under ", form), slices.Concat(read(losses), read(slopes)), 0, want...)
		}
	})
}

func TestAMinibatchIsReviewedBeforeItsStep(t *testing.T) {
	nan, loss, gradient := math.NaN(), float64(collect.FaultLoss), float64(collect.FaultGradient)
	testbackends.Each(t, func(t *testing.T, b backend.Backend) {
		for name, c := range map[string]struct {
			kl, limit, norm float64
			want            []float64 // the gate, whether the seed is active, and its fault
		}{
			"no limit": {9, 0, 1, []float64{1, 1, 0, 0}}, "at the limit": {2, 2, 1, []float64{1, 1, 0, 0}},
			"past the limit, whatever the gradient": {3, 2, nan, []float64{0, 1, 0, 0}},
			"a KL of NaN":                           {nan, 2, nan, []float64{1, 0, loss, klFigure}},
			"an infinite gradient":                  {1, 2, math.Inf(1), []float64{1, 0, gradient, 0}},
		} {
			p := tensorsOf(t, 2)
			gate, gauge := p.dial(&p.dials.Layout.Updating), &p.gauges.Layout
			read := testbackends.Run(t, b, p.plan, testbackends.Numbers{
				gate: {1}, p.figures: {5, 6, c.kl, 7, 8}, p.dial(&p.dials.Layout.KLLimit): {c.limit}, p.optimizer.Norm: {c.norm},
			}, p.plan.Map("review", 1, p.review))
			testbackends.Expect(t, name, slices.Concat(read(gate), read(p.plan.Active), read(p.gauge(&gauge.Fault))), 0, c.want...)
			testbackends.Expect(t, name+": the totals", read(p.gauge(&gauge.Totals)), 0, 5, 6, c.kl, 7, 8, 1)
		}
	})
}
