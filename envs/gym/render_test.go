package gym

import (
	"errors"
	"image"
	"slices"
	"testing"

	"github.com/rltrain/rltrain/envs/host"
)

const painter = `
import random
class Painter(Game):
    metadata = {"render_modes": ["human", "rgb_array"], "render_fps": 12.5}
    def __init__(self, render_mode=None, pictures=()):
        super().__init__(2)
        self.render_mode, self.pictures = render_mode, iter(pictures)
    def render(self):
        assert self.render_mode == "rgb_array"
        return eval(next(self.pictures))
`

// drawn opens environments of a module, and resets them.
func drawn(t *testing.T, source string, keywords options, count int) (host.Batch, *host.Frame, func() (*image.RGBA, float64, error)) {
	t.Helper()
	recipe := module(t, painter+source)
	recipe.Options, recipe.Render = keywords, true
	b, frame := openAs(t, recipe, gameSpaces, count, 1)
	check(t, b.Reset(t.Context(), frame))
	return b, frame, func() (*image.RGBA, float64, error) { return b.(host.Renderer).Render(t.Context()) }
}

func TestAPictureMayComeInAnyCommonForm(t *testing.T) {
	var pictures []any
	var want [][]uint8
	for picture, pixels := range map[string][]uint8{
		"np.uint8([[[1, 2, 3], [4, 5, 6]]])":                  {1, 2, 3, 255, 4, 5, 6, 255},
		"np.uint8([[[1, 2, 3]], [[4, 5, 6]]]).swapaxes(0, 1)": {1, 2, 3, 255, 4, 5, 6, 255},
		"np.uint8([[[6, 5, 4], [3, 2, 1]]])[:, ::-1, ::-1]":   {1, 2, 3, 255, 4, 5, 6, 255},
		"[[[0, 1, 0], [1, 1, -1]]]":                           {0, 1, 0, 255, 1, 1, 0, 255},
		"np.array([[[0, 0.2, 1], [1.01, np.nan, -1]]])":       {0, 51, 255, 255, 255, 0, 0, 255},
		"np.float32([[[0, 1, 2], [200, 255, 256]]])":          {0, 1, 2, 255, 200, 255, 255, 255},
		"np.uint8([[7, 9]])":                                  {7, 7, 7, 255, 9, 9, 9, 255},
		"np.array([[[True], [False]]])":                       {255, 255, 255, 255, 0, 0, 0, 255},
		"np.uint8([[[1, 2, 3, 255], [0, 0, 255, 51]]])":       {1, 2, 3, 255, 204, 204, 255, 255},
		"np.uint8([[[1, 2, 3, 0], [4, 5, 6, 0]]])":            {1, 2, 3, 255, 4, 5, 6, 255},
	} {
		pictures, want = append(pictures, picture), append(want, pixels)
	}
	_, _, render := drawn(t, "make = Painter", options{"pictures": pictures, "render_mode": "human"}, 1)
	for i, source := range pictures {
		picture, rate, err := render()
		check(t, err)
		equal(t, source.(string), []any{picture.Rect, picture.Pix, rate}, []any{image.Rect(0, 0, 2, 1), want[i], 12.5})
	}
}

func TestDrawingShowsTheLastStateAndChangesNoEpisode(t *testing.T) {
	b, frame, render := drawn(t, `
class make(Game):  # with no render_mode and no metadata
    def __init__(self):
        super().__init__(2)
        self.own, self.old = np.random.default_rng(1), random.Random(1)
    def noise(self):
        return self.np_random.random() + self.own.random() + self.old.random() + random.random() + np.random.random()
    def step(self, action):
        observation, _, *rest = super().step(action)
        return observation, self.noise(), *rest
    def render(self):
        self.noise()
        return np.uint8([[[self.resets, self.steps, self.render_mode == "rgb_array"]]])`, nil, 2)
	frame.Last, frame.Seeds[1] = true, frame.Seeds[0]
	var rewards [2][]float32
	for row := range rewards {
		only(frame, row)
		check(t, b.Reset(t.Context(), frame))
		for step := range uint8(2) {
			check(t, b.Step(t.Context(), frame))
			rewards[row] = append(rewards[row], frame.Reward[row])
			if row == 0 {
				picture, rate, err := render()
				check(t, err)
				equal(t, "resets, steps and mode, and the rate", []any{picture.Pix, rate}, []any{[]uint8{2, step + 1, 1, 255}, 0.0})
			}
		}
	}
	equal(t, "the rewards when drawn", rewards[0], rewards[1])
}

func TestAClassWithoutAConstructorIsDrawn(t *testing.T) {
	_, _, render := drawn(t, `
import gymnasium
class make(gymnasium.Env):
    game = Game(2)
    observation_space, action_space, step = game.observation_space, game.action_space, game.step
    def reset(self, **keywords):
        return self.game.reset(**keywords)
    def render(self):
        return np.uint8([[7]])`, nil, 1)
	picture, _, err := render()
	check(t, err)
	equal(t, "the pixel", picture.Pix, []uint8{7, 7, 7, 255})
}

func TestWhatCannotBeDrawnSaysWhy(t *testing.T) {
	for _, c := range []struct {
		source, picture, want string
		refused               bool
	}{
		{"make = Game", "", "no method render()", true},
		{"class make(Painter): metadata = {'render_modes': ['ansi']}", "", `metadata["render_modes"] is ['ansi']`, true},
		{"def make(render_mode): assert render_mode is None", "", "AssertionError as it was made with render_mode='rgb_array'", false},
		{"make = Painter", "None", "render() returned None", true},
		{"make = Painter", "np.zeros((3, 8, 8))", "the shape (3, 8, 8)", true},
		{"make = Painter", "np.zeros((1, 4097, 3))", "4097 x 1 pixels, past the limit of 4096", true},
		{"make = Painter", "np.uint16([[65535]])", "the value 65535", true},
		{"make = Painter", "__import__('no_such_painter')", "No module named 'no_such_painter'", true},
		{"make = Painter", "1 / 0", "ZeroDivisionError in render()", false},
	} {
		t.Run(c.want, func(t *testing.T) {
			recipe := module(t, painter+c.source)
			if recipe.Render = true; c.picture != "" {
				recipe.Options = options{"pictures": []any{c.picture}}
			}
			b, err := Maker{}.Open(t.Context(), recipe, gameSpaces, 1, 1)
			if err == nil {
				_, _, err = b.(host.Renderer).Render(t.Context())
				check(t, b.Close())
			}
			wantError(t, err, c.want)
			_, refused := errors.AsType[host.Refusal](err)
			equal(t, "refused", refused, c.refused)
		})
	}
}

func TestADamagedPictureIsNoPanic(t *testing.T) {
	whole := slices.Concat(bytesOf([]uint32{2, 1, 0, 0}), make([]byte, 6))
	damaged := [][]byte{append(whole, 0), bytesOf([]uint32{0, 0, 0, 0}), bytesOf([]uint32{1 << 31, 1 << 31, 0, 0})}
	for size := range whole {
		damaged = append(damaged, whole[:size])
	}
	for _, reply := range damaged {
		if _, _, err := decodePicture(reply); !errors.Is(err, errDamaged) {
			t.Errorf("%v: got %v", reply, err)
		}
	}
}
