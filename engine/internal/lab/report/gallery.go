package report

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/rltrain/rltrain/engine/internal/lab/report/figure"
	"github.com/rltrain/rltrain/engine/internal/lab/report/page"
)

// A page's figures stop at a number, and at a size that leaves a page under 5 MB with its tables.
const (
	pageFigures     = 120
	pageFigureBytes = 3_500_000
)

const longestSlug = 60

// drawnGallery is the figures that fit a page.
type drawnGallery struct {
	galleries []page.Gallery
	pdfs      []chart // with their files' whole names
	// complete is how many plot groups, from the first, have all their figures.
	complete int
	// trimmed is whether even those lack some of their surplus ones.
	trimmed bool
}

// within drops the last surplus charts, so that an environment's hundreds of numbers do not crowd out the next plot group's figures.
func within(charts []chart, room int) []chart {
	for i := len(charts) - 1; i >= 0 && len(charts) > room; i-- {
		if charts[i].surplus {
			charts = slices.Delete(charts, i, i+1)
		}
	}
	return charts
}

func drawGallery(ctx context.Context, groups []plotGroup, files fileNames, withPDFs bool) (drawnGallery, error) {
	var e drawnGallery
	figures, size := 0, 0
	for _, c := range groups {
		gallery, full := page.Gallery{Title: c.title}, false
		all := chartsOf(c)
		charts := within(all, pageFigures/len(groups))
		e.trimmed = e.trimmed || len(charts) < len(all)
		for _, ch := range charts {
			if err := ctx.Err(); err != nil {
				return e, err
			}
			f := page.Figure{Title: ch.title, Caption: ch.caption, SVG: figure.SVG(ch.Chart, ch.title)}
			figures, size = figures+1, size+len(f.SVG)
			if full = figures > pageFigures || size > pageFigureBytes; full {
				break
			}
			if withPDFs {
				ch.file = files.next(c.title, ch.file)
				f.PDF, e.pdfs = path.Join(figuresFolder, ch.file), append(e.pdfs, ch)
			}
			if ch.folded {
				gallery.Folded = append(gallery.Folded, f)
			} else {
				gallery.Figures = append(gallery.Figures, f)
			}
		}
		if len(gallery.Figures)+len(gallery.Folded) > 0 {
			e.galleries = append(e.galleries, gallery)
		}
		if full {
			break
		}
		e.complete++
	}
	return e, nil
}

// fileNames hands out names that are safe on any file system, and differ even where letter case does not count.
type fileNames map[string]bool

func (taken fileNames) next(gallery, chart string) string {
	stem := strings.TrimPrefix(slug(gallery)+"-"+slug(chart), "-")
	file := stem + ".pdf"
	for i := 2; taken[file]; i++ {
		file = fmt.Sprintf("%s-%d.pdf", stem, i)
	}
	taken[file] = true
	return file
}

// slug keeps ASCII's letters and digits. A dot goes too, as LaTeX would take it for the start of the extension.
func slug(text string) string {
	text = strings.ReplaceAll(text, " = -", " minus ") // or a grid's -1 and 1 would read the same
	text = strings.Join(strings.FieldsFunc(strings.ToLower(text), func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < '0' || r > '9')
	}), "-")
	if len(text) > longestSlug {
		text = text[:longestSlug/2] + text[len(text)-longestSlug/2:]
	}
	return text
}
