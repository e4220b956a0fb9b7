package planar

import (
	"math/rand/v2"
	"testing"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/backend/cpu"
	"github.com/rltrain/rltrain/backend/testbackends"
	"github.com/rltrain/rltrain/envs/internal/envtest"
	"github.com/rltrain/rltrain/kernels"
)

// The time limit is cut, so that episodes end in both ways and begin again.
func TestTwinsInLockstep(t *testing.T) {
	const n = 65
	card := testbackends.CUDA(t)
	for _, of := range Tasks() {
		t.Run(of.ID, func(t *testing.T) {
			of.MaxEpisodeSteps = 25
			source, twin := envtest.NewBatch(t, cpu.New(kernels.Portable, 1), of, nil, n, false), envtest.NewBatch(t, card, of, nil, n, false)
			rng, motors := rand.New(rand.NewPCG(1, 2)), len(of.Low)
			controls := make([]float32, n*motors)
			terminated, truncated := envtest.Lockstep(t, source, twin, 80, 1e-6, func([]float32) []float32 {
				for e := range n {
					thrash(controls[e*motors:][:motors], e, rng)
				}
				return controls
			})
			if canFall := of.Simulator.(*locomotion).healthy != nil; terminated != canFall || !truncated {
				t.Errorf("terminated is %v, and truncated %v", terminated, truncated)
			}
		})
	}
}

func TestWildNumbers(t *testing.T) {
	testbackends.Each(t, func(t *testing.T, b backend.Backend) {
		for _, of := range Tasks() {
			envtest.CheckWildNumbers(t, b, of)
		}
	})
}
