// Package page lays a report out as HTML, as Markdown or for a terminal. Every string in it is plain text, which each
// format escapes in its own way.
package page

import (
	"html/template"
	"slices"
)

// Page is a report: its tables, and then its figures.
type Page struct {
	Kind, Title, Description string
	Facts                    []Fact
	Alerts                   []Alert
	Tables                   []Table
	// FigureNote says how to read all the figures.
	FigureNote string
	Galleries  []Gallery
	// FiguresLeftOut says what has not been drawn, and where to find it.
	FiguresLeftOut string
	Config         string // TOML
	Footer         string
}

// Fact is a headline figure.
type Fact struct {
	Name, Value string
	Tone        Tone
}

// Alert is something that the reader must know before trusting the tables.
type Alert struct {
	Text  string
	Items []string
}

// Table has a Cell in each Row for each Column.
type Table struct {
	Title   string
	Columns []Column
	Blocks  []Block
	Note    string
	LeftOut string // what a cap has cut, and where to find it
}

// Column is aligned as numbers unless it is Text.
type Column struct {
	Name string
	Text bool
}

// Block is rows that belong together, under a heading if they need one.
type Block struct {
	Heading string
	Rows    []Row
}

// Row is a line of a table.
type Row []Cell

// Cell is a value, and a lesser one that goes with it, such as its interval.
type Cell struct {
	Text, Aside string
	Tone        Tone
}

// Tone colours a word. It is a class of the style sheet.
type Tone string

// The tones.
const (
	Good    Tone = "good"
	Bad     Tone = "bad"
	Neutral Tone = "neutral"
	Quiet   Tone = "quiet"
)

// Gallery is the figures of arms that are drawn together.
type Gallery struct {
	Title   string
	Figures []Figure
	Folded  []Figure // shown on request
}

// Figure is a drawing, and the link to its PDF if it has one.
type Figure struct {
	Title, Caption string
	SVG            template.HTML
	PDF            string
}

// Add appends a row under a heading, which opens a new block unless it is the last one's.
func (t *Table) Add(heading string, row Row) {
	if len(t.Blocks) == 0 || t.Blocks[len(t.Blocks)-1].Heading != heading {
		t.Blocks = append(t.Blocks, Block{Heading: heading})
	}
	block := &t.Blocks[len(t.Blocks)-1]
	block.Rows = append(block.Rows, row)
}

// DropEmptyColumns removes the columns in which no row has anything.
func (t *Table) DropEmptyColumns() {
	for c, column := range slices.Backward(t.Columns) {
		filled := func(row Row) bool { return row[c] != Cell{} }
		if !slices.ContainsFunc(t.Blocks, func(b Block) bool { return slices.ContainsFunc(b.Rows, filled) }) {
			t.DropColumn(column.Name)
		}
	}
}

// DropColumn removes the column of that name, if there is one.
func (t *Table) DropColumn(name string) {
	c := slices.IndexFunc(t.Columns, func(column Column) bool { return column.Name == name })
	if c < 0 {
		return
	}
	t.Columns = slices.Delete(t.Columns, c, c+1)
	for _, block := range t.Blocks {
		for r, row := range block.Rows {
			block.Rows[r] = slices.Delete(row, c, c+1)
		}
	}
}

func (c Cell) joined() string {
	if c.Aside == "" {
		return c.Text
	}
	return c.Text + " " + c.Aside
}
