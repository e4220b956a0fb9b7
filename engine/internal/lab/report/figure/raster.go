package figure

import (
	"bytes"
	"image"
	"image/color"
	"image/png"
	"math"
)

// raster is a picture that fills a box, for more patches of colour than a viewer would like to draw one by one.
type raster struct {
	png []byte
	box box
}

// viridis is nine even samples of the scale of that name, which is in the public domain. Its lightness rises evenly, so
// it survives grey print and colour blindness.
var viridis = [...]colour{
	{0x44, 0x01, 0x54}, {0x47, 0x2d, 0x7b}, {0x3b, 0x52, 0x8b}, {0x2c, 0x72, 0x8e}, {0x21, 0x91, 0x8c},
	{0x28, 0xae, 0x80}, {0x5e, 0xc9, 0x62}, {0xad, 0xdc, 0x30}, {0xfd, 0xe7, 0x25},
}

// shade takes a share from 0 to 1.
func shade(share float64) colour {
	place := share * float64(len(viridis)-1)
	i := min(int(place), len(viridis)-2)
	mix := func(a, b int) int { return a + int(math.Round(float64(b-a)*(place-float64(i)))) }
	from, to := viridis[i], viridis[i+1]
	return colour{mix(from.r, to.r), mix(from.g, to.g), mix(from.b, to.b)}
}

// A raster's colours are the shades of the scale, and then two that stand apart from it.
const (
	shades = 128
	blank  = shades
	faulty = shades + 1
)

func shadeIndex(share float64) uint8 { return uint8(math.Round(share * (shades - 1))) }

// paint asks for the colour at each place of a box, by the shares of its width and height. It samples more finely than
// a screen does, since viewers blur what they enlarge.
func (l *layer) paint(b box, at func(x, y float64) uint8) {
	const fineness = 3
	var colours color.Palette
	add := func(c colour) { colours = append(colours, color.RGBA{uint8(c.r), uint8(c.g), uint8(c.b), 0xff}) }
	for i := range shades {
		add(shade(float64(i) / (shades - 1)))
	}
	add(grid)
	add(alarm)
	// The PDF library orders pictures by their widths alone, so a file has the same bytes each time only if those differ.
	w, h := int(fineness*(b.right-b.left))+len(l.rasters), int(fineness*(b.bottom-b.top))
	picture := image.NewPaletted(image.Rect(0, 0, w, h), colours)
	for i := range picture.Pix {
		picture.Pix[i] = at((float64(i%w)+0.5)/float64(w), (float64(i/w)+0.5)/float64(h))
	}
	var file bytes.Buffer
	_ = png.Encode(&file, picture) // it has pixels, and a buffer takes them all
	l.rasters = append(l.rasters, raster{file.Bytes(), b})
}

// colourBar adds the scale under what has been drawn, between the names of its ends.
func (s *scene) colourBar(low, high string) {
	b := box{width/2 - 70, s.height + 6, width/2 + 70, s.height + 16}
	s.frame.paint(b, func(x, _ float64) uint8 { return shadeIndex(x) })
	s.frame.write(low, point{b.left - 6, b.bottom - 1}, tickSize, end, muted)
	s.frame.write(high, point{b.right + 6, b.bottom - 1}, tickSize, start, muted)
	s.height = b.bottom + 6
}
