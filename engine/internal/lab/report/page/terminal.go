package page

import (
	"strings"

	"github.com/rltrain/rltrain/engine/internal/lab/report/words"
)

// The characters that a terminal shows of a cell, and of a block's heading.
const (
	longestCell    = 40
	longestHeading = 120
)

// Plain is the table in aligned columns, without its title and notes.
func (t *Table) Plain() string {
	names := make(Row, len(t.Columns))
	for c, column := range t.Columns {
		names[c].Text = column.Name
	}
	blocks := append([]Block{{Rows: []Row{names}}}, t.Blocks...)
	widths := make([]int, len(t.Columns))
	for _, block := range blocks {
		for _, row := range block.Rows {
			for c, cell := range row {
				widths[c] = max(widths[c], words.Width(cell.plain()))
			}
		}
	}
	var b strings.Builder
	for _, block := range blocks {
		if block.Heading != "" {
			b.WriteString("\n" + words.Shorten(block.Heading, longestHeading) + "\n")
		}
		for _, row := range block.Rows {
			b.WriteString(t.plainRow(row, widths) + "\n")
		}
	}
	return b.String()
}

func (t *Table) plainRow(row Row, widths []int) string {
	cells := make([]string, len(row))
	for c, cell := range row {
		text := cell.plain()
		padding := strings.Repeat(" ", widths[c]-words.Width(text))
		if t.Columns[c].Text {
			cells[c] = text + padding
		} else {
			cells[c] = padding + text
		}
	}
	return strings.TrimRight(strings.Join(cells, "  "), " ")
}

func (c Cell) plain() string { return words.Shorten(c.joined(), longestCell) }
