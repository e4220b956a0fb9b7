package backendtest

import (
	"fmt"
	"math"
	"testing"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/kernels/trace"
)

// The cases here are learners' whole updates, in which a backend may join neighbouring operations.

// updateCases are those that have a Minibatch.
func updateCases() (cases []testCase) {
	for _, of := range []shape{shapes[5], shapes[7]} {
		cases = append(cases, testCase{fmt.Sprint("Update/", of), func(r *rig) []backend.Op { return onPolicyUpdate(r, of) }})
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
