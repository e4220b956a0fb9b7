package classic

import (
	"math"

	"github.com/rltrain/rltrain/envs/picture"
)

func (cartPole) draw(state, _ []float32) picture.Scene {
	x, angle := float64(state[0]), float64(state[2])
	s := picture.Scene{Corner: picture.Point{X: -3, Y: -0.6}, Width: 6, Height: 2.2}
	s.Box(picture.Ground, -3, -0.6, 3, -0.2)
	for _, post := range []float64{-cartPoleMaxX, cartPoleMaxX} {
		s.Box(picture.Solid, post-0.025, -0.4, post+0.025, -0.2)
	}
	s.Box(picture.Body, x-0.3, -0.125, x+0.3, 0.125)
	s.Disc(picture.Solid, picture.Point{X: x - 0.18, Y: -0.125}, 0.075)
	s.Disc(picture.Solid, picture.Point{X: x + 0.18, Y: -0.125}, 0.075)
	link(&s, picture.Limb, picture.Point{X: x, Y: 0.1}, -angle, 0.05) // a positive angle leans to the right
	return s
}

func (acrobot) draw(state, _ []float32) picture.Scene {
	s := picture.Scene{Corner: picture.Point{X: -2.25, Y: -2.25}, Width: 4.5, Height: 4.5}
	s.Box(picture.Goal, -2.25, 0.985, 2.25, 1.015)
	first := math.Pi + float64(state[0])
	elbow := link(&s, picture.Body, picture.Point{}, first, 0.1)
	link(&s, picture.Limb, elbow, first+float64(state[1]), 0.1)
	return s
}

func (pendulum) draw(state, _ []float32) picture.Scene {
	s := picture.Scene{Corner: picture.Point{X: -1.25, Y: -1.25}, Width: 2.5, Height: 2.5}
	s.Polygon(picture.Goal, picture.Point{Y: 1.11}, picture.Point{X: 0.06, Y: 1.21}, picture.Point{X: -0.06, Y: 1.21})
	link(&s, picture.Body, picture.Point{}, float64(state[0]), 0.08)
	return s
}

// link adds a rod of length 1 with its pivot, and returns its tip.
func link(s *picture.Scene, ink picture.Ink, pivot picture.Point, angle, radius float64) picture.Point {
	tip := pivot.Toward(angle, 1)
	s.Capsule(ink, pivot, tip, radius)
	s.Disc(picture.Solid, pivot, radius/2)
	return tip
}

func (mountainCar) draw(state, _ []float32) picture.Scene {
	return drawValley(float64(state[0]), mountainCarGoal)
}

func (mountainCarContinuous) draw(state, _ []float32) picture.Scene {
	return drawValley(float64(state[0]), mountainCarContinuousGoal)
}

// drawValley gives the hill the height that Gymnasium draws it with.
func drawValley(x, goal float64) picture.Scene {
	const left, width, pieces = -1.3, 2, 80
	hill := func(x float64) picture.Point { return picture.Point{X: x, Y: 0.45*math.Sin(3*x) + 0.55} }
	s := picture.Scene{Corner: picture.Point{X: left}, Width: width, Height: 1.25}
	outline := []picture.Point{{X: left + width}, {X: left}}
	for i := range pieces + 1 {
		outline = append(outline, hill(left+width*float64(i)/pieces))
	}
	s.Polygon(picture.Ground, outline...)

	foot := hill(goal)
	top := foot.Toward(0, 0.2)
	s.Polygon(picture.Goal, top, picture.Point{X: goal + 0.11, Y: top.Y - 0.035}, top.Toward(0, -0.07))
	s.Capsule(picture.Solid, foot, top, 0.005)

	tilt := math.Atan(3 * 0.45 * math.Cos(3*x))
	onCar := func(ahead, above float64) picture.Point {
		return hill(x).Toward(tilt-math.Pi/2, ahead).Toward(tilt, above)
	}
	s.Polygon(picture.Body, onCar(-0.075, 0.025), onCar(0.075, 0.025), onCar(0.075, 0.06), onCar(0.03, 0.09), onCar(-0.075, 0.09))
	s.Disc(picture.Solid, onCar(-0.042, 0.022), 0.022)
	s.Disc(picture.Solid, onCar(0.042, 0.022), 0.022)
	return s
}
