package classic

import (
	"math"

	"github.com/rltrain/rltrain/envs/picture"
	"github.com/rltrain/rltrain/envs/task"
	"github.com/rltrain/rltrain/kernels/trace"
)

const (
	mountainCarGoal, mountainCarContinuousGoal = 0.5, 0.45
	// valleySeconds is the pace at which Gymnasium shows a step. The dynamics have no unit of time.
	valleySeconds = 1.0 / 30
)

func init() { add(mountainCarTask, mountainCarContinuousTask) }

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

func (valley) Shape() task.Shape { return task.Shape{State: 2, Observation: 2, Control: 1, Options: 1} }

func (valley) Reset(_ *trace.Builder, state trace.Array, env task.Env) {
	state.SetValues(spread(env.Key, 0, 0.1).Plus(-0.5), trace.Const(0))
}

func (valley) Observe(_ *trace.Builder, observation, state trace.Array, _ task.Env) {
	observation.Copy(state)
}

// drive moves the car by one step, and returns whether it has passed the goal fast enough.
func (valley) drive(state, options trace.Array, thrust trace.Value, goal float64) trace.Value {
	const leftWall, rightWall, maxSpeed, gravity = -1.2, 0.6, 0.07, 0.0025
	position, velocity, goalVelocity := state.At(0), state.At(1), options.At(0)
	_, slope := position.Times(3).SinCos()
	velocity = clip(velocity.Add(thrust.Sub(slope.Times(gravity))), -maxSpeed, maxSpeed)
	position = clip(position.Add(velocity), leftWall, rightWall)
	velocity = trace.Select(position.Equal(trace.Const(leftWall)).And(velocity.Below(0)), trace.Const(0), velocity)
	state.SetValues(position, velocity)
	return trace.Const(goal).LessEqual(position).And(goalVelocity.LessEqual(velocity))
}

type mountainCar struct{ valley }

func (m mountainCar) Step(_ *trace.Builder, state, control trace.Array, env task.Env) (reward, terminated trace.Value) {
	return trace.Const(-1), m.drive(state, env.Options, clip(control.At(0), 0, 2).Plus(-1).Times(0.001), mountainCarGoal)
}

type mountainCarContinuous struct{ valley }

func (m mountainCarContinuous) Step(_ *trace.Builder, state, control trace.Array, env task.Env) (reward, terminated trace.Value) {
	force := control.At(0)
	arrived := m.drive(state, env.Options, clip(force, -1, 1).Times(0.0015), mountainCarContinuousGoal)
	// As in Gymnasium, the cost is of the force before it is clipped.
	return arrived.To(trace.Float32).Times(100).Sub(force.Times(0.1).Mul(force)), arrived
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

// mountainCarTuned is the "tuned" presets.
var mountainCarTuned = map[string]string{
	"ppo": `
steps = 1_000_000
env.n_envs = 16
env.normalize_obs = true
env.normalize_reward = true

[ppo]
n_steps = 64
batch_size = 256
n_epochs = 4
learning_rate = 2e-3
lr_schedule = "linear"
`,
	"dqn": `
steps = 1_000_000
env.n_envs = 16
env.normalize_obs = true
network.layer_norm = true

[dqn]
train_freq = 1
learning_starts = 1000
lr_schedule = "linear"
batch_size = 128
learning_rate = 3e-3
buffer_size = 200_000
gamma = 0.98
n_steps = 3
target_update_interval = 1000
exploration_fraction = 0.05
`,
}

// mountainCarContinuousTuned is the "tuned" presets. SAC has none: its noise has no memory, and too seldom reaches the goal.
var mountainCarContinuousTuned = map[string]string{
	"ppo": `
steps = 300_000
env.n_envs = 16
env.normalize_obs = true
env.normalize_reward = true

[ppo]
n_steps = 128
batch_size = 256
gamma = 0.999
`,
	"td3": `
steps = 200_000
env.n_envs = 32
env.normalize_obs = true
network.hidden = [64, 64]

[td3]
learning_starts = 32_000
batch_size = 128
tau = 0.02
n_steps = 5
action_noise = "ornstein-uhlenbeck"
action_noise_sigma = 0.5
`,
}
