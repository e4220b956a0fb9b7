// Package film turns an episode into an animated GIF.
package film

import (
	"bytes"
	"image"
	"image/gif"
	"math"
)

const (
	// MaxFrames bounds a film, and so its memory: image/gif takes all frames at once, at a byte a pixel.
	MaxFrames = 1200
	// A frame is at most this many pixels.
	maxWidth, maxHeight = 480, 320
	// shortestFrame is in seconds. Viewers slow down a GIF whose frames are much shorter.
	shortestFrame = 0.03
	// lastPause holds the last frame before the film repeats, in GIF's hundredths of a second.
	lastPause = 100
)

// pace is how long a step lasts, in seconds.
type pace float64

// stride is the steps from one frame to the next.
func (p pace) stride() int { return int(math.Ceil(shortestFrame / float64(p))) }

// lastStep is the last that a film has room for.
func (p pace) lastStep() int { return (MaxFrames - 1) * p.stride() }

// frame is what has changed in the picture by a step.
type frame struct {
	step  int
	patch *image.Paletted
}

// encode needs a first frame that is whole.
func (p pace) encode(frames []frame) ([]byte, error) {
	whole := frames[0].patch
	animation := gif.GIF{Config: image.Config{ColorModel: whole.Palette, Width: whole.Rect.Dx(), Height: whole.Rect.Dy()}}
	// A delay is the difference of two rounded times, so that the errors do not add up.
	time := func(f frame) int { return int(math.Round(100 * float64(p) * float64(f.step))) }
	for i, f := range frames {
		delay := lastPause
		if i+1 < len(frames) {
			delay = max(time(frames[i+1])-time(f), 100*shortestFrame)
		}
		animation.Image, animation.Delay = append(animation.Image, f.patch), append(animation.Delay, delay)
		animation.Disposal = append(animation.Disposal, gif.DisposalNone)
	}
	var file bytes.Buffer
	err := gif.EncodeAll(&file, &animation)
	return file.Bytes(), err
}

// changedBox is the least rectangle in which two pictures differ, given their bytes and how many a row and a pixel take. A
// GIF's frame needs at least a pixel.
func changedBox(before, after []byte, row, pixel int) image.Rectangle {
	var box image.Rectangle
	for y := range len(after) / row {
		was, is := before[y*row:][:row], after[y*row:][:row]
		if bytes.Equal(was, is) {
			continue
		}
		left, right := 0, row-1
		for was[left] == is[left] {
			left++
		}
		for was[right] == is[right] {
			right--
		}
		box = box.Union(image.Rect(left/pixel, y, right/pixel+1, y+1))
	}
	if box.Empty() {
		return image.Rect(0, 0, 1, 1)
	}
	return box
}
