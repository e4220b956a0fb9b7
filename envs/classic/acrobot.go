package classic

import (
	"math"

	"github.com/rltrain/rltrain/envs/picture"
	"github.com/rltrain/rltrain/envs/task"
	"github.com/rltrain/rltrain/kernels/trace"
)

const acrobotSeconds = 0.2 // of a step

func init() { add(acrobotTask) }

func acrobotTask() *task.Task {
	return &task.Task{
		ID: "Acrobot-v1", Simulator: acrobot{}, Choices: 3, MaxEpisodeSteps: 500, Goal: true, Tuned: acrobotTuned,
		Draw: acrobot{}.draw, StepSeconds: acrobotSeconds,
	}
}

// acrobot swings up two links with a motor only between them (Sutton, 1996). The state is the first link's angle from
// hanging, the second's from the first, and their angular velocities.
type acrobot struct{}

func (acrobot) Shape() task.Shape { return task.Shape{State: 4, Observation: 6, Control: 1} }

func (acrobot) Reset(_ *trace.Builder, state trace.Array, env task.Env) {
	for i := range 4 {
		state.Set(i, spread(env.Key, i, 0.1))
	}
}

func (acrobot) Observe(_ *trace.Builder, observation, state trace.Array, _ task.Env) {
	sin1, cos1 := state.At(0).SinCos()
	sin2, cos2 := state.At(1).SinCos()
	observation.SetValues(cos1, sin1, cos2, sin2, state.At(2), state.At(3))
}

func (acrobot) Step(_ *trace.Builder, state, control trace.Array, _ task.Env) (reward, terminated trace.Value) {
	const dt = acrobotSeconds
	torque := clip(control.At(0), 0, 2).Plus(-1)

	// One step of the classical Runge-Kutta method.
	now := links{state.At(0), state.At(1), state.At(2), state.At(3)}
	k1 := now.rates(torque)
	k2 := now.plus(dt/2, k1).rates(torque)
	k3 := now.plus(dt/2, k2).rates(torque)
	k4 := now.plus(dt, k3).rates(torque)
	next := now.plus(dt/6, k1.plus(2, k2).plus(2, k3).plus(1, k4))

	angle1, angle2 := next.angle1.WrapAngle(), next.angle2.WrapAngle()
	state.SetValues(angle1, angle2, clip(next.spin1, -4*math.Pi, 4*math.Pi), clip(next.spin2, -9*math.Pi, 9*math.Pi))
	_, cos1 := angle1.SinCos()
	_, cos12 := angle1.Add(angle2).SinCos()
	raised := cos1.Add(cos12).Below(-1)
	return raised.To(trace.Float32).Plus(-1), raised
}

// links is the acrobot's state, or its rate of change.
type links struct{ angle1, angle2, spin1, spin2 trace.Value }

func (l links) plus(scale float64, m links) links {
	return links{
		l.angle1.Add(m.angle1.Times(scale)), l.angle2.Add(m.angle2.Times(scale)),
		l.spin1.Add(m.spin1.Times(scale)), l.spin2.Add(m.spin2.Times(scale)),
	}
}

// rates gives the equations of motion in Sutton and Barto's book, for links whose mass, length and moment of inertia
// are 1 and whose centres of mass lie halfway.
func (l links) rates(torque trace.Value) links {
	const gravity = 9.8
	sin1, cos1 := l.angle1.SinCos()
	sin2, cos2 := l.angle2.SinCos()
	inertia, coupling := cos2.Plus(3.5), cos2.Times(0.5).Plus(1.25)
	bias2 := sin1.Mul(cos2).Add(cos1.Mul(sin2)).Times(0.5 * gravity)
	bias1 := sin2.Neg().Mul(l.spin2).Mul(l.spin2.Times(0.5).Add(l.spin1)).Add(sin1.Times(1.5 * gravity)).Add(bias2)
	ratio := coupling.Div(inertia)
	force2 := torque.Add(ratio.Mul(bias1)).Sub(l.spin1.Times(0.5).Mul(l.spin1).Mul(sin2)).Sub(bias2)
	angular2 := force2.Div(ratio.Mul(coupling).Neg().Plus(1.25))
	return links{l.spin1, l.spin2, coupling.Mul(angular2).Add(bias1).Neg().Div(inertia), angular2}
}

func (acrobot) draw(state, _ []float32) picture.Scene {
	s := picture.Scene{Corner: picture.Point{X: -2.25, Y: -2.25}, Width: 4.5, Height: 4.5}
	s.Box(picture.Goal, -2.25, 0.985, 2.25, 1.015)
	first := math.Pi + float64(state[0])
	elbow := link(&s, picture.Body, picture.Point{}, first, 0.1)
	link(&s, picture.Limb, elbow, first+float64(state[1]), 0.1)
	return s
}

// acrobotTuned is the "tuned" presets.
var acrobotTuned = map[string]string{
	"ppo": `
steps = 600_000
env.n_envs = 16
env.normalize_obs = true
env.normalize_reward = true

[ppo]
n_steps = 128
batch_size = 256
n_epochs = 4
learning_rate = 1e-3
lr_schedule = "linear"
`,
	"dqn": `
steps = 300_000
env.n_envs = 16

[dqn]
train_freq = 1
learning_starts = 1000
lr_schedule = "linear"
double = true
batch_size = 128
learning_rate = 1e-3
n_steps = 3
target_update_interval = 2000
exploration_fraction = 0.2
`,
}
