package maze

import (
	"cmp"
	"fmt"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/kernels/random"
)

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

const keyRange = 1 << 24 // float32 holds every whole number up to this

// point is a cell, or a move. Rows count downwards.
type point struct{ row, column int }

// moves are the actions: up, right, down and left.
var moves = [...]point{{-1, 0}, {0, 1}, {1, 0}, {0, -1}}

func (p point) plus(q point) point { return point{p.row + q.row, p.column + q.column} }

func (p point) distance(q point) int {
	return max(p.row-q.row, q.row-p.row) + max(p.column-q.column, q.column-p.column)
}

// whole takes any number, NaN included, to one of 0 to count-1.
func whole(x float32, count int) int {
	if x > 0 {
		return int(min(x, float32(count-1)))
	}
	return 0
}

// maze is a view of one environment's numbers.
type maze struct {
	state, options []float32
	height, width  int
}

func view(state, options []float32) maze {
	return maze{state, options, int(options[gridHeight]), int(options[gridWidth])}
}

// at reads agentRow or goalRow, with the column after it.
func (m *maze) at(row int) point {
	return point{whole(m.state[row], m.height), whole(m.state[row+1], m.width)}
}

func (m *maze) put(row int, p point) {
	m.state[row], m.state[row+1] = float32(p.row), float32(p.column)
}

func (m *maze) cell(p point) *float32 { return &m.state[firstCell+p.row*m.width+p.column] }

// wall is 1 where a move would be a collision, and otherwise 0.
func (m *maze) wall(p point) float32 {
	if p.row < 0 || p.row >= m.height || p.column < 0 || p.column >= m.width || *m.cell(p) != 0 {
		return 1
	}
	return 0
}

func (m *maze) step(action float32) (reward float32, terminated int32) {
	from, goal := m.at(agentRow), m.at(goalRow)
	switch to := from.plus(moves[whole(action, len(moves))]); {
	case m.wall(to) != 0:
		reward = m.options[collisionReward]
	case to == goal:
		m.put(agentRow, to)
		return m.options[goalReward], 1
	default:
		m.put(agentRow, to)
		reward = m.options[stepReward] + float32(m.options[progressReward]*float32(from.distance(goal)-to.distance(goal)))
	}
	if m.options[changeEvery] > 0 {
		if m.state[untilChange]--; !(m.state[untilChange] > 0) {
			m.change()
		}
	}
	return reward, 0
}

func (m *maze) observe(observation []float32) {
	agent, goal := m.at(agentRow), m.at(goalRow)
	if m.options[observationOption] == positionView {
		observation[0], observation[1] = float32(agent.row), float32(agent.column)
		return
	}
	observation[0], observation[1] = float32(cmp.Compare(goal.row, agent.row)), float32(cmp.Compare(goal.column, agent.column))
	if m.options[observationOption] == localView {
		for i, move := range moves {
			observation[2+i] = m.wall(agent.plus(move))
		}
		return
	}
	observation[2], observation[3] = float32(goal.row-agent.row)/float32(m.height), float32(goal.column-agent.column)/float32(m.width)
	radius, i := int(m.options[windowRadius]), 4
	for row := -radius; row <= radius; row++ {
		for column := -radius; column <= radius; column, i = column+1, i+1 {
			observation[i] = m.wall(agent.plus(point{row, column}))
		}
	}
}

type simulator struct{ shape backend.EnvShape }

func (s simulator) Shape() backend.EnvShape { return s.shape }
func (simulator) Twin() ([]byte, string)    { return fatbin, "maze" }

func (simulator) Reset(state, options []float32, key random.Key) {
	m := view(state, options)
	m.begin(key)
}

func (s simulator) Step(states, controls, options, rewards []float32, terminated []int32) {
	for e := range rewards {
		m := view(states[e*s.shape.State:][:s.shape.State], options)
		rewards[e], terminated[e] = m.step(controls[e])
	}
}

func (s simulator) Observe(observations, states, options []float32) {
	for e := range len(states) / s.shape.State {
		m := view(states[e*s.shape.State:][:s.shape.State], options)
		m.observe(observations[e*s.shape.Observation:][:s.shape.Observation])
	}
}

func checkState(state []float32, height, width int) error {
	counts := [firstCell]int{keyRange, height, width, height, width, keyRange, keyRange, keyRange}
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
