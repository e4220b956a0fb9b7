package classic

import (
	"math/rand/v2"
	"testing"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/backend/cpu"
	"github.com/rltrain/rltrain/backend/testbackends"
	"github.com/rltrain/rltrain/envs/internal/envtest"
	"github.com/rltrain/rltrain/envs/task"
	"github.com/rltrain/rltrain/kernels"
)

// pump pushes with the motion, which reaches the goals and the speed limits that random actions seldom do. Every
// other environment acts at random instead, out of range too.
func pump(of *task.Task, states []float32, rng *rand.Rand) []float32 {
	width := of.Simulator.Shape().State
	controls := make([]float32, len(states)/width)
	for e := range controls {
		forward := float32(flag(states[(e+1)*width-1] > 0))
		switch {
		case of.Choices > 0 && e%2 == 0:
			controls[e] = forward * float32(of.Choices-1)
		case of.Choices > 0:
			controls[e] = float32(rng.IntN(of.Choices))
		case e%2 == 0:
			controls[e] = (2*forward - 1) * of.High[0]
		default:
			controls[e] = float32(rng.NormFloat64()) * of.High[0]
		}
	}
	return controls
}

// TestTwinsInLockstep plays past the time limit, so that episodes end in both ways and begin again.
func TestTwinsInLockstep(t *testing.T) {
	const n = 65
	card := testbackends.CUDA(t)
	for _, of := range Tasks() {
		t.Run(of.ID, func(t *testing.T) {
			source, twin := envtest.NewBatch(t, cpu.New(kernels.Portable, 1), of, nil, n, false), envtest.NewBatch(t, card, of, nil, n, false)
			rng := rand.New(rand.NewPCG(1, 2))
			terminated, truncated := envtest.Lockstep(t, source, twin, of.MaxEpisodeSteps+20, 1e-5, func(states []float32) []float32 {
				return pump(of, states, rng)
			})
			if !terminated && of.ID != "Pendulum-v1" || !truncated && of.ID != "CartPole-v1" {
				t.Errorf("episodes did not end in every way: terminated is %v, and truncated %v", terminated, truncated)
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
