package backendtest

import (
	"fmt"
	"math"

	"github.com/rltrain/rltrain/backend"
)

// gradientTolerance is relative to the size of a gradient's terms, since their sum may be anywhere near 0.
const gradientTolerance = 5e-5

// gradientSum is a gradient, and for each entry the sum of its terms' sizes.
type gradientSum struct{ values, sizes []float64 }

func newGradientSum(n int) gradientSum { return gradientSum{make([]float64, n), make([]float64, n)} }

func (g gradientSum) add(i int, term float64) {
	g.values[i] += term
	g.sizes[i] += math.Abs(term)
}

// write puts n entries from start on in the same places of a tensor.
func (g gradientSum) write(s *seed, t backend.Tensor, start, n int, tolerance float64) {
	size := 0.02
	for i := start; i < start+n; i++ {
		size = max(size, g.sizes[i])
	}
	for i := start; i < start+n; i++ {
		s.put(t, i, g.values[i], tolerance*size)
	}
}

// derivatives differentiates f, which reads x, by central differences. So the reference holds only the contract's
// formulas for the losses, and shares no derivation with a backend.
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

func (s *seed) backward(op backend.OldBackward) {
	switch loss := op.Loss.(type) {
	case backend.PolicyLoss:
		s.policyBackward(op, loss)
	case backend.ValueLoss:
		s.valueBackward(op, loss)
	}
}

// backpropagate writes the gradient of a mean over the minibatch, given each sample's derivatives by its outputs.
func (s *seed) backpropagate(op backend.OldBackward, tolerance float64, byOutputs func(sample int, outputs []float64) []float64) {
	network, sum := op.Network, newGradientSum(op.Gradient.Len)
	parameters, n := s.values(network.Parameters), float64(op.Rows.Len)
	for _, sample := range s.values(op.Rows) {
		x := s.activations(network, s.row(op.Input, int(sample), network.Inputs()))
		dy := byOutputs(int(sample), x[len(x)-1])
		for depth := len(network.Stages()) - 1; depth >= 0; depth-- {
			layer := network.Stages()[depth]
			for j := range dy {
				sum.add(layer.Bias+j, dy[j]/n)
			}
			dx := make([]float64, layer.In)
			for i, input := range x[depth] {
				slope := 1 - input*input
				if network.Stages()[0].Activation == backend.ReLU {
					slope = indicator(input > 0)
				}
				for j := range dy {
					sum.add(layer.Weight+i*layer.Out+j, input*dy[j]/n)
					dx[i] += slope * parameters[layer.Weight+i*layer.Out+j] * dy[j]
				}
			}
			dy = dx
		}
	}
	for _, layer := range network.Stages() {
		sum.write(s, op.Gradient, layer.Weight, layer.In*layer.Out, tolerance)
		sum.write(s, op.Gradient, layer.Bias, layer.Out, tolerance)
	}
}

func (s *seed) weight(weights backend.Tensor, sample int) float64 {
	if !weights.Present() {
		return 1
	}
	return s.at(weights, sample)
}

// judge returns the log-probability of a sample's actions, and the entropy.
func judge(all []column, actions []float64) (logProb, entropy float64) {
	for j, c := range all {
		logProb += c.logProb(actions[j])
		entropy += c.entropy()
	}
	return logProb, entropy
}

func (s *seed) policyBackward(op backend.OldBackward, l backend.PolicyLoss) {
	n, clipRange, logStd := float64(op.Rows.Len), s.number(l.ClipRange), s.values(l.Head.LogStd)
	byLogStd, stats := newGradientSum(len(logStd)), make([]float64, 4)
	tolerance := max(gradientTolerance, single*looseness(l.Head))
	s.backpropagate(op, tolerance, func(sample int, outputs []float64) []float64 {
		actions, advantage := s.row(l.Action, sample, l.Head.Actions()), s.at(l.Advantage, sample)
		if l.Moments.Present() && n > 1 {
			advantage = (advantage - s.at(l.Moments, 0)) / (math.Sqrt(s.at(l.Moments, 1)*n/(n-1)) + 1e-8)
		}
		allowed := s.allowed(l.Head, sample)
		old, byEntropy := s.at(l.OldLogProb, sample), -s.number(l.EntropyWeight)
		surrogate := func(logRatio float64) float64 {
			ratio := math.Exp(logRatio)
			return -s.weight(l.Weight, sample) * min(advantage*ratio, advantage*clip(ratio, 1-clipRange, 1+clipRange))
		}
		loss := func() float64 {
			logProb, entropy := judge(columns(l.Head, outputs, allowed, logStd), actions)
			return surrogate(logProb-old) + byEntropy*entropy
		}

		all := columns(l.Head, outputs, allowed, logStd)
		logProb, entropy := judge(all, actions)
		logRatio := logProb - old
		ratio := math.Exp(logRatio)
		s.decide(math.Abs(ratio-1)/10, clipRange/10) // a ratio is ten times less exact than a sum
		for i, term := range []float64{surrogate(logRatio), entropy, ratio - 1 - logRatio, indicator(math.Abs(ratio-1) > clipRange)} {
			stats[i] += term / n
		}
		for i, slope := range derivatives(logStd, loss) {
			byLogStd.add(i, slope/n)
		}
		if len(outputs) > mostNumericClasses && len(logStd) == 0 {
			x := []float64{logRatio}
			return categoricalSlopes(l.Head, all, actions, derivatives(x, func() float64 { return surrogate(x[0]) })[0], byEntropy)
		}
		return derivatives(outputs, loss)
	})
	byLogStd.write(s, l.LogStdGradient, 0, len(logStd), tolerance)
	s.set(l.Stats, single*looseness(l.Head), stats...)
}

