package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// The columns of the report.
const (
	registers = iota
	warps
	stack
	spills
	generic
	genericInLoop
	ffma
	hmma
	columns
)

var headings = [columns]string{
	registers: "registers", warps: "warps", stack: "stack", spills: "spills",
	generic: "generic", genericInLoop: "generic-in-loop", ffma: "FFMA%", hmma: "HMMA%",
}

type figures [columns]int

type row struct {
	name   string // the kernel and the architecture
	source string // a digest of what was measured
	// stitched is whether the kernel holds traced functions, any change to which moves its figures a little.
	stitched bool
	figures
}

func format(rows []row) string {
	var text strings.Builder
	fmt.Fprintf(&text, "%-35s %s  source\n", "kernel", strings.Join(headings[:], "  "))
	for _, r := range rows {
		kernel, architecture, _ := strings.Cut(r.name, " ")
		fmt.Fprintf(&text, "%-28s %-6s", kernel, architecture)
		for column, figure := range r.figures {
			fmt.Fprintf(&text, "  %*d", len(headings[column]), figure)
		}
		fmt.Fprintf(&text, "  %s\n", r.source)
	}
	return text.String()
}

func parse(text string) (rows []row) {
	for line := range strings.Lines(text) {
		if words := strings.Fields(line); len(words) == 3+columns {
			r := row{name: words[0] + " " + words[1], source: words[2+columns]}
			for column := range r.figures {
				r.figures[column] = number(words[2+column], 10)
			}
			rows = append(rows, r)
		}
	}
	return rows
}

// leeway is how much worse a stitched kernel's figure may get. Its registers count only by the warps that they leave room for.
var leeway = figures{registers: 255, stack: 32, spills: 32, ffma: 2}

// compare names every recorded figure that has got worse, and every recorded kernel that has gone.
func compare(recorded, rows []row) (worse error) {
	for _, old := range recorded {
		i := slices.IndexFunc(rows, func(r row) bool { return r.name == old.name })
		if i < 0 {
			worse = errors.Join(worse, fmt.Errorf("%s has no machine code any more", old.name))
			continue
		}
		for column, was := range old.figures {
			now := rows[i].figures[column]
			worseBy := now - was
			if column == warps || column == ffma || column == hmma {
				worseBy = was - now
			}
			if rows[i].stitched {
				worseBy -= leeway[column]
			}
			if worseBy > 0 {
				worse = errors.Join(worse, fmt.Errorf("%s is worse: %s went from %d to %d", old.name, headings[column], was, now))
			}
		}
	}
	return worse
}
