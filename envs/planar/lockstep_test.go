package planar

import (
	"math/rand/v2"
	"testing"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/backend/testbackends"
	"github.com/rltrain/rltrain/envs/internal/envtest"
)

// The time limit is cut, so that episodes end in both ways and begin again.
func TestBackendsInLockstep(t *testing.T) {
	const n = 19
	testbackends.Each(t, func(t *testing.T, b backend.Backend) {
		for _, of := range Tasks() {
			of.MaxEpisodeSteps = 25
			rng, motors := rand.New(rand.NewPCG(1, 2)), len(of.Low)
			controls := make([]float32, n*motors)
			terminated, truncated := envtest.Lockstep(t, b, of, nil, n, 60, func([]float32) []float32 {
				for e := range n {
					thrash(controls[e*motors:][:motors], e, rng)
				}
				return controls
			})
			if canFall := of.Simulator.(*locomotion).healthy != nil; terminated != canFall || !truncated {
				t.Errorf("%s: terminated is %v, and truncated %v", of.ID, terminated, truncated)
			}
		}
	})
}

func TestWildNumbers(t *testing.T) {
	testbackends.Each(t, func(t *testing.T, b backend.Backend) {
		for _, of := range Tasks() {
			envtest.CheckWildNumbers(t, b, of)
		}
	})
}
