package page

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"

	"github.com/rltrain/rltrain/engine/internal/lab/report/words"
)

// WriteMarkdown writes GitHub's dialect, with links to the figures' PDFs.
func (p *Page) WriteMarkdown(w io.Writer) error {
	b := bufio.NewWriterSize(w, 64<<10)
	paragraph := func(text string) {
		if text != "" {
			fmt.Fprintf(b, "\n%s\n", literalLine(text))
		}
	}
	fmt.Fprintf(b, "# %s\n", literal(p.Title))
	paragraph(p.Description)
	fmt.Fprintln(b)
	for _, fact := range p.Facts {
		fmt.Fprintf(b, "- %s: %s\n", fact.Name, literal(fact.Value))
	}
	for _, alert := range p.Alerts {
		fmt.Fprintf(b, "\n> **%s**\n", literal(alert.Text))
		for _, item := range alert.Items {
			fmt.Fprintf(b, "> - %s\n", literalLine(item))
		}
	}
	for _, table := range p.Tables {
		fmt.Fprintf(b, "\n## %s\n", table.Title)
		for _, block := range table.Blocks {
			writeBlock(b, table.Columns, block)
		}
		paragraph(table.LeftOut)
		paragraph(table.Note)
	}
	if len(p.Galleries) > 0 {
		fmt.Fprint(b, "\n## Figures\n")
		paragraph(p.FigureNote)
		paragraph(p.FiguresLeftOut)
	}
	for _, gallery := range p.Galleries {
		writeSubheading(b, gallery.Title)
		for _, figure := range slices.Concat(gallery.Figures, gallery.Folded) {
			fmt.Fprintf(b, "- [%s](%s). %s\n", literal(figure.Title), figure.PDF, literal(figure.Caption))
		}
	}
	paragraph(p.Footer)
	return b.Flush()
}

func writeSubheading(w io.Writer, heading string) {
	if heading != "" {
		fmt.Fprintf(w, "\n### %s\n", literal(heading))
	}
	fmt.Fprintln(w)
}

func writeBlock(w io.Writer, columns []Column, block Block) {
	writeSubheading(w, block.Heading)
	rule := "|"
	for _, column := range columns {
		fmt.Fprintf(w, "| %s ", literal(column.Name))
		if column.Text {
			rule += "---|"
		} else {
			rule += "--:|"
		}
	}
	fmt.Fprintf(w, "|\n%s\n", rule)
	for _, row := range block.Rows {
		for _, cell := range row {
			fmt.Fprintf(w, "| %s ", literal(cell.joined()))
		}
		fmt.Fprintln(w, "|")
	}
}

// literal escapes what would be markup within a line. With "]" never followed by "(", brackets cannot make a link, so
// intervals stay readable.
func literal(text string) string {
	var b strings.Builder
	previous := ' '
	for _, r := range words.Visible(text) {
		if strings.ContainsRune("\\`*_<>|&~#$", r) || previous == ']' && (r == '(' || r == ':') {
			b.WriteByte('\\')
		}
		b.WriteRune(r)
		previous = r
	}
	return b.String()
}

// literalLine also keeps the start of a line from opening a list, a rule or a block of code.
func literalLine(text string) string {
	text = literal(strings.TrimSpace(text))
	rest := strings.TrimLeftFunc(text, unicode.IsDigit)
	digits := text[:len(text)-len(rest)]
	if digits == "" && strings.IndexAny(rest, "-+=[") == 0 || digits != "" && strings.IndexAny(rest, ".)") == 0 {
		return digits + `\` + rest
	}
	return text
}
