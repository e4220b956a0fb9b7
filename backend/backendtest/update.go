package backendtest

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/kernels/random"
	"github.com/rltrain/rltrain/kernels/trace"
)

// The cases here are learners' whole updates, in which a backend may join neighbouring operations.

// updateCases are those that have a Minibatch.
func updateCases() (cases []testCase) {
	for _, of := range []shape{shapes[5], shapes[7]} {
		cases = append(cases, testCase{fmt.Sprint("Update/", of), func(r *rig) []backend.Op { return onPolicyUpdate(r, of) }})
	}
	for _, of := range []shape{{3, backend.Tanh, []int{5, 6}}, {70, varied, []int{3, 9, 10}}, {17, backend.SiLU, []int{2, 5}}} {
		cases = append(cases, testCase{fmt.Sprint("Update/epochs of ", of), func(r *rig) []backend.Op { return epochs(r, of) }})
	}
	return cases
}

// optimizer clips a gradient and takes a step, for a run that is under way.
func (r *rig) optimizer(parameters, gradient backend.Tensor) (norm backend.Reduce, step backend.Adam) {
	r.fills = append(r.fills, func(s *seed) {
		// The gaps between layers count towards the norm, and are stepped.
		clear(s.bytes(gradient))
		for i, parameter := range s.values(parameters) {
			if !finite(parameter) {
				s.put(parameters, i, 0, exact)
			}
		}
	})
	r.expectFinite(parameters)
	norm = r.reduction(backend.Norm, gradient, backend.Float32)
	return norm, backend.Adam{
		Parameters: parameters, Gradient: gradient, Steps: r.doubles("Steps", 1, cycle(1000)), Constants: r.adamConstants(),
		Mean: r.floats("Mean", gradient.Len, normal(0, 0.1)), Square: r.floats("Square", gradient.Len, uniform(0.01, 0.1)),
		LearningRate: r.setting("LearningRate", 1e-3), Norm: norm.Out, MaxNorm: r.setting("MaxNorm", 0.5),
	}
}

// onPolicyUpdate is an optimizer's loop in which one seed goes on, one passes its limit, and one meets a NaN.
func onPolicyUpdate(r *rig, of shape) []backend.Op {
	loop, actor := minibatches(r, of)
	norm, step := r.optimizer(actor.Network.Parameters, actor.Gradient)
	moments := r.reduction(backend.MeanAndVariance, r.floats("Values", of.samples(), awkwardSpread), backend.Float64)
	moments.Rows = actor.Rows
	learning, fault := r.ints("learning", 1, cycle(1)), r.reduction(backend.FirstNotFinite, r.setting("Checked", 0, 0, math.NaN()), backend.Int32)
	halt := r.mapped("halt", 1, func(row *backend.Row) {
		row.Own(r.plan.Active).Set(0, row.Number(fault.Out).Below(0).To(trace.Int32))
	}, func(s *seed, _ int) { s.set(s.plan.Active, exact, indicator(s.number(fault.Out) < 0)) })
	loop.Body = []backend.Op{
		moments, loop.Body[0], r.accumulate(actor.Means, r.doubles("Totals", actor.Means.Len, cycle(0))),
		r.closeAbove(learning, actor.Means.Slice(1, 1), r.setting("Limit", 2, -1, 2)),
		norm, fault, halt, r.accumulate(norm.Out, r.doubles("Norms", 1, cycle(0))), step,
	}
	r.checks = append(r.checks, func(t *testing.T, got *seed) {
		if want := 1000 + []float64{float64(loop.Times), 0, 0}[got.variant]; got.number(step.Steps) != want {
			t.Errorf("Adam is at step %v, want %v", got.number(step.Steps), want)
		}
	})
	return []backend.Op{backend.When{Flag: learning, Body: []backend.Op{loop}}, backend.Clear{Tensor: r.output("reached", 1)}}
}

