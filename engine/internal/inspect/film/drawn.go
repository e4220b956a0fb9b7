package film

import (
	"context"
	"image"
	"slices"

	"github.com/rltrain/rltrain/envs/task"
)

// Drawn is the film of a built-in environment. It keeps the states that will be its frames.
type Drawn struct {
	pace
	task    *task.Task
	options []float32
	states  int // that it has been given
	shots   []shot
}

type shot struct {
	step  int
	state []float32
}

// NewDrawn makes an empty film of a task, under the options that shaped it.
func NewDrawn(t *task.Task, options map[string]any) *Drawn {
	return &Drawn{pace: pace(t.StepSeconds), task: t, options: t.OptionValues(options)}
}

// Add takes the episode's first state, and then the one after each step.
func (f *Drawn) Add(state []float32) {
	step := f.states
	if f.states++; step > f.lastStep() {
		return
	}
	// Any state may be the last, so one between two frames is kept until the next comes.
	if last := len(f.shots) - 1; last >= 0 && f.shots[last].step%f.stride() != 0 {
		f.shots = f.shots[:last]
	}
	f.shots = append(f.shots, shot{step, slices.Clone(state)})
}

// Steps is how many of the episode's steps the film shows, and how many there were.
func (f *Drawn) Steps() (shown, played int) { return f.shots[len(f.shots)-1].step, f.states - 1 }

// GIF draws the frames.
func (f *Drawn) GIF(ctx context.Context) ([]byte, error) {
	var frames []frame
	var before *image.Paletted
	painter := newPainter()
	for _, s := range f.shots {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		picture := painter.paint(f.task.Draw(s.state, f.options))
		frames, before = append(frames, frame{s.step, changed(before, picture)}), picture
	}
	return f.encode(frames)
}

// changed copies the least rectangle that turns one picture into the next.
func changed(before, after *image.Paletted) *image.Paletted {
	if before == nil {
		return after
	}
	box := changedBox(before.Pix, after.Pix, after.Stride, 1)
	part := image.NewPaletted(box, after.Palette)
	for y := box.Min.Y; y < box.Max.Y; y++ {
		copy(part.Pix[part.PixOffset(box.Min.X, y):][:box.Dx()], after.Pix[after.PixOffset(box.Min.X, y):])
	}
	return part
}
