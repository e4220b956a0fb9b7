// Package envtest holds what the tests of the families of environments share.
package envtest

import (
	"math"
	"slices"
	"testing"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/envs/task"
	"github.com/rltrain/rltrain/kernels/random"
)

// Batch is one seed's environments on a backend.
type Batch struct {
	task.Outcome
	Envs    task.Envs
	Control backend.Tensor

	t       *testing.T
	machine backend.Machine
	step    backend.Program
}

// NewBatch begins an episode in each of n environments.
func NewBatch(t *testing.T, b backend.Backend, of *task.Task, options map[string]any, n int, noReset bool) *Batch {
	t.Helper()
	of, err := of.With(options)
	must(t, err)
	plan, shape := backend.NewPlan(1), of.Simulator.Shape()
	floats := func(width int) backend.Tensor { return plan.Matrix(backend.Float32, n, width) }
	ints := func() backend.Tensor { return plan.Tensor(backend.Int32, n) }
	e := &Batch{
		t: t, Control: floats(shape.Control),
		Envs: task.NewEnvs(plan, of, 1, random.Resets, 1, n),
		Outcome: task.Outcome{
			Reward: floats(1), Terminated: ints(), Truncated: ints(),
			Next: floats(shape.Observation), Observation: floats(shape.Observation), NoReset: noReset,
			NextMask: floats(shape.Mask), Infos: floats(shape.Infos),
		},
	}
	e.step = plan.Program(plan.Map("step", n, func(r *backend.Row) { e.Envs.Step(r, r.Own(e.Control), e.Outcome) }))
	reset := plan.Program(plan.Map("reset", n, func(r *backend.Row) { e.Envs.Reset(r, e.Observation) }))

	e.machine, err = b.Load(plan)
	must(t, err)
	t.Cleanup(func() { must(t, e.machine.Close()) })
	write(e, plan.Active, []int32{1})
	write(e, plan.Key, []int32{1, 0})
	write(e, e.Envs.Limit, []int32{int32(of.MaxEpisodeSteps)})
	if shape.Options > 0 {
		write(e, e.Envs.Options, of.OptionValues(options))
	}
	must(t, e.machine.Run(t.Context(), reset))
	return e
}

// States reads every environment's state.
func (e *Batch) States() []float32 { return e.Floats(e.Envs.State) }

// StepFrom takes one step from the given states.
func (e *Batch) StepFrom(states, controls []float32) {
	e.t.Helper()
	write(e, e.Envs.State, states)
	write(e, e.Control, controls)
	must(e.t, e.machine.Run(e.t.Context(), e.step))
}

// Failures reads every environment's first, or none if the simulator cannot fail.
func (e *Batch) Failures() []task.Failure {
	failures := make([]task.Failure, e.Envs.Failures.Rows())
	if len(failures) > 0 {
		must(e.t, e.machine.Read(e.Envs.Failures, 0, backend.Bytes(failures)))
	}
	return failures
}

// Floats reads a tensor of the step.
func (e *Batch) Floats(t backend.Tensor) []float32 { return read[float32](e, t) }

// Ints reads a tensor of the step.
func (e *Batch) Ints(t backend.Tensor) []int32 { return read[int32](e, t) }

func write[T float32 | int32](e *Batch, t backend.Tensor, values []T) {
	e.t.Helper()
	must(e.t, e.machine.Write(t, 0, backend.Bytes(values)))
}

func read[T float32 | int32](e *Batch, t backend.Tensor) []T {
	e.t.Helper()
	values := make([]T, t.Len)
	must(e.t, e.machine.Read(t, 0, backend.Bytes(values)))
	return values
}

// Distance is the largest difference, relative to 1 + |want|. It is infinite if any is NaN.
func Distance[G, W float32 | float64](got []G, want []W) float64 {
	worst := 0.0
	for i := range min(len(got), len(want)) {
		worst = max(worst, math.Abs(float64(got[i])-float64(want[i]))/(1+math.Abs(float64(want[i]))))
	}
	if math.IsNaN(worst) || len(got) != len(want) {
		return math.Inf(1)
	}
	return worst
}

// Spread is the median, the 99th percentile and the largest of some distances.
func Spread(distances []float64) (median, high, worst float64) {
	sorted, n := slices.Sorted(slices.Values(distances)), len(distances)
	return sorted[n/2], sorted[(n-1)*99/100], sorted[n-1]
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
