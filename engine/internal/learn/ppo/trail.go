package ppo

import (
	"errors"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/internal/learn"
)

// trail shows a watch the first seed's episodes in a built-in environment. They are taken out of the evaluation itself:
// a replay could round otherwise, and a robot would then soon be on another path. A nil trail does nothing.
type trail struct {
	watch              learn.Watch
	state, observation backend.Tensor // the first environment's state, and what all of them observe
	// Each is empty unless it is watched. An observation is normalised in place, so it is taken from the step before.
	states, nexts, controls tape
	observed                []float32 // by each environment, before the step that is shown next
	first, steps            int       // the wave's first episode, and its steps so far
}

// tape holds a tensor's values at each of evalSteps steps.
type tape struct {
	tensor backend.Tensor
	host   []float32
}

func newTape(plan *backend.Plan, like backend.Tensor) tape {
	return tape{tensor: plan.Tensor(backend.Float32, evalSteps*like.Len)}
}

// window is where a step writes to the tape, or the tensor itself if it is not watched.
func (t *tape) window(step backend.Counter, like backend.Tensor) backend.Tensor {
	if !t.tensor.Present() {
		return like
	}
	return t.tensor.Each(step, like.Len)
}

func (t *tape) download(machine backend.Machine) error {
	if !t.tensor.Present() {
		return nil
	}
	if t.host == nil {
		t.host = make([]float32, t.tensor.Len)
	}
	return machine.Read(t.tensor, 0, backend.Bytes(t.host))
}

// row is one of the given number for each step.
func (t *tape) row(i, rows int) []float32 {
	width := len(t.host) / evalSteps / rows
	return t.host[i*width:][:width]
}

func newTrail(plan *backend.Plan, watch learn.Watch, state, observation, control backend.Tensor) *trail {
	t := &trail{watch: watch, state: state, observation: observation}
	if watch.State != nil {
		t.states = newTape(plan, state)
	}
	if watch.Step != nil {
		t.nexts, t.controls = newTape(plan, observation), newTape(plan, control)
	}
	return t
}

func (t *trail) hostBytes() int {
	if t == nil {
		return 0
	}
	return t.states.tensor.Bytes() + t.nexts.tensor.Bytes() + t.controls.tensor.Bytes() + t.observation.Bytes()
}

// record goes after each step.
func (t *trail) record(step backend.Counter) []backend.Op {
	return when(t.watch.State != nil, backend.Copy{From: t.state, To: t.states.window(step, t.state)})
}

// begin follows the reset of a wave, whose first episode has the given number.
func (t *trail) begin(machine backend.Machine, first int) error {
	if t == nil {
		return nil
	}
	state := make([]float32, t.state.Len)
	t.first, t.steps, t.observed = first, 0, make([]float32, t.observation.Len)
	err := errors.Join(machine.Read(t.state, 0, backend.Bytes(state)), machine.Read(t.observation, 0, backend.Bytes(t.observed)))
	if err == nil && first == 0 && t.watch.State != nil {
		t.watch.State(state)
	}
	return err
}

// follow shows the latest steps of the episodes that were open before them. Rewards and ends are by [steps][envs].
func (t *trail) follow(machine backend.Machine, open []bool, rewards []float32, ends func(i int) bool) error {
	if t == nil {
		return nil
	}
	if err := errors.Join(t.states.download(machine), t.nexts.download(machine), t.controls.download(machine)); err != nil {
		return err
	}
	envs := len(open)
	for env, going := range open {
		observed := t.observed[env*len(t.observed)/envs:][:len(t.observed)/envs]
		for step := 0; step < evalSteps && going; step++ {
			i := step*envs + env
			if going = !ends(i); t.first+env == 0 && t.watch.State != nil {
				t.watch.State(t.states.row(step, 1))
			}
			if t.watch.Step == nil {
				continue
			}
			err := t.watch.Step(learn.Step{
				Episode: t.first + env, Number: t.steps + step, Observation: observed, Control: t.controls.row(i, envs),
				Reward: float64(rewards[i]), Last: !going,
			})
			if err != nil {
				return err
			}
			copy(observed, t.nexts.row(i, envs))
		}
	}
	t.steps += evalSteps
	return nil
}
