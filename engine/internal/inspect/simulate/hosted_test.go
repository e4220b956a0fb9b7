package simulate_test

import (
	"context"
	"math"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/rltrain/rltrain/engine/internal/inspect/simulate"
	"github.com/rltrain/rltrain/envs/host"
)

func TestActionsAreEvenOverWhatTheMaskAllows(t *testing.T) {
	actions := simulate.NewActions(host.Space{Type: host.MultiDiscrete, Shape: []int{2}, Counts: []int{2, 4}}, 1)
	for _, c := range []struct{ mask, want []float32 }{
		{nil, []float32{6, 6, 3, 3, 3, 3}},
		{[]float32{0, 1, 1, 0, 1, 1}, []float32{0, 12, 4, 0, 4, 4}},
	} {
		thousands, control := make([]float32, 6), make([]float32, 2)
		for range 12_000 {
			actions.Draw(control, c.mask)
			thousands[int(control[0])] += 1e-3
			thousands[2+int(control[1])] += 1e-3
		}
		if !slices.EqualFunc(thousands, c.want, func(got, want float32) bool { return got >= 0.95*want && got <= 1.05*want }) {
			t.Errorf("under the mask %v, drew %v thousand of each choice", c.mask, thousands)
		}
	}
}

func TestActionsReachTheirBoundsButNoHugeOne(t *testing.T) {
	const most = math.MaxFloat32
	actions := simulate.NewActions(host.Space{Type: host.Box, Shape: []int{3}, Low: []float32{-30, -most, 100}, High: []float32{50, most, most}}, 1)
	control, drawn := make([]float32, 3), make([][]float32, 3)
	for range 200 {
		actions.Draw(control, nil)
		for i, x := range control {
			drawn[i] = append(drawn[i], x)
		}
	}
	for i, want := range []struct{ low, high, slack float32 }{{-30, 50, 0}, {-3, 3, 1}, {100, 103, 1}} {
		low, high := slices.Min(drawn[i]), slices.Max(drawn[i])
		if !(max(low-want.low, want.low-low, high-want.high, want.high-high) <= want.slack) {
			t.Errorf("action %d ran from %v to %v", i, low, high)
		}
	}
}

// turns is a batch whose step takes 10 ms, and in which environment i may take only action i%2, until it has none left.
type turns struct {
	host.Maker
	host.Batch
	left, refused, cores int
	closed               bool
}

func (b *turns) Open(_ context.Context, _ host.Recipe, _ host.Spaces, _, cores int) (host.Batch, error) {
	b.cores = cores
	return b, nil
}

func (b *turns) Reset(_ context.Context, frame *host.Frame) error {
	for i := range frame.Active {
		frame.Mask[2*i+i%2] = 1
	}
	return nil
}

func (b *turns) Step(_ context.Context, frame *host.Frame) error {
	time.Sleep(10 * time.Millisecond)
	for i, action := range frame.Control {
		if int(action) != i%2 {
			b.refused++
		}
	}
	if b.left--; b.left == 0 {
		clear(frame.Mask[2:])
	}
	return nil
}

func (b *turns) Close() error {
	b.closed = true
	return nil
}

func TestBenchHosted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		spaces := host.Spaces{Observation: host.Space{Type: host.Box}, Action: host.Space{Type: host.Discrete, Counts: []int{2}}, Masked: true}
		b := &turns{left: 1000}
		speed, err := simulate.BenchHosted(t.Context(), b, host.Recipe{}, spaces, 3, 2, time.Second)
		near := cmp.Comparer(func(a, b float64) bool { return math.Abs(a-b) < 1e-9 })
		if err != nil || !cmp.Equal(speed, simulate.Speed{Envs: 3, Steps: 300, Seconds: 1, StepsPerSecond: 300}, near) || b.refused > 0 || b.cores != 2 || !b.closed {
			t.Errorf("got %+v and %v from %+v", speed, err, b)
		}
		b = &turns{left: 7}
		_, err = simulate.BenchHosted(t.Context(), b, host.Recipe{}, spaces, 3, 2, time.Second)
		if err == nil || !strings.Contains(err.Error(), "environment 1 allows no action after 7 steps") || !b.closed {
			t.Errorf("got %v from %+v", err, b)
		}
	})
}
