package regulate_test

import (
	"fmt"
	"testing"

	"github.com/rltrain/rltrain/regulate"
)

func TestElastic(t *testing.T) {
	// Each scale answers the norm in the row before it.
	type rows = []struct{ scale, norm float64 }
	for name, c := range map[string]struct {
		settings keys
		rows     rows
	}{
		"defaults": {nil, rows{
			{1, 2}, {1, 4}, {2.2 / 4, 1.2}, {2.1 / 1.2, 100}, {0.5, 1}, {2, 10.801}, {1, 0}, {2, 1},
		}},
		"own keys":       {keys{"beta": 0.5, "min_scale": 0.7, "max_scale": 1.25}, rows{{1, 2}, {1, 4}, {0.75, 1}, {1.25, 50}, {0.7, 1}}},
		"no gradient":    {nil, rows{{1, 0}, {1, 0}, {1, 0}}},
		"skipped update": {nil, rows{{1, nan}, {1, 2}, {1, 4}, {0.55, nan}, {0.55, 1}}},
	} {
		r := mustNew(t, "elastic", c.settings)
		for i, row := range c.rows {
			at := fmt.Sprintf("%s, iteration %d: ", name, i)
			wantNear(t, at+"the scale", iterate(regulate.Signals{GradNorm: row.norm}, r).RateScale(), row.scale)
			wantNear(t, at+"lr_scale", logged(r)["lr_scale"], row.scale)
		}
	}
}
