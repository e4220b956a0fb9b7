package builtin

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/backend/testbackends"
	"github.com/rltrain/rltrain/envs/internal/envtest"
	"github.com/rltrain/rltrain/envs/task"
)

// The stacks are short enough to be written out in the trace, and long enough for loops. A maze indexes its state by value.
func TestAStackHoldsTheEpisodesLatestObservations(t *testing.T) {
	const count, limit = 9, 14
	testbackends.Each(t, func(t *testing.T, b backend.Backend) {
		for id, frames := range map[string]int{"CartPole-v1": 12, "Pendulum-v1": 2, "Hopper-v5": 5, "Maze-Dynamic-v0": 3} {
			of, err := With(id, nil)
			if err != nil {
				t.Fatal(err)
			}
			of.MaxEpisodeSteps, of.Reshape = limit, nil
			wrapped, shape := *of, of.Simulator.Shape()
			wrapped.Simulator = task.Stacked(of.Simulator, frames)
			plain, stacked := envtest.NewBatch(t, b, of, nil, count, false), envtest.NewBatch(t, b, &wrapped, nil, count, false)

			var stacks [][]float32
			for first := range slices.Chunk(plain.Floats(plain.Observation), shape.Observation) {
				stacks = append(stacks, slices.Repeat(first, frames))
			}
			rng, controls := rand.New(rand.NewPCG(1, 2)), make([]float32, count*shape.Control)
			for step := range 2*limit + 3 {
				if got, want := stacked.Floats(stacked.Observation), slices.Concat(stacks...); !slices.Equal(got, want) {
					t.Fatalf("%s observes %v before step %d, want %v", id, got, step, want)
				}
				for i := range controls {
					controls[i] = float32(rng.IntN(max(of.Choices, 2)))
				}
				plain.StepFrom(plain.States(), controls)
				stacked.StepFrom(stacked.States(), controls)

				var want []float32
				next, observation := plain.Floats(plain.Next), plain.Floats(plain.Observation)
				terminated, truncated := plain.Ints(plain.Terminated), plain.Ints(plain.Truncated)
				for env, stack := range stacks {
					stacks[env] = slices.Concat(stack[shape.Observation:], next[env*shape.Observation:][:shape.Observation])
					if want = append(want, stacks[env]...); terminated[env]+truncated[env] > 0 {
						stacks[env] = slices.Repeat(observation[env*shape.Observation:][:shape.Observation], frames)
					}
				}
				if got := stacked.Floats(stacked.Next); !slices.Equal(got, want) || !slices.Equal(stacked.Floats(stacked.Reward), plain.Floats(plain.Reward)) {
					t.Fatalf("step %d of %s leads to %v, want %v and the same rewards", step, id, got, want)
				}
			}
		}
	})
}
