package ppo

import (
	"slices"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/nn"
)

// Snapshot copies all that resuming needs, with the seed axis first. Any backend can restore it.
func (l *Learner) Snapshot() ([]backend.Array, error) {
	arrays, err := nn.Read(l.machine, len(l.seeds), l.state)
	if err != nil {
		return nil, err
	}
	columns := map[string][]float64{}
	for i, s := range l.seeds {
		s.visit(func(name string, value *float64) {
			if columns[name] == nil {
				columns[name] = make([]float64, len(l.seeds))
				arrays = append(arrays, backend.Array{
					Name: name, Type: backend.Float64, Shape: []int{len(l.seeds)}, Data: backend.Bytes(columns[name]),
				})
			}
			columns[name][i] = *value
		})
	}
	return arrays, nil
}

// Restore continues from a snapshot of the same agents.
func (l *Learner) Restore(arrays []backend.Array) error {
	err := nn.Write(l.machine, l.state, arrays, len(l.seeds))
	columns := map[string][]float64{}
	for i, s := range l.seeds {
		s.visit(func(name string, value *float64) {
			if err == nil && columns[name] == nil {
				var data []byte
				data, err = nn.Find(arrays, name, backend.Float64, []int{len(l.seeds)})
				columns[name] = backend.Values[float64](slices.Clone(data)) // a copy is aligned
			}
			if err == nil {
				*value = columns[name][i]
			}
		})
	}
	return err
}

// visit passes every number of the seed's state on the host, under its name in checkpoints, to be read or replaced.
func (s *seed) visit(number func(name string, value *float64)) {
	iterations, quantity, index := float64(s.iterations), float64(s.fault.Quantity), float64(s.fault.Index)
	number("iterations", &iterations)
	number("fault.quantity", &quantity)
	number("fault.index", &index)
	s.iterations, s.fault = int64(iterations), fault{int32(quantity), int32(index)}
	number("return.train", &s.trainReturn)
	number("return.eval", &s.evalReturn)
	number("return.best", &s.bestReturn)
	for _, variable := range s.variables {
		number(variable.Name, variable.Value)
	}
}

// Policies copies every seed's weights and any observation statistics, with the seed axis first. If best is set they
// are those that evaluated best, or nil if eval.every keeps none.
func (l *Learner) Policies(best bool) ([]backend.Array, error) {
	state := l.policy.state()
	if best {
		if state = l.best; state == nil {
			return nil, nil
		}
	}
	return nn.Read(l.machine, len(l.seeds), l.policy.parts(state))
}
