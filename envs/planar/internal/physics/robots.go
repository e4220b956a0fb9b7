package physics

import (
	"math"
	"slices"
)

// The robots are those of Gymnasium's tasks, with the dimensions of its compiled models.

const degree = math.Pi / 180

// HalfCheetah runs on two legs of three joints.
func HalfCheetah() *Robot {
	capsule := func(x, z, angle, halfLength float64) Capsule {
		return Capsule{Center: Point{x, z}, Angle: angle, HalfLength: halfLength, Radius: 0.046, Friction: 0.4}
	}
	hinge := func(low, high, gear, stiffness, damping float64) Hinge {
		return Hinge{Axis: 1, Low: low, High: high, Gear: gear, Stiffness: stiffness, Damping: damping, Armature: 0.1}
	}
	return &Robot{
		Integrator: Euler, TimeStep: 0.01, FrameSkip: 5,
		Height: 0.7, TotalMass: 14,
		FloorFriction: 0.4, Contact: Impedance{0, 0.8, 0.01}, Limit: Impedance{0, 0.8, 0.03},
		Bodies: []Body{
			// The torso and the head.
			{Hinge: Hinge{Axis: 1}, Capsules: []Capsule{capsule(0, 0, 90*degree, 0.5), capsule(0.6, 0.1, 0.87, 0.15)}},
			// The back thigh, shin and foot.
			{0, Point{-0.5, 0}, hinge(-0.52, 1.05, 120, 240, 6), []Capsule{capsule(0.1, -0.13, -3.8, 0.145)}},
			{1, Point{0.16, -0.25}, hinge(-0.785, 0.785, 90, 180, 4.5), []Capsule{capsule(-0.14, -0.07, -2.03, 0.15)}},
			{2, Point{-0.28, -0.14}, hinge(-0.4, 0.785, 60, 120, 3), []Capsule{capsule(0.03, -0.097, -0.27, 0.094)}},
			// The front ones.
			{0, Point{0.5, 0}, hinge(-1, 0.7, 120, 180, 4.5), []Capsule{capsule(-0.07, -0.12, 0.52, 0.133)}},
			{4, Point{-0.14, -0.24}, hinge(-1.2, 0.87, 60, 120, 3), []Capsule{capsule(0.065, -0.09, -0.6, 0.106)}},
			{5, Point{0.13, -0.18}, hinge(-0.5, 0.5, 30, 60, 1.5), []Capsule{capsule(0.045, -0.07, -0.6, 0.07)}},
		},
	}
}

// Hopper has one leg.
func Hopper() *Robot {
	foot := Capsule{Center: Point{0.065, 0}, Angle: 90 * degree, HalfLength: 0.195, Radius: 0.06, Friction: 2}
	return &Robot{
		Integrator: RK4, TimeStep: 0.002, FrameSkip: 4,
		Height: 1.25, ReferenceZ: 1.25,
		FloorFriction: 1, Margin: 0.001, Contact: Impedance{0.8, 0.8, 0.01}, Limit: Impedance{0.9, 0.95, 0.001}, SelfContact: true,
		Bodies: slices.Concat(uprightTorso(), leg(1, Hinge{Gear: 200, Damping: 1, Armature: 1}, foot)),
	}
}

// Walker has two legs. Its left foot has a friction of 1.9 in every version.
func Walker(rightFootFriction float64) *Robot {
	motor := Hinge{Gear: 100, Damping: 0.1, Armature: 0.01}
	foot := func(friction float64) Capsule {
		return Capsule{Center: Point{0.1, 0}, Angle: 90 * degree, HalfLength: 0.1, Radius: 0.06, Friction: friction}
	}
	return &Robot{
		Integrator: RK4, TimeStep: 0.002, FrameSkip: 4,
		Height: 1.25, ReferenceZ: 1.25,
		FloorFriction: 0.7, Contact: Impedance{0.9, 0.95, 0.001}, Limit: Impedance{0.9, 0.95, 0.001},
		Bodies: slices.Concat(uprightTorso(), leg(1, motor, foot(rightFootFriction)), leg(4, motor, foot(1.9))),
	}
}

func uprightTorso() []Body {
	return []Body{{Hinge: Hinge{Axis: 1}, Capsules: []Capsule{{HalfLength: 0.2, Radius: 0.05, Friction: 0.9}}}}
}

// leg is a thigh, which is to be the body with the given index, a shin and a foot.
func leg(thigh int, motor Hinge, foot Capsule) []Body {
	hinge := func(low, high float64) Hinge {
		motor.Axis, motor.Low, motor.High = -1, low*degree, high*degree
		return motor
	}
	bone := func(length, radius float64) []Capsule {
		return []Capsule{{Center: Point{0, -length / 2}, HalfLength: length / 2, Radius: radius, Friction: 0.9}}
	}
	return []Body{
		{0, Point{0, -0.2}, hinge(-150, 0), bone(0.45, 0.05)},
		{thigh, Point{0, -0.45}, hinge(-150, 0), bone(0.5, 0.04)},
		{thigh + 1, Point{0, -0.5}, hinge(-45, 45), []Capsule{foot}},
	}
}
