// Package figure draws lines with bands, strips of dots and heat maps, with one layout for SVG and for PDF.
//
// It does without gonum.org/v1/plot, which at v0.17.0 adds 8 MB to a binary and 6 MB to every process for fonts that it
// loads at start, and whose PDFs carry a whole font in a Western encoding.
package figure

// Chart is one of the kinds of figure, such as [Lines].
type Chart interface {
	draw(s *scene)
}

// Series is what a legend names.
type Series struct {
	Name  string
	Style Style
	Rank  int // in the legend
}

// Lengths are in CSS pixels. A figure is narrow enough for a phone, or for one column of a paper.
const (
	width     = 480
	margin    = 4
	titleSize = 14
	labelSize = 12.5
	tickSize  = 11.5
	leading   = 15 // from one line of a label to the next
)

type point struct{ x, y float64 }

type box struct{ left, top, right, bottom float64 }

// scene is a chart that has been laid out, back to front.
type scene struct {
	height float64
	frame  layer
	series []*layer
	// spell rewrites a text in characters that the format can show.
	spell func(string) string
}

// layer is the marks of the frame, or of one series.
type layer struct {
	Series
	rasters []raster
	areas   []area
	strokes []stroke
	dots    []dots
	labels  []label
}

type area struct {
	outline []point
	colour  colour
	opacity float64
}

type stroke struct {
	path   []point
	colour colour
	width  float64
	dashes []float64
}

type dots struct {
	centres           []point
	colour            colour
	diameter, opacity float64
}

type label struct {
	text   string
	at     point // on the baseline
	size   float64
	anchor anchor
	colour colour
}

// anchor is the share of a label that lies left of its place.
type anchor float64

const (
	start  anchor = 0
	middle anchor = 0.5
	end    anchor = 1
)

func layOut(chart Chart, spell func(string) string) *scene {
	s := &scene{spell: spell}
	chart.draw(s)
	return s
}

func (s *scene) layerOf(series Series) *layer {
	for _, l := range s.series {
		if l.Series == series {
			return l
		}
	}
	s.series = append(s.series, &layer{Series: series})
	return s.series[len(s.series)-1]
}

func (l *layer) rule(from, to point, c colour, width float64) {
	l.strokes = append(l.strokes, stroke{path: []point{from, to}, colour: c, width: width})
}

// cross marks a value that is missing.
func (l *layer) cross(at point) { l.crossIn(at, alarm) }

func (l *layer) crossIn(p point, c colour) {
	l.rule(point{p.x - 3, p.y - 3}, point{p.x + 3, p.y + 3}, c, 1.2)
	l.rule(point{p.x - 3, p.y + 3}, point{p.x + 3, p.y - 3}, c, 1.2)
}

func (l *layer) write(text string, at point, size float64, a anchor, c colour) {
	l.labels = append(l.labels, label{text, at, size, a, c})
}

// writeLines puts the first line at a point, and the others under it.
func (l *layer) writeLines(lines []string, at point, size float64, a anchor) {
	for i, line := range lines {
		l.write(line, point{at.x, at.y + float64(i)*leading}, size, a, ink)
	}
}

// overhang is the height that a label takes beyond its first line.
func overhang(lines []string) float64 { return float64(max(len(lines)-1, 0)) * leading }

// paragraph adds a text under what has been drawn.
func (s *scene) paragraph(text string, size float64, c colour) {
	for _, line := range s.wrap(text, size, width-2*margin) {
		s.height += size + 4
		s.frame.write(line, point{margin, s.height - 4}, size, start, c)
	}
}

// centred adds an axis's label under what has been drawn, as wide as a box at most.
func (s *scene) centred(text string, b box) {
	for _, line := range s.wrap(text, labelSize, b.right-b.left) {
		s.height += leading + 2
		s.frame.write(line, point{(b.left + b.right) / 2, s.height - 4}, labelSize, middle, ink)
	}
}
