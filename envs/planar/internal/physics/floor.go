package physics

import "github.com/rltrain/rltrain/kernels/trace"

// floorContact is a capsule's end sphere against the floor. Of the four edges of MuJoCo's friction pyramid, two lie in
// the plane. The other two look from it like the normal, so they are one row that counts twice.
type floorContact struct {
	rows
	body      int
	friction  float64
	point     vector // from the body's hinge
	stiffness value  // of each edge
	goal      vector // the point's acceleration that would satisfy every edge
}

func (s *stage) floorContacts() (contacts []constraint) {
	for b, body := range s.Bodies {
		for _, capsule := range body.Capsules {
			for _, end := range capsule.ends() {
				contacts = append(contacts, s.floorContact(b, capsule, end))
			}
		}
	}
	return contacts
}

func (s *stage) floorContact(b int, capsule Capsule, end Point) constraint {
	f, mu := s.frames[b], max(capsule.Friction, s.FloorFriction)
	center := f.turned(end)
	distance := f.position.z.Add(center.z).Plus(-capsule.Radius)
	c := &floorContact{body: b, friction: mu}
	c.rows = newRows(s.program, distance.Below(2*s.Margin), 3, func() {
		c.point = vector{center.x, center.z.Plus(-capsule.Radius).Sub(distance.Times(0.5))} // halfway to the floor
		soft := s.Contact.soften(distance.Plus(-2*s.Margin), 2*mu*mu*(1+mu*mu)*s.weights.body[b])
		velocity := s.velocities[b].at(c.point)
		c.stiffness, c.goal = soft.stiffness, vector{velocity.x.Times(-soft.damping), soft.goal(velocity.z)}
	})
	return c
}

func (c *floorContact) surpluses(_ []value, accelerations []motion) []value {
	surplus := accelerations[c.body].at(c.point).sub(c.goal)
	sideways := surplus.x.Times(c.friction)
	return []value{surplus.z.Add(sideways), surplus.z.Sub(sideways), surplus.z}
}

func (c *floorContact) reserve(*system) {}

func (c *floorContact) apply(s *system) {
	stiffness := func(row int) value { return trace.Select(c.active[row].Get(), c.stiffness, value{}) }
	forward, backward, normal := stiffness(0), stiffness(1), stiffness(2)
	resistance := inertia{
		xx: forward.Add(backward).Times(c.friction * c.friction),
		xz: forward.Sub(backward).Times(c.friction),
		zz: forward.Add(backward).Add(normal.Times(2)),
	}
	s.bodies[c.body].add(pack(resistance.from(c.point), wrench{force: resistance.force(c.goal)}.from(c.point))...)
}
