package report

import (
	"encoding/csv"
	"io"
	"math"
	"strconv"
	"strings"

	"github.com/rltrain/rltrain/engine/internal/lab/report/words"
)

// field is a column of a CSV file.
type field[T any] struct {
	name  string
	value func(T) string
}

func writeCSV[T any](w io.Writer, fields []field[T], rows []T) error {
	out := csv.NewWriter(w)
	record := make([]string, len(fields))
	for i, f := range fields {
		record[i] = csvText(f.name)
	}
	_ = out.Write(record) // Error reports it
	for _, row := range rows {
		for i, f := range fields {
			record[i] = f.value(row)
		}
		_ = out.Write(record)
	}
	out.Flush()
	return out.Error()
}

// csvText puts an apostrophe before what a spreadsheet would run as a formula.
func csvText(text string) string {
	if strings.IndexAny(strings.TrimLeft(text, " \t\r\n"), "=+-@") == 0 {
		return "'" + text
	}
	return text
}

// csvValue keeps a grid's negative number a number.
func csvValue(value any) string {
	switch value.(type) {
	case nil:
		return ""
	case int, int64, float64:
		return words.Value(value)
	}
	return csvText(words.Value(value))
}

// csvNumber has every digit, and is empty for a figure that does not exist.
func csvNumber(value *float64) string {
	if value == nil {
		return ""
	}
	return rounded(*value, -1)
}

func rounded(value float64, digits int) string {
	if math.IsNaN(value) || math.IsInf(value, 0) {
		return ""
	}
	return strconv.FormatFloat(value, 'g', digits, 64)
}
