package backend

import "github.com/rltrain/rltrain/kernels/random"

// Simulator is an environment's dynamics, in Go and in CUDA. It keeps no state of its own, so workers share it. It
// must return, and not panic, whatever numbers it is given. Time limits and resets after an episode are Step's work.
type Simulator interface {
	// Shape gives the widths of its rows.
	Shape() EnvShape
	// Reset writes every number of one environment's first state. The key is that episode's alone.
	Reset(state, options []float32, key random.Key)
	// Step advances len(rewards) environments, a row each, and writes 0 or 1 to terminated.
	Step(states, controls, options, rewards []float32, terminated []int32)
	// Observe writes a row of observations for each row of states.
	Observe(observations, states, options []float32)
	// Twin returns the CUDA form: a fatbin with the kernels NAME_reset, NAME_step and NAME_play.
	Twin() (fatbin []byte, name string)
}

// Vectorized is a Simulator that can step an environment in each lane of a vector, to the same bytes as Step.
type Vectorized interface {
	Simulator
	// StepLanes takes at most as many environments as the processor's vectors have lanes, which is 8 or 16. They may be
	// of different seeds.
	StepLanes(envs []Lane)
}

// Lane is one environment's share of the operands of Simulator.Step.
type Lane struct {
	State, Control, Options []float32
	Reward                  *float32
	Terminated              *int32
}

// EnvShape is how many numbers one environment has of each kind. Options are shared by a seed's environments.
type EnvShape struct {
	State, Observation, Control, Options int
	// Cost is roughly the time of a step, in a dense layer's multiply-adds, or 0 for a few operations on each number of
	// the state. It decides only how work is shared out.
	Cost int
}

// StepCost is Cost, or what its absence stands for.
func (s EnvShape) StepCost() int { return max(s.Cost, 200*s.State) }

// Envs is a batch of environments. Environment e's episode number k, from 0, starts from the key
// Plan.Key.Stream(Purpose, e).At(k, 0).
type Envs struct {
	Simulator Simulator
	Purpose   random.Purpose
	Options   Tensor // [options]; absent if there are none
	Limit     Tensor // Int32: the steps after which an episode is truncated
	State     Tensor // [envs][state]
	Elapsed   Tensor // Int32 [envs]: the steps of the current episode
	Episodes  Tensor // Int32 [envs]: the episodes begun, so the next one's number
}

// Count is the number of environments.
func (e Envs) Count() int { return e.Elapsed.Len }

// Reset begins the next episode in every environment.
type Reset struct {
	Envs        Envs
	Observation Tensor // [envs][observation]
}

// Step advances every environment, and begins the next episode where one ends.
type Step struct {
	Envs        Envs
	Control     Tensor // [envs][control]
	Reward      Tensor // [envs]
	Terminated  Tensor // Int32 [envs], 0 or 1
	Truncated   Tensor // Int32 [envs]: 1 if the limit was reached and the episode did not terminate
	Next        Tensor // [envs][observation]: what the step led to, before any reset
	Observation Tensor // [envs][observation]: what the policy sees next, after any reset
	Readout     Tensor // optional [envs]: the first number of the state that the step led to
	NoReset     bool   // leave an ended episode as it is
}

func (Reset) declare(*declaration) {}
func (Step) declare(*declaration)  {}
