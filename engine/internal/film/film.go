// Package film turns an episode of a built-in environment into an animated GIF.
package film

import (
	"bytes"
	"context"
	"image"
	"image/gif"
	"math"
	"slices"

	"github.com/rltrain/rltrain/envs/task"
)

const (
	// MaxFrames bounds a film, and so its memory: image/gif takes all frames at once, at a byte a pixel.
	MaxFrames = 1200
	// shortestFrame is in seconds. Viewers slow down a GIF whose frames are much shorter.
	shortestFrame = 0.03
	// lastPause holds the last frame before the film repeats, in GIF's hundredths of a second.
	lastPause = 100
)

// Film keeps the states of an episode that will be its frames.
type Film struct {
	task    *task.Task
	options []float32
	stride  int // steps from one frame to the next
	states  int // that it has been given
	shots   []shot
}

type shot struct {
	step  int
	state []float32
}

// New makes an empty film of a task, under the options that shaped it.
func New(t *task.Task, options map[string]any) *Film {
	return &Film{task: t, options: t.OptionValues(options), stride: int(math.Ceil(shortestFrame / t.StepSeconds))}
}

// Add takes the episode's first state, and then the one after each step.
func (f *Film) Add(state []float32) {
	step := f.states
	if f.states++; step > (MaxFrames-1)*f.stride {
		return
	}
	// Any state may be the last, so one between two frames is kept until the next comes.
	if last := len(f.shots) - 1; last >= 0 && f.shots[last].step%f.stride != 0 {
		f.shots = f.shots[:last]
	}
	f.shots = append(f.shots, shot{step, slices.Clone(state)})
}

// Steps is how many of the episode's steps the film shows, and how many there were.
func (f *Film) Steps() (shown, played int) { return f.shots[len(f.shots)-1].step, f.states - 1 }

// GIF draws the frames.
func (f *Film) GIF(ctx context.Context) ([]byte, error) {
	var animation gif.GIF
	var before *image.Paletted
	painter := newPainter()
	// A delay is the difference of two rounded times, so that the errors do not add up.
	time := func(s shot) int { return int(math.Round(100 * f.task.StepSeconds * float64(s.step))) }
	for i, s := range f.shots {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		frame, delay := painter.paint(f.task.Draw(s.state, f.options)), lastPause
		if i+1 < len(f.shots) {
			delay = max(time(f.shots[i+1])-time(s), 100*shortestFrame)
		}
		animation.Image, animation.Delay = append(animation.Image, changed(before, frame)), append(animation.Delay, delay)
		animation.Disposal, before = append(animation.Disposal, gif.DisposalNone), frame
	}
	animation.Config = image.Config{ColorModel: before.Palette, Width: before.Rect.Dx(), Height: before.Rect.Dy()}
	var file bytes.Buffer
	err := gif.EncodeAll(&file, &animation)
	return file.Bytes(), err
}

// changed copies the least rectangle that turns one frame into the next. A GIF's frame needs at least a pixel.
func changed(before, after *image.Paletted) *image.Paletted {
	if before == nil {
		return after
	}
	var box image.Rectangle
	for y := range after.Rect.Dy() {
		was, is := before.Pix[y*after.Stride:][:after.Stride], after.Pix[y*after.Stride:][:after.Stride]
		if bytes.Equal(was, is) {
			continue
		}
		left, right := 0, len(is)
		for was[left] == is[left] {
			left++
		}
		for was[right-1] == is[right-1] {
			right--
		}
		box = box.Union(image.Rect(left, y, right, y+1))
	}
	if box.Empty() {
		box = image.Rect(0, 0, 1, 1)
	}
	part := image.NewPaletted(box, after.Palette)
	for y := box.Min.Y; y < box.Max.Y; y++ {
		copy(part.Pix[part.PixOffset(box.Min.X, y):][:box.Dx()], after.Pix[after.PixOffset(box.Min.X, y):])
	}
	return part
}
