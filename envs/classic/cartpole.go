package classic

import (
	"math"

	"github.com/rltrain/rltrain/envs/picture"
	"github.com/rltrain/rltrain/envs/task"
	"github.com/rltrain/rltrain/kernels/trace"
)

const (
	cartPoleID      = "CartPole-v1"
	cartPoleSeconds = 0.02 // of a step
	cartPoleMaxX    = 2.4
)

func init() { add(cartPoleTask) }

func cartPoleTask() *task.Task {
	return &task.Task{
		ID:              cartPoleID,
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

func (cartPole) Shape() task.Shape {
	return task.Shape{State: 4, Observation: 4, Control: 1, Options: 1}
}

func (cartPole) Reset(_ *trace.Builder, state trace.Array, env task.Env) {
	for i := range 4 {
		state.Set(i, spread(env.Key, i, 0.05))
	}
}

func (cartPole) Observe(_ *trace.Builder, observation, state trace.Array, _ task.Env) {
	observation.Copy(state)
}

func (cartPole) Step(_ *trace.Builder, state, control trace.Array, env task.Env) (reward, terminated trace.Value) {
	const (
		gravity    = 9.8
		poleShare  = 0.1 / 1.1 // of the total mass
		push       = 10 / 1.1  // force over total mass
		halfLength = 0.5
		dt         = cartPoleSeconds
		maxAngle   = 12 * math.Pi / 180
	)
	x, velocity, angle, spin := state.At(0), state.At(1), state.At(2), state.At(3)
	sin, cos := angle.SinCos()
	force := trace.Select(control.At(0).Equal(trace.Const(1)), trace.Const(push), trace.Const(-push))
	drive := force.Add(spin.Times(poleShare * halfLength).Mul(spin).Mul(sin))
	angular := sin.Times(gravity).Sub(cos.Mul(drive)).Div(cos.Times(-poleShare).Mul(cos).Plus(4. / 3).Times(halfLength))
	linear := drive.Sub(angular.Times(poleShare * halfLength).Mul(cos))

	x, angle = x.Add(velocity.Times(dt)), angle.Add(spin.Times(dt))
	state.SetValues(x, velocity.Add(linear.Times(dt)), angle, spin.Add(angular.Times(dt)))
	fell := x.Abs().Above(cartPoleMaxX).Or(angle.Abs().Above(maxAngle))
	suttonBarto := env.Options.At(0).To(trace.Bool)
	return trace.Select(suttonBarto, trace.Select(fell, trace.Const(-1), trace.Const(0)), trace.Const(1)), fell
}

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

// cartPoleTuned is the "tuned" presets.
var cartPoleTuned = map[string]string{
	"ppo": `
steps = 150_000
env.n_envs = 16
env.normalize_reward = true

[ppo]
n_steps = 64
batch_size = 256
learning_rate = 1e-3
lr_schedule = "linear"
`,
	"dqn": `
steps = 200_000
env.n_envs = 16
env.normalize_obs = true

[dqn]
train_freq = 1
learning_starts = 1000
lr_schedule = "linear"
double = true
batch_size = 128
learning_rate = 3e-3
n_steps = 10
target_update_interval = 1000
exploration_fraction = 0.2
exploration_final_eps = 0.1
`,
}
