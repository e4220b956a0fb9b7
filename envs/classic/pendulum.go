package classic

import (
	"math"

	"github.com/rltrain/rltrain/envs/picture"
	"github.com/rltrain/rltrain/envs/task"
	"github.com/rltrain/rltrain/kernels/trace"
)

const (
	pendulumMaxTorque = 2
	pendulumSeconds   = 0.05 // of a step
)

func init() { add(pendulumTask) }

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

func (pendulum) Shape() task.Shape {
	return task.Shape{State: 2, Observation: 3, Control: 1, Options: 1}
}

func (pendulum) Reset(_ *trace.Builder, state trace.Array, env task.Env) {
	state.SetValues(spread(env.Key, 0, math.Pi), spread(env.Key, 1, 1))
}

func (pendulum) Observe(_ *trace.Builder, observation, state trace.Array, _ task.Env) {
	sin, cos := state.At(0).SinCos()
	observation.SetValues(cos, sin, state.At(1))
}

func (pendulum) Step(_ *trace.Builder, state, control trace.Array, env task.Env) (reward, terminated trace.Value) {
	const maxSpin, dt = 8, pendulumSeconds
	angle, spin, gravity := state.At(0), state.At(1), env.Options.At(0)
	torque := clip(control.At(0), -pendulumMaxTorque, pendulumMaxTorque)
	cost := angle.WrapAngle().Square().Add(spin.Times(0.1).Mul(spin)).Add(torque.Times(0.001).Mul(torque))

	sin, _ := angle.SinCos()
	spin = clip(spin.Add(gravity.Times(1.5).Mul(sin).Add(torque.Times(3)).Times(dt)), -maxSpin, maxSpin)
	state.SetValues(angle.Add(spin.Times(dt)), spin)
	return cost.Neg(), trace.Truth(false)
}

func (pendulum) draw(state, _ []float32) picture.Scene {
	s := picture.Scene{Corner: picture.Point{X: -1.25, Y: -1.25}, Width: 2.5, Height: 2.5}
	s.Polygon(picture.Goal, picture.Point{Y: 1.11}, picture.Point{X: 0.06, Y: 1.21}, picture.Point{X: -0.06, Y: 1.21})
	link(&s, picture.Body, picture.Point{}, float64(state[0]), 0.08)
	return s
}

// pendulumTuned is the "tuned" presets.
var pendulumTuned = map[string]string{
	"ppo": `
steps = 300_000
env.n_envs = 16
env.normalize_reward = true

[ppo]
n_steps = 128
batch_size = 128
learning_rate = 1e-3
lr_schedule = "linear"
gamma = 0.95
`,
	"sac": `
steps = 30_000
env.n_envs = 4
network.hidden = [64, 64]

[sac]
learning_starts = 1000
batch_size = 64
learning_rate = 2e-3
gamma = 0.98
tau = 0.02
initial_ent_coef = 0.2
`,
	"td3": `
steps = 30_000
env.n_envs = 4
network.hidden = [64, 64]

[td3]
learning_starts = 1000
batch_size = 64
learning_rate = 3e-3
gamma = 0.97
tau = 0.02
action_noise = "normal"
`,
}
