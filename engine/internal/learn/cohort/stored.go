package cohort

import (
	"slices"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/learn/collect"
	"github.com/rltrain/rltrain/nn"
)

// PoliciesIn gives what Policies would after a Restore of the snapshot. It needs neither a backend nor the environment.
func (b Builder[L]) PoliciesIn(c *config.Config, snapshot []backend.Array, best bool) ([]backend.Array, error) {
	s, err := b.ShapeOf(c)
	if err != nil {
		return nil, err
	}
	plan := backend.NewPlan(c.Seeds)
	p := collect.NewPolicy(plan, s, s.Networks(plan))
	state := p.State()
	for i, part := range state {
		if best {
			state[i].Name = bestPrefix + part.Name
		}
		// Memory is taken only for sizes that the snapshot has.
		if _, err := nn.Find(snapshot, state[i].Name, part.Tensor.Type, slices.Concat([]int{c.Seeds}, part.Shape)); err != nil {
			return nil, err
		}
	}
	memory := hostMemory{slabs: slices.Collect(slices.Chunk(make([]byte, c.Seeds*plan.SeedBytes), plan.SeedBytes))}
	if err := nn.Write(memory, state, snapshot, c.Seeds); err != nil {
		return nil, err
	}
	return p.Read(memory, state, c.Seeds)
}

// hostMemory is a machine that only holds tensors.
type hostMemory struct {
	backend.Machine
	slabs [][]byte
}

func (m hostMemory) Read(t backend.Tensor, first int, data []byte) error {
	for seed := first; len(data) > 0; seed++ {
		data = data[copy(data, m.slabs[seed][t.Offset:][:t.Bytes()]):]
	}
	return nil
}

func (m hostMemory) Write(t backend.Tensor, first int, data []byte) error {
	for seed := first; len(data) > 0; seed++ {
		data = data[copy(m.slabs[seed][t.Offset:][:t.Bytes()], data):]
	}
	return nil
}
