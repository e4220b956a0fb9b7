package maze

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
)

// maxSide is the most rows or columns.
const maxSide = 64

// The characters of a layout.
const (
	wallMark  = '#'
	freeMark  = '.'
	startMark = 'S'
	goalMark  = 'G'
)

// parseLayout reads a maze as people type it. Rows and columns in its errors are the text's own, from 1.
func parseLayout(text string) ([]string, error) {
	var rows []string
	var first place
	var lastLine int
	found := map[rune]place{}
	for i, line := range strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text), "\n") {
		line = strings.TrimRightFunc(line, unicode.IsSpace)
		cells := strings.TrimLeftFunc(line, unicode.IsSpace)
		if cells == "" {
			continue
		}
		at := place{i + 1, len([]rune(line)) - len([]rune(cells)) + 1}
		switch {
		case len(rows) == 0:
			first = at
		case at.row > lastLine+1:
			return nil, place{lastLine + 1, 1}.fault("a blank line lies within the maze")
		case len(rows) == maxSide:
			return nil, at.fault("a maze may have at most %d rows", maxSide)
		}
		row, err := parseRow(cells, at, found)
		if err != nil {
			return nil, err
		}
		if len(rows) > 0 && len(row) != len(rows[0]) {
			at.column += min(len(row), len(rows[0]))
			return nil, at.fault("this row is %d long, and row %d is %d; a free cell is %q, never a space", len(row), first.row, len(rows[0]), freeMark)
		}
		if at.column != first.column {
			return nil, at.fault("this row is not indented as row %d is; a free cell is %q, never a space", first.row, freeMark)
		}
		rows, lastLine = append(rows, row), at.row
	}
	return rows, checkSolvable(rows, found)
}

// place is a position in a layout's text.
type place struct{ row, column int }

func (p place) String() string { return fmt.Sprintf("row %d, column %d", p.row, p.column) }

func (p place) fault(format string, args ...any) error {
	return fmt.Errorf("%v: %s", p, fmt.Sprintf(format, args...))
}

// parseRow notes where it finds the start and the goal.
func parseRow(cells string, at place, found map[rune]place) (string, error) {
	var row []byte
	for _, character := range cells {
		if character == 's' || character == 'g' {
			character = unicode.ToUpper(character)
		}
		switch first, twice := found[character]; {
		case len(row) == maxSide:
			return "", at.fault("a maze may have at most %d columns", maxSide)
		case twice:
			return "", at.fault("a second %c; the first is at %v", character, first)
		case character == startMark || character == goalMark:
			found[character] = at
		case character != wallMark && character != freeMark:
			return "", at.fault("%q is not a cell; write # for a wall, . for a free cell, S for the start and G for the goal", character)
		}
		row, at.column = append(row, byte(character)), at.column+1
	}
	return string(row), nil
}

func checkSolvable(rows []string, found map[rune]place) error {
	switch {
	case len(rows) == 0:
		return errors.New("it holds no maze")
	case found[startMark] == place{}:
		return errors.New("the maze has no start; mark it with S")
	case found[goalMark] == place{}:
		return errors.New("the maze has no goal; mark it with G")
	case stateOf(rows)[shortestPath] < 0:
		return found[goalMark].fault("no path leads to this goal from the start at %v; moves are up, right, down and left", found[startMark])
	}
	return nil
}

// stateOf is how a layout's episodes begin, but for their first change. Its shortest path is -1 if it has none.
func stateOf(rows []string) []float32 {
	s, cells := simulator{height: len(rows), width: len(rows[0])}, strings.Join(rows, "")
	state := make([]float32, firstCell+len(cells))
	for i, character := range cells {
		switch row, column := float32(i/s.width), float32(i%s.width); character {
		case wallMark:
			state[firstCell+i] = 1
		case startMark:
			state[agentRow], state[agentColumn] = row, column
		case goalMark:
			state[goalRow], state[goalColumn] = row, column
		}
	}
	state[shortestPath] = float32((&board{simulator: s, state: state}).pathLength())
	return state
}
