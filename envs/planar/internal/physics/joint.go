package physics

import "github.com/rltrain/rltrain/kernels/trace"

// jointRow is a constraint of one row that acts on the hinges directly: a limit, or a contact between two bodies.
type jointRow struct {
	rows
	jacobian        []value
	stiffness, goal value
}

// jointRow calls describe where the constraint is violated.
func (s *stage) jointRow(violated value, describe func(jacobian []value) softness) constraint {
	c := &jointRow{jacobian: make([]value, s.Coordinates())}
	c.rows = newRows(s.program, violated, 1, func() {
		soft := describe(c.jacobian)
		c.stiffness, c.goal = soft.stiffness, soft.goal(dot(c.jacobian, s.v))
	})
	return c
}

func (c *jointRow) surpluses(accelerations []value, _ []motion) []value {
	return []value{dot(c.jacobian, accelerations).Sub(c.goal)}
}

// entries visits the part of the lower triangle of J'J that is not always zero.
func (c *jointRow) entries(visit func(i, j int)) {
	for i := range c.jacobian {
		for j := range i + 1 {
			if !c.jacobian[i].IsZero() && !c.jacobian[j].IsZero() {
				visit(i, j)
			}
		}
	}
}

func (c *jointRow) reserve(s *system) { c.entries(s.reserve) }

func (c *jointRow) apply(s *system) {
	stiffness := trace.Select(c.active[0].Get(), c.stiffness, value{})
	c.entries(func(i, j int) { s.couplings[[2]int{i, j}].Add(c.jacobian[i].Mul(stiffness).Mul(c.jacobian[j])) })
	for i, entry := range c.jacobian {
		s.forces[i].Add(entry.Mul(stiffness).Mul(c.goal))
	}
}

func (s *stage) limits() (limits []constraint) {
	for b := 1; b < len(s.Bodies); b++ {
		hinge, angle := s.Bodies[b].Hinge, s.q[firstHinge+b]
		if hinge.Low == hinge.High {
			continue
		}
		under := angle.Below(hinge.Low)
		limits = append(limits, s.jointRow(under.Or(angle.Above(hinge.High)), func(jacobian []value) softness {
			jacobian[firstHinge+b] = trace.Select(under, trace.Const(1), trace.Const(-1))
			return s.Limit.soften(trace.Select(under, angle.Plus(-hinge.Low), angle.Neg().Plus(hinge.High)), s.weights.hinge[b])
		}))
	}
	return limits
}

func (s *stage) selfContacts() (contacts []constraint) {
	for b, body := range s.Bodies {
		for a, other := range s.Bodies[:b] {
			if !s.SelfContact || a == body.Parent {
				continue
			}
			for _, first := range other.Capsules {
				for _, second := range body.Capsules {
					contacts = append(contacts, s.selfContact(a, first, b, second))
				}
			}
		}
	}
	return contacts
}

// selfContact does nothing where the capsules' cores cross or touch, since MuJoCo's normal then points out of the plane,
// unless its rounding gives an arbitrary one. Capsules that are exactly parallel have one contact, where MuJoCo has two.
func (s *stage) selfContact(a int, first Capsule, b int, second Capsule) constraint {
	from, to, crossed := closestPoints(s.segment(a, first), s.segment(b, second))
	gap, reach := to.sub(from), first.Radius+second.Radius+2*s.Margin
	squared := gap.dot(gap)
	return s.jointRow(squared.Below(reach*reach).And(squared.Above(1e-30)).And(crossed.Not()), func(jacobian []value) softness {
		distance := squared.Sqrt()
		normal := gap.scale(trace.Const(1).Div(distance))
		for h, body := range s.Bodies {
			lever := from.sub(s.frames[h].position).cross(normal).Times(body.Hinge.direction())
			switch movesFirst, movesSecond := s.carries(h, a), s.carries(h, b); {
			case movesSecond && !movesFirst:
				jacobian[firstHinge+h] = lever
			case movesFirst && !movesSecond:
				jacobian[firstHinge+h] = lever.Neg()
			}
		}
		return s.Contact.soften(distance.Plus(-reach), s.weights.body[a]+s.weights.body[b])
	})
}

// segment is a capsule's core.
type segment struct {
	center, half vector
	halfLength   float64
}

func (p *pose) segment(b int, c Capsule) segment {
	f := p.frames[b]
	return segment{f.position.add(f.turned(c.Center)), f.turned(c.half()), c.HalfLength}
}

// at is the point so far from the centre, where the ends are -1 and 1, or the end that it would pass.
func (s segment) at(t value) vector {
	return s.center.add(s.half.scale(t.Clip(trace.Const(-1), trace.Const(1))))
}

func (s segment) nearest(to vector) vector {
	return s.at(to.sub(s.center).dot(s.half).Times(1 / (s.halfLength * s.halfLength)))
}

// closestPoints starts from where the lines cross, or from any point if they are parallel.
func closestPoints(a, b segment) (onA, onB vector, crossed value) {
	sine, between := a.half.cross(b.half), b.center.sub(a.center)
	alongA, alongB := between.cross(b.half), between.cross(a.half) // the crossing on each, times the sine
	onB = b.nearest(a.at(alongA.Div(trace.Select(sine.Square().Above(0), sine, trace.Const(1)))))
	return a.nearest(onB), onB, alongA.Square().Less(sine.Square()).And(alongB.Square().Less(sine.Square()))
}
