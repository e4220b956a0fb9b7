package table

import (
	"fmt"
	"math"
	"runtime"
	"slices"
	"strings"
	"testing"
	"unicode"

	utf "golang.org/x/text/encoding/unicode"
)

func read(text string, offset float64) ([]float64, error) {
	t, err := Parse("f.csv", []byte(text))
	if err != nil {
		return nil, err
	}
	return t.Column("price", offset)
}

const clean = "hour,price,note\n0,1234.56,a\n1,-2,b\n2,0.5,c\n"

func utf16(text string) string {
	encoded, _ := utf.UTF16(utf.LittleEndian, utf.UseBOM).NewEncoder().String(text)
	return encoded
}

var sameAsClean = map[string]string{
	"clean":             clean,
	"byte-order mark":   "\ufeffprice\n1234.56\n-2\n0.5",
	"UTF-16 with tabs":  utf16("hour\tx\tprice\r\n0\t\t1234.56\r\n1\t\t-2\r\n2\t\t0.5\r\n"),
	"CRLF":              strings.ReplaceAll(clean, "\n", "\r\n"),
	"CR":                strings.ReplaceAll(clean, "\n", "\r"),
	"CRCRLF":            strings.ReplaceAll(clean, "\n", "\r\r\n"),
	"quotes and spaces": "\"hour\" , \" price \" \n0, \"1234.56\" \n1,  -2\u00a0\n2,\"0.5\"\n",
	"empty rows":        "\n,,\n" + clean + "\n,,\n  \n,,,,\n\"\",,\n",
	"text of two lines": "price,note\n1234.56,\"a,\n\nb\"\n-2,NA\n0.5,\n",
	"semicolons":        "hour, UTC;price\n0;1234,56\n1;-2\n2;0,5\n",
	"named separator":   "sep=;\n" + strings.ReplaceAll(clean, ",", ";"),
	"bars":              strings.ReplaceAll(clean, ",", "|"),
	"quoted commas":     "price\n\"1234,56\"\n-2\n\"0,5\"\n",
	"other spellings":   "price\n1.23456E+03\n−2.\n+.5\n",
	"other duplicates":  ",x,x,price\n0,1,1,1234.56\n1,1,1,-2\n2,1,1,0.5\n",
	"Latin-1 elsewhere": "caf\xe9,price\n\xe9,1234.56\nb,-2\naverage,0.5\n",
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	for name, text := range sameAsClean {
		if got, err := read(text, 0); err != nil || !slices.Equal(got, []float64{1234.56, -2, 0.5}) {
			t.Errorf("%s: got %v, %v", name, got, err)
		}
	}
}

func series(count int, format string, value func(i float64) float64) string {
	var text strings.Builder
	text.WriteString("price\n")
	for i := range count {
		fmt.Fprintf(&text, format+"\n", value(float64(i)))
	}
	return text.String()
}

