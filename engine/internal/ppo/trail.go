package ppo

import (
	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/internal/learning"
)

// trail shows a watch the first seed's episodes in a built-in environment. They are copied out of the evaluation itself:
// a replay could round otherwise, and a robot would then soon be on another path.
type trail struct {
	watch learning.Watch
	state backend.Tensor // the first environment's
	// Each is empty unless it is watched. The states are the first environment's, and the others are of all.
	states, observations, controls tape
	first, steps                   int // the wave's first episode, and its steps so far
}

// tape is a copy of a tensor at each of evalSteps steps.
type tape struct {
	tensor backend.Tensor
	host   []float32
}

func newTape(plan *backend.Plan, width int) tape {
	return tape{tensor: plan.Tensor(backend.Float32, evalSteps*width)}
}

func (t *tape) record(step backend.Counter, from backend.Tensor) []backend.Op {
	if !t.tensor.Present() {
		return nil
	}
	return []backend.Op{backend.Copy{From: from, To: t.tensor.Each(step, from.Len)}}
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

// row is one of so many for each step.
func (t *tape) row(i, rows int) []float32 {
	width := len(t.host) / evalSteps / rows
	return t.host[i*width:][:width]
}

func newTrail(plan *backend.Plan, envs backend.Envs, watch learning.Watch) *trail {
	widths := envs.Simulator.Shape()
	t := &trail{watch: watch, state: envs.State.Slice(0, widths.State)}
	if watch.State != nil {
		t.states = newTape(plan, widths.State)
	}
	if watch.Step != nil {
		t.observations, t.controls = newTape(plan, envs.Count()*widths.Observation), newTape(plan, envs.Count()*widths.Control)
	}
	return t
}

func (t *trail) hostBytes() int {
	if t == nil {
		return 0
	}
	return t.states.tensor.Bytes() + t.observations.tensor.Bytes() + t.controls.tensor.Bytes()
}

// record goes around each step. The observation is taken before, as it is normalised in place.
func (t *trail) record(step backend.Counter, observation, control backend.Tensor) (before, after []backend.Op) {
	return t.observations.record(step, observation), append(t.states.record(step, t.state), t.controls.record(step, control)...)
}

// begin follows the reset of a wave, whose first episode has the given number.
func (t *trail) begin(machine backend.Machine, first int) error {
	if t.first, t.steps = first, 0; first > 0 || t.watch.State == nil {
		return nil
	}
	state := make([]float32, t.state.Len)
	if err := machine.Read(t.state, 0, backend.Bytes(state)); err != nil {
		return err
	}
	t.watch.State(state)
	return nil
}

// follow shows the latest steps of the episodes that were open before them. Rewards and ends are by [steps][envs].
func (t *trail) follow(machine backend.Machine, open []bool, rewards []float32, ends func(i int) bool) error {
	for _, recorded := range []*tape{&t.states, &t.observations, &t.controls} {
		if err := recorded.download(machine); err != nil {
			return err
		}
	}
	envs := len(open)
	for env, going := range open {
		for step := 0; step < evalSteps && going; step++ {
			i := step*envs + env
			if going = !ends(i); t.first+env == 0 && t.watch.State != nil {
				t.watch.State(t.states.row(step, 1))
			}
			if t.watch.Step == nil {
				continue
			}
			err := t.watch.Step(learning.Step{
				Episode: t.first + env, Number: t.steps + step, Observation: t.observations.row(i, envs), Control: t.controls.row(i, envs),
				Reward: float64(rewards[i]), Last: !going,
			})
			if err != nil {
				return err
			}
		}
	}
	t.steps += evalSteps
	return nil
}
