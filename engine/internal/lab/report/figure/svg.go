package figure

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"math"
	"strconv"
	"strings"

	"github.com/rltrain/rltrain/engine/internal/lab/report/words"
)

// An SVG counts in whole tenths of a pixel, each point from the one before, which keeps paths short.
func tenths(length float64) int { return int(math.Round(10 * length)) }

var anchorNames = map[anchor]string{start: "start", middle: "middle", end: "end"}

// SVG is an element for a page. Each series is a group of class "series".
func SVG(chart Chart, title string) template.HTML {
	s := layOut(chart, func(text string) string { return text })
	var b bytes.Buffer
	fmt.Fprintf(&b, `<svg viewBox="0 0 %d %d" role="img" aria-label="%s" fill="none" stroke-linejoin="round">`,
		tenths(width), tenths(s.height), template.HTMLEscapeString(title))
	s.writeSVG(&b)
	return template.HTML(b.String())
}

// WriteSVG writes a file that stands alone, on white.
func WriteSVG(w io.Writer, chart Chart, title string) error {
	const enlarged, border = 1.5, 8 // for a screen that is not a phone's, and has no page around the figure
	s := layOut(chart, spellInXML)
	var b bytes.Buffer
	wide, high := float64(width+2*border), s.height+2*border
	fmt.Fprintf(&b, `<svg xmlns="http://www.w3.org/2000/svg" width="%.0f" height="%.0f" viewBox="%d %[3]d %d %d" role="img" aria-label="%s" `+
		`font-family="Arial, 'Liberation Sans', Helvetica, sans-serif" fill="none" stroke-linejoin="round">`+
		`<rect x="%[3]d" y="%[3]d" width="%d" height="%d" fill="%[7]s"/>`,
		enlarged*wide, enlarged*high, -tenths(border), tenths(wide), tenths(high), template.HTMLEscapeString(spellInXML(words.Visible(title))), paper)
	s.writeSVG(&b)
	_, err := b.WriteTo(w)
	return err
}

// spellInXML gives code points for the two characters beside the controls that XML forbids.
var spellInXML = strings.NewReplacer("\ufffe", words.CodePoint(0xfffe), "\uffff", words.CodePoint(0xffff)).Replace

// writeSVG fills the svg element, and closes it.
func (s *scene) writeSVG(b *bytes.Buffer) {
	s.frame.writeSVG(b)
	for _, l := range s.series {
		fmt.Fprintf(b, `<g class="series"><title>%s</title>`, template.HTMLEscapeString(s.spell(words.Shorten(l.Name, longestLabel))))
		l.writeSVG(b)
		b.WriteString("</g>")
	}
	b.WriteString("</svg>")
}

func (l *layer) writeSVG(b *bytes.Buffer) {
	for _, r := range l.rasters {
		fmt.Fprintf(b, `<image x="%d" y="%d" width="%d" height="%d" preserveAspectRatio="none" href="data:image/png;base64,%s"/>`,
			tenths(r.box.left), tenths(r.box.top), tenths(r.box.right-r.box.left), tenths(r.box.bottom-r.box.top), base64.StdEncoding.EncodeToString(r.png))
	}
	for _, a := range l.areas {
		writePath(b, a.outline, " ", "")
		fmt.Fprintf(b, `z" fill="%s" opacity="%.2f" pointer-events="none"/>`, a.colour, a.opacity)
	}
	for _, s := range l.strokes {
		writePath(b, s.path, " ", "")
		fmt.Fprintf(b, `" stroke="%s" stroke-width="%d"`, s.colour, tenths(s.width))
		if s.dashes != nil {
			var lengths []string
			for _, length := range s.dashes {
				lengths = append(lengths, strconv.Itoa(tenths(length)))
			}
			fmt.Fprintf(b, ` stroke-dasharray="%s"`, strings.Join(lengths, " "))
		}
		b.WriteString("/>")
	}
	for _, d := range l.dots { // a dot is the round ends of a line without length
		writePath(b, d.centres, "m", "h0")
		fmt.Fprintf(b, `" stroke="%s" stroke-width="%d" stroke-linecap="round" opacity="%g"/>`, d.colour, tenths(d.diameter), d.opacity)
	}
	for _, t := range l.labels {
		fmt.Fprintf(b, `<text x="%d" y="%d" font-size="%d" text-anchor="%s" fill="%s"`,
			tenths(t.at.x), tenths(t.at.y), tenths(t.size), anchorNames[t.anchor], t.colour)
		// A browser without Arial or its like would draw a name wider than its room, and off the figure's edge.
		if t.colour == ink && spellInFace(t.text) == t.text {
			fmt.Fprintf(b, ` textLength="%d" lengthAdjust="spacingAndGlyphs"`, tenths(textWidth(t.text, t.size)))
		}
		fmt.Fprintf(b, ">%s</text>", template.HTMLEscapeString(t.text))
	}
}

// writePath leaves the element open within its d. With only a space between them, points are joined by lines.
func writePath(b *bytes.Buffer, points []point, between, after string) {
	text := append(b.AvailableBuffer(), `<path d="`...)
	x, y, command := 0, 0, "m"
	for _, p := range points {
		text = strconv.AppendInt(append(text, command...), int64(tenths(p.x)-x), 10)
		text = strconv.AppendInt(append(text, ' '), int64(tenths(p.y)-y), 10)
		text = append(text, after...)
		x, y, command = tenths(p.x), tenths(p.y), between
	}
	b.Write(text)
}
