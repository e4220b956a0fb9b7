package ppo

import (
	"math"
	"slices"
	"testing"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/backend/testbackends"
	"github.com/rltrain/rltrain/engine/internal/learning"
)

func TestTheWatchedEpisodeIsTheFirst(t *testing.T) {
	testbackends.Each(t, func(t *testing.T, b backend.Backend) {
		watched := func(episodes int, pairs ...string) (states [][]float32, first float64) {
			l := start(t, b, agentsOf(configure(t, pairs...), 1))
			policies, err := l.Policies(false)
			must(t, err)
			played, err := evaluateOne(t.Context(), b, l.agents[0], shareOf(policies, 0), episodes, true,
				learning.Watch{State: func(state []float32) { states = append(states, slices.Clone(state)) }})
			must(t, err)
			if plain := replay(t, b, l, 0, false, episodes, true); !slices.Equal(played.Returns, plain) {
				t.Errorf("watched episodes return %v, and others %v", played.Returns, plain)
			}
			return states, played.Returns[0]
		}

		states, first := watched(evalEnvs+1, "env.id", "CartPole-v1", "env.max_episode_steps", "500")
		fallen := slices.IndexFunc(states, func(state []float32) bool { return math.Abs(float64(state[2])) > 12*math.Pi/180 })
		if fallen != int(first) || fallen != len(states)-1 {
			t.Errorf("the pole fell in state %d of %d, and the return is %v", fallen, len(states), first)
		}

		// With no cost of control, a cheetah's return is how far it has come, in a step's time.
		states, first = watched(2, "env.id", "HalfCheetah-v5", "env.max_episode_steps", "40", "env.options.ctrl_cost_weight", "0")
		if far := float64(states[len(states)-1][0] - states[0][0]); len(states) != 41 || !(math.Abs(far/0.05-first) < 1e-3) {
			t.Errorf("%d states go %v m, and the return is %v", len(states), far, first)
		}
	})
}
