package host_test

import (
	"math"
	"testing"

	"github.com/rltrain/rltrain/envs/host"
)

func TestRescalingTakesTheUnitRangeToTheBounds(t *testing.T) {
	const none = math.MaxFloat32
	for _, c := range []struct{ low, high, from, to float32 }{
		{0, 100, 0, 100}, {-3, -2, -3, -2}, {-1e9, 1e9, -1e9, 1e9}, {0, 0x1p-100, 0, 0x1p-100},
		{-none, none, -1, 1}, {-1e30, 1e30, -1, 1}, {-5, none, -1, 1}, {-none, 1e6, -1, 1},
		{0, none, 0, 2}, {100, 1e30, 100, 102}, {-none, -7, -9, -7},
		{5, 5, 4, 6}, {0, math.SmallestNonzeroFloat32, -1, 1},
	} {
		r := host.Space{Type: host.Box, Shape: []int{2}, Low: []float32{0, c.low}, High: []float32{4, c.high}}.Rescaling()
		if from, to := (-1-r.Shifts[1])*r.Scales[1], (1-r.Shifts[1])*r.Scales[1]; from != c.from || to != c.to {
			t.Errorf("between %v and %v, [-1, 1] becomes [%v, %v], want [%v, %v]", c.low, c.high, from, to, c.from, c.to)
		}
		if back := r.Undo([]float32{1, c.to}); back[0] != -0.5 || back[1] != 1 {
			t.Errorf("between %v and %v, Undo gives %v", c.low, c.high, back)
		}
	}
	for _, s := range []host.Space{{Type: host.Box, Low: []float32{-1}, High: []float32{1}}, {Type: host.Discrete, Counts: []int{3}}} {
		if s.Rescaling().Changes() {
			t.Errorf("%v is rescaled", s)
		}
	}
}
