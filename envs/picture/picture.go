// Package picture is the few shapes in which an environment describes how a state looks. It draws nothing itself.
//
// It is exported only because its neighbours import it, and may change in any release.
package picture

import "math"

// Ink is a shape's part in the picture. Whoever draws it chooses the colours.
type Ink uint8

// The inks.
const (
	Paper  Ink = iota // where there is no shape
	Ground            // floors and hills
	Mark              // a pattern on the ground or the paper
	Solid             // walls, rails and joints
	Body              // what the agent moves
	Limb              // a second part of that, to tell from the first
	Goal
	Inks // how many there are
)

// Point is a place in the environment's own units. Y points up.
type Point struct{ X, Y float64 }

// Toward is the point at a distance from p, at an angle counter-clockwise from straight up.
func (p Point) Toward(angle, distance float64) Point {
	sin, cos := math.Sincos(angle)
	return Point{p.X - distance*sin, p.Y + distance*cos}
}

// Shape is a filled polygon.
type Shape struct {
	Ink     Ink
	Corners []Point
}

// Scene is one state's picture. The camera may move from one state to the next, but its size must stay.
type Scene struct {
	Corner        Point   // the camera's lower left one
	Width, Height float64 // of what the camera sees
	Shapes        []Shape // later ones cover earlier ones
}

// Polygon adds a shape.
func (s *Scene) Polygon(ink Ink, corners ...Point) { s.Shapes = append(s.Shapes, Shape{ink, corners}) }

// Box adds an upright rectangle.
func (s *Scene) Box(ink Ink, left, bottom, right, top float64) {
	s.Polygon(ink, Point{left, bottom}, Point{right, bottom}, Point{right, top}, Point{left, top})
}

// Capsule adds all that is within a radius of a segment.
func (s *Scene) Capsule(ink Ink, from, to Point, radius float64) {
	const sides = 12 // of each end
	heading, corners := math.Atan2(to.Y-from.Y, to.X-from.X), make([]Point, 0, 2*(sides+1))
	for half, end := range []Point{from, to} {
		for i := range sides + 1 {
			corners = append(corners, end.Toward(heading+math.Pi*float64(half*sides+i)/sides, radius))
		}
	}
	s.Polygon(ink, corners...)
}

// Disc adds a filled circle.
func (s *Scene) Disc(ink Ink, center Point, radius float64) { s.Capsule(ink, center, center, radius) }
