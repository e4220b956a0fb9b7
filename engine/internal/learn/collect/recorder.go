package collect

import (
	"errors"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/internal/learn"
)

// recorder shows a watch the first seed's episodes on the device. They are taken out of the evaluation itself:
// a replay could round otherwise, and a robot would then soon be on another path. A nil recorder does nothing.
type recorder struct {
	watch              learn.Watch
	state, observation backend.Tensor // the first environment's state, and what all of them observe
	// Each is empty unless it is watched. An observation is normalised in place, so it is taken from the step before.
	states, nexts, controls tape
	observed                []float32 // by each environment, before the step that is shown next
	first, steps            int       // the wave's first episode, and its steps so far
}

// tape holds a tensor's values at each of EvalSteps steps.
type tape struct {
	tensor backend.Tensor
	host   []float32
}

func newTape(plan *backend.Plan, like backend.Tensor) tape {
	return tape{tensor: plan.Matrix(backend.Float32, EvalSteps*like.Rows(), like.Width())}
}

// window is where a step writes to the tape, or the tensor itself if it is not watched.
func (t *tape) window(step backend.Counter, like backend.Tensor) backend.Tensor {
	if !t.tensor.Present() {
		return like
	}
	return t.tensor.Each(step, like.Rows())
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
	width := len(t.host) / EvalSteps / rows
	return t.host[i*width:][:width]
}

func newRecorder(plan *backend.Plan, watch learn.Watch, state, observation, control backend.Tensor) *recorder {
	r := &recorder{watch: watch, state: state, observation: observation}
	if watch.State != nil {
		r.states = newTape(plan, state)
	}
	if watch.Step != nil {
		r.nexts, r.controls = newTape(plan, observation), newTape(plan, control)
	}
	return r
}

func (r *recorder) hostBytes() int {
	if r == nil {
		return 0
	}
	return r.states.tensor.Bytes() + r.nexts.tensor.Bytes() + r.controls.tensor.Bytes() + r.observation.Bytes()
}

// record adds to the loop what keeps each step's state.
func (r *recorder) record(play backend.Rollout) backend.Op {
	if r == nil || r.watch.State == nil {
		return play
	}
	play.Body = append(play.Body, backend.Copy{From: r.state, To: r.states.window(play.Counter, r.state)})
	return backend.Repeat(play)
}

// begin follows the reset of a wave, whose first episode has the given number.
func (r *recorder) begin(machine backend.Machine, first int) error {
	if r == nil {
		return nil
	}
	state := make([]float32, r.state.Len)
	r.first, r.steps, r.observed = first, 0, make([]float32, r.observation.Len)
	err := errors.Join(machine.Read(r.state, 0, backend.Bytes(state)), machine.Read(r.observation, 0, backend.Bytes(r.observed)))
	if err == nil && first == 0 && r.watch.State != nil {
		r.watch.State(state)
	}
	return err
}

// follow shows the latest steps of the episodes that were open before them. Rewards and ends are by [steps][envs].
func (r *recorder) follow(machine backend.Machine, open []bool, rewards []float32, reports *reports, ends func(i int) bool) error {
	if r == nil {
		return nil
	}
	if err := errors.Join(r.states.download(machine), r.nexts.download(machine), r.controls.download(machine)); err != nil {
		return err
	}
	envs := len(open)
	for env, going := range open {
		observed := r.observed[env*len(r.observed)/envs:][:len(r.observed)/envs]
		for step := 0; step < EvalSteps && going; step++ {
			i := step*envs + env
			if going = !ends(i); r.first+env == 0 && r.watch.State != nil {
				r.watch.State(r.states.row(step, 1))
			}
			if r.watch.Step == nil {
				continue
			}
			err := r.watch.Step(learn.Step{
				Episode: r.first + env, Number: r.steps + step, Observation: observed, Control: r.controls.row(i, envs),
				Reward: float64(rewards[i]), Info: reports.values(i), Last: !going,
			})
			if err != nil {
				return err
			}
			copy(observed, r.nexts.row(i, envs))
		}
	}
	r.steps += EvalSteps
	return nil
}
