package builtin

import (
	"slices"
	"sync"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/envs/direct"
	"github.com/rltrain/rltrain/envs/task"
	"github.com/rltrain/rltrain/kernels"
	"github.com/rltrain/rltrain/kernels/random"
)

// old serves the operations Reset and Step, until their callers have moved.
type old struct {
	sync.Mutex
	of  task.Simulator
	get func() *direct.Simulator
}

func withOld(tasks []*task.Task) []*task.Task {
	for _, t := range tasks {
		if reshape := t.Reshape; reshape != nil {
			t.Reshape = func(options map[string]any) (*task.Task, error) {
				shaped, err := reshape(options)
				if err == nil {
					adapt(shaped)
				}
				return shaped, err
			}
		}
		adapt(t)
	}
	return tasks
}

func adapt(t *task.Task) {
	if t.Simulator == nil {
		t.Simulator = &old{of: t.Traced, get: sync.OnceValue(func() *direct.Simulator { return direct.New(slices.Max(kernels.Supported()), t.Traced) })}
	}
}

func (o *old) Shape() backend.EnvShape {
	s := o.of.Shape()
	return backend.EnvShape{State: s.State, Observation: s.Observation, Control: s.Control, Options: s.Options, Cost: s.Variant}
}

func (*old) Twin() ([]byte, string) { return nil, "" }

func (o *old) Reset(state, options []float32, key random.Key) {
	o.Lock()
	defer o.Unlock()
	o.get().Reset(state, options, key)
}

func (o *old) Step(states, controls, options, rewards []float32, terminated []int32) {
	o.Lock()
	defer o.Unlock()
	o.get().Step(states, controls, options, rewards, terminated)
}

func (o *old) Observe(observations, states, options []float32) {
	o.Lock()
	defer o.Unlock()
	o.get().Observe(observations, states, options)
}