func (s *seed) valueBackward(op backend.OldBackward, l backend.ValueLoss) {
	clipRange, total := s.number(l.ClipRange), 0.0
	s.backpropagate(op, gradientTolerance, func(sample int, outputs []float64) []float64 {
		target, old := s.at(l.Target, sample), s.at(l.OldValue, sample)
		weight := s.weight(l.Weight, sample)
		if l.Tolerance.Present() && s.number(l.Tolerance) != 0 {
			weight /= 1 + square((outputs[0]-target)/s.number(l.Tolerance))
		}
		weightedError := func() float64 {
			v, c := outputs[0], outputs[0]
			if clipRange != 0 {
				c = old + clip(v-old, -clipRange, clipRange)
				s.decide(math.Abs(v-old), clipRange)
				if math.Abs(v-old) > clipRange {
					s.decide(math.Abs(v-target), math.Abs(c-target))
				}
			}
			if s.number(l.Pessimistic) == 0 {
				return weight * square(c-target)
			}
			return weight * max(square(v-target), square(c-target)) / 2
		}
		total += weightedError()
		return derivatives(outputs, func() float64 { return s.number(l.Coefficient) * weightedError() })
	})
	s.set(l.Loss, single, total/float64(op.Rows.Len))
}

// batch is the samples that minibatches are taken from.
type batch struct {
	*rig
	samples  int
	observed backend.Tensor
	weight   backend.Tensor
}

func (r *rig) batch(of shape, weighted bool) batch {
	b := batch{rig: r, samples: of.samples()}
	b.observed = r.floats("Input", b.samples*of.widths[0], normal(0, 1))
	if weighted {
		b.weight = r.floats("Weight", b.samples, uniform(0.2, 2))
	}
	return b
}

// policyLoss has actions that the policy might have drawn, with ratios on both sides of both clips.
func (b batch) policyLoss(actor backend.Network, head backend.Head, logStdGradient backend.Tensor) backend.PolicyLoss {
	width := head.Actions()
	action, old := b.output("Action", b.samples*width), b.output("OldLogProb", b.samples)
	b.fills = append(b.fills, func(s *seed) {
		for sample := range b.samples {
			all := columns(head, s.outputs(actor, b.observed, sample), s.allowed(head, sample), s.values(head.LogStd))
			for j, c := range all {
				s.put(action, sample*width+j, s.draw(c, s.key(), uint32(sample), uint32(j)), exact)
			}
			logProb, _ := judge(all, s.row(action, sample, width))
			s.put(old, sample, logProb+0.25*s.rng.NormFloat64(), exact)
		}
	})
	return backend.PolicyLoss{
		Head: head, Action: action, OldLogProb: old, Advantage: b.floats("Advantage", b.samples, normal(0.5, 2)), Weight: b.weight,
		ClipRange: b.setting("ClipRange", 0.2, 10, 0.1), EntropyWeight: b.setting("EntropyWeight", 0, 0.01, 0.5),
		LogStdGradient: logStdGradient, Stats: b.output("Stats", 4),
	}
}

// valueLoss has old values on both sides of both clips. It takes four seeds to give each form of the loss one.
func (b batch) valueLoss(critic backend.Network) backend.ValueLoss {
	nearValue := func(deviation float64) source {
		return func(s *seed, i int) float64 {
			return s.outputs(critic, b.observed, i)[0] + deviation*s.rng.NormFloat64()
		}
	}
	return backend.ValueLoss{
		Target: b.floats("Target", b.samples, nearValue(1)), OldValue: b.floats("OldValue", b.samples, nearValue(0.3)), Weight: b.weight,
		ClipRange: b.setting("value ClipRange", 0, 0.2, 0.3, 0), Coefficient: b.setting("Coefficient", 0.5, 1, 0.25),
		Pessimistic: b.ints("Pessimistic", 1, bySeed(0, 0, 1, 1)), Loss: b.output("Loss", 1),
	}
}

