package cpu

import (
	"testing"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/kernels"
	"github.com/rltrain/rltrain/kernels/trace"
)

func adding(plan *backend.Plan, elements backend.Type, rows int, k float64) backend.Map {
	t := plan.Tensor(elements, rows)
	return plan.Map("add", rows, func(r *backend.Row) { r.Own(t).Set(0, r.Own(t).At(0).Plus(k)) })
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
			plan.Program(backend.Rollout{Counter: plan.Counter(), Times: 2, Body: []backend.Op{adding(plan, elements, 1, 1)}})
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
			plan.Program(backend.Rollout{Counter: plan.Counter(), Times: 2, Body: []backend.Op{adding(plan, backend.Float32, rows, 1)}})
			c, err := compile(isa, plan, isa.Compile)
			if got, want := c.programs[0].groupSize, max(isa.Lanes()/rows, 1); err != nil || got != want {
				t.Errorf("%v, %d rows: groups of %d seeds, want %d: %v", isa, rows, got, want, err)
			}
		}
	}
}
