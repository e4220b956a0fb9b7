package physics

import "github.com/rltrain/rltrain/kernels/trace"

type value = trace.Value

// vector is in the world's axes.
type vector struct{ x, z value }

func (a vector) add(b vector) vector  { return vector{a.x.Add(b.x), a.z.Add(b.z)} }
func (a vector) sub(b vector) vector  { return vector{a.x.Sub(b.x), a.z.Sub(b.z)} }
func (a vector) scale(k value) vector { return vector{a.x.Mul(k), a.z.Mul(k)} }
func (a vector) times(k float64) vector {
	return a.scale(trace.Const(k))
}
func (a vector) dot(b vector) value   { return a.x.Mul(b.x).Add(a.z.Mul(b.z)) }
func (a vector) cross(b vector) value { return a.swing().dot(b) }

// swing is the velocity of the vector's tip when it turns at a unit rate.
func (a vector) swing() vector { return vector{a.z.Neg(), a.x} }

// The three types below describe a body at one point, which is its hinge unless a comment says otherwise. A common origin
// would spare moving them from child to parent, but would lose a foot's inertia in float32's rounding.

// motion is a velocity, or an acceleration less its centripetal part.
type motion struct {
	spin   value
	linear vector
}

// at is the motion of the point that an arm leads to.
func (m motion) at(arm vector) vector { return m.linear.add(arm.swing().scale(m.spin)) }

type wrench struct {
	torque value
	force  vector
}

func (w wrench) add(more wrench) wrench {
	return wrench{w.torque.Add(more.torque), w.force.add(more.force)}
}

// from is the wrench as felt at the start of an arm, when it acts at the end.
func (w wrench) from(arm vector) wrench { return wrench{w.torque.Add(arm.cross(w.force)), w.force} }

// inertia is the symmetric matrix that turns an acceleration into the wrench that it takes. A contact resists
// acceleration as mass does, but in some directions more than in others, so it adds to a body's inertia.
type inertia struct {
	turning    wrench // for a unit spin
	xx, xz, zz value
}

func (i inertia) add(more inertia) inertia {
	return inertia{i.turning.add(more.turning), i.xx.Add(more.xx), i.xz.Add(more.xz), i.zz.Add(more.zz)}
}

// force is what a linear acceleration takes.
func (i inertia) force(a vector) vector {
	return vector{vector{i.xx, i.xz}.dot(a), vector{i.xz, i.zz}.dot(a)}
}

// from is the inertia as felt at the start of an arm, when it lies at the end.
func (i inertia) from(arm vector) inertia {
	swung := wrench{arm.cross(i.turning.force), i.force(arm.swing())}
	i.turning = i.turning.add(swung).from(arm)
	return i
}
