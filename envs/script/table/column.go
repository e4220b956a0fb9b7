package table

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Column returns the numbers under a header, less the offset. Each fits a float32, which also keeps their differences.
func (t *Table) Column(header string, offset float64) ([]float64, error) {
	header = strings.TrimSpace(header)
	found := t.named[header]
	switch {
	case len(found) == 0:
		return nil, t.missing(header)
	case len(found) > 1:
		return nil, t.errorf(t.headerLine, "columns %d and %d are both named %s; rename one", found[0]+1, found[1]+1, quote(header))
	}
	c := &t.columns[found[0]]
	if c.problem != nil {
		return nil, t.refuse(c, *c.problem, whyNoNumber(c.problem.text))
	}
	if err := t.checkMarks(c); err != nil {
		return nil, err
	}
	if t.endsInTotals(c.values) {
		return nil, t.errorf(t.lastLine, "%s seems to be a row of totals or averages, which would be read as data; delete it", quote(t.join(t.last)))
	}
	values := shifted(c.values, offset)
	if i := slices.IndexFunc(values, func(v float64) bool { return !(math.Abs(v) <= math.MaxFloat32) }); i >= 0 {
		return nil, fmt.Errorf("%s: column %s has %g in row %d below the header, and float32 ends at 3.4e38; save it in larger units", t.name, quote(header), values[i], i+1)
	}
	if i := blurred(values); i > 0 {
		fix := "save it in other units, or save the differences themselves"
		if first := c.values[0]; blurred(shifted(c.values, first)) == 0 {
			fix = fmt.Sprintf("shift it, with column(%q, %q, offset=%s)", t.name, header, plain(first))
		}
		return nil, fmt.Errorf("%s: float32 would lose the differences in column %s: rows %d and %d below the header, %s and %s, would be %s apart; %s", t.name,
			quote(header), i, i+1, plain(c.values[i-1]), plain(c.values[i]), plain(math.Abs(rounded(values[i])-rounded(values[i-1]))), fix)
	}
	return values, nil
}

func (t *Table) refuse(c *column, at cell, why string) error {
	if at.text == "" {
		return t.errorf(at.line, "the cell in column %s %s", quote(c.header), why)
	}
	return t.errorf(at.line, "%s in column %s %s", quote(at.text), quote(c.header), why)
}

func (t *Table) missing(header string) error {
	for i, line := range strings.Split(t.top, "\n") {
		cells := strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(",;\t|\"", r) })
		if i >= t.headerLine && slices.ContainsFunc(cells, func(cell string) bool { return strings.TrimSpace(cell) == header }) {
			return t.errorf(i+1, "%s is on this line, but the headers must come first; delete any title above them, and keep each series in a column", quote(header))
		}
	}
	const most = 30
	var headers, listed []string
	for _, c := range t.columns[:min(len(t.columns), most)] {
		headers, listed = append(headers, c.header), append(listed, quote(c.header))
	}
	list := strings.Join(listed, ", ")
	if len(t.columns) > most {
		list += fmt.Sprintf(" and %d more", len(t.columns)-most)
	}
	switch {
	case strings.ContainsRune(list, utf8.RuneError):
		list += `; the file is not in UTF-8, so save it as "CSV UTF-8"`
	case len(headers) == 1 && slices.Contains(strings.FieldsFunc(headers[0], func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(",;:", r) }), header):
		list += "; if that is several headers, separate the cells with commas, and put no quotes around a whole row"
	case holdsNumbers(headers):
		list += "; if those are data, add a row of headers above them"
	}
	return t.errorf(t.headerLine, "no column is named %s; the headers are %s", quote(header), list)
}

// checkMarks refuses a column in which a point or a comma may separate thousands. A point is taken for a decimal one unless
// something speaks against it: semicolons, a decimal comma elsewhere, or 950 beside 1.200.
func (t *Table) checkMarks(c *column) error {
	point, comma := c.point.first, c.comma.first
	doubtful := comma
	switch {
	case point.line > 0 && comma.line > 0:
		return t.refuse(c, comma, fmt.Sprintf("has a comma, and %s on line %d has a point; save the column with decimal points and no thousands separators", quote(point.text), point.line))
	case c.point.proven || c.comma.proven:
		return nil
	case point.line > 0 && (c.hundreds || t.provenComma || t.separator == ';' && !t.provenPoint):
		doubtful = point
	case comma.line == 0:
		return nil
	}
	return t.refuse(c, doubtful, fmt.Sprintf("could be %s or %s; save the column without thousands separators, or with more decimals than three",
		strings.NewReplacer(",", "", ".", "").Replace(doubtful.text), strings.ReplaceAll(doubtful.text, ",", ".")))
}

var (
	totalLabel   = regexp.MustCompile(`(?i)^((grand |sub-?)?totals?|totale|totaal|sum|summe|somme|suma|gesamt|合计|合計|итого) ?:?$`)
	summaryLabel = regexp.MustCompile(`(?i)\b(totals?|sum|all|overall|average|avg|mean)\b`)
)

// endsInTotals is whether the last row sums up the others, by its label or by this column's numbers. Sums that could be
// chance, as in 1, 2, 3, 6, count only in a row that also looks different.
func (t *Table) endsInTotals(values []float64) bool {
	if len(values) < 3 {
		return false
	}
	labelled, gap := false, false
	for i, cell := range t.last {
		if totalLabel.MatchString(cell) && !totalLabel.MatchString(t.beforeLast[i]) {
			return true
		}
		labelled = labelled || summaryLabel.MatchString(cell) && !summaryLabel.MatchString(t.beforeLast[i])
		gap = gap || cell == "" && t.beforeLast[i] != ""
	}
	last, others := values[len(values)-1], values[:len(values)-1]
	sum, largest := 0.0, 0.0
	for _, v := range others {
		sum, largest = sum+v, max(largest, math.Abs(v))
	}
	near := func(v float64) bool { return math.Abs(last-v) < 1e-3*math.Abs(v) }
	if near(sum) {
		return labelled || gap && math.Abs(last) > largest || len(others) >= 10 && math.Abs(last) > 3*largest
	}
	return labelled && near(sum/float64(len(others))) && slices.Min(others) < slices.Max(others)
}

func shifted(values []float64, offset float64) []float64 {
	result := make([]float64, len(values))
	for i, v := range values {
		result[i] = v - offset
	}
	return result
}

func rounded(v float64) float64 { return float64(float32(v)) }

// blurred is 0 if float32 keeps most changes from one row to the next, and otherwise the index after the first that it does not.
// A price may lose a tenth of its smallest tick. A column that lies wholly past 2^24 is most likely a clock, and is held to more.
func blurred(values []float64) (first int) {
	const exact = 1 << 24
	tolerance := 0.1
	if slices.Min(values) > exact || slices.Max(values) < -exact {
		tolerance = 1e-4
	}
	changes, lost := 0, 0
	for i := 1; i < len(values); i++ {
		change, size := values[i]-values[i-1], math.Abs(values[i])
		if change == 0 || size < exact && math.Abs(change) < 1e-12*size { // as between 0.3 and 0.1 + 0.2
			continue
		}
		changes++
		if math.Abs(rounded(values[i])-rounded(values[i-1])-change) > tolerance*math.Abs(change) {
			if lost++; lost == 1 {
				first = i
			}
		}
	}
	if 2*lost < changes {
		return 0
	}
	return first
}

// plain writes a number as a script could.
func plain(v float64) string {
	if size := math.Abs(v); size >= 1 && size < 1e21 {
		return strconv.FormatFloat(v, 'f', -1, 64)
	}
	return strconv.FormatFloat(v, 'g', -1, 64)
}
