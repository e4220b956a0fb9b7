package classic

import (
	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/envs/task"
	"github.com/rltrain/rltrain/kernels/random"
)

const (
	mountainCarGoal, mountainCarContinuousGoal = 0.5, 0.45
	// valleySeconds is the pace at which Gymnasium shows a step. The dynamics have no unit of time.
	valleySeconds = 1.0 / 30
)

func mountainCarTask() *task.Task {
	return &task.Task{
		ID:              "MountainCar-v0",
		Simulator:       mountainCar{},
		Choices:         3,
		MaxEpisodeSteps: 200,
		Goal:            true,
		Options:         valleyOptions(),
		Tuned:           mountainCarTuned,
		Draw:            mountainCar{}.draw,
		StepSeconds:     valleySeconds,
	}
}

func mountainCarContinuousTask() *task.Task {
	return &task.Task{
		ID:              "MountainCarContinuous-v0",
		Simulator:       mountainCarContinuous{},
		Low:             []float32{-1},
		High:            []float32{1},
		MaxEpisodeSteps: 999,
		Goal:            true,
		Options:         valleyOptions(),
		Tuned:           mountainCarContinuousTuned,
		Draw:            mountainCarContinuous{}.draw,
		StepSeconds:     valleySeconds,
	}
}

func valleyOptions() []task.Option {
	return []task.Option{{Name: "goal_velocity", Default: 0.0, Min: -1, Max: 1}}
}

// valley is what the two mountain cars share: a car too weak to drive straight up the hill (Moore, 1990). The state is
// its position and velocity.
type valley struct{}

func (valley) Shape() backend.EnvShape {
	return backend.EnvShape{State: 2, Observation: 2, Control: 1, Options: 1}
}

func (valley) Reset(state, _ []float32, key random.Key) {
	state[0], state[1] = spread(key, 0, 0.1)-0.5, 0
}

func (valley) Observe(observations, states, _ []float32) { copy(observations, states) }

// drive moves a car by one step, and returns 1 if it has passed the goal fast enough.
func (valley) drive(s *[2]float32, thrust, goal, goalVelocity float32) int32 {
	const leftWall, rightWall, maxSpeed, gravity = -1.2, 0.6, 0.07, 0.0025
	_, slope := sincos(3 * s[0])
	velocity := clip(s[1]+(thrust-gravity*slope), -maxSpeed, maxSpeed)
	position := clip(s[0]+velocity, leftWall, rightWall)
	if position == leftWall && velocity < 0 {
		velocity = 0
	}
	s[0], s[1] = position, velocity
	return flag(position >= goal && velocity >= goalVelocity)
}

type mountainCar struct{ valley }

func (mountainCar) Twin() ([]byte, string) { return fatbin, "mountaincar" }

func (m mountainCar) Step(states, controls, options, rewards []float32, terminated []int32) {
	for e := range rewards {
		thrust := 0.001 * (clip(controls[e], 0, 2) - 1)
		rewards[e], terminated[e] = -1, m.drive((*[2]float32)(states[2*e:]), thrust, mountainCarGoal, options[0])
	}
}

type mountainCarContinuous struct{ valley }

func (mountainCarContinuous) Twin() ([]byte, string) { return fatbin, "mountaincar_continuous" }

func (m mountainCarContinuous) Step(states, controls, options, rewards []float32, terminated []int32) {
	for e := range rewards {
		control := controls[e]
		terminated[e] = m.drive((*[2]float32)(states[2*e:]), 0.0015*clip(control, -1, 1), mountainCarContinuousGoal, options[0])
		// As in Gymnasium, the cost is of the control before it is clipped.
		rewards[e] = float32(100*terminated[e]) - 0.1*control*control
	}
}
