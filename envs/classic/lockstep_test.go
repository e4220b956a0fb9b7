package classic

import (
	"math/rand/v2"
	"testing"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/backend/testbackends"
	"github.com/rltrain/rltrain/envs/internal/envtest"
	"github.com/rltrain/rltrain/envs/task"
)

// pump pushes with the motion, which reaches the goals and the speed limits that random actions seldom do. Every
// other environment acts at random instead, out of range too.
func pump(of *task.Task, states []float32, rng *rand.Rand) []float32 {
	width := of.Simulator.Shape().State
	controls := make([]float32, len(states)/width)
	for e := range controls {
		var forward float32
		if states[(e+1)*width-1] > 0 {
			forward = 1
		}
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

// TestBackendsInLockstep plays past the time limit, so that episodes end in both ways and begin again.
func TestBackendsInLockstep(t *testing.T) {
	testbackends.Each(t, func(t *testing.T, b backend.Backend) {
		for _, of := range Tasks() {
			rng := rand.New(rand.NewPCG(1, 2))
			terminated, truncated := envtest.Lockstep(t, b, of, nil, 33, of.MaxEpisodeSteps+20, func(states []float32) []float32 {
				return pump(of, states, rng)
			})
			if !terminated && of.ID != "Pendulum-v1" || !truncated && of.ID != cartPoleID {
				t.Errorf("%s: episodes did not end in every way: terminated is %v, and truncated %v", of.ID, terminated, truncated)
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
