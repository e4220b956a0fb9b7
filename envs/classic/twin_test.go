package classic

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/backend/cpu"
	"github.com/rltrain/rltrain/backend/testbackends"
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

// TestTwinsInLockstep plays past the time limit, so that episodes end in both ways and begin again. The CUDA side
// takes Go's state before each step, because chaos would blow up the rounding of a compiler that fuses.
func TestTwinsInLockstep(t *testing.T) {
	const n = 65
	card := testbackends.CUDA(t)
	for _, of := range Tasks() {
		t.Run(of.ID, func(t *testing.T) {
			source, twin := newBatch(t, cpu.New(kernels.Portable, 1), of, nil, n, false), newBatch(t, card, of, nil, n, false)
			rng, ends, worst := rand.New(rand.NewPCG(1, 2)), map[string]bool{}, 0.0
			for step := range of.MaxEpisodeSteps + 20 {
				for name, tensor := range map[string]backend.Tensor{
					"state": source.Envs.State, "reward": source.Reward, "next": source.Next, "observation": source.Observation,
				} {
					got, want := read[float32](twin, tensor), read[float32](source, tensor)
					if worst = max(worst, distance(got, want)); worst > 1e-5 {
						t.Fatalf("after %d steps, %s is %v, and in Go %v", step, name, got, want)
					}
				}
				for name, tensor := range map[string]backend.Tensor{
					"terminated": source.Terminated, "truncated": source.Truncated, "elapsed": source.Envs.Elapsed, "episodes": source.Envs.Episodes,
				} {
					got, want := read[int32](twin, tensor), read[int32](source, tensor)
					if !slices.Equal(got, want) {
						t.Fatalf("after %d steps, %s is %v, and in Go %v", step, name, got, want)
					}
					ends[name] = ends[name] || slices.Contains(want, 1)
				}

				states := read[float32](source, source.Envs.State)
				controls := pump(of, states, rng)
				for _, e := range []*batch{source, twin} {
					write(e, e.Envs.State, states)
					write(e, e.Control, controls)
					e.run(e.step)
				}
			}
			t.Logf("largest distance %.1e", worst)
			if !ends["terminated"] && of.ID != "Pendulum-v1" || !ends["truncated"] && of.ID != "CartPole-v1" {
				t.Errorf("episodes did not end in every way: %v", ends)
			}
		})
	}
}

// A diverged policy must be reported, so nothing may hang, fault or hide its NaN.
func TestWildNumbers(t *testing.T) {
	nan, inf := float32(math.NaN()), float32(math.Inf(1))
	wild := []float32{nan, inf, -inf, math.MaxFloat32, -1e20, 3e7, math.SmallestNonzeroFloat32}
	testbackends.Each(t, func(t *testing.T, b backend.Backend) {
		for _, of := range Tasks() {
			e, shape := newBatch(t, b, of, nil, len(wild), true), of.Simulator.Shape()
			write(e, e.Control, wild)
			e.run(e.step)
			if next := read[float32](e, e.Next); of.Choices == 0 && !slices.ContainsFunc(next[:shape.Observation], isNaN) {
				t.Errorf("%s: a NaN action led to %v", of.ID, next[:shape.Observation])
			} else if slices.ContainsFunc(next[shape.Observation:], isNaN) {
				t.Errorf("%s: actions out of range led to %v", of.ID, next[shape.Observation:])
			}

			var states []float32
			for _, x := range wild {
				states = append(states, slices.Repeat([]float32{x}, shape.State)...)
			}
			write(e, e.Envs.State, states)
			write(e, e.Control, make([]float32, len(wild)))
			e.run(e.step)
			if next := read[float32](e, e.Next)[:shape.Observation]; !slices.ContainsFunc(next, isNaN) {
				t.Errorf("%s: a NaN state led to %v", of.ID, next)
			}
		}
	})
}

func isNaN(x float32) bool { return math.IsNaN(float64(x)) }
