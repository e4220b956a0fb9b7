package regulate_test

import (
	"fmt"
	"testing"

	"github.com/rltrain/rltrain/regulate"
)

func TestKLAdaptive(t *testing.T) {
	// Each rate answers the KL in the row before it.
	type rows = []struct{ scheduled, rate, kl float64 }
	for name, c := range map[string]struct {
		settings keys
		rows     rows
	}{
		"defaults": {nil, rows{
			{9e-4, 9e-4, 0.021}, {9e-4, 6e-4, 0.03}, {9e-4, 4e-4, 0.02}, {9e-4, 4e-4, 0.005}, {9e-4, 4e-4, 0.0049}, {9e-4, 6e-4, 0},
		}},
		"the ceiling stores nothing up": {nil, rows{{9e-3, 9e-3, 0}, {9e-3, 1e-2, 0}, {9e-3, 1e-2, 1}, {9e-3, 1e-2 / 1.5, 1}}},
		"nor does the floor":            {nil, rows{{1.2e-5, 1.2e-5, 1}, {1.2e-5, 1e-5, 1}, {1.2e-5, 1e-5, 0}, {1.2e-5, 1.5e-5, 0}}},
		"a schedule still acts":         {nil, rows{{4e-4, 4e-4, 0}, {2e-4, 3e-4, 0.01}, {1e-4, 1.5e-4, 0.01}, {1e-6, 1e-5, 0.01}}},
		"a rate of zero stays zero":     {nil, rows{{0, 0, 0}, {0, 0, 0}}},
		"skipped update":                {nil, rows{{9e-4, 9e-4, 1}, {9e-4, 6e-4, nan}, {9e-4, 6e-4, 1}}},
		"own keys": {keys{"target": 0.1, "tolerance": 4, "factor": 2, "min_rate": 0.04, "max_rate": 0.15}, rows{
			{0.1, 0.1, 0.39}, {0.1, 0.1, 0.41}, {0.1, 0.05, 0.41}, {0.1, 0.04, 0.026}, {0.1, 0.04, 0.024}, {0.1, 0.08, 0}, {0.1, 0.15, 0},
		}},
	} {
		r := mustNew(t, "kl-adaptive", c.settings)
		for i, row := range c.rows {
			at := fmt.Sprintf("%s, iteration %d: ", name, i)
			scale := iterate(regulate.Signals{LearningRate: row.scheduled, KL: row.kl}, r).RateScale()
			wantNear(t, at+"the rate", row.scheduled*scale, row.rate)
			wantNear(t, at+"lr_scale", logged(r)["lr_scale"], scale)
		}
	}
}
