package gym

import (
	"math"
	"slices"
	"testing"

	"github.com/rltrain/rltrain/envs/host"
)

func TestGlobalGeneratorsFollowFromTheSeeds(t *testing.T) {
	recipe := module(t, `
import random, sys, types
sys.modules["torch"] = torch = types.SimpleNamespace(generator=random.Random())
torch.manual_seed = torch.generator.seed
IMPORTED = [random.random(), np.random.rand()]
def draw(): return [random.random(), np.random.rand(), torch.generator.random()]
class make(Game):
    def __init__(self):
        super().__init__()
        self.observation_space, self.made = spaces.Box(0, 1, (10,)), draw()
    def reset(self, *, seed=None, options=None): return super().reset()
    def observe(self): return [*IMPORTED, *self.made, self.observation_space.sample()[0], *draw(), self.np_random.random()]`)
	spaces := host.Spaces{Observation: host.Space{Type: host.Box, Shape: []int{10}}, Action: host.Space{Type: host.Discrete, Counts: []int{3}}}
	start := func(seeds []int64, resets ...uint32) [][]float32 {
		recipe.Seeds = seeds
		b, frame := openAs(t, recipe, spaces, len(resets), 1)
		copy(frame.Seeds, resets)
		check(t, b.Reset(t.Context(), frame))
		drawn := frame.Observation[9]
		check(t, b.Reset(t.Context(), frame))
		equal(t, "np_random after the same seed", frame.Observation[9], drawn)
		return slices.Collect(slices.Chunk(frame.Observation, 10))
	}
	rows := start([]int64{5, 6}, 1, 2, 3, 4)
	equal(t, "a seed in a batch of its own", start([]int64{6}, 3, 4), rows[2:])
	for _, other := range rows[1:] {
		for i, drawn := range other {
			if (drawn == rows[0][i]) != (i < 2) { // only what the module drew is shared
				t.Errorf("number %d: one environment drew %v, and another %v", i, rows[0], other)
			}
		}
	}
}

func TestCommonEpisodesHaveGlobalGeneratorsOfTheirOwn(t *testing.T) {
	recipe := module(t, `
import random, sys, types
class Generator(random.Random):
    def manual_seed(self, seed): self.seed(seed); self.first = seed
    def initial_seed(self): return self.first
generator = Generator()
sys.modules["torch"] = types.SimpleNamespace(default_generator=generator, manual_seed=generator.manual_seed)
class make(gymnasium.Env):
    observation_space, action_space = spaces.Box(0, 1, (3,)), spaces.Discrete(3)
    def reset(self, *, seed=None, options=None): return np.zeros(3), {}
    def step(self, action): return np.array([random.random(), np.random.rand(), generator.random()]), 0.0, False, False, {}`)
	recipe.Common = true
	spaces := host.Spaces{Observation: host.Space{Type: host.Box, Shape: []int{3}}, Action: host.Space{Type: host.Discrete, Counts: []int{3}}}
	b, frame := openAs(t, recipe, spaces, 3, 1)
	copy(frame.Seeds, []uint32{7, 8, 7})
	check(t, b.Reset(t.Context(), frame))
	var drawn []float32
	for range 2 {
		check(t, b.Step(t.Context(), frame))
		equal(t, "the draws of two episodes of one seed", frame.Observation[6:], frame.Observation[:3])
		drawn = append(drawn, frame.Observation[:6]...)
	}
	equal(t, "distinct draws", len(slices.Compact(slices.Sorted(slices.Values(drawn)))), len(drawn))
}

func TestSeedsFitTheirBits(t *testing.T) {
	for bits, want := range map[int]string{0: "2**31 - 1", 32: "2**32 - 1"} {
		t.Run(want, func(t *testing.T) {
			recipe := module(t, `
class make(Game):
    def reset(self, *, seed=None, options=None):
        assert type(seed) is int and seed in (0, `+want+`), seed
        return super().reset()`)
			recipe.SeedBits = bits
			b, frame := solo(t, recipe)
			frame.Seeds[0] = math.MaxUint32
			check(t, b.Reset(t.Context(), frame))
		})
	}
}
