package collect

import (
	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/envs/task"
)

// writeEach fills a tensor, in one transfer, with each agent's values.
func writeEach[T any](machine backend.Machine, t backend.Tensor, agents []Agent, values func(Agent) []T) error {
	if !t.Present() {
		return nil
	}
	data := make([]byte, 0, len(agents)*t.Bytes())
	for _, agent := range agents {
		data = append(data, backend.Bytes(values(agent))...)
	}
	return machine.Write(t, 0, data)
}

// writeAll gives every agent the same values.
func writeAll[T any](machine backend.Machine, t backend.Tensor, agents []Agent, values []T) error {
	return writeEach(machine, t, agents, func(Agent) []T { return values })
}

// optionValues gives each config's options of a built-in task, as its tensor holds them. The env is a config's for training
// or for evaluation.
func optionValues(t *task.Task, agents []Agent, env func(*config.Config) config.Env) (map[*config.Config][]float32, error) {
	values := map[*config.Config][]float32{}
	for _, a := range agents {
		if _, known := values[a.Config]; !known {
			options := env(a.Config).Options
			own, err := t.With(options)
			if err != nil {
				return nil, err
			}
			values[a.Config] = own.OptionValues(options)
		}
	}
	return values, nil
}

// From is the machine with transfers that count from the given seed.
func From(machine backend.Machine, first int) backend.Machine { return shifted{machine, first} }

type shifted struct {
	backend.Machine
	first int
}

func (s shifted) Read(t backend.Tensor, first int, data []byte) error {
	return s.Machine.Read(t, s.first+first, data)
}

func (s shifted) Write(t backend.Tensor, first int, data []byte) error {
	return s.Machine.Write(t, s.first+first, data)
}
