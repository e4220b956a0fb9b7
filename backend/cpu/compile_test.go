package cpu

import (
	"errors"
	"slices"
	"testing"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/kernels"
	"github.com/rltrain/rltrain/kernels/trace"
)

func adding(plan *backend.Plan, elements backend.Type, rows int, k float64) backend.Map {
	t := plan.Tensor(elements, rows)
	return plan.Map("add", rows, func(r *backend.Row) { r.Own(t).Set(0, r.Own(t).At(0).Plus(k)) })
}

// playing is a rollout of the least policy, and a Map.
func playing(plan *backend.Plan, elements backend.Type, rows int) backend.Rollout {
	policy := backend.Network{Layers: []backend.Layer{backend.Dense{In: 1, Out: 1, Bias: 1}}, Parameters: plan.Tensor(backend.Float32, 2)}
	return backend.Rollout{Counter: plan.Counter(), Times: 2, Body: []backend.Op{
		backend.Forward{Network: policy, Input: plan.Tensor(backend.Float32, rows), Output: plan.Tensor(backend.Float32, rows)},
		adding(plan, elements, rows, 1),
	}}
}

func TestLikeFunctionsAreTranslatedOnce(t *testing.T) {
	plan, translations := backend.NewPlan(1), 0
	plan.Program(adding(plan, backend.Float32, 4, 1), adding(plan, backend.Float32, 4, 2))
	plan.Program(adding(plan, backend.Float32, 9, 1))
	_, err := compile(kernels.Portable, plan, func(f *trace.Function) trace.Kernel {
		translations++
		return standIn(f)
	})
	if err != nil || translations != 2 {
		t.Errorf("two different functions took %d translations: %v", translations, err)
	}
}

func TestPathsSayHowAPlanRuns(t *testing.T) {
	for _, isa := range kernels.Supported() {
		for _, elements := range []backend.Type{backend.Float32, backend.Float64} {
			plan := backend.NewPlan(1)
			plan.Program(playing(plan, elements, 1))
			// Statistics are always interpreted, which is no fall from the usual speed.
			want := backend.Paths{FusedRollout: true, Interpreted: isa == kernels.Portable && elements == backend.Float32}
			m, err := New(isa, 1).Load(plan)
			if err != nil {
				t.Fatal(err)
			}
			if got := m.Paths(); got != want {
				t.Errorf("%v, elements of %d bytes: got %+v, want %+v", isa, elements.Size(), got, want)
			}
			_ = m.Close()
		}
	}
}

func TestSeedsWithFewRowsShareAVector(t *testing.T) {
	for _, isa := range kernels.Supported()[1:] {
		for _, rows := range []int{1, 3, 20} {
			plan := backend.NewPlan(40)
			plan.Program(playing(plan, backend.Float32, rows))
			c, err := compile(isa, plan, isa.Compile)
			if err != nil {
				t.Fatal(err)
			}
			if got, want := c.programs[0].groupSize, max(isa.Lanes()/rows, 1); got != want {
				t.Errorf("%v, %d rows: groups of %d seeds, want %d", isa, rows, got, want)
			}
		}
	}
}

func TestASeedThatStopsLeavesItsGroup(t *testing.T) {
	plan := backend.NewPlan(3)
	goesOn, rollout := plan.Tensor(backend.Int32, 1), playing(plan, backend.Float32, 1)
	program := plan.Program(plan.Map("stop", 1, func(r *backend.Row) { r.Own(plan.Active).Set(0, r.Number(goesOn)) }), rollout)
	for _, isa := range kernels.Supported() {
		m, err := New(isa, 1).Load(plan)
		if err != nil {
			t.Fatal(err)
		}
		turns := make([]float32, plan.Seeds)
		err = errors.Join(
			m.Write(plan.Active, 0, backend.Bytes([]int32{1, 1, 1})), m.Write(goesOn, 0, backend.Bytes([]int32{1, 0, 1})),
			m.Run(t.Context(), program), m.Read(rollout.Body[1].(backend.Map).Operands[0], 0, backend.Bytes(turns)), m.Close())
		if want := []float32{2, 0, 2}; err != nil || !slices.Equal(turns, want) {
			t.Errorf("%v: the seeds took %v turns, want %v: %v", isa, turns, want, err)
		}
	}
}
