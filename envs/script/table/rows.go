package table

import (
	"bytes"
	"encoding/csv"
	"errors"
	"io"
	"strings"
)

// rows reads a text's rows with their line numbers, by which the blank lines that encoding/csv skips can be noticed.
type rows struct {
	csv  *csv.Reader
	text io.LimitedReader
	end  int // the last line of the latest row
}

func newRows(text []byte, separator rune) *rows {
	r := &rows{text: io.LimitedReader{R: bytes.NewReader(text)}}
	r.csv = csv.NewReader(&r.text)
	r.csv.Comma, r.csv.FieldsPerRecord, r.csv.ReuseRecord = separator, -1, true
	r.csv.TrimLeadingSpace = separator != '\t' // which would count as space, so that empty cells were lost
	return r
}

// next returns cells without the space around them. The next call overwrites the slice.
func (r *rows) next() (cells []string, line int, err error) {
	// encoding/csv takes 40 bytes for each cell of a row, so a row is bounded. Twice the limit allows for its reading ahead.
	r.text.N = 2 * maxRowBytes
	start := r.csv.InputOffset()
	cells, err = r.csv.Read()
	if r.csv.InputOffset()-start > maxRowBytes {
		return nil, 0, errors.New(`a row may hold at most 1 MiB; look for a quote (") that is never closed, and put each series in a column`)
	}
	if err != nil {
		return nil, 0, err
	}
	line, _ = r.csv.FieldPos(0)
	r.end, _ = r.csv.FieldPos(len(cells) - 1)
	r.end += strings.Count(cells[len(cells)-1], "\n")
	for i, cell := range cells {
		cells[i] = strings.TrimSpace(cell)
	}
	return cells, line, nil
}
