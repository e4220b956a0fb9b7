package maze

import (
	"math/bits"
	"slices"

	"github.com/rltrain/rltrain/kernels/random"
)

// tries bounds every loop that draws until it gets what it needs.
const tries = 64

// dice are the numbers of one key, in turn.
type dice struct {
	key   random.Key
	drawn uint32
}

func (d *dice) below(n int) int {
	d.drawn++
	return int(uint64(d.key.At(d.drawn, 0)[0]) * uint64(n) >> 32)
}

// begin lays out an episode's maze.
func (m *maze) begin(key random.Key) {
	d := dice{key: key}
	if m.options[layoutRows] > 0 {
		m.copyLayout()
	} else {
		m.place(&d)
		m.scatter(&d)
	}
	m.state[shortestPath] = float32(m.pathLength())
	m.awaitChange(&d)
}

func (m *maze) copyLayout() {
	for i, character := range m.options[gridCells:] {
		p := point{i / m.width, i % m.width}
		*m.cell(p) = 0
		switch character {
		case wallMark:
			*m.cell(p) = 1
		case startMark:
			m.put(agentRow, p)
		case goalMark:
			m.put(goalRow, p)
		}
	}
}

// place puts the agent at or near the top left, and the goal at or near the bottom right.
func (m *maze) place(d *dice) {
	start, goal := point{}, point{m.height - 1, m.width - 1}
	for try := 0; try < tries && m.options[placement] == nearCorners; try++ {
		corner := int(m.options[cornerSize])
		first := point{d.below(corner), d.below(corner)}
		if last := goal.plus(point{-d.below(corner), -d.below(corner)}); first.distance(last) >= int(m.options[minDistance]) {
			start, goal = first, last
			break
		}
	}
	m.put(agentRow, start)
	m.put(goalRow, goal)
}

// scatter draws the obstacles until they leave a path. In a maze so dense that they seldom do, a staircase is kept clear.
func (m *maze) scatter(d *dice) {
	start, goal := m.at(agentRow), m.at(goalRow)
	for try := 0; try <= tries; try++ {
		var kept region
		kept.add(start)
		kept.add(goal)
		for p := start; try == tries && p != goal; kept.add(p) {
			if d.below(p.distance(goal)) < goal.row-p.row {
				p.row++
			} else {
				p.column++
			}
		}

		// Each cell in turn takes its share of the obstacles that are left, which makes every choice of cells as likely.
		cells := m.height * m.width
		obstacles, candidates := int(float32(m.options[density]*float32(cells))+0.5), cells-kept.count()
		for i := range cells {
			p := point{i / m.width, i % m.width}
			if *m.cell(p) = 0; kept.has(p) {
				continue
			}
			if d.below(candidates) < obstacles {
				*m.cell(p), obstacles = 1, obstacles-1
			}
			candidates--
		}
		if m.pathLength() >= 0 {
			return
		}
	}
}

// change flips some cells, and may then move the goal.
func (m *maze) change() {
	d := dice{key: random.Key{uint32(whole(m.state[changeKey], keyRange)), uint32(whole(m.state[changeKey+1], keyRange))}}
	var fixed region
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

// flipOne flips a cell that is not fixed and whose flip leaves a path, and fixes it so that it is not flipped back.
func (m *maze) flipOne(d *dice, fixed *region) {
	for range tries {
		p := point{d.below(m.height), d.below(m.width)}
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

// moveGoal draws evenly from the other cells that the agent can reach.
func (m *maze) moveGoal(d *dice) {
	var reached region
	m.flood(&reached, false)
	reached.remove(m.at(agentRow))
	reached.remove(m.at(goalRow))
	skipped := d.below(reached.count())
	for i := range m.height * m.width {
		if p := (point{i / m.width, i % m.width}); reached.has(p) {
			if skipped--; skipped < 0 {
				m.put(goalRow, p)
				return
			}
		}
	}
}

func (m *maze) awaitChange(d *dice) {
	m.state[untilChange], m.state[changeKey], m.state[changeKey+1] = m.options[changeEvery], float32(d.below(keyRange)), float32(d.below(keyRange))
}

// region is a set of cells, a bit each.
type region [maxSide]uint64

func (r *region) add(p point)      { r[p.row] |= 1 << p.column }
func (r *region) remove(p point)   { r[p.row] &^= 1 << p.column }
func (r *region) has(p point) bool { return r[p.row]>>p.column&1 != 0 }

func (r *region) count() (n int) {
	for _, row := range r {
		n += bits.OnesCount64(row)
	}
	return n
}

// pathLength is the fewest steps from the agent to the goal, or -1.
func (m *maze) pathLength() int {
	var reached region
	return m.flood(&reached, true)
}

// flood spreads from the agent, a step at a time. It returns the steps if it stops at the goal, and otherwise -1.
func (m *maze) flood(reached *region, stopAtGoal bool) int {
	var free region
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
