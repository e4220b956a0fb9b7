package selftest_test

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/backend/cpu"
	"github.com/rltrain/rltrain/engine/internal/inspect/selftest"
	"github.com/rltrain/rltrain/kernels"
	"github.com/rltrain/rltrain/kernels/trace"
)

// faulty is a backend that spoils a plan before it loads it.
type faulty struct {
	backend.Backend
	spoil func(op backend.Op)
}

func (f faulty) Load(plan *backend.Plan) (backend.Machine, error) {
	plan.Walk(f.spoil)
	return f.Backend.Load(plan)
}

func forgetAdam(op backend.Op) {
	if loop, ok := op.(backend.Repeat); ok {
		if i := slices.IndexFunc(loop.Body, func(op backend.Op) bool { _, is := op.(backend.Adam); return is }); i >= 0 {
			loop.Body[i] = backend.Clear{}
		}
	}
}

// miscompileRollout makes each float constant of a rollout's functions 1% too large.
func miscompileRollout(op backend.Op) {
	rollout, _ := op.(backend.Rollout)
	for _, op := range rollout.Body {
		if op, ok := op.(backend.Map); ok {
			for ref, i := range op.Function.Code {
				if i.Op == trace.OpConst && i.Type == trace.Float32 {
					op.Function.Code[ref].Bits = uint64(math.Float32bits(1.01 * math.Float32frombits(uint32(i.Bits))))
				}
			}
		}
	}
}

func TestAFaultyBackendFails(t *testing.T) {
	isa, err := kernels.Detect()
	if err != nil {
		t.Fatal(err)
	}
	for name, spoil := range map[string]func(backend.Op){"no step": forgetAdam, "wrong traced code": miscompileRollout} {
		if err := selftest.Run(t.Context(), faulty{cpu.New(isa, 1), spoil}); err == nil || !strings.Contains(err.Error(), "the first update") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
