package gym

import (
	"testing"

	"github.com/rltrain/rltrain/envs/host"
)

func TestAStackIsGymnasiumsFrameStackObservation(t *testing.T) {
	const count, frames = 3, 4
	recipe := module(t, `
def make(frames=0):
    env = gymnasium.make("CartPole-v1", max_episode_steps=12)
    return gymnasium.wrappers.FrameStackObservation(env, frames) if frames else env`)
	spaces := describe(t, recipe)
	plain, seeded := openAs(t, recipe, spaces, count, 1)
	ours, got := host.Stacked(plain, spaces, count, frames)
	got.Seeds = seeded.Seeds
	check(t, ours.Reset(t.Context(), got))
	recipe.Options = options{"frames": int64(frames)}
	theirs, want := begin(t, recipe, count, 1)

	var terminations, truncations int32
	for step := 0; step < 40 && !t.Failed(); step++ {
		equal(t, "the observations", got.Observation, want.Observation)
		for _, frame := range []*host.Frame{got, want} {
			frame.Control[1], frame.Active[2] = float32(step%2), step%5 != 0 // the first falls, the second balances, and the third pauses
		}
		check(t, ours.Step(t.Context(), got))
		check(t, theirs.Step(t.Context(), want))
		equal(t, "what the step led to", got.Next, want.Next)
		terminations, truncations = terminations+got.Terminated[0], truncations+got.Truncated[1]
	}
	if terminations == 0 || truncations == 0 {
		t.Errorf("%d terminations and %d truncations", terminations, truncations)
	}
}