// epochs is a new run's loop of shuffled minibatches, with a shorter one at the end of each epoch, and deviations that are among
// the parameters. One seed goes through all of it, one passes its limit in the second epoch, and one is stopped in the first.
func epochs(r *rig, of shape) []backend.Op {
	const epochs, gaussians = 3, 2
	whole := max(20/of.rows, 1)
	epoch, turn, samples := r.plan.Counter(), r.plan.Counter(), whole*of.rows+2
	networks, input := r.networks(of, 5, 1), r.floats("Input", samples*of.widths[0], normal(0, 1))
	if of.activation == backend.SiLU { // then only the actor's layers need finishing, so the two cannot keep in step
		networks[1].Layers = slices.DeleteFunc(networks[1].Layers, func(l backend.Layer) bool { return l == backend.SiLU })
	}
	parameters, targets, order := networks[0].Parameters, r.floats("Target", samples, normal(0, 1)), r.tensor("Order", backend.Int32, samples)
	gradient, learning := r.output("Gradient", parameters.Len), r.ints("learning", 1, cycle(1))
	norm, step := r.optimizer(parameters, gradient)
	r.fill(step.Steps, cycle(0))
	r.fill(gradient.Slice(gaussians, 1), bySeed(0, 0, 1e25)) // in a gap, and too large to square in float32

	one, done := r.setting("one", 1), r.floats("minibatches", 1, cycle(0))
	count := r.mapped("count", 1, func(row *backend.Row) { row.Own(done).Set(0, row.Own(done).At(0).Plus(1)) },
		func(s *seed, _ int) { s.set(done, exact, s.number(done)+1) })
	limit, life := r.setting("Limit", 99, float64(whole)+1.5, 99), r.setting("life", 99, 99, 1.5)
	minibatch := func(rows backend.Tensor, more ...backend.Op) []backend.Op {
		passes := []backend.Pass{
			r.policyOf(networks[0], input, rows, gradient, parameters.Slice(0, gaussians)),
			r.regression(networks[1], input, rows, gradient, targets, r.output("Loss", 1)),
		}
		return slices.Concat([]backend.Op{backend.Minibatch{Passes: passes}, norm, count}, more, []backend.Op{step})
	}
	moments := r.reduction(backend.MeanAndVariance, targets, backend.Float64)
	moments.Rows = order.Each(turn, of.rows)
	r.checks = append(r.checks, func(t *testing.T, got *seed) {
		if want := []int{epochs * (whole + 1), whole + 1, max(3-whole, 1)}[got.variant]; got.number(step.Steps) != float64(want) {
			t.Errorf("Adam is at step %v, want %v", got.number(step.Steps), want)
		}
	})
	return []backend.Op{backend.When{Flag: learning, Body: []backend.Op{backend.Repeat{Counter: epoch, Times: epochs, Body: slices.Concat(
		[]backend.Op{
			backend.Shuffle{Stream: r.stream(random.Order), Epoch: epoch, Order: order}, backend.Clear{Tensor: r.output("cleared", 40)},
			r.reduction(backend.Maximum, input.Slice(0, 6).Reshape(2), backend.Float32), backend.Copy{From: one, To: r.output("copied", 1)},
			backend.Repeat{Counter: turn, Times: whole, Body: append([]backend.Op{moments}, minibatch(moments.Rows,
				r.closeAbove(learning, done, limit), r.closeAbove(r.plan.Active, done, life))...)},
		},
		minibatch(order.Slice(samples-2, 2)))}}}}
}

// watchedUpdates are loops that use the optimizer's tensors between its steps, change their own input, or use the counter of a
// loop around them. A backend that kept those to itself, or read them early, would be found out.
func watchedUpdates(r *rig) (ops []backend.Op) {
	loop, actor := minibatches(r, shape{3, backend.Tanh, []int{2, 4}})
	norm, step := r.optimizer(actor.Network.Parameters, actor.Gradient)
	watch := func(t backend.Tensor) backend.Op {
		seen := r.tensor("seen", t.Type, 1)
		return r.mapped("watch", 1, func(row *backend.Row) { row.Own(seen).Copy(row.Own(t)) },
			func(s *seed, _ int) { s.put(seen, 0, s.at(t, 0), s.slack(t, 0)) })
	}
	weight, outer, minibatch := actor.Network.Stages()[0].Weight, r.plan.Counter(), loop.Body[0]
	for _, extra := range []backend.Op{
		watch(step.Parameters.Slice(weight, 1)), watch(step.Gradient.Slice(weight, 1)), watch(step.Mean.Slice(weight, 1)), watch(step.Steps),
		backend.Copy{From: r.floats("rates", loop.Times, uniform(0, 0.01)).Each(loop.Counter, 1), To: step.LearningRate},
		backend.Copy{From: r.floats("inputs", actor.Input.Len, normal(0, 1)), To: actor.Input},
		backend.Clear{Tensor: r.output("by epoch", 2).Each(outer, 1)},
	} {
		loop.Body = []backend.Op{minibatch, norm, step, extra}
		ops = append(ops, backend.Repeat{Counter: outer, Times: 2, Body: []backend.Op{loop}})
	}
	return ops
}

