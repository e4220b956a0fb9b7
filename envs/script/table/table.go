// Package table reads columns of numbers from a CSV file, as people and spreadsheets save it. Where a file could mean two
// things it is refused, with the line, the cause and the fix.
//
// It is exported only because its neighbours import it, and may change in any release.
package table

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/rltrain/rltrain/internal/usertext"
)

const (
	// MaxRows is the most that a float32 can index.
	MaxRows = 1 << 24
	// maxRowBytes leaves 64 bytes for each of a spreadsheet's 16,384 columns.
	maxRowBytes = 1 << 20
	// topBytes is how much of a file's start is searched for a header that is not on its first line.
	topBytes = 1 << 14
)

// Table is a file's columns. It is safe for concurrent use.
type Table struct {
	name      string
	separator rune
	columns   []column
	named     map[string][]int // the columns under each header
	top       string

	headerLine, lastLine, rows int
	// last and beforeLast are the cells of the last two rows.
	last, beforeLast []string
	// provenPoint and provenComma are whether any column is sure to have that decimal mark.
	provenPoint, provenComma bool
}

func (t *Table) errorf(line int, format string, args ...any) error {
	return fmt.Errorf("%s:%d: %s", t.name, line, fmt.Sprintf(format, args...))
}

// Parse reads a file whose first row names its columns. What is wrong with one column alone is left for Column to say.
func Parse(name string, data []byte) (*Table, error) {
	text, err := usertext.Decode(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	if bytes.IndexByte(text, 0) >= 0 {
		return nil, fmt.Errorf("%s is not text in UTF-8, and may be a workbook or an archive; save it as \"CSV UTF-8\"", name)
	}
	text = tidy(text)
	t := &Table{name: name, separator: separatorOf(text), named: map[string][]int{}, top: string(text[:min(len(text), topBytes)])}
	if err := t.read(newRows(text, t.separator)); err != nil {
		return nil, err
	}
	switch {
	case t.columns == nil:
		return nil, fmt.Errorf("%s is empty; it needs a row of headers, and rows of numbers below it", name)
	case t.rows == 0:
		return nil, t.errorf(t.headerLine, "no rows follow the header")
	}
	for i := range t.columns {
		c := &t.columns[i]
		t.provenPoint = t.provenPoint || c.problem == nil && c.point.proven
		t.provenComma = t.provenComma || c.problem == nil && c.comma.proven
	}
	return t, nil
}

var (
	spaceAfterQuote = regexp.MustCompile(`(?m)" +([,;\t|]|$)`)
	// Excel takes a first line such as this for the separator's name.
	separatorLine = regexp.MustCompile(`^"?sep=[,;\t|]"?\n`)
)

// tidy rewrites what encoding/csv would refuse or misread, and keeps the number of each line.
func tidy(text []byte) []byte {
	// Python's csv module ends lines with the first of these on Windows, unless it is told not to.
	for _, ending := range []string{"\r\r\n", "\r\n", "\r"} {
		if bytes.Contains(text, []byte(ending)) {
			text = bytes.ReplaceAll(text, []byte(ending), []byte("\n"))
		}
	}
	if bytes.Contains(text, []byte(`" `)) {
		text = spaceAfterQuote.ReplaceAll(text, []byte(`"$1`))
	}
	text = bytes.TrimRight(text, "\n") // a spreadsheet may add a million, which would pass for one long row
	return text[max(len(separatorLine.Find(text))-1, 0):]
}

// separatorOf prefers a separator that splits the first two rows alike. The comma comes late, since it is also found in numbers.
func separatorOf(text []byte) rune {
	best, most := ',', 1
	for _, separator := range "\t;,|" {
		r := newRows(text, separator)
		var widths []int
		for len(widths) < 2 {
			cells, _, err := r.next()
			if err != nil {
				break
			}
			if filled(cells) > 0 {
				widths = append(widths, len(cells))
			}
		}
		if len(widths) == 2 && widths[0] > 1 && widths[0] == widths[1] {
			return separator
		}
		if len(widths) > 0 && widths[0] > most {
			best, most = separator, widths[0]
		}
	}
	return best
}

func filled(cells []string) (count int) {
	for _, cell := range cells {
		if cell != "" {
			count++
		}
	}
	return count
}

func (t *Table) read(r *rows) error {
	for {
		due := r.end + 1
		cells, line, err := r.next()
		for err == nil && filled(cells) == 0 {
			cells, line, err = r.next()
		}
		if syntax, ok := errors.AsType[*csv.ParseError](err); ok {
			return t.errorf(syntax.StartLine, `a quote (") is out of place or never closed; put quotes around the whole cell, and double those within it`)
		}
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return t.errorf(r.end+1, "%v", err)
		case t.columns == nil:
			t.setHeader(cells, line)
			continue
		case len(cells) != len(t.columns):
			return t.ragged(cells, line)
		case line > due && holdsNumbers(cells):
			return t.errorf(due, "this row is empty, and more follow it; fill it in if a value is missing, or else delete it")
		case line > due && t.rows > 0:
			return t.errorf(line, "%s follows an empty row; delete any notes, and keep one table in a file", quote(t.join(cells)))
		case line > due:
			return t.title(cells, line)
		case t.rows == MaxRows:
			return t.errorf(line, "a table may have at most 16,777,216 rows, since float32 counts no further; keep fewer, or split the file")
		}
		for i, cell := range cells {
			t.columns[i].add(cell, line)
		}
		t.rows, t.lastLine = t.rows+1, line
		t.last, t.beforeLast = t.beforeLast, t.last
		t.last = append(t.last[:0], cells...)
	}
}

func (t *Table) setHeader(cells []string, line int) {
	t.headerLine, t.columns = line, make([]column, len(cells))
	for i, header := range cells {
		t.columns[i].header = header
		t.named[header] = append(t.named[header], i)
	}
}

func (t *Table) join(cells []string) string { return strings.Join(cells, string(t.separator)) }

func holdsNumbers(cells []string) bool {
	return slices.ContainsFunc(cells, func(cell string) bool { _, ok := number(cell); return ok })
}

func (t *Table) title(cells []string, line int) error {
	return t.errorf(t.headerLine, "this line seems to be a title, with %s below it on line %d; the headers must come first, so delete what is above them",
		quote(t.join(cells)), line)
}

// ragged explains a row that has more or fewer cells than the header.
func (t *Table) ragged(cells []string, line int) error {
	fix := "give every row a cell for each header, and delete any titles, notes or totals"
	switch more := len(cells) > len(t.columns); {
	case more && !holdsNumbers(cells) && !slices.ContainsFunc(t.columns, func(c column) bool { return len(c.values) > 0 }):
		return t.title(cells, line)
	case more && t.separator == ',':
		fix = "a decimal comma or a thousands separator splits a number in two, so write it as 1234.5, and put quotes around text that has a comma"
		if t.rows > 0 && len(t.columns) == 1 && t.columns[0].problem != nil {
			fix = "the headers must come first, so delete any title above them"
		}
	}
	return t.errorf(line, "%s has %s, and the header on line %d has %d; %s",
		quote(t.join(cells)), english.Plural(len(cells), "cell", ""), t.headerLine, len(t.columns), fix)
}

// quote shows a user's text, shortened and with nothing in it that a terminal would obey.
func quote(text string) string {
	const most = 60
	if short := fmt.Sprintf("%.*s", most, text); len(short) < len(text) {
		text = short + "..."
	}
	return fmt.Sprintf("%q", text)
}
