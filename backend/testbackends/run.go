package testbackends

import (
	"math"
	"testing"

	"github.com/rltrain/rltrain/backend"
)

// Numbers is what tensors of any type hold.
type Numbers map[backend.Tensor][]float64

// Run loads a plan of one seed, writes the inputs, and runs the operations. It returns a function that reads a tensor, until the
// test ends.
func Run(t *testing.T, b backend.Backend, plan *backend.Plan, inputs Numbers, ops ...backend.Op) func(backend.Tensor) []float64 {
	t.Helper()
	must := func(err error) {
		if t.Helper(); err != nil {
			t.Fatal(err)
		}
	}
	program := plan.Program(ops...)
	machine, err := b.Load(plan)
	must(err)
	t.Cleanup(func() { must(machine.Close()) })
	must(machine.Write(plan.Active, 0, backend.Bytes([]int32{1})))
	for tensor, values := range inputs {
		if tensor.Present() {
			data := [...][]byte{backend.Float32: backend.Bytes(convert[float32](values)), backend.Int32: backend.Bytes(convert[int32](values)), backend.Float64: backend.Bytes(values)}
			must(machine.Write(tensor, 0, data[tensor.Type]))
		}
	}
	must(machine.Run(t.Context(), program))
	return func(tensor backend.Tensor) []float64 {
		if !tensor.Present() {
			return nil
		}
		data := make([]byte, tensor.Bytes())
		must(machine.Read(tensor, 0, data))
		switch tensor.Type {
		case backend.Float32:
			return convert[float64](backend.Values[float32](data))
		case backend.Int32:
			return convert[float64](backend.Values[int32](data))
		default:
			return backend.Values[float64](data)
		}
	}
}

func convert[To, From float32 | float64 | int32](values []From) []To {
	converted := make([]To, len(values))
	for i, value := range values {
		converted[i] = To(value)
	}
	return converted
}

// Expect fails the test unless each number is within tolerance * (1 + its size) of the one wanted, or is NaN where that is.
func Expect(t *testing.T, what string, got []float64, tolerance float64, want ...float64) {
	t.Helper()
	if len(got) != len(want) {
		t.Fatalf("%s has %d numbers, want %d", what, len(got), len(want))
	}
	for i, w := range want {
		if g := got[i]; g != w && (math.IsInf(w, 0) || !(math.Abs(g-w) <= tolerance*(1+math.Abs(w)))) && (!math.IsNaN(g) || !math.IsNaN(w)) {
			t.Errorf("%s[%d] is %v, want %v", what, i, g, w)
			return
		}
	}
}
