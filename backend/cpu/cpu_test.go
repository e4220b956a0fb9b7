package cpu_test

import (
	"fmt"
	"testing"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/backend/backendtest"
	"github.com/rltrain/rltrain/backend/cpu"
	"github.com/rltrain/rltrain/kernels"
)

func TestConformance(t *testing.T) {
	for _, isa := range kernels.Supported() {
		// With 8 threads there are more workers than seeds, so each seed's operations are shared.
		for _, threads := range []int{1, 8} {
			t.Run(fmt.Sprintf("%v/threads=%d", isa, threads), func(t *testing.T) { backendtest.Run(t, cpu.New(isa, threads)) })
		}
	}
}

func TestFusedFormsAgreeWithGeneralOnes(t *testing.T) {
	supported := kernels.Supported()
	fastest := supported[len(supported)-1]
	backendtest.Compare(t, cpu.New(fastest, 2), backend.Unfused(cpu.New(fastest, 1)), func(*testing.T, string) {})
}
