package figure

import (
	"bytes"
	"io"
	"time"

	"codeberg.org/go-fonts/liberation/liberationsansregular"
	"codeberg.org/go-pdf/fpdf"
)

// pointsPerPixel makes a figure 4 inches wide, with labels of 7.5 points.
const pointsPerPixel = 0.6

// WritePDF writes one page, cut to the chart and without a title, with the used part of its font embedded. The same
// chart gives the same bytes. The creator goes into the metadata as it is, near the file's end.
func WritePDF(w io.Writer, chart Chart, title, creator string) error {
	s := layOut(chart, spellInFace)
	size := fpdf.SizeType{Wd: width * pointsPerPixel, Ht: s.height * pointsPerPixel}
	doc := fpdf.NewCustom(&fpdf.InitType{UnitStr: fpdf.UnitPoint, Size: size})
	doc.SetCatalogSort(true)
	doc.SetCreationDate(time.Unix(0, 0).UTC())
	doc.SetModificationDate(time.Unix(0, 0).UTC())
	doc.SetTitle(spellInFace(title), true)
	doc.SetCreator(creator, false)
	doc.AddUTF8FontFromBytes("LiberationSans", "", liberationsansregular.TTF)
	doc.SetFont("LiberationSans", "", labelSize)
	doc.AddPage()
	doc.SetLineJoinStyle("round")
	doc.TransformBegin()
	doc.TransformScale(100*pointsPerPixel, 100*pointsPerPixel, 0, 0)
	s.frame.drawPDF(doc)
	for _, l := range s.series {
		l.drawPDF(doc)
	}
	doc.TransformEnd()
	return doc.Output(w)
}

func (l *layer) drawPDF(doc *fpdf.Fpdf) {
	for _, r := range l.rasters {
		name, options := string(r.png), fpdf.ImageOptions{ImageType: "png"}
		doc.RegisterImageOptionsReader(name, options, bytes.NewReader(r.png))
		doc.ImageOptions(name, r.box.left, r.box.top, r.box.right-r.box.left, r.box.bottom-r.box.top, false, options, 0, "")
	}
	for _, a := range l.areas {
		doc.SetFillColor(a.colour.r, a.colour.g, a.colour.b)
		doc.SetAlpha(a.opacity, "Normal")
		trace(doc, a.outline)
		doc.DrawPath("F")
	}
	doc.SetAlpha(1, "Normal")
	doc.SetLineCapStyle("butt")
	for _, s := range l.strokes {
		doc.SetDrawColor(s.colour.r, s.colour.g, s.colour.b)
		doc.SetLineWidth(s.width)
		doc.SetDashPattern(s.dashes, 0)
		trace(doc, s.path)
		doc.DrawPath("D")
	}
	doc.SetDashPattern(nil, 0)
	doc.SetLineCapStyle("round")
	for _, d := range l.dots {
		doc.SetDrawColor(d.colour.r, d.colour.g, d.colour.b)
		doc.SetLineWidth(d.diameter)
		doc.SetAlpha(d.opacity, "Normal")
		for _, p := range d.centres { // some viewers drop a line with no length at all
			doc.Line(p.x-0.01, p.y, p.x+0.01, p.y)
		}
	}
	doc.SetAlpha(1, "Normal")
	for _, t := range l.labels {
		doc.SetTextColor(t.colour.r, t.colour.g, t.colour.b)
		doc.SetFontSize(t.size)
		doc.Text(t.at.x-float64(t.anchor)*textWidth(t.text, t.size), t.at.y, t.text)
	}
}

func trace(doc *fpdf.Fpdf, path []point) {
	doc.MoveTo(path[0].x, path[0].y)
	for _, p := range path[1:] {
		doc.LineTo(p.x, p.y)
	}
}
