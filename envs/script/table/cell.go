package table

import (
	"errors"
	"math"
	"regexp"
	"strconv"
	"strings"
)

// column takes in cells until one is not a number.
type column struct {
	header       string
	values       []float64
	problem      *cell
	point, comma mark
	// hundreds is whether some number of 100 or more has no decimal mark.
	hundreds bool
}

type cell struct {
	text string
	line int
}

// mark is a column's use of the point or the comma.
type mark struct {
	first cell
	// proven is whether it is somewhere used as no thousands separator could be.
	proven bool
}

func (c *column) add(text string, line int) {
	if c.problem != nil {
		return
	}
	value, ok := number(text)
	if !ok || math.IsInf(value, 0) {
		c.problem = &cell{text, line}
		return
	}
	c.values = append(c.values, value)
	at := strings.IndexAny(text, ".,")
	if at < 0 {
		c.hundreds = c.hundreds || math.Abs(value) >= 100
		return
	}
	m := &c.point
	if text[at] == ',' {
		m = &c.comma
	}
	if m.first.line == 0 {
		m.first = cell{text, line}
	}
	m.proven = m.proven || !oneGroup.MatchString(text)
}

// number reads a decimal number with either mark. One beyond float64 is infinite.
func number(text string) (float64, bool) {
	text = strings.ReplaceAll(text, "−", "-")
	// ParseFloat would also take NaN, inf, hexadecimal and underscores.
	if strings.Trim(text, "0123456789+-.,eE") != "" {
		return 0, false
	}
	value, err := strconv.ParseFloat(strings.Replace(text, ",", ".", 1), 64)
	return value, err == nil || errors.Is(err, strconv.ErrRange)
}

var oneGroup = regexp.MustCompile(`^[-+−]?[1-9]\d{0,2}[.,]\d{3}$`)

// causes say why a cell is not a number. The first that matches is given.
var causes = []struct {
	pattern *regexp.Regexp
	cause   string
}{
	{regexp.MustCompile(`^$`), "is empty; fill it in, or delete the row"},
	{regexp.MustCompile(`(?i)^([-+]?nan|<?na>?|n/a|n\.a\.|null|none|nil|missing|[-–—?.]+|#.*)$`), "marks a missing value; fill it in, or delete the row"},
	{regexp.MustCompile(`(?i)^[-+−]?(inf|infinity|∞|[\d.,]+e\+?\d+)$`), "is not a finite float32; write a number under 3.4e38"},
	{regexp.MustCompile(`(?i)^(true|false|yes|no)$`), "is not a number; write 1 or 0"},
	{totalLabel, "seems to begin a row of totals; delete that row"},
	{regexp.MustCompile(`^[-+−]?\d{1,3}([,.'’_\pZ]\d{2,3})*[,.'’_\pZ]\d{3}([.,]\d+)?$`), "has thousands separators; save the column without them, as in 1234.5"},
	{regexp.MustCompile(`^\d+[-/.](\d+|\pL{3,})[-/.]\d+|^\d+:\d\d|^\d{4}-\d\d$`), "is a date or a time; add a column of plain numbers, such as the hour of the day or the days since the start"},
	{regexp.MustCompile(`\d\pZ*%$`), "is a percentage; save the column as plain numbers, as in 0.05 for 5%"},
	{regexp.MustCompile(`^\(.*\d.*\)$|\d-$`), "seems to be a negative number as accountants write it; put a minus sign in front instead"},
	{regexp.MustCompile(`^[-+−]?(\p{Sc}|[A-Z]{3}\pZ)\pZ*[-+−]?\d|^[-+−]?\d[\d.,]*\pZ*[\pL\p{Sc}°]`), "has a unit or a currency; keep that in the header, and only the number in the cell"},
}

func whyNoNumber(text string) string {
	for _, c := range causes {
		if c.pattern.MatchString(text) {
			return c.cause
		}
	}
	return "is not a number; below its one row of headers, a column that is read may hold only numbers such as 1234.5"
}
