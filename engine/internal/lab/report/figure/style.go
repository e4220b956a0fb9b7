package figure

import "fmt"

// Style picks a colour and a dash. The first 28 all differ, and low ones are the plainest.
type Style int

// Reference styles are black, and are kept for baselines.
func (s Style) Reference() bool { return int(s)%len(palette) == 0 }

type colour struct{ r, g, b int }

func (c colour) String() string { return fmt.Sprintf("#%02x%02x%02x", c.r, c.g, c.b) }

var (
	ink       = colour{0x1b, 0x21, 0x29}
	muted     = colour{0x59, 0x63, 0x6e}
	grid      = colour{0xe4, 0xe8, 0xec}
	alarm     = colour{0xd1, 0x24, 0x2f}
	highlight = colour{0xff, 0x8c, 0x1a} // stands out on the dark end of the scale
	paper     = colour{0xff, 0xff, 0xff}
)

// palette is Okabe and Ito's for colour-blind readers, without its yellow, which is lost on white.
var palette = [...]colour{
	ink, {0x00, 0x72, 0xb2}, {0xd5, 0x5e, 0x00}, {0x00, 0x9e, 0x73}, {0xcc, 0x79, 0xa7}, {0xe6, 0x9f, 0x00}, {0x56, 0xb4, 0xe9},
}

var dashes = [...][]float64{nil, {6, 3}, {1.6, 2.4}, {8, 2.5, 1.6, 2.5}}

const lineWidth = 1.6

func (s Style) colour() colour { return palette[int(s)%len(palette)] }

func (s Style) stroke(path ...point) stroke {
	return stroke{path, s.colour(), lineWidth, dashes[int(s)/len(palette)%len(dashes)]}
}
