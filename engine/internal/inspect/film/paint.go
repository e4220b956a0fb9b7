package film

import (
	"image"
	"image/color"
	"image/draw"
	"math"

	"golang.org/x/image/vector"

	"github.com/rltrain/rltrain/envs/picture"
)

const (
	// shades is the steps in which an edge goes from one ink to another. More look no smoother, and compress worse.
	shades = 3
	// farthest is how many pixels from the frame's corner a shape may reach. The rasteriser's time grows with a shape's
	// size, and its integers overflow.
	farthest = 4 * maxWidth
)

// painter rasterises scenes.
type painter struct {
	palette color.Palette // the inks, and then the shades between each two
	// over is the colour that an ink leaves on another colour, by how much of the pixel it covers.
	over       [picture.Inks][shades + 1][256]uint8
	rasterizer vector.Rasterizer
}

func newPainter() *painter {
	inks := [picture.Inks]color.RGBA{
		picture.Paper:  {0xfb, 0xfa, 0xf7, 0xff},
		picture.Ground: {0xe2, 0xdf, 0xd6, 0xff},
		picture.Mark:   {0xb4, 0xb0, 0xa4, 0xff},
		picture.Solid:  {0x3a, 0x3f, 0x47, 0xff},
		picture.Body:   {0x00, 0x72, 0xb2, 0xff},
		picture.Limb:   {0xe6, 0x9f, 0x00, 0xff},
		picture.Goal:   {0x3c, 0xb8, 0x78, 0xff},
	}
	p := new(painter)
	for _, ink := range inks {
		p.palette = append(p.palette, ink)
	}
	for i, ink := range inks {
		for _, under := range inks[:i] {
			for shade := 1; shade < shades; shade++ {
				p.palette = append(p.palette, mix(under, ink, shade))
			}
		}
	}
	for i, ink := range inks {
		for shade := range shades + 1 {
			for j, under := range p.palette {
				p.over[i][shade][j] = uint8(p.palette.Index(mix(under.(color.RGBA), ink, shade)))
			}
		}
	}
	return p
}

func mix(under, ink color.RGBA, shade int) color.RGBA {
	channel := func(a, b uint8) uint8 { return uint8((int(a)*(shades-shade) + int(b)*shade) / shades) }
	return color.RGBA{channel(under.R, ink.R), channel(under.G, ink.G), channel(under.B, ink.B), 0xff}
}

// paint leaves out a shape that is not finite, or that reaches far beyond the frame.
func (p *painter) paint(s picture.Scene) *image.Paletted {
	// With whole pixels to a unit, a grid's cells meet without seams.
	scale := math.Floor(min(maxWidth/s.Width, maxHeight/s.Height))
	frame := image.NewPaletted(image.Rect(0, 0, int(scale*s.Width), int(scale*s.Height)), p.palette)
	var corners []picture.Point
	for _, shape := range s.Shapes {
		corners = corners[:0]
		for _, c := range shape.Corners {
			corners = append(corners, picture.Point{X: scale * (c.X - s.Corner.X), Y: float64(frame.Rect.Dy()) - scale*(c.Y-s.Corner.Y)})
		}
		p.fill(frame, shape.Ink, corners)
	}
	return frame
}

// fill takes corners in pixels.
func (p *painter) fill(frame *image.Paletted, ink picture.Ink, corners []picture.Point) {
	var box image.Rectangle
	for _, c := range corners {
		if near := math.Abs(c.X) < farthest && math.Abs(c.Y) < farthest; !near {
			return
		}
		x, y := int(math.Floor(c.X)), int(math.Floor(c.Y))
		box = box.Union(image.Rect(x, y, x+1, y+1))
	}
	visible := box.Intersect(frame.Rect)
	if visible.Empty() {
		return
	}
	p.rasterizer.Reset(box.Dx(), box.Dy())
	p.rasterizer.DrawOp = draw.Src
	to := p.rasterizer.MoveTo
	for _, c := range corners {
		to(float32(c.X-float64(box.Min.X)), float32(c.Y-float64(box.Min.Y)))
		to = p.rasterizer.LineTo
	}
	p.rasterizer.ClosePath()
	cover := image.NewAlpha(box)
	p.rasterizer.Draw(cover, box, image.Opaque, image.Point{})

	for y := visible.Min.Y; y < visible.Max.Y; y++ {
		row := frame.Pix[frame.PixOffset(visible.Min.X, y):]
		for x, alpha := range cover.Pix[cover.PixOffset(visible.Min.X, y):][:visible.Dx()] {
			row[x] = p.over[ink][(int(alpha)*shades+0x7f)/0xff][row[x]]
		}
	}
}
