package maze

import (
	"github.com/rltrain/rltrain/envs/task"
	"github.com/rltrain/rltrain/kernels/trace"
)

// simulator holds the options that are constants of its trace. Any two that differ also differ in Shape.
type simulator struct {
	height, width int
	view, radius  int  // of the observation
	laidOut       bool // whether the options end with a first state
}

func (s simulator) Shape() task.Shape {
	side := 2*s.radius + 1
	shape := task.Shape{
		State: firstCell + s.height*s.width, Control: 1, Options: firstState, Variant: s.width,
		Observation: [...]int{positionView: 2, localView: 2 + len(moves), windowView: 4 + side*side}[s.view],
	}
	if s.laidOut {
		shape.Options += shape.State
	}
	return shape
}

func (s simulator) Reset(b *trace.Builder, state trace.Array, env task.Env) {
	m := maze{s, b, state, env.Options}
	d := m.dice(env.Key)
	if s.laidOut {
		state.Copy(env.Options.Slice(firstState, state.Len()))
	} else {
		m.place(d)
		m.scatter(d)
	}
	m.awaitChange(d)
}

func (s simulator) Step(b *trace.Builder, state, control trace.Array, env task.Env) (reward, terminated trace.Value) {
	m := maze{s, b, state, env.Options}
	action, move := index(control.At(0), len(moves)), fixed(moves[0])
	for i := 1; i < len(moves); i++ {
		chosen, other := action.Equal(trace.Integer(i)), fixed(moves[i])
		move = point{trace.Select(chosen, other.row, move.row), trace.Select(chosen, other.column, move.column)}
	}
	from, goal := m.at(agentRow), m.at(goalRow)
	to := from.plus(move)
	collided, left := m.wall(to), to.distance(goal)
	arrived := collided.Not().And(left.Below(1))
	b.If(collided.Not(), func() { m.put(agentRow, to) })

	b.If(arrived.Not().And(env.Options.At(changeEvery).Above(0)), func() {
		wait := state.At(untilChange).Plus(-1)
		state.Set(untilChange, wait)
		b.If(wait.Above(0).Not(), m.change)
	})

	progress := from.distance(goal).Sub(left).To(trace.Float32)
	reward = env.Options.At(stepReward).Add(env.Options.At(progressReward).Mul(progress))
	return trace.Select(collided, env.Options.At(collisionReward), trace.Select(arrived, env.Options.At(goalReward), reward)), arrived
}

func (s simulator) Observe(b *trace.Builder, observation, state trace.Array, env task.Env) {
	m := maze{s, b, state, env.Options}
	float := func(v trace.Value) trace.Value { return v.To(trace.Float32) }
	agent := m.at(agentRow)
	if s.view == positionView {
		observation.SetValues(float(agent.row), float(agent.column))
		return
	}
	way := m.at(goalRow).minus(agent)
	sign := func(v trace.Value) trace.Value { return float(v.Clip(trace.Const(-1), trace.Const(1))) }
	observation.SetValues(sign(way.row), sign(way.column))
	if s.view == localView {
		for i, move := range moves {
			observation.Set(2+i, float(m.wall(agent.plus(fixed(move)))))
		}
		return
	}
	observation.Set(2, float(way.row).Div(trace.Const(float64(s.height))))
	observation.Set(3, float(way.column).Div(trace.Const(float64(s.width))))
	corner, side := agent.minus(fixed(cell{s.radius, s.radius})), trace.Integer(2*s.radius+1)
	b.Each(observation.Len()-4, func(i trace.Value) {
		observation.Store(i.Plus(4), float(m.wall(corner.plus(point{i.Div(side), i.Rem(side)}))))
	})
}

// point is a cell in a trace.
type point struct{ row, column trace.Value }

func fixed(c cell) point { return point{trace.Integer(c.row), trace.Integer(c.column)} }

func (p point) plus(q point) point  { return point{p.row.Add(q.row), p.column.Add(q.column)} }
func (p point) minus(q point) point { return point{p.row.Sub(q.row), p.column.Sub(q.column)} }

func (p point) distance(q point) trace.Value {
	way := p.minus(q)
	return way.row.Abs().Add(way.column.Abs())
}

// index is whole, in a trace.
func index(x trace.Value, count int) trace.Value {
	return x.To(trace.Int32).Clip(trace.Integer(0), trace.Integer(count-1))
}

// maze is one environment's numbers, in a trace.
type maze struct {
	simulator
	b              *trace.Builder
	state, options trace.Array
}

// option reads one that is whole.
func (m maze) option(which int) trace.Value { return m.options.At(which).To(trace.Int32) }

// at reads agentRow or goalRow, with the column after it.
func (m maze) at(row int) point {
	return point{index(m.state.At(row), m.height), index(m.state.At(row+1), m.width)}
}

func (m maze) put(row int, p point) {
	m.state.Slice(row, 2).SetValues(p.row.To(trace.Float32), p.column.To(trace.Float32))
}

// number is where the state has a cell.
func (m maze) number(p point) trace.Value {
	return p.row.Times(float64(m.width)).Add(p.column).Plus(firstCell)
}

// wall is whether a move there would be a collision.
func (m maze) wall(p point) trace.Value {
	outside := func(x trace.Value, count int) trace.Value { return x.Below(0).Or(x.Above(float64(count - 1))) }
	return outside(p.row, m.height).Or(outside(p.column, m.width)).Or(m.state.Load(m.number(p)).To(trace.Bool))
}
