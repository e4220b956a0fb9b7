package backendtest

import (
	"fmt"
	"math"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/kernels/trace"
)

// plainLoss is the reference for an objective.
type plainLoss struct {
	learnt backend.Tensor
	loss   func(s *seed, outputs, learnt []float64, sample int) (loss float64, figures []float64)
}

// derivatives differentiates f, which reads x, by central differences. So the reference shares no derivation with the tracer.
func derivatives(x []float64, f func() float64) []float64 {
	const h = 1e-7
	slopes := make([]float64, len(x))
	for i, centre := range x {
		x[i] = centre + h
		above := f()
		x[i] = centre - h
		slopes[i] = (above - f()) / (2 * h)
		x[i] = centre
	}
	return slopes
}

func (s *seed) pass(p backend.Pass) {
	plain, n := s.plain.losses[p.Loss.Function], float64(p.Rows.Len)
	learnt, byLearnt, means := s.values(plain.learnt), newGradientSum(p.Sums.Len), make([]float64, p.Means.Len)
	op := backend.Backward{Of: backend.Forward{Network: p.Network, Input: p.Input, Rows: p.Rows}, Gradient: p.Gradient}
	s.backpropagate(op, 1/n, func(_, sample int, outputs []float64) []float64 {
		share := func() float64 {
			loss, _ := plain.loss(s, outputs, learnt, sample)
			return loss / n
		}
		_, figures := plain.loss(s, outputs, learnt, sample)
		for i := range means {
			means[i] += figures[i] / n
		}
		for i, slope := range derivatives(learnt, share) {
			byLearnt.add(i, slope)
		}
		return derivatives(outputs, share)
	})
	byLearnt.write(s, p.Sums, 0, p.Sums.Len, false)
	s.set(p.Means, single, means...)
}

// regression's loss is the mean squared error of the outputs. It reports that, if it has somewhere to.
func (r *rig) regression(network backend.Network, input, rows, gradient, targets, report backend.Tensor) backend.Pass {
	width := network.Outputs()
	pass := r.plan.Pass(network, input, rows, gradient, backend.Objective{
		Name: "regression", Figures: report,
		Loss: func(row *backend.Row, output trace.Array, sample trace.Value) (trace.Value, []trace.Value) {
			target := row.Pick(targets.Reshape(width), sample)
			loss := row.Sum(width, func(i trace.Value) trace.Value { return output.Load(i).Sub(target.Load(i)).Square() }).Times(1 / float64(width))
			return loss, []trace.Value{loss}[:report.Len]
		},
	})
	r.plain.losses[pass.Loss.Function] = plainLoss{loss: func(s *seed, outputs, _ []float64, sample int) (loss float64, _ []float64) {
		for i, target := range s.floats(rowOf(targets, sample, width)) {
			loss += square(outputs[i]-float64(target)) / float64(width)
		}
		return loss, []float64{loss}
	}}
	return pass
}

// policy's loss has the parts of a policy gradient's. The first outputs are the logits of classes, some of which a mask forbids, and
// the others are Gaussians' means, whose deviations are learnt in the gap before the first layer. It reports two figures.
func (r *rig) policy(network backend.Network, input, rows, gradient backend.Tensor, gaussians int) backend.Pass {
	return r.policyOf(network, input, rows, gradient, r.output("logStd", gaussians))
}

// policyOf is that with a given tensor for the deviations' logarithms, which it fills.
func (r *rig) policyOf(network backend.Network, input, rows, gradient, logStd backend.Tensor) backend.Pass {
	gaussians := logStd.Len
	samples, classes := input.Len/network.Inputs(), network.Outputs()-gaussians
	chosen, drawn := r.ints("class", samples, below(classes)), r.floats("drawn", samples*gaussians, normal(0, 1)).Reshape(gaussians)
	mask := r.floats("mask", samples*classes, func(s *seed, i int) float64 {
		return max(chance(0.7)(s, i), indicator(s.at(chosen, i/classes) == float64(i%classes)))
	}).Reshape(classes)
	advantages, floor := r.floats("advantages", samples, normal(0.5, 2)), r.setting("floor", -1e9, -2, -1)
	r.fill(logStd, uniform(-0.5, 0.5))
	byLogStd := r.output("by logStd", gaussians)
	if gaussians <= network.Stages()[0].Weight {
		byLogStd = gradient.Slice(0, gaussians)
	}
	pass := r.plan.Pass(network, input, rows, gradient, backend.Objective{
		Name: "policy", Figures: r.output("Figures", 2), Learnt: logStd, LearntGradient: byLogStd,
		Loss: func(row *backend.Row, output trace.Array, sample trace.Value) (trace.Value, []trace.Value) {
			total := row.Sum(classes, func(i trace.Value) trace.Value {
				return trace.Select(row.Pick(mask, sample).Load(i).Above(0), output.Load(i).Exp(), trace.Const(0))
			})
			ofClass := output.Load(row.Shared(chosen).Load(sample)).Sub(total.Log())
			ofGaussians := row.Sum(gaussians, func(i trace.Value) trace.Value {
				spread := row.Shared(logStd).Load(i)
				z := row.Pick(drawn, sample).Load(i).Sub(output.Slice(classes, gaussians).Load(i)).Div(spread.Exp())
				return z.Square().Times(-0.5).Sub(spread)
			}).Times(1 / float64(gaussians))
			logProb := ofClass.Max(row.Number(floor)).Add(ofGaussians)
			return logProb.Mul(row.Shared(advantages).Load(sample)).Neg(), []trace.Value{logProb, ofClass.Less(row.Number(floor)).To(trace.Float32)}
		},
	})
	r.plain.losses[pass.Loss.Function] = plainLoss{logStd, func(s *seed, outputs, logStd []float64, sample int) (float64, []float64) {
		var total, ofGaussians float64
		for i, logit := range outputs[:classes] {
			total += s.at(mask, sample*classes+i) * math.Exp(logit)
		}
		for i, mean := range outputs[classes:] {
			ofGaussians -= (square((s.at(drawn, sample*gaussians+i)-mean)/math.Exp(logStd[i]))/2 + logStd[i]) / float64(gaussians)
		}
		ofClass := outputs[int(s.at(chosen, sample))] - math.Log(total)
		s.decide(ofClass, s.number(floor))
		logProb := max(ofClass, s.number(floor)) + ofGaussians
		return -logProb * s.at(advantages, sample), []float64{logProb, indicator(ofClass < s.number(floor))}
	}}
	return pass
}

