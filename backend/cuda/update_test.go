package cuda_test

import (
	"testing"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/backend/backendtest"
	"github.com/rltrain/rltrain/backend/cuda"
	"github.com/rltrain/rltrain/backend/testbackends"
)

// These sizes take two networks of 64x64 in turn, then side by side, and then with the gradient and one moment beside them.
func TestFusedKernelsOfAWholeUpdateHaveTheSameBytesOnAnyCard(t *testing.T) {
	backends := []backend.Backend{emulator(t), emulator(t)}
	cuda.CutUpdates(backends[1])
	for _, kib := range []int{99, 128, 163, 200} {
		b := emulator(t)
		cuda.LimitShared(b, kib<<10)
		backends = append(backends, b)
	}
	backendtest.CompareUpdates(t, backends...)
}

func TestFusedKernelsOfAStepwiseUpdateAgreeWithTheReference(t *testing.T) {
	b := testbackends.CUDA(t)
	cuda.Stepwise(b)
	r := rollOf(b)
	backendtest.CompareUpdates(t, b)
	r.expect(t, "minibatch chain", "update")
}
