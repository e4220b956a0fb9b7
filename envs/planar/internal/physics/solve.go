package physics

import "github.com/rltrain/rltrain/kernels/trace"

// Changing every wrong row at once nearly always settles within a few rounds, but can go round in a circle. Changing only
// the first wrong row (Murty's rule) cannot in exact arithmetic. The last bound is for whatever rounding still allows.
const (
	boldRounds = 6
	MaxRounds  = 64
)

// constraint is rows of a Jacobian J, each with a stiffness D and a goal. Its values exist only where it is violated.
type constraint interface {
	state() rows
	// surpluses is J a - goal for each row, given the accelerations of the coordinates and of the bodies.
	surpluses(coordinates []value, bodies []motion) []value
	// reserve makes room for what apply adds: J'DJ and J'D goal, over the active rows.
	reserve(s *system)
	apply(s *system)
}

// rows is what the solver keeps of a constraint.
type rows struct {
	violated value
	active   []trace.Var
}

func (r rows) state() rows { return r }

// newRows calls describe where the constraint is violated.
func newRows(p *trace.Builder, violated value, count int, describe func()) rows {
	r := rows{violated: violated}
	p.If(violated, func() {
		describe()
		for range count {
			r.active = append(r.active, p.Var(trace.Truth(false)))
		}
	})
	return r
}

// solve finds the accelerations a with (M + J'DJ) a = force + J'D goal, over the rows where J a < goal. They are unique,
// so the guess that it starts from decides only how many rounds it takes.
func (s *stage) solve(constraints []constraint, inertias []inertia, wrenches []wrench, forces []value) {
	p := s.program
	epsilon := map[trace.Type]float64{trace.Float32: 0x1p-23, trace.Float64: 0x1p-52}[p.Precision]
	p.Repeat(MaxRounds, func(round value) {
		// An active row that bears next to no force has a surplus of rounding noise, and could be dropped and taken up
		// again for ever. So it is kept within a slack, which starts at that noise and grows with the rounds.
		changed := s.chooseRows(constraints, round.Above(boldRounds), round.Square().To(p.Precision).Times(100*epsilon))
		p.Break(changed.Not().And(round.Above(0)))

		system := newSystem(p, constraints, inertias, wrenches, forces)
		for _, c := range constraints {
			p.If(c.state().violated, func() { c.apply(system) })
		}
		s.accelerations.set(system.solve(s.pose))
		s.mostRounds.Set(s.mostRounds.Get().Max(round.Plus(1)))
	})
}

// chooseRows makes active the rows that the present accelerations fall short of, and returns whether any changed.
func (s *stage) chooseRows(constraints []constraint, onlyOne value, slack value) value {
	changed, coordinates := s.program.Var(trace.Truth(false)), s.accelerations.get()
	bodies := s.motions(coordinates)
	for _, c := range constraints {
		s.program.If(c.state().violated, func() {
			for i, surplus := range c.surpluses(coordinates, bodies) {
				active := c.state().active[i]
				wanted := surplus.Less(trace.Select(active.Get(), slack, value{}))
				change := wanted.Xor(active.Get()).And(onlyOne.And(changed.Get()).Not())
				active.Set(active.Get().Xor(change))
				changed.Set(changed.Get().Or(change))
			}
		})
	}
	return changed.Get()
}

// system is the linear equations of one round, while constraints are being added to them.
type system struct {
	program   *trace.Builder
	bodies    []variables // as pack lays them out
	couplings map[[2]int]trace.Var
	forces    variables
}

func newSystem(p *trace.Builder, constraints []constraint, inertias []inertia, wrenches []wrench, forces []value) *system {
	s := &system{program: p, couplings: map[[2]int]trace.Var{}, forces: newVariables(p, forces...)}
	for b := range inertias {
		s.bodies = append(s.bodies, newVariables(p, pack(inertias[b], wrenches[b])...))
	}
	for _, c := range constraints {
		c.reserve(s)
	}
	return s
}

func (s *system) reserve(i, j int) {
	if _, exists := s.couplings[[2]int{i, j}]; !exists {
		s.couplings[[2]int{i, j}] = s.program.Var(value{})
	}
}

func (s *system) solve(p *pose) []value {
	inertias, wrenches := make([]inertia, len(s.bodies)), make([]wrench, len(s.bodies))
	for b, body := range s.bodies {
		inertias[b], wrenches[b] = unpack(body.get())
	}
	m := p.massMatrix(inertias)
	for i, row := range m {
		for j := range row {
			if coupling, exists := s.couplings[[2]int{i, j}]; exists {
				row[j] = row[j].Add(coupling.Get())
			}
		}
	}
	return m.solve(addScaled(p.forces(wrenches), trace.Const(1), s.forces.get()))
}

func pack(i inertia, w wrench) []value {
	return []value{i.turning.torque, i.turning.force.x, i.turning.force.z, i.xx, i.xz, i.zz, w.torque, w.force.x, w.force.z}
}

func unpack(v []value) (inertia, wrench) {
	return inertia{wrench{v[0], vector{v[1], v[2]}}, v[3], v[4], v[5]}, wrench{v[6], vector{v[7], v[8]}}
}
