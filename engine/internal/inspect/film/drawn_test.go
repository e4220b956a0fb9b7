package film

import (
	"bytes"
	"context"
	"errors"
	"image"
	"image/draw"
	"image/gif"
	"math"
	"slices"
	"testing"

	"github.com/rltrain/rltrain/envs/builtin"
	"github.com/rltrain/rltrain/envs/direct"
	"github.com/rltrain/rltrain/envs/picture"
	"github.com/rltrain/rltrain/envs/task"
	"github.com/rltrain/rltrain/kernels"
	"github.com/rltrain/rltrain/kernels/random"
)

// shoot films some steps of one action, and returns the last state too.
func shoot(env *task.Task, steps int) (*Drawn, []float32) {
	f, simulator := NewDrawn(env, nil), direct.New(kernels.Portable, env.Simulator)
	state := make([]float32, simulator.State)
	simulator.Reset(state, f.options, random.SeedKey(1))
	f.Add(state)
	for range steps {
		simulator.Step(state, slices.Repeat([]float32{1}, simulator.Control), f.options, []float32{0}, []int32{0})
		f.Add(state)
	}
	return f, state
}

func decoded(t *testing.T, f interface {
	GIF(context.Context) ([]byte, error)
},
) *gif.GIF {
	t.Helper()
	data, err := f.GIF(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	animation, err := gif.DecodeAll(bytes.NewReader(data))
	if err != nil {
		t.Fatal(err)
	}
	return animation
}

func overlaid(frames ...*image.Paletted) []byte {
	screen := image.NewRGBA(frames[0].Rect)
	for _, frame := range frames {
		draw.Draw(screen, frame.Rect, frame, frame.Rect.Min, draw.Src)
	}
	return screen.Pix
}

func TestEveryTaskIsFilmedToItsLastStateInRealTime(t *testing.T) {
	const steps = 23 // between two frames, at every stride
	for _, env := range builtin.All() {
		f, last := shoot(env, steps)
		animation := decoded(t, f)
		end := overlaid(animation.Image...)
		if !bytes.Equal(end, overlaid(newPainter().paint(env.Draw(last, f.options)))) {
			t.Errorf("%s: the frames do not add up to the last state's picture", env.ID)
		}
		if bytes.Equal(end, overlaid(animation.Image[0])) {
			t.Errorf("%s: nothing moved", env.ID)
		}
		total := -lastPause
		for _, delay := range animation.Delay {
			total += delay
		}
		if want := 100 * steps * env.StepSeconds; math.Abs(float64(total)-want) > 3 || slices.Min(animation.Delay) < 3 {
			t.Errorf("%s: delays of %v, for %.1f hundredths of a second", env.ID, animation.Delay, want)
		}
	}
}

func TestALongEpisodeIsCut(t *testing.T) {
	env, _ := builtin.Lookup("CartPole-v1")
	f, _ := shoot(env, 10*MaxFrames)
	if shown, played := f.Steps(); len(f.shots) != MaxFrames || shown != 2*(MaxFrames-1) || played != 10*MaxFrames {
		t.Errorf("%d frames show %d of %d steps", len(f.shots), shown, played)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := f.GIF(ctx); !errors.Is(err, context.Canceled) {
		t.Errorf("drawing after a cancellation: %v", err)
	}
}

func TestAnyStateCanBeDrawn(t *testing.T) {
	for _, env := range builtin.All() {
		f, sound := shoot(env, 0)
		for _, wild := range []float64{math.NaN(), math.Inf(1), math.Inf(-1), 3e38, -1e9, 1e4} {
			for i := range min(len(sound), 4) {
				state := slices.Clone(sound)
				state[i] = float32(wild)
				f.shots = append(f.shots, shot{len(f.shots), state})
			}
		}
		if frames := len(decoded(t, f).Image); frames != len(f.shots) {
			t.Errorf("%s: %d frames of %d states", env.ID, frames, len(f.shots))
		}
	}
}

func TestShapesLandWhereTheCameraSeesThem(t *testing.T) {
	s := picture.Scene{Corner: picture.Point{X: 10, Y: 20}, Width: 3, Height: 2} // 160 pixels to a unit
	s.Box(picture.Solid, 9, 19, 11, 21)
	s.Disc(picture.Body, picture.Point{X: 12.5, Y: 21.5}, 0.25)
	for _, wild := range []float64{math.NaN(), math.Inf(1), 1e12} { // these are left out
		s.Polygon(picture.Goal, picture.Point{X: 10, Y: 20}, picture.Point{X: 10, Y: 22}, picture.Point{X: wild, Y: 21})
	}
	frame := newPainter().paint(s)
	for at, want := range map[image.Point]picture.Ink{
		{0, 319}: picture.Solid, {159, 160}: picture.Solid, {160, 160}: picture.Paper, {159, 159}: picture.Paper,
		{400, 80}: picture.Body, {437, 80}: picture.Body, {362, 80}: picture.Body, {435, 115}: picture.Paper,
	} {
		if got := frame.ColorIndexAt(at.X, at.Y); got != uint8(want) {
			t.Errorf("pixel %v has colour %d, want %d", at, got, want)
		}
	}
}
