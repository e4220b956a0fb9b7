package planar

import (
	"slices"
	"sync"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/envs/planar/internal/lanes"
	"github.com/rltrain/rltrain/envs/task"
	"github.com/rltrain/rltrain/kernels/random"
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
	advance      func(state, control []float32) (rounds float32)
	advanceLanes lanes.Step
	coordinates  int
	seconds      float32 // of a step
	cost         int     // as backend.EnvShape has it
	kernel       string
	robot        string // its name in physics.Robots

	standingZ               float32
	controlCost, resetNoise float64 // the options' defaults
	normalVelocityNoise     bool    // instead of uniform
	maxObservedVelocity     float32
	healthy                 func(state []float32) bool // nil if the robot cannot fall
	rewardsTheFall          bool                       // whether the step that terminates earns the healthy reward too
}

func (l *locomotion) task(id, kernel, tuned string) *task.Task {
	l.kernel = kernel
	controls := l.Shape().Control
	return &task.Task{
		ID: id, Simulator: l, Low: slices.Repeat([]float32{-1}, controls), High: slices.Repeat([]float32{1}, controls),
		MaxEpisodeSteps: 1000, Options: l.options(), Tuned: tuned, Draw: l.draw, StepSeconds: float64(l.seconds),
	}
}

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

func (l *locomotion) Shape() backend.EnvShape {
	return backend.EnvShape{
		State: 2 * l.coordinates, Observation: 2*l.coordinates - 1, Control: l.coordinates - unpowered,
		Options: len(l.options()), Cost: l.cost,
	}
}

func (l *locomotion) Twin() ([]byte, string) { return fatbin, l.kernel }

func (l *locomotion) Reset(state, options []float32, key random.Key) {
	for i := range state {
		noise := 2*key.Uniform(uint32(i), 0) - 1
		if i >= l.coordinates && l.normalVelocityNoise {
			noise = key.Normal(uint32(i), 0)
		}
		state[i] = float32(noise * options[resetNoiseScale])
	}
	state[rootZ] += l.standingZ
}

// Observe leaves out the root's x.
func (l *locomotion) Observe(observations, states, _ []float32) {
	width, bound := 2*l.coordinates, l.maxObservedVelocity
	for e := range len(states) / width {
		observation := observations[e*(width-1):][:width-1]
		copy(observation, states[e*width+rootZ:])
		for i := l.coordinates - 1; i < len(observation); i++ {
			observation[i] = min(max(observation[i], -bound), bound)
		}
	}
}

// Both forms of a step simulate from x = 0. Far from the origin, the difference of two positions in float32 would be too
// coarse for a reward.

func (l *locomotion) Step(states, controls, options, rewards []float32, terminated []int32) {
	width, motors := 2*l.coordinates, l.coordinates-unpowered
	for e := range rewards {
		state, control := states[e*width:][:width], controls[e*motors:][:motors]
		x := state[rootX]
		state[rootX] = 0
		l.advance(state, control)
		rewards[e], terminated[e] = l.judge(state, control, options)
		state[rootX] += x
	}
}

// vectors would escape from the stack through the call of a function value.
var vectors = sync.Pool{New: func() any { return new([2]lanes.Vectors) }}

func (l *locomotion) StepLanes(envs []backend.Lane) {
	width, room := 8, vectors.Get().(*[2]lanes.Vectors)
	defer vectors.Put(room)
	if len(envs) > width {
		width = lanes.Most
	}
	states, controls := &room[0], &room[1]
	for lane := range width {
		env := &envs[min(lane, len(envs)-1)] // a spare lane that repeats another takes no branch of its own
		for i, x := range env.State {
			states[i*width+lane] = x
		}
		for i, x := range env.Control {
			controls[i*width+lane] = x
		}
	}
	clear(states[rootX*width:][:width])
	l.advanceLanes(width, states, controls)
	for lane, env := range envs {
		x := env.State[rootX]
		for i := range env.State {
			env.State[i] = states[i*width+lane]
		}
		*env.Reward, *env.Terminated = l.judge(env.State, env.Control, env.Options)
		env.State[rootX] += x
	}
}

// judge takes the state that a step from x = 0 led to.
func (l *locomotion) judge(state, control, options []float32) (reward float32, terminated int32) {
	var effort float32
	for _, c := range control {
		effort += float32(c * c)
	}
	reward = float32(options[forwardRewardWeight]*(state[rootX]/l.seconds)) - float32(options[controlCostWeight]*effort)
	if l.healthy == nil {
		return reward, 0
	}
	healthy := l.healthy(state)
	if !healthy && options[terminateWhenUnhealthy] != 0 {
		terminated = 1
	}
	if healthy || terminated == 1 && l.rewardsTheFall {
		reward += options[healthyReward]
	}
	return reward, terminated
}
