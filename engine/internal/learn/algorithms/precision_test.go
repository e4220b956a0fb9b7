package algorithms

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/backend/cpu"
	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/learn"
	"github.com/rltrain/rltrain/kernels"
)

func (s stacker) inPrecision(t *testing.T, precision string, lines ...string) *config.Config {
	t.Helper()
	id := map[bool]string{false: "CartPole-v1", true: "Pendulum-v1"}[s.continuous]
	return s.config(t, append(lines, fmt.Sprintf("env.id = %q\nsteps = 128\nnetwork.precision = %q", id, precision))...)
}

// tallying counts the uses of networks in the plans that it loads.
type tallying struct {
	backend.Backend
	uses map[backend.Precision]int
}

func (b tallying) Load(plan *backend.Plan) (backend.Machine, error) {
	plan.Unfused().Walk(func(op backend.Op) {
		if forward, ok := op.(backend.Forward); ok {
			b.uses[forward.Network.Precision]++
		}
	})
	return b.Backend.Load(plan)
}

func TestOnlyTheEvaluationOfABFloat16RunIsInFloat32(t *testing.T) {
	eachStacker(t, func(t *testing.T, s stacker) {
		tally := func(precision string) (map[backend.Precision]int, string) {
			b, c := tallying{cpu.New(kernels.Portable, 1), map[backend.Precision]int{}}, s.inPrecision(t, precision)
			loaded(t, b, c)
			shape, err := learn.Of(c).Training.Shape(c)
			succeed(t, err)
			return b.uses, shape
		}
		full, fullShape := tally("float32")
		rounded, roundedShape := tally("bf16")
		if want := (map[backend.Precision]int{backend.Single: 1, backend.BFloat16: full[backend.Single] - 1}); len(full) != 1 || !maps.Equal(rounded, want) {
			t.Errorf("the networks' uses by precision are %v in float32, and %v in bf16", full, rounded)
		}
		if fullShape == roundedShape {
			t.Error("the two precisions would train as one batch")
		}
	})
}

func TestABFloat16SeedHasTheSameBytesAmongOthersAndOnMoreThreads(t *testing.T) {
	eachStacker(t, func(t *testing.T, s stacker) {
		policy := func(precision string, seeds, threads int) []backend.Array {
			c := s.inPrecision(t, precision, fmt.Sprint("seeds = ", seeds))
			c.Network.Hidden = []int{130, 70} // worth a second thread
			arrays, err := trainedOn(t, cpu.New(slices.Max(kernels.Supported()), threads), c).Policies(false)
			succeed(t, err)
			return arrays
		}
		startsWith := func(all, first backend.Array) bool { return bytes.HasPrefix(all.Data, first.Data) }
		alone := policy("bf16", 1, 1)
		for _, c := range [][2]int{{1, 2}, {3, 1}} {
			if !slices.EqualFunc(policy("bf16", c[0], c[1]), alone, startsWith) {
				t.Errorf("the policy differs among %d seeds on %d threads", c[0], c[1])
			}
		}
		if slices.EqualFunc(policy("float32", 1, 1), alone, startsWith) {
			t.Error("the precision made no difference")
		}
	})
}