func backwardCases() []testCase {
	cases := []testCase{
		{"Backward/equal advantages", equalAdvantages},
		{"Backward/unchanged policy", func(r *rig) []backend.Op { return unchangedPolicy(r, segments{3, -2}, false) }},
	}
	for i, of := range shapes {
		all := heads[i%len(heads)]
		cases = append(cases,
			testCase{fmt.Sprintf("Backward/policy %v %v", of, all), func(r *rig) []backend.Op {
				return policyCase(r, of, r.head(all, uniform(-1, 0.5)), i%2 == 0, i%3 != 1)
			}},
			testCase{fmt.Sprintf("Backward/value %v", of), func(r *rig) []backend.Op { return valueCase(r, of, i%2 == 1, i%4 < 2) }})
	}
	for _, of := range []shape{{17, backend.ReLU, []int{3, 33, 7}}, {1100, backend.Tanh, []int{4, 17, 9}}} {
		cases = append(cases, testCase{fmt.Sprintf("Backward/neighbours %v", of), func(r *rig) []backend.Op { return neighbours(r, of, false) }})
	}
	return cases
}

func policyCase(r *rig, of shape, head backend.Head, weighted, normalized bool) []backend.Op {
	actor, b := r.networks(of, head.Outputs())[0], r.batch(of, weighted)
	rows, loss := r.ints("Rows", of.rows, below(b.samples)), b.policyLoss(actor, head, r.output("LogStdGradient", head.LogStd.Len))
	var ops []backend.Op
	if normalized {
		loss.Moments = r.tensor("Moments", backend.Float64, 2)
		ops = append(ops, backend.Moments{Values: loss.Advantage, Rows: rows, Out: loss.Moments})
	}
	return append(ops, backend.OldBackward{
		Network: actor, Input: b.observed, Rows: rows, Loss: loss, Gradient: r.output("Gradient", actor.Parameters.Len),
	})
}

func valueCase(r *rig, of shape, weighted, robust bool) []backend.Op {
	r.plan.Seeds = 5
	critic, b := r.networks(of, 1)[0], r.batch(of, weighted)
	loss := b.valueLoss(critic)
	if robust {
		loss.Tolerance = r.setting("Tolerance", 0.5, 0, 2)
	}
	return []backend.Op{backend.OldBackward{
		Network: critic, Input: b.observed, Rows: r.ints("Rows", of.rows, below(b.samples)), Loss: loss,
		Gradient: r.output("Gradient", critic.Parameters.Len),
	}}
}

// neighbours is an update's inner loop: an actor and a critic that share a gradient, over two minibatches. The
// gradient by the deviations lies in the gap before the actor's weights.
func neighbours(r *rig, of shape, masked bool) []backend.Op {
	const minibatches = 2
	head, turn := r.head(segments{3, -2}, uniform(-1, 0.5)), r.plan.Counter()
	if masked {
		head.Mask = r.mask(head, of.samples())
	}
	networks, b := r.networks(of, head.Outputs(), 1), r.batch(of, true)
	rows := r.ints("Rows", minibatches*of.rows, below(b.samples)).Each(turn, of.rows)
	gradient := r.output("Gradient", networks[0].Parameters.Len)
	return []backend.Op{backend.Repeat{Counter: turn, Times: minibatches, Body: []backend.Op{
		backend.OldBackward{
			Network: networks[0], Input: b.observed, Rows: rows, Gradient: gradient,
			Loss: b.policyLoss(networks[0], head, gradient.Slice(0, head.LogStd.Len)),
		},
		backend.OldBackward{Network: networks[1], Input: b.observed, Rows: rows, Gradient: gradient, Loss: b.valueLoss(networks[1])},
	}}}
}

// equalAdvantages normalises advantages that have no deviation, which leaves only the entropy's gradient.
func equalAdvantages(r *rig) []backend.Op {
	ops := policyCase(r, shape{17, backend.Tanh, []int{4, 9}}, r.head(segments{3, -2}, uniform(-1, 0.5)), false, true)
	advantage := ops[0].(backend.Moments).Values
	r.fills = append(r.fills, func(s *seed) {
		for i := range advantage.Len {
			s.put(advantage, i, 0.3, exact)
		}
	})
	return ops
}

// unchangedPolicy scores actions under the policy that has just drawn them: ratios of 1, so no KL and no clipping.
func unchangedPolicy(r *rig, all segments, masked bool) []backend.Op {
	of := shape{65, backend.Tanh, []int{4, 17}}
	head := r.head(all, uniform(-1, 0.5))
	if masked {
		head.Mask = r.mask(head, of.samples())
	}
	actor, b := r.networks(of, head.Outputs())[0], r.batch(of, false)
	sample := r.sampler(head, r.output("Output", b.samples*head.Outputs()))
	loss := b.policyLoss(actor, head, r.output("LogStdGradient", head.LogStd.Len))
	loss.Action, loss.OldLogProb, loss.ClipRange = sample.Action, sample.LogProb, r.setting("ClipRange", 1e-3)
	r.expectZero(loss.Stats.Slice(2, 2))
	return []backend.Op{
		backend.Forward{Network: actor, Input: b.observed, Output: sample.Output},
		sample,
		backend.OldBackward{
			Network: actor, Input: b.observed, Rows: r.ints("Rows", of.rows, below(b.samples)), Loss: loss,
			Gradient: r.output("Gradient", actor.Parameters.Len),
		},
	}
}
