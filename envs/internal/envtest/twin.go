package envtest

import (
	"math"
	"slices"
	"testing"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/envs/task"
)

// Lockstep plays two batches with the same controls, and returns the ways in which episodes ended. The twin takes the
// source's state before each step, because chaos would blow up any difference in rounding.
func Lockstep(t *testing.T, source, twin *Batch, steps int, tolerance float64, policy func(states []float32) []float32) (terminated, truncated bool) {
	worst := 0.0
	for step := range steps {
		for name, tensor := range map[string]backend.Tensor{
			"state": source.Envs.State, "reward": source.Reward, "next": source.Next, "observation": source.Observation,
		} {
			got, want := twin.Floats(tensor), source.Floats(tensor)
			if worst = max(worst, Distance(got, want)); worst > tolerance {
				t.Fatalf("after %d steps, %s is %v, and in Go %v", step, name, got, want)
			}
		}
		for name, tensor := range map[string]backend.Tensor{
			"terminated": source.Terminated, "truncated": source.Truncated, "elapsed": source.Envs.Elapsed, "episodes": source.Envs.Episodes,
		} {
			if got, want := twin.Ints(tensor), source.Ints(tensor); !slices.Equal(got, want) {
				t.Fatalf("after %d steps, %s is %v, and in Go %v", step, name, got, want)
			}
		}
		terminated = terminated || slices.Contains(source.Ints(source.Terminated), 1)
		truncated = truncated || slices.Contains(source.Ints(source.Truncated), 1)

		states := source.States()
		controls := policy(states)
		source.StepFrom(states, controls)
		twin.StepFrom(states, controls)
	}
	t.Logf("largest distance %.1e", worst)
	return terminated, truncated
}

// CheckWildNumbers steps with actions and states that a diverged policy could bring about. That must be reported, so
// nothing may hang, fault or hide a NaN.
func CheckWildNumbers(t *testing.T, b backend.Backend, of *task.Task) {
	nan, inf := float32(math.NaN()), float32(math.Inf(1))
	wild := []float32{nan, inf, -inf, math.MaxFloat32, -1e20, 3e7, math.SmallestNonzeroFloat32}
	rows := func(width int) (values []float32) {
		for _, x := range wild {
			values = append(values, slices.Repeat([]float32{x}, width)...)
		}
		return values
	}
	hasNaN := func(values []float32) bool {
		return slices.ContainsFunc(values, func(x float32) bool { return math.IsNaN(float64(x)) })
	}

	e, shape := NewBatch(t, b, of, nil, len(wild), true), of.Simulator.Shape()
	e.StepFrom(e.States(), rows(shape.Control))
	if next := e.Floats(e.Next); of.Choices == 0 && !hasNaN(next[:shape.Observation]) {
		t.Errorf("%s: a NaN action led to %v", of.ID, next[:shape.Observation])
	} else if hasNaN(next[shape.Observation:]) {
		t.Errorf("%s: actions out of range led to %v", of.ID, next[shape.Observation:])
	}
	e.StepFrom(rows(shape.State), make([]float32, len(wild)*shape.Control))
	if next := e.Floats(e.Next)[:shape.Observation]; !hasNaN(next) {
		t.Errorf("%s: a NaN state led to %v", of.ID, next)
	}
}