// A card's driver compiles a kernel for each case, since the size of a minibatch is a constant of its loss. So they are few.
func minibatchCases() []testCase {
	cases := []testCase{
		{"Minibatch/wide head", widePolicy},
		{"Minibatch/three passes", threePasses},
	}
	for _, of := range []shape{
		shapes[0], shapes[4], shapes[6], shapes[7], shapes[8], {1030, backend.Tanh, []int{5, 9}},
		shapes[14], shapes[15], {65, normalizedReLU, []int{3, 64, 64}}, {1030, varied, []int{5, 17, 9}},
		// Wide layers over many tiles, whose gradient a backend may keep on the chip.
		{530, backend.Tanh, []int{2, 26, 133}}, {140, backend.ReLU, []int{70, 64}},
	} {
		cases = append(cases, testCase{fmt.Sprint("Minibatch/", of), func(r *rig) []backend.Op { return actorAndCritic(r, of) }})
	}
	return cases
}

// minibatches is an update's inner loop: an actor and a critic that share a gradient, over two minibatches.
func minibatches(r *rig, of shape) (loop backend.Repeat, actor backend.Pass) {
	loop = backend.Repeat{Counter: r.plan.Counter(), Times: 2}
	networks, input := r.networks(of, 5, 1), r.floats("Input", of.samples()*of.widths[0], normal(0, 1))
	rows := r.ints("Rows", loop.Times*of.rows, below(of.samples())).Each(loop.Counter, of.rows)
	gradient, targets := r.output("Gradient", networks[0].Parameters.Len), r.floats("Target", of.samples(), normal(0, 1))
	actor = r.policy(networks[0], input, rows, gradient, 2)
	critic := r.regression(networks[1], input, rows, gradient, targets, r.output("Loss", loop.Times).Each(loop.Counter, 1))
	loop.Body = []backend.Op{backend.Minibatch{Passes: []backend.Pass{actor, critic}}}
	return loop, actor
}

func actorAndCritic(r *rig, of shape) []backend.Op {
	loop, _ := minibatches(r, of)
	return []backend.Op{loop}
}

// widePolicy has more classes and Gaussians than the tracer writes out.
func widePolicy(r *rig) []backend.Op {
	const classes, gaussians = 200, 70
	of := shape{3, backend.Tanh, []int{2, 3}}
	network, input := r.networks(of, classes+gaussians)[0], r.floats("Input", of.samples()*2, normal(0, 1))
	rows, gradient := r.ints("Rows", of.rows, below(of.samples())), r.output("Gradient", network.Parameters.Len)
	return []backend.Op{backend.Minibatch{Passes: []backend.Pass{r.policy(network, input, rows, gradient, gaussians)}}}
}

// threePasses share nothing, not even their number of rows, and report nothing.
func threePasses(r *rig) []backend.Op {
	var op backend.Minibatch
	for i, of := range []shape{{7, backend.ReLU, []int{3, 17}}, {130, mixed, []int{5, 9, 8}}, {64, backend.Tanh, []int{2}}} {
		network := r.networks(of, i+1)[0]
		input, rows := r.floats("Input", of.samples()*network.Inputs(), normal(0, 1)), r.ints("Rows", of.rows, below(of.samples()))
		targets := r.floats("Target", of.samples()*network.Outputs(), normal(0, 1))
		op.Passes = append(op.Passes, r.regression(network, input, rows, r.output("Gradient", network.Parameters.Len), targets, backend.Tensor{}))
	}
	return []backend.Op{op}
}
