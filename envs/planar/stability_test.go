package planar

import (
	"math/rand/v2"
	"os"
	"slices"
	"testing"
	"unsafe"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/envs/direct"
	"github.com/rltrain/rltrain/envs/planar/internal/physics"
	"github.com/rltrain/rltrain/kernels"
	"github.com/rltrain/rltrain/kernels/random"
	"github.com/rltrain/rltrain/kernels/trace"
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

// compilePhysics gives a function that steps up to 64 robots, and returns the most rounds that a solve took.
func compilePhysics(l *locomotion, precision trace.Type) func(robots int, states, controls unsafe.Pointer) int32 {
	b := trace.New("physics")
	b.Precision = precision
	own := func(t trace.Type, n int) trace.Array { return b.Argument(t, n, trace.Layout{Row: n, Element: 1}) }
	state := own(precision, l.Shape().State)
	end, took := l.robot.Step(b, state.Values(), own(precision, l.Shape().Control).Values())
	state.SetValues(end...)
	own(trace.Int32, 1).Set(0, took)
	kernel, rounds := slices.Max(kernels.Supported()).Compile(b.Finish()), make([]int32, 64)
	scratch := backend.Bytes(kernels.NewPanel(kernel.ScratchBytes()/256 + 1))
	return func(robots int, states, controls unsafe.Pointer) int32 {
		kernel.Run(scratch, []trace.Span{{Count: robots, Arguments: []unsafe.Pointer{states, controls, unsafe.Pointer(&rounds[0])}}})
		return slices.Max(rounds[:robots])
	}
}

// Episodes go on after a fall, where contacts are most.
func TestStability(t *testing.T) {
	const robots = 16
	waves := 2
	if os.Getenv("RLTRAIN_LONG_TESTS") == "1" {
		waves = 10_000 / robots
	}
	for name, l := range map[string]*locomotion{
		"HalfCheetah": halfCheetah(), "Hopper": hopper(v5), "Walker2d-v4": walker(v4), "Walker2d-v5": walker(v5),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			rng, options, s := rand.New(rand.NewPCG(5, 6)), l.task("", nil).OptionValues(nil), direct.New(kernels.Portable, l)
			states, controls, step := make([]float32, robots*s.State), make([]float32, robots*s.Control), compilePhysics(l, trace.Float32)
			var mostRounds int32
			var fastest float32
			for wave := range waves {
				for e := range robots {
					s.Reset(states[e*s.State:], options, random.Key{}.At(uint32(wave*robots+e), 0))
				}
				for range 1000 {
					for e := range robots {
						thrash(controls[e*s.Control:][:s.Control], e, rng)
					}
					before := slices.Clone(states)
					mostRounds = max(mostRounds, step(robots, unsafe.Pointer(&states[0]), unsafe.Pointer(&controls[0])))
					for state := range slices.Chunk(states, s.State) {
						fastest = max(fastest, slices.Max(state[s.State/2:]), -slices.Min(state[s.State/2:]))
					}
					if mostRounds >= physics.MaxRounds || !(fastest < 1000) {
						t.Fatalf("from %v, the controls %v led to %v in %v rounds", before, controls, states, mostRounds)
					}
				}
			}
			t.Logf("%d steps: at most %v rounds a solve, and velocities up to %.0f", 1000*waves*robots, mostRounds, fastest)
		})
	}
}
