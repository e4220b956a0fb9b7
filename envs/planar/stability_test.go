package planar

import (
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"github.com/rltrain/rltrain/envs/planar/internal/physics"
	"github.com/rltrain/rltrain/kernels/random"
)

// thrash changes a control in the given one of four styles: uniform, extreme, extreme and held for long enough to fold
// the robot up, and all motors at once.
func thrash(control []float32, style int, rng *rand.Rand) {
	extreme := func() float32 { return float32(2*rng.IntN(2) - 1) }
	together := rng.IntN(8) == 0
	for i := range control {
		switch {
		case style%4 == 0:
			control[i] = 2*rng.Float32() - 1
		case style%4 == 1, style%4 == 2 && rng.IntN(20) == 0, style%4 == 3 && together:
			control[i] = extreme()
		}
	}
}

// Episodes go on after a fall, where contacts are most.
func TestStability(t *testing.T) {
	episodes := 20
	if os.Getenv("RLTRAIN_LONG_TESTS") == "1" {
		episodes = 10_000
	}
	for name, l := range map[string]*locomotion{
		"HalfCheetah": halfCheetah(), "Hopper": hopper(v5), "Walker2d-v4": walker(v4), "Walker2d-v5": walker(v5),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			rng, options := rand.New(rand.NewPCG(5, 6)), l.task("", "", "").OptionValues(nil)
			state, control := make([]float32, l.Shape().State), make([]float32, l.Shape().Control)
			var mostRounds, fastest float32
			for episode := range episodes {
				l.Reset(state, options, random.Key{}.At(uint32(episode), 0))
				for range 1000 {
					thrash(control, episode, rng)
					before := slices.Clone(state)
					mostRounds = max(mostRounds, l.advance(state, control))
					fastest = max(fastest, slices.Max(state[l.coordinates:]), -slices.Min(state[l.coordinates:]))
					if mostRounds >= physics.MaxRounds || !(fastest < 1000) {
						t.Fatalf("from %v, the control %v led to %v in %v rounds", before, control, state, mostRounds)
					}
				}
			}
			t.Logf("%d steps: at most %v rounds a solve, and velocities up to %.0f", 1000*episodes, mostRounds, fastest)
		})
	}
}
