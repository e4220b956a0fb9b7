package classic

import (
	"math"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/envs/task"
	"github.com/rltrain/rltrain/kernels/random"
)

const (
	pendulumMaxTorque = 2
	pendulumSeconds   = 0.05 // of a step
)

func pendulumTask() *task.Task {
	return &task.Task{
		ID:              "Pendulum-v1",
		Simulator:       pendulum{},
		Low:             []float32{-pendulumMaxTorque},
		High:            []float32{pendulumMaxTorque},
		MaxEpisodeSteps: 200,
		Options:         []task.Option{{Name: "g", Default: 10.0, Min: -1000, Max: 1000}},
		Tuned:           pendulumTuned,
		Draw:            pendulum{}.draw,
		StepSeconds:     pendulumSeconds,
	}
}

// pendulum swings up a rod of mass and length 1. The state is its angle from upright, which is never wrapped, and its
// angular velocity.
type pendulum struct{}

func (pendulum) Shape() backend.EnvShape {
	return backend.EnvShape{State: 2, Observation: 3, Control: 1, Options: 1}
}

func (pendulum) Twin() ([]byte, string) { return fatbin, "pendulum" }

func (pendulum) Reset(state, _ []float32, key random.Key) {
	state[0], state[1] = spread(key, 0, math.Pi), spread(key, 1, 1)
}

func (pendulum) Observe(observations, states, _ []float32) {
	for e := range len(states) / 2 {
		s, o := (*[2]float32)(states[2*e:]), (*[3]float32)(observations[3*e:])
		o[1], o[0] = sincos(s[0])
		o[2] = s[1]
	}
}

func (pendulum) Step(states, controls, options, rewards []float32, terminated []int32) {
	const maxSpin, dt = 8, pendulumSeconds
	gravity := options[0]
	for e := range rewards {
		s := (*[2]float32)(states[2*e:])
		angle, spin := s[0], s[1]
		torque := clip(controls[e], -pendulumMaxTorque, pendulumMaxTorque)
		lean := wrap(angle)
		rewards[e], terminated[e] = -(lean*lean + 0.1*spin*spin + 0.001*torque*torque), 0

		sin, _ := sincos(angle)
		spin = clip(spin+dt*(1.5*gravity*sin+3*torque), -maxSpin, maxSpin)
		s[0], s[1] = angle+dt*spin, spin
	}
}