// offPolicyUpdate is the actor's half of TD3, in general operations alone. At every so many turns a deterministic actor climbs
// its critic's value of tanh(its output), and a target network follows it a little.
func offPolicyUpdate(r *rig) []backend.Op {
	const turns, rows, seen, actions = 3, 17, 4, 2
	actor, critic := r.networks(shape{rows, backend.ReLU, []int{seen, 9}}, actions)[0], r.networks(shape{rows, mixed, []int{seen + actions, 11, 7}}, 1)[0]
	turn, due := r.plan.Counter(), r.tensor("due", backend.Int32, 1)
	observations := r.floats("observations", turns*rows*seen, normal(0, 1))
	act := backend.Forward{Network: actor, Input: observations.Each(turn, rows*seen), Output: r.output("means", rows*actions), Kept: r.kept(actor, rows)}
	judge := backend.Forward{Network: critic, Input: r.output("pairs", rows*(seen+actions)), Output: r.output("values", rows), Kept: r.kept(critic, rows)}
	byPairs := backend.Backward{Of: judge, OutputGradient: r.floats("by values", rows, cycle(-1.0/rows)), InputGradient: r.output("by pairs", judge.Input.Len)}
	byActor := backend.Backward{Of: act, OutputGradient: r.output("by means", rows*actions), Gradient: r.output("Gradient", actor.Parameters.Len)}
	pair := func(observation, means []float64) []float64 {
		return append(observation, math.Tanh(means[0]), math.Tanh(means[1]))
	}

	join := r.mapped("join", rows, func(row *backend.Row) {
		means := row.Own(act.Output)
		row.Own(judge.Input).SetValues(append(row.Own(act.Input).Values(), means.At(0).Tanh(), means.At(1).Tanh())...)
	}, func(s *seed, row int) {
		s.set(rowOf(judge.Input, row, seen+actions), single, pair(s.row(act.Input, row, seen), s.row(act.Output, row, actions))...)
	})
	// The chain rule: the gradient by the means is that of the actions' product with the gradient by them.
	chain := r.mapped("chain", rows, func(row *backend.Row) {
		means, byActions := row.Own(act.Output), row.Own(byPairs.InputGradient).Slice(seen, actions)
		product := row.Sum(actions, func(i trace.Value) trace.Value { return means.Load(i).Tanh().Mul(byActions.Load(i)) })
		row.Differentiate(product, trace.Gradient{By: means, Into: row.Own(byActor.OutputGradient)})
	}, func(s *seed, row int) {
		for i, mean := range s.row(act.Output, row, actions) {
			s.near(byActor.OutputGradient, row*actions+i, (1-square(math.Tanh(mean)))*s.at(byPairs.InputGradient, row*(seen+actions)+seen+i), single)
		}
	})
	norm, step := r.optimizer(actor.Parameters, byActor.Gradient)
	step.MaxNorm = r.setting("no MaxNorm", math.Inf(1))
	target, tau := r.floats("target", actor.Parameters.Len, normal(0, 1)), r.setting("tau", 0.005, 1, 0.5)
	polyak := r.mapped("polyak", target.Len, func(row *backend.Row) {
		old := row.Own(target).At(0)
		row.Own(target).Set(0, old.Add(row.Own(actor.Parameters).At(0).Sub(old).Mul(row.Number(tau))))
	}, func(s *seed, i int) {
		s.near(target, i, (1-s.number(tau))*s.at(target, i)+s.number(tau)*s.at(actor.Parameters, i), single)
	})

	// The last gradient is also held to central differences of the whole loss, so the operations must fit together.
	period, before := r.ints("policy delay", 1, bySeed(1, 2, 3)), r.output("parameters before the step", actor.Parameters.Len)
	r.checks = append(r.checks, func(t *testing.T, got *seed) {
		updates := (turns-1)/int(got.number(period)) + 1
		if got.number(step.Steps) != float64(1000+updates) {
			t.Errorf("Adam is at step %v after %d updates", got.number(step.Steps), updates)
		}
		parameters, last := got.values(before), (updates-1)*int(got.number(period))
		for i, want := range derivatives(parameters, func() (loss float64) {
			for row := range rows {
				observation := got.row(observations, last*rows+row, seen)
				means := got.activations(actor, parameters, observation, false)[2]
				loss -= got.activations(critic, got.values(critic.Parameters), pair(observation, means), false)[3][0] / rows
			}
			return loss
		}) {
			if !agrees(got.at(byActor.Gradient, i), want, single) {
				t.Fatalf("Gradient[%d] is %v, and the loss's derivative is %v", i, got.at(byActor.Gradient, i), want)
			}
		}
	})
	keep := r.mapped("keep", before.Len, func(row *backend.Row) { row.Own(before).Copy(row.Own(actor.Parameters)) },
		func(s *seed, i int) { s.put(before, i, s.at(actor.Parameters, i), s.slack(actor.Parameters, i)) })
	return []backend.Op{backend.Repeat{Counter: turn, Times: turns, Body: []backend.Op{
		r.openEvery(due, period, turn),
		backend.When{Flag: due, Body: []backend.Op{act, join, judge, byPairs, chain, byActor, keep, norm, step, polyak}},
	}}}
}
