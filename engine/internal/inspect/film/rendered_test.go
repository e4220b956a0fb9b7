package film

import (
	"bytes"
	"image"
	"image/color"
	"image/draw"
	"math"
	"slices"
	"testing"
)

func pictureOf(width, height int, at func(x, y int) color.RGBA) *image.RGBA {
	picture := image.NewRGBA(image.Rect(0, 0, width, height))
	for i := range width * height {
		picture.SetRGBA(i%width, i/width, at(i%width, i/width))
	}
	return picture
}

// played is what a viewer shows in the end.
func played(t *testing.T, f *Rendered) *image.RGBA {
	t.Helper()
	frames := decoded(t, f).Image
	screen := image.NewRGBA(frames[0].Rect)
	for _, frame := range frames {
		draw.Draw(screen, frame.Rect, frame, frame.Rect.Min, draw.Over)
	}
	return screen
}

func TestFewColoursAreKeptExactlyAtTheEnvironmentsPace(t *testing.T) {
	for rate, want := range map[float64][]int{
		4: {25, 25, 25, 100}, 0: {3, 4, 3, 100}, math.NaN(): {3, 4, 3, 100}, 50: {4, 3, 100}, math.Inf(1): {3, 100}, 1e-9: {1000, 1000, 1000, 100},
	} {
		var f Rendered
		picture := pictureOf(250, 3, func(x, _ int) color.RGBA { return color.RGBA{uint8(x), 7, uint8(3 * x), 0xff} })
		for step := range 4 {
			picture.SetRGBA(40*step, step%3, color.RGBA{1, 2, uint8(step), 0xff})
			f.Add(picture, rate)
		}
		last := slices.Clone(picture.Pix)
		clear(picture.Pix) // it was only lent
		if delays := decoded(t, &f).Delay; !slices.Equal(delays, want) || !bytes.Equal(played(t, &f).Pix, last) {
			t.Errorf("at %v frames a second the delays are %v, or the last picture differs", rate, delays)
		}
	}
}

func TestManyColoursAreKeptClosely(t *testing.T) {
	var f Rendered
	picture := pictureOf(256, 64, func(x, y int) color.RGBA { return color.RGBA{uint8(x), uint8(y), 90, 0xff} })
	f.Add(picture, 0)
	for i, got := range played(t, &f).Pix {
		if math.Abs(float64(got)-float64(picture.Pix[i])) > 8 {
			t.Fatalf("byte %d is %d, and was %d", i, got, picture.Pix[i])
		}
	}
}

func TestPicturesAreFittedToTheFirst(t *testing.T) {
	red, white := color.RGBA{200, 0, 0, 0xff}, color.RGBA{0xff, 0xff, 0xff, 0xff}
	plain := func(width, height int) *image.RGBA {
		return pictureOf(width, height, func(int, int) color.RGBA { return red })
	}
	for size, want := range map[image.Point]image.Point{{600, 400}: {480, 320}, {7, 7}: {315, 315}, {4096, 1}: {480, 1}} {
		var f Rendered
		f.Add(plain(size.X, size.Y), 0)
		f.Add(plain(1, 9), 0)
		screen := played(t, &f)
		if screen.Rect.Max != want || screen.RGBAAt(0, 0) != white || screen.RGBAAt((want.X-1)/2, want.Y/2) != red {
			t.Errorf("a picture of %v gives a film of %v, or the next is not in its middle", size, screen.Rect.Max)
		}
	}
}

func TestARenderedFilmWantsNoMoreThanItShows(t *testing.T) {
	var f Rendered
	picture := pictureOf(300, 1, func(int, int) color.RGBA { return color.RGBA{A: 0xff} })
	for f.Add(picture, 50) {
	}
	if shown, given := f.Steps(); len(decoded(t, &f).Image) != MaxFrames || shown != 2*(MaxFrames-1) || given != shown+1 {
		t.Errorf("%d frames show %d of %d steps", len(f.frames), shown, given)
	}
}
