package maze

import (
	"slices"
	"strings"
	"testing"
)

func TestLayoutsAsPeopleTypeThem(t *testing.T) {
	for _, text := range []string{
		".S#.\n...G\n", ".S#.\n...G", ".S#.\r\n...G\r\n", ".S#.\r...G\r", ".S#.  \n...G\t\n", ".S#.\u00a0\n...G",
		"\n \n.S#.\n...G\n\n \n", "    .S#.\n    ...G\n", ".s#.\n...g\n",
	} {
		if rows, err := parseLayout(text); err != nil || !slices.Equal(rows, small) {
			t.Errorf("%q reads as %q, %v", text, rows, err)
		}
	}
	largest := "S" + strings.Repeat(strings.Repeat(".", 63)+"\n.", 63) + strings.Repeat(".", 62) + "G"
	rows, err := parseLayout(largest)
	if err != nil || newGame(t, static(), keys{"layout": rows}).state[shortestPath] != 126 {
		t.Errorf("the largest maze: %v", err)
	}
}

func TestBadLayoutsAreRefusedWithTheirPlace(t *testing.T) {
	for text, want := range map[string]string{
		"S..\n.G\n":                        "row 2, column 3: this row is 2 long, and row 1 is 3",
		"\n  S.\r\n  ..G":                  "row 3, column 5: this row is 3 long, and row 2 is 2",
		"S#.\n#.G":                         "row 2, column 3: no path leads to this goal from the start at row 1, column 1",
		"S.\n\n.G":                         "row 2, column 1: a blank line",
		"S. .G":                            "row 1, column 3: ' ' is not a cell",
		"S█G":                              "row 1, column 2: '█' is not a cell",
		"S\x1b[2JG":                        `row 1, column 2: '\x1b' is not a cell`,
		"S.G\n.s.":                         "row 2, column 2: a second S; the first is at row 1, column 1",
		"SGG":                              "row 1, column 3: a second G",
		"..G":                              "no start",
		"S..":                              "no goal",
		" \n":                              "no maze",
		"SG" + strings.Repeat(".", 63):     "row 1, column 65: a maze may have at most 64 columns",
		"S\nG" + strings.Repeat("\n.", 63): "row 65, column 1: a maze may have at most 64 rows",
		" S#\n.#G":                         "row 2, column 3: this row is 3 long, and row 1 is 2; a free cell is '.', never a space",
		" S.\n.G ":                         "row 2, column 1: this row is not indented as row 1 is",
	} {
		if _, err := parseLayout(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}
