package maze

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/rltrain/rltrain/kernels/random"
)

// This file repeats the trace in Go, to the same bytes, for Q-learning where there is no machine code. That steps a few mazes at
// a time, which on the interpreter makes it up to five times as slow. It has no window, since a table cannot list one.

// ResetByHand is Reset.
func (s simulator) ResetByHand(state, options []float32, key random.Key) {
	m, d := board{s, state, options}, draws{key: key}
	if s.laidOut {
		copy(state, options[firstState:])
	} else {
		m.place(&d)
		m.scatter(&d)
	}
	m.awaitChange(&d)
}

// StepByHand is Step.
func (s simulator) StepByHand(state, options []float32, action int) (reward float32, terminated int32) {
	m := board{s, state, options}
	from, goal := m.at(agentRow), m.at(goalRow)
	switch to := from.plus(moves[action]); {
	case m.wall(to) != 0:
		reward = options[collisionReward]
	case to == goal:
		m.put(agentRow, to)
		return options[goalReward], 1
	default:
		m.put(agentRow, to)
		reward = options[stepReward] + float32(options[progressReward]*float32(from.distance(goal)-to.distance(goal)))
	}
	if options[changeEvery] > 0 {
		if state[untilChange]--; !(state[untilChange] > 0) {
			m.change()
		}
	}
	return reward, 0
}

// ObserveByHand is Observe.
func (s simulator) ObserveByHand(observation, state []float32) {
	m, agent := board{simulator: s, state: state}, s.cellAt(state, agentRow)
	if s.view == positionView {
		observation[0], observation[1] = float32(agent.row), float32(agent.column)
		return
	}
	goal := m.at(goalRow)
	observation[0], observation[1] = float32(cmp.Compare(goal.row, agent.row)), float32(cmp.Compare(goal.column, agent.column))
	for i, move := range moves {
		observation[2+i] = m.wall(agent.plus(move))
	}
}

func (p cell) plus(q cell) cell { return cell{p.row + q.row, p.column + q.column} }

func (p cell) distance(q cell) int {
	return max(p.row-q.row, q.row-p.row) + max(p.column-q.column, q.column-p.column)
}

// board is maze, draws is dice, and cellSet is region.
type board struct {
	simulator
	state, options []float32
}

func (m *board) at(row int) cell { return m.cellAt(m.state, row) }
func (m *board) put(row int, p cell) {
	m.state[row], m.state[row+1] = float32(p.row), float32(p.column)
}
func (m *board) cell(p cell) *float32 { return &m.state[firstCell+p.row*m.width+p.column] }

func (m *board) wall(p cell) float32 {
	if p.row < 0 || p.row >= m.height || p.column < 0 || p.column >= m.width || *m.cell(p) != 0 {
		return 1
	}
	return 0
}

type draws struct {
	key   random.Key
	drawn uint32
}

func (d *draws) below(n int) int {
	d.drawn++
	return int(uint64(d.key.At(d.drawn, 0)[0]) * uint64(n) >> 32)
}

func (m *board) place(d *draws) {
	start, goal := cell{}, cell{m.height - 1, m.width - 1}
	for try := 0; try < tries && m.options[placement] == nearCorners; try++ {
		corner := int(m.options[cornerSize])
		first := cell{d.below(corner), d.below(corner)}
		if last := goal.plus(cell{-d.below(corner), -d.below(corner)}); first.distance(last) >= int(m.options[minDistance]) {
			start, goal = first, last
			break
		}
	}
	m.put(agentRow, start)
	m.put(goalRow, goal)
}

func (m *board) scatter(d *draws) {
	start, goal := m.at(agentRow), m.at(goalRow)
	for try := 0; try <= tries; try++ {
		var kept cellSet
		kept.add(start)
		kept.add(goal)
		for p := start; try == tries && p != goal; kept.add(p) {
			if d.below(p.distance(goal)) < goal.row-p.row {
				p.row++
			} else {
				p.column++
			}
		}

		cells := m.height * m.width
		obstacles, candidates := int(float32(m.options[density]*float32(cells))+0.5), cells-kept.count()
		for i := range cells {
			p := cell{i / m.width, i % m.width}
			if *m.cell(p) = 0; kept.has(p) {
				continue
			}
			if d.below(candidates) < obstacles {
				*m.cell(p), obstacles = 1, obstacles-1
			}
			candidates--
		}
		if m.state[shortestPath] = float32(m.pathLength()); m.state[shortestPath] >= 0 {
			return
		}
	}
}

func (m *board) change() {
	d := draws{key: random.Key{uint32(whole(m.state[changeKey], keyRange)), uint32(whole(m.state[changeKey+1], keyRange))}}
	var fixed cellSet
	fixed.add(m.at(agentRow))
	fixed.add(m.at(goalRow))
	least := int(m.options[minFlips])
	for range least + d.below(int(m.options[maxFlips])-least+1) {
		m.flipOne(&d, &fixed)
	}
	if float32(d.below(keyRange)) < m.options[goalMoveProbability]*keyRange {
		m.moveGoal(&d)
	}
	m.awaitChange(&d)
}

func (m *board) flipOne(d *draws, fixed *cellSet) {
	for range tries {
		p := cell{d.below(m.height), d.below(m.width)}
		if fixed.has(p) {
			continue
		}
		if *m.cell(p) = 1 - m.wall(p); *m.cell(p) == 0 || m.pathLength() >= 0 {
			fixed.add(p)
			return
		}
		*m.cell(p) = 0
	}
}

func (m *board) moveGoal(d *draws) {
	var reached cellSet
	m.flood(&reached, false)
	reached.remove(m.at(agentRow))
	reached.remove(m.at(goalRow))
	skipped := d.below(reached.count())
	for i := range m.height * m.width {
		if p := (cell{i / m.width, i % m.width}); reached.has(p) {
			if skipped--; skipped < 0 {
				m.put(goalRow, p)
				return
			}
		}
	}
}

func (m *board) awaitChange(d *draws) {
	m.state[untilChange], m.state[changeKey], m.state[changeKey+1] = m.options[changeEvery], float32(d.below(keyRange)), float32(d.below(keyRange))
}

type cellSet [maxSide]uint64

func (r *cellSet) add(p cell)      { r[p.row] |= 1 << p.column }
func (r *cellSet) remove(p cell)   { r[p.row] &^= 1 << p.column }
func (r *cellSet) has(p cell) bool { return r[p.row]>>p.column&1 != 0 }

func (r *cellSet) count() (n int) {
	for _, row := range r {
		n += bits.OnesCount64(row)
	}
	return n
}

func (m *board) pathLength() int {
	var reached cellSet
	return m.flood(&reached, true)
}

func (m *board) flood(reached *cellSet, stopAtGoal bool) int {
	var free cellSet
	for row := range m.height {
		var open uint64
		for _, cell := range slices.Backward(m.state[firstCell+row*m.width:][:m.width]) {
			var bit uint64 // set apart like this, it compiles to no branch
			if cell == 0 {
				bit = 1
			}
			open = open<<1 | bit
		}
		free[row] = open
	}
	reached.add(m.at(agentRow))
	goal := m.at(goalRow)
	for steps, grew := 0, true; grew; steps++ {
		if stopAtGoal && reached.has(goal) {
			return steps
		}
		grew = false
		var above uint64
		for row := range m.height {
			here, below := reached[row], uint64(0)
			if row+1 < m.height {
				below = reached[row+1]
			}
			reached[row] |= (above | below | here<<1 | here>>1) & free[row]
			above, grew = here, grew || reached[row] != here
		}
	}
	return -1
}
