package physics

import "math"

// Bone is a capsule where it is in the world.
type Bone struct {
	Ends   [2]Point
	Radius float64
	Branch int // 0 on the root, 1 on or below its first child, 2 on or below its second
}

// Outline places every capsule at the coordinates q, the root's first. It is pose for numbers that are known.
func (r *Robot) Outline(q []float32) []Bone {
	type placed struct {
		hinge  Point
		angle  float64
		branch int
	}
	at := func(body placed, p Point) Point {
		sin, cos := math.Sincos(body.angle)
		return Point{body.hinge.X + cos*p.X - sin*p.Z, body.hinge.Z + sin*p.X + cos*p.Z}
	}
	var bones []Bone
	bodies, branches := make([]placed, len(r.Bodies)), 0
	for b, body := range r.Bodies {
		own := placed{hinge: Point{float64(q[rootX]), float64(q[rootZ]) + r.Height - r.ReferenceZ}}
		if parent := bodies[body.Parent]; b > 0 {
			own = placed{at(parent, body.At), parent.angle, parent.branch}
			if body.Parent == 0 {
				branches++
				own.branch = branches
			}
		}
		own.angle += float64(q[firstHinge+b]) * body.Hinge.direction()
		bodies[b] = own
		for _, c := range body.Capsules {
			ends := c.ends()
			bones = append(bones, Bone{[2]Point{at(own, ends[0]), at(own, ends[1])}, c.Radius, own.branch})
		}
	}
	return bones
}
