package backendtest

import (
	"fmt"
	"math"
	"testing"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/kernels/trace"
)

// The cases here are learners' whole updates, in which a backend may join neighbouring operations.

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
