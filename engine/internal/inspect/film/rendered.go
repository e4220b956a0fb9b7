package film

import (
	"context"
	"image"
	"math"

	"golang.org/x/image/draw"
)

// A frame rate is held within these bounds, and is Gymnasium's usual one if the environment states none.
const slowestRate, usualRate, fastestRate = 0.1, 30, 1000

// Rendered is the film of an environment that draws itself. The zero value is empty.
type Rendered struct {
	pace
	pictures int // that it has been given
	frames   []frame
	screen   *image.RGBA // what the frames add up to, in its true colours
	// latest is a picture between two frames, which is kept in case it is the last.
	latest *image.RGBA
}

// Add takes the episode's first picture, and then the one after each step, until it wants no more.
func (f *Rendered) Add(picture *image.RGBA, framesPerSecond float64) (more bool) {
	step := f.pictures
	if f.pictures++; step == 0 {
		if !(framesPerSecond > 0) {
			framesPerSecond = usualRate
		}
		f.pace = pace(1 / min(max(framesPerSecond, slowestRate), fastestRate))
	}
	switch {
	case step > f.lastStep():
		return false
	case step%f.stride() == 0:
		f.shoot(step, picture)
	default:
		f.latest = image.NewRGBA(picture.Rect)
		draw.Draw(f.latest, picture.Rect, picture, picture.Rect.Min, draw.Src)
	}
	return true
}

// shoot adds a frame. The first picture decides the film's size, and one of another shape is set in the middle of it.
func (f *Rendered) shoot(step int, picture *image.RGBA) {
	whole := image.Rectangle{Max: fitted(picture.Rect.Size(), image.Pt(maxWidth, maxHeight))}
	if f.screen != nil {
		whole = f.screen.Rect
	}
	screen, size := image.NewRGBA(whole), fitted(picture.Rect.Size(), whole.Max)
	draw.Draw(screen, whole, image.White, image.Point{}, draw.Src)
	scaler := draw.Scaler(draw.BiLinear)
	if size.X >= picture.Rect.Dx() && size.Y >= picture.Rect.Dy() {
		scaler = draw.NearestNeighbor
	}
	scaler.Scale(screen, image.Rectangle{Max: size}.Add(whole.Max.Sub(size).Div(2)), picture, picture.Rect, draw.Src, nil)
	f.frames, f.screen, f.latest = append(f.frames, frame{step, quantise(f.screen, screen)}), screen, nil
}

// fitted is the size of a picture within a room. A small one grows by a whole factor, so that its pixels stay square.
func fitted(size, room image.Point) image.Point {
	scale := min(float64(room.X)/float64(size.X), float64(room.Y)/float64(size.Y))
	if scale > 1 {
		scale = math.Floor(scale)
	}
	scaled := func(length int) int { return max(int(math.Round(scale*float64(length))), 1) }
	return image.Pt(scaled(size.X), scaled(size.Y))
}

// Steps is how many of the episode's steps the film shows, and how many it was given.
func (f *Rendered) Steps() (shown, given int) { return min(f.pictures-1, f.lastStep()), f.pictures - 1 }

// GIF needs a picture.
func (f *Rendered) GIF(context.Context) ([]byte, error) {
	if f.latest != nil {
		f.shoot(f.pictures-1, f.latest)
	}
	return f.encode(f.frames)
}