var refused = map[string]string{
	"":                                    "f.csv is empty",
	"price\n\n":                           "f.csv:1: no rows follow",
	"PK\x03\x04\x00":                      "may be a workbook",
	"Prices\n" + clean:                    `f.csv:1: this line seems to be a title, with "hour,price,note" below it on line 2`,
	"Prices,,\n,,\n" + clean:              "f.csv:1: this line seems to be a title",
	"Prices,,\n" + clean:                  `f.csv:2: "price" is on this line, but the headers must come first`,
	"Prices\nhour;price\n0;1,5\n":         "delete any title",
	"hour,price\nh,EUR\n0,1\n":            `f.csv:2: "EUR" in column "price" is not a number; below its one row of headers`,
	"price\n1\n\n3\n":                     "f.csv:3: this row is empty",
	"price\n\n1\n":                        "f.csv:2: this row is empty",
	"price\n1\n\"\"\n3\n":                 "f.csv:3: this row is empty",
	"a,price\n\"x\ny\",1\n,\n2,3\n":       "f.csv:4: this row is empty",
	"price\n1\n\nSource: us\n":            `f.csv:4: "Source: us" follows an empty row`,
	"a,price\n1,\n2,3\n":                  `f.csv:2: the cell in column "price" is empty`,
	"price\n1,5\n":                        `f.csv:2: "1,5" has 2 cells, and the header on line 1 has 1; a decimal comma`,
	"price,note\n1,5,\n":                  "a decimal comma",
	"price,b\n1,2\n3\n":                   `f.csv:3: "3" has 1 cell,`,
	"price,b\n1,\"x\n2,y\n":               "f.csv:2: a quote",
	"price\n1\nNaN\n":                     `f.csv:3: "NaN" in column "price" marks a missing value`,
	"price\n#DIV/0!\n":                    "marks a missing value",
	"price\n-inf\n":                       "not a finite float32",
	"price\n1e999\n":                      "not a finite float32",
	"price\n1\n1e39\n":                    "has 1e+39 in row 2",
	"price\n0x1p4\n":                      `f.csv:2: "0x1p4"`,
	"price\nTRUE\n":                       "write 1 or 0",
	"price\n\"1,234.5\"\n":                "has thousands separators",
	"price\n1 234\n":                      "has thousands separators",
	"price\n\"1,234\"\n12\n":              `f.csv:2: "1,234" in column "price" could be 1234 or 1.234`,
	"a;price\n1;1.234\n":                  "could be 1234 or 1.234",
	"a\tprice\n1,5\t1.234\n":              "could be 1234 or 1.234",
	"price\n950\n1.200\n":                 `f.csv:3: "1.200" in column "price" could be 1200`,
	"a;price\n1;1.234\n2;2,5\n":           `f.csv:3: "2,5" in column "price" has a comma, and "1.234" on line 2 has a point`,
	"price\n5%\n":                         "is a percentage",
	"price\n$5\n":                         "has a unit",
	"price\n5 kWh\n":                      "has a unit",
	"price\n(5)\n":                        "put a minus sign",
	"price\n01.02.2024\n":                 "is a date",
	"price\n12:30\n":                      "is a date",
	clean + "Total,7,\n":                  `f.csv:5: "Total,7," seems to be a row of totals`,
	"a,price\nx,1\ny,2\n,3\n":             "f.csv:4: \",3\" seems to be a row of totals",
	"a,price\nx,1\ny,2\nMean,1.5":         "row of totals or averages",
	"price,price\n1,2\n":                  `f.csv:1: columns 1 and 2 are both named "price"`,
	"hour,Price\x1b\n1,2\n":               `f.csv:1: no column is named "price"; the headers are "hour", "Price\x1b"`,
	"hour price\n1 2\n":                   "separate the cells with commas",
	"1,2\n3,4\n":                          "add a row of headers",
	"pr\xefce\n1\n":                       "not in UTF-8",
	"price\n1700000000\n1700000001":       `rows 1 and 2 below the header, 1700000000 and 1700000001, would be 0 apart; shift it, with column("f.csv", "price", offset=1700000000)`,
	"price\n1e-60\n2e-60\n":               "save it in other units",
	"price\n2460000.51\n2460000.55":       "offset=2460000.51",
	series(12, "%g", math.Sqrt) + "25.78": "f.csv:14: \"25.78\" seems to be a row of totals",
	series(48, "%.0f", func(i float64) float64 { return 1.7e9 + 3600*i }): "offset=1700000000",
}

func TestWhatCouldBeMisreadIsRefused(t *testing.T) {
	for text, want := range refused {
		if got, err := read(text, 0); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, %v, want %q", text, got, err, want)
		}
	}
}

