package planar

import (
	"slices"

	"github.com/rltrain/rltrain/envs/planar/internal/physics"
	"github.com/rltrain/rltrain/envs/task"
	"github.com/rltrain/rltrain/kernels/trace"
)

// The first coordinates of a state. Each of the others is a hinge with a motor.
const (
	rootX = iota
	rootZ
	rootAngle
	unpowered
)

// The options, in the order in which the simulator takes them. Only a robot that can fall has the last two.
const (
	forwardRewardWeight = iota
	controlCostWeight
	resetNoiseScale
	healthyReward
	terminateWhenUnhealthy
)

// locomotion rewards a robot for its speed along x and for staying up, less the cost of its actions.
type locomotion struct {
	robot                   *physics.Robot
	controlCost, resetNoise float64 // the options' defaults
	normalVelocityNoise     bool    // instead of uniform
	maxObservedVelocity     float64
	healthy                 func(state []trace.Value) trace.Value // nil if the robot cannot fall
	rewardsTheFall          bool                                  // whether the step that terminates earns the healthy reward too
}

func (l *locomotion) task(id string, tuned map[string]string) *task.Task {
	controls := l.Shape().Control
	return &task.Task{
		ID: id, Simulator: l, Low: slices.Repeat([]float32{-1}, controls), High: slices.Repeat([]float32{1}, controls),
		MaxEpisodeSteps: 1000, Options: l.options(), Tuned: tuned, Draw: l.draw, StepSeconds: float64(float32(l.seconds())),
	}
}

// seconds is the length of a step.
func (l *locomotion) seconds() float64 { return l.robot.TimeStep * float64(l.robot.FrameSkip) }

func (l *locomotion) options() []task.Option {
	const heaviest = 1e6
	options := []task.Option{
		{Name: "forward_reward_weight", Default: 1.0, Min: -heaviest, Max: heaviest},
		{Name: "ctrl_cost_weight", Default: l.controlCost, Min: -heaviest, Max: heaviest},
		{Name: "reset_noise_scale", Default: l.resetNoise, Min: 0, Max: 1},
		{Name: "healthy_reward", Default: 1.0, Min: -heaviest, Max: heaviest},
		{Name: "terminate_when_unhealthy", Default: true},
	}
	if l.healthy == nil {
		return options[:healthyReward]
	}
	return options
}

func (l *locomotion) Shape() task.Shape {
	n := l.robot.Coordinates()
	return task.Shape{State: 2 * n, Observation: 2*n - 1, Control: n - unpowered, Options: len(l.options())}
}

// Reset stays a loop, since it is seldom run and its draws would be longer than the physics.
func (l *locomotion) Reset(b *trace.Builder, state trace.Array, env task.Env) {
	b.Repeat(state.Len(), func(i trace.Value) {
		noise := env.Key.Uniform(i, trace.Integer(0)).Times(2).Plus(-1)
		if l.normalVelocityNoise {
			noise = trace.Select(i.Below(float64(l.robot.Coordinates())), noise, env.Key.Normal(i, trace.Integer(0)))
		}
		state.Store(i, noise.Mul(env.Options.At(resetNoiseScale)))
	})
	state.Set(rootZ, state.At(rootZ).Plus(l.robot.ReferenceZ))
}

// Observe leaves out the root's x.
func (l *locomotion) Observe(_ *trace.Builder, observation, state trace.Array, _ task.Env) {
	values, bound := state.Values(), trace.Const(l.maxObservedVelocity)
	for i := l.robot.Coordinates(); i < len(values); i++ {
		values[i] = values[i].Clip(bound.Neg(), bound)
	}
	observation.SetValues(values[rootZ:]...)
}

func (l *locomotion) Step(b *trace.Builder, state, control trace.Array, env task.Env) (reward, terminated trace.Value) {
	// It simulates from x = 0. Far from the origin, the difference of two positions in float32 would be too coarse for a reward.
	start := state.Values()
	start[rootX] = trace.Const(0)
	end, _ := l.robot.Step(b, start, control.Values())
	advance := end[rootX]
	end[rootX] = advance.Add(state.At(rootX))
	state.SetValues(end...)

	effort := b.Sum(control.Len(), func(i trace.Value) trace.Value { return control.Load(i).Square() })
	reward = env.Options.At(forwardRewardWeight).Mul(advance.Div(trace.Const(l.seconds()))).Sub(env.Options.At(controlCostWeight).Mul(effort))
	if l.healthy == nil {
		return reward, trace.Truth(false)
	}
	healthy := l.healthy(end)
	terminated = healthy.Not().And(env.Options.At(terminateWhenUnhealthy).To(trace.Bool))
	rewarded := healthy.Or(terminated.And(trace.Truth(l.rewardsTheFall)))
	return trace.Select(rewarded, reward.Add(env.Options.At(healthyReward)), reward), terminated
}
