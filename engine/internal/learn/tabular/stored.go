package tabular

import (
	"slices"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/nn"
)

// PoliciesIn gives what Policies would after a Restore of the snapshot.
func PoliciesIn(c *config.Config, snapshot []backend.Array, best bool) ([]backend.Array, error) {
	p, err := newProblem(c)
	if err != nil {
		return nil, err
	}
	name := tableName
	if best {
		name = "best." + name
	}
	data, err := nn.Find(snapshot, name, backend.Float64, []int{c.Seeds, p.states * p.task.Choices})
	return []backend.Array{{Name: tableName, Type: backend.Float64, Shape: slices.Concat([]int{c.Seeds}, p.shape), Data: data}}, err
}
