package envtest

import (
	"math"
	"slices"
	"testing"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/backend/cpu"
	"github.com/rltrain/rltrain/envs/task"
	"github.com/rltrain/rltrain/kernels"
)

// Lockstep plays n environments on the interpreter and on another backend with the same controls, and returns the ways in which
// episodes ended. The two must agree exactly.
func Lockstep(
	t *testing.T, b backend.Backend, of *task.Task, options map[string]any, n, steps int, policy func(states []float32) []float32,
) (terminated, truncated bool) {
	reference, other := NewBatch(t, cpu.New(kernels.Portable, 1), of, options, n, false), NewBatch(t, b, of, options, n, false)
	for step := range steps {
		for name, tensor := range map[string]backend.Tensor{
			"state": other.Envs.State, "reward": other.Reward, "next": other.Next, "observation": other.Observation,
			"terminated": other.Terminated, "truncated": other.Truncated, "elapsed": other.Envs.Elapsed, "episodes": other.Envs.Episodes,
		} {
			if got, want := other.Ints(tensor), reference.Ints(tensor); !slices.Equal(got, want) {
				t.Fatalf("after %d steps, %s has the bits %x, and on the interpreter %x", step, name, got, want)
			}
		}
		terminated = terminated || slices.Contains(other.Ints(other.Terminated), 1)
		truncated = truncated || slices.Contains(other.Ints(other.Truncated), 1)

		states := other.States()
		controls := policy(states)
		reference.StepFrom(states, controls)
		other.StepFrom(states, controls)
	}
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
