package gym

import (
	"errors"
	"testing"

	"github.com/rltrain/rltrain/envs/host"
)

// Each source has a mask of its own, which moves with the steps.
const maskSources = `
def mask(env, source): return np.arange(3) == (env.unwrapped.steps + source) % 3
class Method(Layer):
    def action_masks(self): return mask(self, 1)
class Seen(Game):
    def __init__(self, **keywords):
        super().__init__(**keywords)
        self.observation_space = spaces.Dict(action_mask=spaces.MultiBinary(3))
    def observe(self): return {"action_mask": mask(self, 2)}
class Passes(Game):
    def __getattr__(self, name): return {"action_masks": lambda: mask(self, 1)[None]}[name]
INFOS = {step: {"action_mask": np.arange(3) == step} for step in range(2)}
`

func TestAMaskIsTakenFromWhereItIs(t *testing.T) {
	for name, c := range map[string]struct {
		env, setting, from string
		allowed            []float32 // after the reset and a step
	}{
		"info first":                {"Method(Seen(infos=INFOS))", "auto", "", []float32{0, 1}},
		"method under wrappers":     {"Layer(Layer(Method(Seen())))", "", "method", []float32{1, 2}},
		"a batch of one, passed on": {"Passes()", "auto", "method", []float32{1, 2}},
		"observation":               {"Seen()", "auto", "observation", []float32{2, 0}},
		"chosen":                    {"Method(Seen(infos=INFOS))", "observation", "observation", []float32{2, 0}},
		"none":                      {"Method(Seen(infos=INFOS))", "none", "", []float32{-1, -1}},
	} {
		t.Run(name, func(t *testing.T) {
			recipe := module(t, maskSources+"def make(): return "+c.env)
			recipe.ActionMask = c.setting
			spaces := describe(t, recipe)
			equal(t, "the source", spaces.MaskFrom, c.from)
			b, frame := openAs(t, recipe, spaces, 1, 1)
			check(t, b.Reset(t.Context(), frame))
			first := hot(frame.Mask)
			check(t, b.Step(t.Context(), frame))
			equal(t, "the allowed actions", []float32{first, hot(frame.Mask)}, c.allowed)
		})
	}
}

func TestAMaskThatCannotBeUsedIsRefusedWithTheKey(t *testing.T) {
	for want, c := range map[string]struct{ env, setting string }{
		"the actions of a Box cannot be masked":   {"env = Method(Game()); env.action_space = spaces.Box(0, 1)", "auto"},
		`it has action_masks(), so set it to "me`: {"env = Method(Game())", "info"},
		"there is no action_masks()":              {"env = Game()", "method"},
		`a wrapper hides observation["action_mas`: {"env = gymnasium.wrappers.FlattenObservation(Seen())", "auto"},
		`it has info["action_masks"]`:             {"env = Game(infos={0: {'action_masks': [1, 0, 0]}})", "auto"},
		"it has the method action_mask,":          {"env = Game(); env.action_mask = lambda: [1, 0, 0]", "auto"},
		"MultiBinary(3) needs 6 flags":            {"env = Seen(); env.action_space = spaces.MultiBinary(3)", "auto"},
	} {
		t.Run(want, func(t *testing.T) {
			recipe := module(t, maskSources+"def make(): "+c.env+"; return env")
			recipe.ActionMask = c.setting
			_, err := Maker{}.Describe(t.Context(), recipe)
			wantError(t, err, want, "env.action_mask")
		})
	}
}

func TestAMaskThatTurnsUpLaterIsRefused(t *testing.T) {
	b, frame := variants(t, 0, "Game(infos={2: {'action_mask': [1, 0, 0]}})")
	check(t, b.Reset(t.Context(), frame))
	check(t, b.Step(t.Context(), frame))
	refusal, _ := errors.AsType[host.Refusal](b.Step(t.Context(), frame))
	wantError(t, refusal, `info["action_mask"] came after a step`, `env.action_mask = "none"`)
}

// Its second step ends the episode, and there its mask is whatever LAST gives.
const lastMask = `
class Ends(gymnasium.Env):
    observation_space, action_space, asked = spaces.Box(0, 9), spaces.Discrete(3), 0
    def reset(self, seed=None, options=None):
        self.steps = 0
        return np.float32([self.asked]), {}
    def step(self, action):
        self.steps += 1
        return np.float32([0]), 0.0, self.steps == 2 and action == 1, self.steps == 2, {}
    def action_masks(self):
        if self.steps < 2: return np.arange(3) == self.steps
        self.asked += 1
        return LAST()
def make(): return Ends()
LAST = lambda: `

func TestATruncatedEpisodesLastMaskGoesWithNext(t *testing.T) {
	for last, want := range map[string][]float32{
		"[0, 0, 1]": {0, 0, 1}, "[0, 0, 0]": {1, 1, 1}, "None": {1, 1, 1}, "[0, 1]": {1, 1, 1}, "1 / 0": {1, 1, 1},
	} {
		t.Run(last, func(t *testing.T) {
			b, frame := begin(t, module(t, lastMask+last), 2, 1)
			frame.Control[1] = 1
			check(t, b.Step(t.Context(), frame))
			equal(t, "the masks where episodes go on", frame.NextMask, []float32{0, 1, 0, 0, 1, 0})
			check(t, b.Step(t.Context(), frame))
			equal(t, "the last mask", frame.NextMask[:3], want)
			equal(t, "the resets' masks", frame.Mask, []float32{1, 0, 0, 1, 0, 0})
			equal(t, "the questions after a truncation and a termination", frame.Observation, []float32{1, 0})

			frame.NextMask = nil
			check(t, b.Step(t.Context(), frame))
			check(t, b.Step(t.Context(), frame))
			equal(t, "the questions once nobody wants the answer", frame.Observation, []float32{1, 0})
		})
	}
}
