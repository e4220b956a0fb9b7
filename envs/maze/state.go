package maze

import "fmt"

// The numbers of a state. All are whole.
const (
	shortestPath = iota // when the episode began
	agentRow
	agentColumn
	goalRow
	goalColumn
	untilChange // in steps
	changeKey   // two numbers under keyRange, from which the next change is drawn
	_
	firstCell // 1 for a wall and 0 for a free cell, row by row
)

// Float32 holds every whole number up to keyRange.
const (
	keyBits  = 24
	keyRange = 1 << keyBits
)

// cell is a place, or a move. Rows count downwards.
type cell struct{ row, column int }

// moves are the actions: up, right, down and left.
var moves = [...]cell{{-1, 0}, {0, 1}, {1, 0}, {0, -1}}

// whole takes any number, NaN included, to one of 0 to count-1.
func whole(x float32, count int) int {
	if x > 0 {
		return int(min(x, float32(count-1)))
	}
	return 0
}

// cellAt reads agentRow or goalRow, with the column after it.
func (s simulator) cellAt(state []float32, row int) cell {
	return cell{whole(state[row], s.height), whole(state[row+1], s.width)}
}

func (s simulator) checkState(state []float32) error {
	counts := [firstCell]int{keyRange, s.height, s.width, s.height, s.width, keyRange, keyRange, keyRange}
	for i, x := range state {
		count := 2
		if i < firstCell {
			count = counts[i]
		}
		if x != float32(whole(x, count)) {
			return fmt.Errorf("state[%d]: must be a whole number from 0 to %d, not %v", i, count-1, x)
		}
	}
	return nil
}
