// Package testbackends hands tests every backend that the machine can run.
//
// It is exported only because its neighbours' tests import it, and may change in any release.
package testbackends

import (
	"os"
	"testing"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/backend/cpu"
	"github.com/rltrain/rltrain/backend/cuda"
	"github.com/rltrain/rltrain/kernels"
)

// threads is enough for the CPU backend to share out its work.
const threads = 2

// Each runs a subtest on the CPU backend for every instruction set that the machine has, and one named "cuda".
// Where RLTRAIN_REQUIRE_CUDA is 1 the card is what is being tested, and it runs the last alone.
func Each(t *testing.T, test func(t *testing.T, b backend.Backend)) {
	t.Helper()
	if !required() {
		for _, isa := range kernels.Supported() {
			t.Run(isa.String(), func(t *testing.T) { test(t, closeAfter(t, cpu.New(isa, threads))) })
		}
	}
	t.Run("cuda", func(t *testing.T) { test(t, CUDA(t)) })
}

// CUDA opens the CUDA backend until the test ends. Without a usable card it skips the test, or fails it where
// RLTRAIN_REQUIRE_CUDA is 1.
func CUDA(t testing.TB) backend.Backend {
	t.Helper()
	b, err := cuda.Open()
	if err != nil {
		if required() {
			t.Fatalf("RLTRAIN_REQUIRE_CUDA=1, but: %v", err)
		}
		t.Skip(err)
	}
	return closeAfter(t, b)
}

func required() bool { return os.Getenv("RLTRAIN_REQUIRE_CUDA") == "1" }

func closeAfter(t testing.TB, b backend.Backend) backend.Backend {
	t.Cleanup(func() {
		if err := b.Close(); err != nil {
			t.Errorf("closing the backend: %v", err)
		}
	})
	return b
}
