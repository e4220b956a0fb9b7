package ppo

import (
	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/internal/learning"
)

// trail brings the states of the first seed's first environment to the host. They are those of the evaluation itself:
// a replay could round otherwise, and a robot would then soon be on another path.
type trail struct {
	watch         learning.Watch
	state, states backend.Tensor // the environment's, and a copy of it after each of evalSteps steps
	host          []float32
}

func newTrail(plan *backend.Plan, envs backend.Envs, watch learning.Watch) *trail {
	width := envs.Simulator.Shape().State
	return &trail{watch, envs.State.Slice(0, width), plan.Tensor(backend.Float32, evalSteps*width), make([]float32, evalSteps*width)}
}

// record goes after each step.
func (t *trail) record(step backend.Counter) backend.Op {
	return backend.Copy{From: t.state, To: t.states.Each(step, t.state.Len)}
}

// begin shows the state that a reset gave.
func (t *trail) begin(machine backend.Machine) error {
	state := t.host[:t.state.Len]
	if err := machine.Read(t.state, 0, backend.Bytes(state)); err != nil {
		return err
	}
	t.watch.State(state)
	return nil
}

// follow shows the latest steps, up to one that ended the episode.
func (t *trail) follow(machine backend.Machine, ended func(step int) bool) error {
	if err := machine.Read(t.states, 0, backend.Bytes(t.host)); err != nil {
		return err
	}
	for step := range evalSteps {
		if t.watch.State(t.host[step*t.state.Len:][:t.state.Len]); ended(step) {
			break
		}
	}
	return nil
}
