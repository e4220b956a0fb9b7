package selftest_test

import (
	"strings"
	"testing"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/backend/cpu"
	"github.com/rltrain/rltrain/engine/internal/inspect/selftest"
	"github.com/rltrain/rltrain/kernels"
)

// forgetful is a backend that leaves the optimizer's step out of every program.
type forgetful struct{ backend.Backend }

func (f forgetful) Load(plan *backend.Plan) (backend.Machine, error) {
	for _, ops := range plan.Programs {
		forget(ops, plan.Tensor(backend.Int32, 1))
	}
	return f.Backend.Load(plan)
}

func forget(ops []backend.Op, spare backend.Tensor) {
	for i, op := range ops {
		switch op := op.(type) {
		case backend.Repeat:
			forget(op.Body, spare)
		case backend.Adam:
			ops[i] = backend.Clear{Tensor: spare}
		}
	}
}

func TestAFaultyBackendFails(t *testing.T) {
	err := selftest.Run(t.Context(), forgetful{cpu.New(kernels.Portable, 1)})
	if err == nil || !strings.Contains(err.Error(), "the first update") {
		t.Errorf("got %v", err)
	}
}
