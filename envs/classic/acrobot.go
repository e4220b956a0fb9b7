package classic

import (
	"math"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/envs/task"
	"github.com/rltrain/rltrain/kernels/random"
)

const acrobotSeconds = 0.2 // of a step

func acrobotTask() *task.Task {
	return &task.Task{
		ID: "Acrobot-v1", Simulator: acrobot{}, Choices: 3, MaxEpisodeSteps: 500, Goal: true, Tuned: acrobotTuned,
		Draw: acrobot{}.draw, StepSeconds: acrobotSeconds,
	}
}

// acrobot swings up two links with a motor only between them (Sutton, 1996). The state is the first link's angle from
// hanging, the second's from the first, and their angular velocities.
type acrobot struct{}

func (acrobot) Shape() backend.EnvShape {
	return backend.EnvShape{State: 4, Observation: 6, Control: 1}
}

func (acrobot) Twin() ([]byte, string) { return fatbin, "acrobot" }

func (acrobot) Reset(state, _ []float32, key random.Key) {
	for i := range 4 {
		state[i] = spread(key, i, 0.1)
	}
}

func (acrobot) Observe(observations, states, _ []float32) {
	for e := range len(states) / 4 {
		s, o := (*[4]float32)(states[4*e:]), (*[6]float32)(observations[6*e:])
		o[1], o[0] = sincos(s[0])
		o[3], o[2] = sincos(s[1])
		o[4], o[5] = s[2], s[3]
	}
}

func (acrobot) Step(states, controls, _, rewards []float32, terminated []int32) {
	const dt = acrobotSeconds
	for e := range rewards {
		s := (*[4]float32)(states[4*e:])
		torque := clip(controls[e], 0, 2) - 1

		// One step of the classical Runge-Kutta method.
		now := links{s[0], s[1], s[2], s[3]}
		k1 := now.rates(torque)
		k2 := now.plus(dt/2, k1).rates(torque)
		k3 := now.plus(dt/2, k2).rates(torque)
		k4 := now.plus(dt, k3).rates(torque)
		next := now.plus(dt/6, k1.plus(2, k2).plus(2, k3).plus(1, k4))

		s[0], s[1] = wrap(next.angle1), wrap(next.angle2)
		s[2], s[3] = clip(next.spin1, -4*math.Pi, 4*math.Pi), clip(next.spin2, -9*math.Pi, 9*math.Pi)
		_, cos1 := sincos(s[0])
		_, cos12 := sincos(s[0] + s[1])
		terminated[e] = flag(-cos1-cos12 > 1)
		rewards[e] = float32(terminated[e] - 1)
	}
}

// links is the acrobot's state, or its rate of change.
type links struct{ angle1, angle2, spin1, spin2 float32 }

func (l links) plus(scale float32, m links) links {
	return links{l.angle1 + scale*m.angle1, l.angle2 + scale*m.angle2, l.spin1 + scale*m.spin1, l.spin2 + scale*m.spin2}
}

// rates gives the equations of motion in Sutton and Barto's book, for links whose mass, length and moment of inertia
// are 1 and whose centres of mass lie halfway.
func (l links) rates(torque float32) links {
	const gravity = 9.8
	sin1, cos1 := sincos(l.angle1)
	sin2, cos2 := sincos(l.angle2)
	inertia, coupling := 3.5+cos2, 1.25+0.5*cos2
	bias2 := 0.5 * gravity * (sin1*cos2 + cos1*sin2)
	bias1 := -sin2*l.spin2*(0.5*l.spin2+l.spin1) + 1.5*gravity*sin1 + bias2
	ratio := coupling / inertia
	angular2 := (torque + ratio*bias1 - 0.5*l.spin1*l.spin1*sin2 - bias2) / (1.25 - ratio*coupling)
	return links{l.spin1, l.spin2, -(coupling*angular2 + bias1) / inertia, angular2}
}
