package maze

import "github.com/rltrain/rltrain/kernels/trace"

// tries bounds every loop that draws until it gets what it needs.
const tries = 64

// dice are the numbers of one key, in turn.
type dice struct {
	key   trace.Key
	drawn trace.Var
}

func (m maze) dice(key trace.Key) dice { return dice{key, m.b.Var(trace.Integer(0))} }

func (d dice) word() trace.Value {
	d.drawn.Add(trace.Integer(1))
	return d.key.At(d.drawn.Get(), trace.Integer(0))[0]
}

// below is word * n / 2^32, for an n under 2^16. The word is taken by halves, so that no product overflows.
func (d dice) below(n trace.Value) trace.Value {
	word, half := d.word(), trace.Integer(16)
	return word.ShiftRight(half).Mul(n).Add(word.And(trace.Integer(0xffff)).Mul(n).ShiftRight(half)).ShiftRight(half)
}

// belowKeyRange gives a float.
func (d dice) belowKeyRange() trace.Value {
	return d.word().ShiftRight(trace.Integer(wordBits - keyBits)).To(trace.Float32)
}

func (d dice) cell(height, width trace.Value) point { return point{d.below(height), d.below(width)} }

// place puts the agent at or near the top left, and the goal at or near the bottom right.
func (m maze) place(d dice) {
	far := fixed(cell{m.height - 1, m.width - 1})
	m.put(agentRow, fixed(cell{}))
	m.put(goalRow, far)
	m.b.If(m.option(placement).Equal(trace.Const(nearCorners)), func() {
		corner := m.option(cornerSize)
		m.b.Repeat(tries, func(trace.Value) {
			start, goal := d.cell(corner, corner), far.minus(d.cell(corner, corner))
			apart := m.option(minDistance).LessEqual(start.distance(goal))
			m.b.If(apart, func() {
				m.put(agentRow, start)
				m.put(goalRow, goal)
			})
			m.b.Break(apart)
		})
	})
}

// scatter draws the obstacles until they leave a path. In a maze so dense that they seldom do, a staircase is kept clear.
func (m maze) scatter(d dice) {
	start, goal, cells := m.at(agentRow), m.at(goalRow), m.height*m.width
	m.b.Repeat(tries+1, func(try trace.Value) {
		kept := m.emptyRegion()
		kept.add(start)
		kept.add(goal)
		m.b.If(try.Equal(trace.Const(tries)), func() { m.addStaircase(d, kept, start, goal) })

		// Each cell in turn takes its share of the obstacles that are left, which makes every choice of cells as likely.
		obstacles := m.b.Var(m.options.At(density).Times(float64(cells)).Plus(0.5).To(trace.Int32))
		candidates := m.b.Var(trace.Integer(cells).Sub(kept.count()))
		m.eachCell(func(p point) {
			wall := m.b.Var(trace.Truth(false))
			m.b.If(kept.has(p).Not(), func() {
				wall.Set(d.below(candidates.Get()).Less(obstacles.Get()))
				obstacles.Add(wall.Get().To(trace.Int32).Neg())
				candidates.Add(trace.Integer(-1))
			})
			m.setWall(p, wall.Get())
		})
		length := m.pathLength(start, goal)
		m.state.Set(shortestPath, length.To(trace.Float32))
		m.b.Break(length.Above(-1))
	})
}

func (m maze) addStaircase(d dice, to region, start, goal point) {
	rows := m.b.Var(start.row)
	m.b.Repeat(m.height+m.width, func(step trace.Value) {
		left := start.distance(goal).Sub(step)
		m.b.Break(left.Below(1))
		rows.Add(d.below(left).Less(goal.row.Sub(rows.Get())).To(trace.Int32))
		to.add(point{rows.Get(), start.column.Add(step.Plus(1)).Sub(rows.Get().Sub(start.row))})
	})
}

// change flips some cells, and may then move the goal.
func (m maze) change() {
	d := m.dice(trace.Key{index(m.state.At(changeKey), keyRange), index(m.state.At(changeKey+1), keyRange)})
	agent, goal := m.at(agentRow), m.at(goalRow)
	free, settled := m.freeCells(), m.emptyRegion()
	settled.add(agent)
	settled.add(goal)

	least := m.option(minFlips)
	flips := least.Add(d.below(m.option(maxFlips).Sub(least).Plus(1)))
	m.b.Repeat(maxSide, func(flip trace.Value) {
		m.b.Break(flips.LessEqual(flip))
		m.flipOne(d, free, settled, agent, goal)
	})
	m.b.If(d.belowKeyRange().Less(m.options.At(goalMoveProbability).Times(keyRange)), func() { m.moveGoal(d, free, agent, goal) })
	m.awaitChange(d)
}

// flipOne flips a cell that is not settled and whose flip leaves a path, and settles it so that it is not flipped back.
func (m maze) flipOne(d dice, free, settled region, agent, goal point) {
	m.b.Repeat(tries, func(trace.Value) {
		p := d.cell(trace.Integer(m.height), trace.Integer(m.width))
		flipped := m.b.Var(settled.has(p).Not())
		m.b.If(flipped.Get(), func() {
			wasFree := free.has(p)
			m.b.If(wasFree, func() {
				free.remove(p)
				flipped.Set(m.connected(free, agent, goal))
			})
			wall := wasFree.And(flipped.Get())
			m.setWall(p, wall)
			free.set(p, wall.Not())
			settled.set(p, flipped.Get())
		})
		m.b.Break(flipped.Get())
	})
}

// moveGoal draws evenly from the other cells that the agent can reach.
func (m maze) moveGoal(d dice, free region, agent, goal point) {
	reached := m.emptyRegion()
	reached.add(agent)
	m.b.Repeat(m.height*m.width, func(trace.Value) { m.b.Break(reached.flood(free).Not()) })
	reached.remove(agent)
	reached.remove(goal)
	count := reached.count()
	skipped := d.below(count)
	m.b.If(count.Above(0), func() { m.put(goalRow, reached.nth(skipped)) })
}

func (m maze) awaitChange(d dice) {
	m.state.Slice(untilChange, 3).SetValues(m.options.At(changeEvery), d.belowKeyRange(), d.belowKeyRange())
}

// pathLength is the fewest steps from one cell to another, or -1.
func (m maze) pathLength(from, to point) trace.Value {
	free, reached, length := m.freeCells(), m.emptyRegion(), m.b.Var(trace.Integer(-1))
	reached.add(from)
	m.b.Repeat(m.height*m.width, func(steps trace.Value) {
		arrived := reached.has(to)
		length.Set(trace.Select(arrived, steps, trace.Integer(-1)))
		m.b.Break(arrived)
		m.b.Break(reached.spread(free).Not())
	})
	return length.Get()
}

func (m maze) connected(free region, from, to point) trace.Value {
	reached := m.emptyRegion()
	reached.add(from)
	m.b.Repeat(m.height*m.width, func(trace.Value) { m.b.Break(reached.flood(free).Not().Or(reached.has(to))) })
	return reached.has(to)
}

func (m maze) setWall(p point, wall trace.Value) { m.state.Store(m.number(p), wall.To(trace.Float32)) }

func (m maze) eachCell(visit func(point)) {
	m.b.Repeat(m.height, func(row trace.Value) {
		m.b.Repeat(m.width, func(column trace.Value) { visit(point{row, column}) })
	})
}
