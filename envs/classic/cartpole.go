package classic

import (
	"math"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/envs/task"
	"github.com/rltrain/rltrain/kernels/random"
)

const (
	cartPoleSeconds = 0.02 // of a step
	cartPoleMaxX    = 2.4
)

func cartPoleTask() *task.Task {
	return &task.Task{
		ID:              "CartPole-v1",
		Simulator:       cartPole{},
		Choices:         2,
		MaxEpisodeSteps: 500,
		Options:         []task.Option{{Name: "sutton_barto_reward", Default: false}},
		Tuned:           cartPoleTuned,
		Draw:            cartPole{}.draw,
		StepSeconds:     cartPoleSeconds,
	}
}

// cartPole balances a pole on a cart (Barto, Sutton and Anderson, 1983). The state is the cart's position and
// velocity, then the pole's angle and angular velocity.
type cartPole struct{}

func (cartPole) Shape() backend.EnvShape {
	return backend.EnvShape{State: 4, Observation: 4, Control: 1, Options: 1}
}

func (cartPole) Twin() ([]byte, string) { return fatbin, "cartpole" }

func (cartPole) Reset(state, _ []float32, key random.Key) {
	for i := range 4 {
		state[i] = spread(key, i, 0.05)
	}
}

func (cartPole) Observe(observations, states, _ []float32) { copy(observations, states) }

func (cartPole) Step(states, controls, options, rewards []float32, terminated []int32) {
	const (
		gravity    = 9.8
		poleShare  = 0.1 / 1.1 // of the total mass
		push       = 10 / 1.1  // force over total mass
		halfLength = 0.5
		dt         = cartPoleSeconds
		maxX       = cartPoleMaxX
		maxAngle   = 12 * math.Pi / 180
	)
	// Both are tables because neither the action nor the end can be predicted, and a branch would cost more than the step.
	pushes := [2]float32{-push, push}
	payoffs := [2]float32{1, 1}
	if options[0] != 0 {
		payoffs = [2]float32{0, -1}
	}
	for e := range rewards {
		s := (*[4]float32)(states[4*e:])
		x, velocity, angle, spin := s[0], s[1], s[2], s[3]
		sin, cos := sincos(angle)
		drive := pushes[flag(controls[e] == 1)] + poleShare*halfLength*spin*spin*sin
		angular := (gravity*sin - cos*drive) / (halfLength * (4./3 - poleShare*cos*cos))
		linear := drive - poleShare*halfLength*angular*cos

		x, angle = x+dt*velocity, angle+dt*spin
		s[0], s[1], s[2], s[3] = x, velocity+dt*linear, angle, spin+dt*angular
		fell := flag(x < -maxX) | flag(x > maxX) | flag(angle < -maxAngle) | flag(angle > maxAngle)
		rewards[e], terminated[e] = payoffs[fell], fell
	}
}
