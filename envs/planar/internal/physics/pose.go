package physics

import (
	"slices"

	"github.com/rltrain/rltrain/kernels/trace"
)

const gravity = 9.81

// pose is where a robot's bodies are. The root's x has no part in it, so the step is as exact far from the origin as near.
type pose struct {
	*Robot
	q      []value
	frames []frame
}

// frame is where one body is.
type frame struct {
	angle, sin, cos value
	arm             vector // from its parent's hinge to its own
	position        vector // of its hinge, from the floor under the root's
}

// turned is a point of the body, from its hinge.
func (f frame) turned(p Point) vector {
	along := vector{f.cos, f.sin}
	return along.times(p.X).add(along.swing().times(p.Z))
}

func (r *Robot) pose(q []value) *pose {
	p := &pose{r, q, make([]frame, len(r.Bodies))}
	for b, body := range r.Bodies {
		f := frame{angle: q[firstHinge+b].Times(body.Hinge.direction()), position: vector{z: q[rootZ].Plus(r.Height - r.ReferenceZ)}}
		if parent := p.frames[body.Parent]; b > 0 {
			f.angle, f.arm = parent.angle.Add(f.angle), parent.turned(body.At)
			f.position = parent.position.add(f.arm)
		}
		f.sin, f.cos = f.angle.SinCos()
		p.frames[b] = f
	}
	return p
}

// motions applies every body's Jacobian to the coordinates' velocities or accelerations.
func (p *pose) motions(rates []value) []motion {
	motions := make([]motion, len(p.Bodies))
	for b, body := range p.Bodies {
		carrier := motion{linear: vector{rates[rootX], rates[rootZ]}}
		if b > 0 {
			carrier = motions[body.Parent]
		}
		motions[b] = motion{carrier.spin.Add(rates[firstHinge+b].Times(body.Hinge.direction())), carrier.at(p.frames[b].arm)}
	}
	return motions
}

// inertias is each body's own.
func (p *pose) inertias() []inertia {
	var inertias []inertia
	for b, m := range p.masses() {
		total := trace.Const(m.total)
		turning := wrench{trace.Const(m.inertia), p.frames[b].turned(m.center).swing().scale(total)}
		inertias = append(inertias, inertia{turning: turning, xx: total, zz: total})
	}
	return inertias
}

// weightAndBias is gravity and the centrifugal forces on each body.
func (p *pose) weightAndBias(velocities []motion) []wrench {
	var pulls []vector // the force on a unit mass at each hinge
	var wrenches []wrench
	for b, m := range p.masses() {
		pull := vector{z: trace.Const(-gravity)}
		if parent := p.Bodies[b].Parent; b > 0 {
			pull = pulls[parent].add(p.frames[b].arm.scale(velocities[parent].spin.Square()))
		}
		moment := p.frames[b].turned(m.center).times(m.total)
		pulls = append(pulls, pull)
		wrenches = append(wrenches, wrench{moment.cross(pull), pull.times(m.total).add(moment.scale(velocities[b].spin.Square()))})
	}
	return wrenches
}

// hingeForces is the motors, the springs and the damping.
func (p *pose) hingeForces(v, controls []value) []value {
	forces := make([]value, p.Coordinates())
	for b, control := range slices.Concat([]value{{}}, controls) { // the root has no motor
		hinge, c := p.Bodies[b].Hinge, firstHinge+b
		forces[c] = control.Times(hinge.Gear).Sub(p.q[c].Times(hinge.Stiffness)).Sub(v[c].Times(hinge.Damping))
	}
	return forces
}

// forces turns a wrench on each body into a force on each coordinate.
func (p *pose) forces(wrenches []wrench) []value {
	carried, forces := slices.Clone(wrenches), make([]value, p.Coordinates())
	for b, body := range slices.Backward(p.Bodies) {
		forces[firstHinge+b] = carried[b].torque.Times(body.Hinge.direction())
		if b > 0 {
			carried[body.Parent] = carried[body.Parent].add(carried[b].from(p.frames[b].arm))
		}
	}
	forces[rootX], forces[rootZ] = carried[0].force.x, carried[0].force.z
	return forces
}

// massMatrix is that of bodies with the given inertias, with the armature: the composite rigid body algorithm.
func (p *pose) massMatrix(inertias []inertia) matrix {
	carried, m := slices.Clone(inertias), newMatrix(p.Coordinates())
	for b, body := range slices.Backward(p.Bodies) {
		row, reaction, direction := m[firstHinge+b], carried[b].turning, body.Hinge.direction()
		row[rootX], row[rootZ] = reaction.force.x.Times(direction), reaction.force.z.Times(direction)
		row[firstHinge+b] = reaction.torque.Plus(body.Hinge.Armature)
		for above := b; above > 0; {
			reaction, above = reaction.from(p.frames[above].arm), p.Bodies[above].Parent
			row[firstHinge+above] = reaction.torque.Times(direction * p.Bodies[above].Hinge.direction())
		}
		if b > 0 {
			carried[body.Parent] = carried[body.Parent].add(carried[b].from(p.frames[b].arm))
		}
	}
	m[rootX][rootX], m[rootZ][rootX], m[rootZ][rootZ] = carried[0].xx, carried[0].xz, carried[0].zz
	return m
}
