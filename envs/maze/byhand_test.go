package maze

import (
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/kernels/random"
)

func TestTheFormByHandHasTheTracesBytes(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 6))
	same := func(a, b []float32) bool { return slices.Equal(backend.Bytes(a), backend.Bytes(b)) }
	// A row of 31 cells fills a word of a region, and one of 33 needs two.
	wide := []keys{{"size": int64(31), "change_every": int64(2)}, {"size": int64(33), "change_every": int64(2), "progress_reward": 0.7}}
	for i, variant := range slices.Concat(variants, wide) {
		options := keys{"observation": []string{"local", "position"}[i%2]}
		maps.Copy(options, variant)
		g := newGame(t, dynamic(), options)
		state, observation := slices.Clone(g.state), g.observation()
		for episode := range min(20, 1+4000/len(state)) {
			g.reset(episode)
			g.ResetByHand(state, g.options, random.SeedKey(1).At(uint32(episode), 0))
			if episode%2 == 1 { // a checkpoint may hold any number
				at := rng.IntN(firstCell + 2)
				state[at] = []float32{float32(math.NaN()), -3, 1e20, 0.5}[rng.IntN(4)]
				g.state[at] = state[at]
			}
			for range 40 {
				action := rng.IntN(len(moves))
				want, ended := g.act(action)
				reward, terminated := g.StepByHand(state, g.options, action)
				g.ObserveByHand(observation, state)
				if reward != want || ended != (terminated == 1) || !same(state, g.state) || !same(observation, g.observation()) {
					t.Fatalf("%v: by hand a step gives %v and %v, and traced %v and %v", options, reward, state, want, g.state)
				}
			}
		}
	}
}
