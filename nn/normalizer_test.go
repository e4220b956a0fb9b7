package nn_test

import (
	"testing"

	"github.com/rltrain/rltrain/nn"
)

func TestEpsilonNeverOutweighsASignal(t *testing.T) {
	for name, c := range map[string]struct{ count, mean, variance, want float64 }{
		"an ordinary column": {100, 5, 1e-6, 1e-8},
		"a tiny signal":      {100, 0, 1e-18, 1e-18},
		"a constant":         {100, 0, 0, 1e-8},
		"float32's rounding": {100, 1, 1e-15, 1e-8},
		"float64's rounding": {100, 0, 1e-33, 1e-8},
		"after a prior":      {100.0001, 0, 1e-18, 1e-8},
	} {
		if got := nn.Epsilon(c.count, c.mean, c.variance); got != c.want {
			t.Errorf("%s: %v, want %v", name, got, c.want)
		}
	}
}
