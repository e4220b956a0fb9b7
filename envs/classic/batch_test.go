package classic

import (
	"math"
	"testing"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/envs/task"
	"github.com/rltrain/rltrain/kernels/random"
)

// batch is one seed's environments on a backend.
type batch struct {
	backend.Step
	t           *testing.T
	machine     backend.Machine
	reset, step backend.Program
}

func newBatch(t *testing.T, b backend.Backend, of *task.Task, options map[string]any, n int, noReset bool) *batch {
	t.Helper()
	plan, shape := backend.NewPlan(1), of.Simulator.Shape()
	floats := func(width int) backend.Tensor { return plan.Tensor(backend.Float32, n*width) }
	ints := func() backend.Tensor { return plan.Tensor(backend.Int32, n) }
	op := backend.Step{
		Envs: backend.Envs{
			Simulator: of.Simulator, Purpose: random.Resets, Options: plan.Tensor(backend.Float32, shape.Options),
			Limit: plan.Tensor(backend.Int32, 1), State: floats(shape.State), Elapsed: ints(), Episodes: ints(),
		},
		Control: floats(shape.Control), Reward: floats(1), Terminated: ints(), Truncated: ints(),
		Next: floats(shape.Observation), Observation: floats(shape.Observation), NoReset: noReset,
	}
	e := &batch{Step: op, t: t, step: plan.Program(op), reset: plan.Program(backend.Reset{Envs: op.Envs, Observation: op.Observation})}

	var err error
	e.machine, err = b.Load(plan)
	must(t, err)
	t.Cleanup(func() { must(t, e.machine.Close()) })
	write(e, plan.Active, []int32{1})
	write(e, plan.Key, []int32{1, 0})
	write(e, op.Envs.Limit, []int32{int32(of.MaxEpisodeSteps)})
	if shape.Options > 0 {
		write(e, op.Envs.Options, of.OptionValues(options))
	}
	e.run(e.reset)
	return e
}

func (e *batch) run(program backend.Program) {
	e.t.Helper()
	must(e.t, e.machine.Run(e.t.Context(), program))
}

func write[T float32 | int32](e *batch, t backend.Tensor, values []T) {
	e.t.Helper()
	must(e.t, e.machine.Write(t, 0, backend.Bytes(values)))
}

func read[T float32 | int32](e *batch, t backend.Tensor) []T {
	e.t.Helper()
	values := make([]T, t.Len)
	must(e.t, e.machine.Read(t, 0, backend.Bytes(values)))
	return values
}

// distance is the largest difference, relative to 1 + |want|. It is infinite if any is NaN.
func distance(got, want []float32) float64 {
	worst := 0.0
	for i := range want {
		worst = max(worst, math.Abs(float64(got[i])-float64(want[i]))/(1+math.Abs(float64(want[i]))))
	}
	if math.IsNaN(worst) || len(got) != len(want) {
		return math.Inf(1)
	}
	return worst
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
