package physics

import "math"

// Robot is a tree of bodies in the x-z plane, above a floor at z = 0. Units are metres, kilograms, seconds and radians.
// Its coordinates are the root's x and z, and then each body's hinge angle, the root's first. Every hinge but the root's
// has a motor, and may have limits. In the reference pose all angles are 0, and all bodies' axes are the world's.
type Robot struct {
	Integrator Integrator
	TimeStep   float64
	FrameSkip  int // time steps for each action

	// In the reference pose, the root's hinge is at Height, and its z coordinate reads ReferenceZ.
	Height, ReferenceZ float64
	TotalMass          float64 // that the bodies are scaled to; 0 leaves them at the density of water
	Bodies             []Body  // parents first

	FloorFriction  float64
	Margin         float64 // of each capsule and of the floor; a contact begins at the sum of two
	Contact, Limit Impedance
	SelfContact    bool // whether capsules collide, without friction, unless they are of parent and child
}

// Integrator is one of MuJoCo's.
type Integrator int

// The integrators.
const (
	Euler Integrator = iota
	RK4
)

// Impedance is MuJoCo's solimp: how hard a constraint is, from Low at its first touch to High at a depth of Width.
type Impedance struct{ Low, High, Width float64 }

// Point is a place on a body, from its hinge.
type Point struct{ X, Z float64 }

// Body is capsules that turn together on a hinge.
type Body struct {
	Parent   int
	At       Point // where the hinge is on the parent
	Hinge    Hinge
	Capsules []Capsule
}

// Hinge is a joint and its motor.
type Hinge struct {
	Axis                         float64 // 1 for +y, or -1
	Low, High                    float64 // both 0 for no limits
	Gear                         float64
	Stiffness, Damping, Armature float64
}

// Capsule is a segment with a radius. It points along z, turned by Angle about +y.
type Capsule struct {
	Center                    Point
	Angle, HalfLength, Radius float64
	Friction                  float64
}

// The coordinates before the first hinge's.
const (
	rootX = iota
	rootZ
	firstHinge
)

// Coordinates is how many the robot has.
func (r *Robot) Coordinates() int { return firstHinge + len(r.Bodies) }

// direction is the way that a positive angle turns, where positive is from x towards z. About +y that is the other way.
func (h Hinge) direction() float64 { return -h.Axis }

// half is from the centre to one end.
func (c Capsule) half() Point {
	sin, cos := math.Sincos(c.Angle)
	if math.Abs(cos) < 1e-15 { // a right angle, whose rounded cosine would cost the traced step its products
		cos = 0
	}
	return Point{c.HalfLength * sin, c.HalfLength * cos}
}

func (c Capsule) ends() [2]Point {
	half := c.half()
	return [2]Point{{c.Center.X + half.X, c.Center.Z + half.Z}, {c.Center.X - half.X, c.Center.Z - half.Z}}
}

// mass is how a body's mass is spread.
type mass struct {
	total   float64
	center  Point
	inertia float64 // about the hinge
}

func (r *Robot) masses() []mass {
	const density = 1000
	masses, sum := make([]mass, len(r.Bodies)), 0.0
	for b, body := range r.Bodies {
		m := &masses[b]
		for _, c := range body.Capsules {
			length, area := 2*c.HalfLength, math.Pi*c.Radius*c.Radius
			cylinder, caps := density*area*length, density*area*c.Radius*4/3
			m.inertia += cylinder*(3*c.Radius*c.Radius+length*length)/12 +
				caps*(2*c.Radius*c.Radius/5+length*length/4+3*length*c.Radius/8) +
				(cylinder+caps)*(c.Center.X*c.Center.X+c.Center.Z*c.Center.Z)
			m.total += cylinder + caps
			m.center = Point{m.center.X + (cylinder+caps)*c.Center.X, m.center.Z + (cylinder+caps)*c.Center.Z}
		}
		m.center = Point{m.center.X / m.total, m.center.Z / m.total}
		sum += m.total
	}
	if r.TotalMass > 0 {
		for b := range masses {
			masses[b].total *= r.TotalMass / sum
			masses[b].inertia *= r.TotalMass / sum
		}
	}
	return masses
}

// carries is whether turning one body's hinge moves the other.
func (r *Robot) carries(carrier, body int) bool {
	for body > carrier {
		body = r.Bodies[body].Parent
	}
	return body == carrier
}