func TestOrdinaryNumbersAreNotRefused(t *testing.T) {
	for _, text := range []string{
		series(500, "%.2f", func(i float64) float64 { return 1234.56 + i/100 }),
		series(500, "%.2f", func(i float64) float64 { return 65432.1 + 20*math.Sin(i) }),
		series(500, "%.0f", func(i float64) float64 { return 3e8 + 1e8*math.Sin(i) }),
		series(500, "%.3f", func(i float64) float64 { return 200 + 100*math.Sin(i) }),
		series(20, "%.0f", func(i float64) float64 { return max(1, math.Exp2(i-1)) }),
		"price\n0.3\n0.30000000000000004\n0.3\n", "price\n1\n2\n3\n6\n", "price\n1700000001\n", "a;price\n0.5;1.234\n",
		"kind,price\ntotal,1\ntotal,2\ntotal,4\n",
	} {
		if _, err := read(text, 0); err != nil {
			t.Error(err)
		}
	}
}

func TestAnOffsetIsTakenBeforeRounding(t *testing.T) {
	table, _ := Parse("f.csv", []byte("time\n1700000001\n1700000002\n"))
	for range 2 {
		if got, err := table.Column("time", 1.7e9); err != nil || !slices.Equal(got, []float64{1, 2}) {
			t.Errorf("got %v, %v", got, err)
		}
	}
	year := series(8760, "%.0f", func(i float64) float64 { return 1.7e12 + 3.6e6*i })
	if _, err := read(year, 1.7e12); err != nil {
		t.Errorf("a year of milliseconds: %v", err)
	}
}

func TestLimits(t *testing.T) {
	if _, err := read("price\n1"+strings.Repeat(",", 3*maxRowBytes), 0); err == nil || !strings.Contains(err.Error(), "f.csv:2: a row may hold at most 1 MiB") {
		t.Errorf("a long row: %v", err)
	}
	if _, err := read(clean+strings.Repeat("\n", 2*maxRowBytes), 0); err != nil {
		t.Errorf("many empty lines: %v", err)
	}
	almostFull := &Table{name: "f.csv", named: map[string][]int{}, rows: MaxRows - 1}
	if err := almostFull.read(newRows([]byte("price\n1\n2\n"), ',')); err == nil || !strings.Contains(err.Error(), "f.csv:3: a table may have at most 16,777,216 rows") {
		t.Errorf("a long table: %v", err)
	}
}

func TestReadingEveryColumnTakesMemoryInProportion(t *testing.T) {
	const columns = 1000
	headers := strings.Fields(series(columns, "c%g", math.Abs))[1:]
	text := strings.Join(headers, ",") + strings.Repeat("\n"+strings.Repeat("12.25,", columns-1)+"1", 100)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	table, err := Parse("f.csv", []byte(text))
	for i := 0; i < columns && err == nil; i++ {
		_, err = table.Column(headers[i], 0)
	}
	runtime.ReadMemStats(&after)
	if allocated := after.TotalAlloc - before.TotalAlloc; err != nil || allocated > 20*uint64(len(text)) {
		t.Errorf("%d bytes for a file of %d, %v", allocated, len(text), err)
	}
}

func FuzzColumn(f *testing.F) {
	for _, text := range sameAsClean {
		f.Add(text)
	}
	for text := range refused {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		values, err := read(text, 0)
		if err != nil {
			if message := err.Error(); !strings.HasPrefix(message, "f.csv") || strings.ContainsFunc(message, unicode.IsControl) {
				t.Fatalf("the message is %q", message)
			}
			return
		}
		if len(values) == 0 || slices.ContainsFunc(values, func(v float64) bool { return math.IsNaN(v) || math.IsInf(rounded(v), 0) }) {
			t.Fatalf("got %v", values)
		}
		// Without quotes to join them, no line between the header and the last number may be skipped.
		if body, plain := strings.CutPrefix(text, "price\n"); plain && !strings.ContainsAny(body, "\"\r") {
			body = strings.TrimRightFunc(body, func(r rune) bool { return unicode.IsSpace(r) || r == ',' })
			if lines := strings.Count(body, "\n") + 1; lines != len(values) {
				t.Fatalf("%d lines gave %v", lines, values)
			}
		}
	})
}
