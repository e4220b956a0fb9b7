package cuda_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/backend/backendtest"
	"github.com/rltrain/rltrain/backend/cuda"
	"github.com/rltrain/rltrain/backend/cuda/internal/driver"
	"github.com/rltrain/rltrain/backend/testbackends"
	"github.com/rltrain/rltrain/kernels/trace"
)

// roll lists the kernels that are launched, into graphs too.
type roll struct {
	driver.Driver
	names    map[driver.Function]string
	launched []string
}

func rollOf(b backend.Backend) *roll {
	r := &roll{names: map[driver.Function]string{}}
	cuda.Wrap(b, func(d driver.Driver) driver.Driver {
		r.Driver = d
		return r
	})
	return r
}

func (r *roll) Function(m driver.Module, name string) (driver.Function, error) {
	f, err := r.Driver.Function(m, name)
	r.names[f] = name
	return f, err
}

func (r *roll) Launch(s driver.Stream, f driver.Function, grid driver.Grid, parameters []int64) error {
	r.launched = append(r.launched, r.names[f])
	return r.Driver.Launch(s, f, grid, parameters)
}

// expect checks the launches since it was last called, against lists of names.
func (r *roll) expect(t *testing.T, present, absent string) {
	t.Helper()
	slices.Sort(r.launched)
	for names, want := range map[string]bool{present: true, absent: false} {
		for name := range strings.FieldsSeq(names) {
			if slices.Contains(r.launched, name) != want {
				t.Errorf("launched %v, want all of [%s] and none of [%s]", slices.Compact(r.launched), present, absent)
			}
		}
	}
	r.launched = nil
}

func TestFusedKernelsAgreeWithUnfusedOnes(t *testing.T) {
	const layers = "layer_small layer_large "
	paths := map[string]struct{ present, absent string }{
		"Rollout":   {"play", layers + "forward"},
		"Forward":   {"forward", layers},
		"Minibatch": {"minibatch", layers + "loss"},
		"Update":    {"update", layers + "loss minibatch adam"},
	}
	// These cases are fused only on a card that gives a block more than so many KiB of shared memory.
	large := map[string]int{
		"130-263": 227, "wide_head": 163, "17-65-33-9-12-8-20": 64, "5-19-16-17-31-12-13": 64, "normalized_relu-3-64-64": 64, "2-26-133": 64,
		"Update/64_rows_tanh-4-64-64": 64,
	}
	for name, adjust := range map[string]func(backend.Backend){"whole": func(backend.Backend) {}, "in small pieces": cuda.Shrink} {
		t.Run(name, func(t *testing.T) {
			fused, unfused := testbackends.CUDA(t), testbackends.CUDA(t)
			cuda.Unfuse(unfused)
			adjust(fused)
			adjust(unfused)
			fusedRoll, unfusedRoll := rollOf(fused), rollOf(unfused)
			backendtest.Compare(t, fused, unfused, func(t *testing.T, group string) {
				path := paths[group]
				for suffix, kiB := range large {
					if strings.HasSuffix(t.Name(), suffix) && cuda.SharedBytes(fused) <= kiB<<10 {
						path.present, path.absent = "", strings.ToLower(group)
					}
				}
				fusedRoll.expect(t, path.present, path.absent)
				unfusedRoll.expect(t, "", "play forward minibatch chain update")
			})
		})
	}
}

// critic is a plan that takes a network of the given hidden layers forward and backward.
func critic(hidden ...int) *backend.Plan { return criticOf(backend.Tanh, false, hidden...) }

func criticOf(activation backend.Activation, normalized bool, hidden ...int) *backend.Plan {
	const rows, inputs = 64, 4
	plan := backend.NewPlan(1)
	floats := func(n int) backend.Tensor { return plan.Tensor(backend.Float32, n) }
	var network backend.Network
	in, size := inputs, 0
	for _, out := range append(hidden, 1) {
		if size > 0 && normalized {
			network.Layers, size = append(network.Layers, backend.LayerNorm{Width: in, Gain: size, Bias: size + in}), size+2*in
		}
		if size > 0 {
			network.Layers = append(network.Layers, activation)
		}
		network.Layers = append(network.Layers, backend.Dense{In: in, Out: out, Weight: size, Bias: size + in*out})
		in, size = out, size+(in+1)*out
	}
	network.Parameters = floats(size)
	input, values := floats(rows*inputs).Reshape(inputs), floats(rows)
	pass := plan.Pass(network, input, plan.Tensor(backend.Int32, rows), floats(size), backend.Objective{
		Name: "squared error", Figures: floats(1),
		Loss: func(r *backend.Row, output trace.Array, sample trace.Value) (trace.Value, []trace.Value) {
			loss := output.At(0).Sub(r.Pick(values, sample).At(0)).Square()
			return loss, []trace.Value{loss}
		},
	})
	plan.Program(backend.Forward{Network: network, Input: input, Output: values}, backend.Minibatch{Passes: []backend.Pass{pass}})
	return plan
}

// The shared memory that cards give a block.
const h100, a100, rtx4090, t4 = "232448", "166912", "101376", "65536"

func TestNotesMayLeaveRoomOnlyForAFusedForward(t *testing.T) {
	for name, c := range map[string]struct {
		shared string
		width  int
		fused  bool
	}{
		"64x64 on an A100": {a100, 64, true}, "64x64 on an RTX 4090": {rtx4090, 64, false}, "128x128 on an H100": {h100, 128, false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("RLTRAIN_EMULATOR_SHARED", c.shared)
			b := emulator(t)
			r, plan := rollOf(b), counting{Plan: criticOf(backend.SiLU, true, c.width, c.width)}
			m := plan.load(t, b)
			must(t, m.Run(t.Context(), plan.program))
			if got := m.Paths(); got != (backend.Paths{FusedUpdate: c.fused}) {
				t.Errorf("the paths are %+v", got)
			}
			present, absent := "minibatch", "finish unfinish norm_gradient"
			if !c.fused {
				present, absent = absent, present
			}
			r.expect(t, "forward "+present, absent)
		})
	}
}

func TestOnlyNetworksThatFitTheCardAreFused(t *testing.T) {
	for name, c := range map[string]struct {
		shared string
		hidden []int
		fused  bool
	}{
		"64x64 on a T4":          {t4, []int{64, 64}, true},
		"128x128 on an RTX 4090": {rtx4090, []int{128, 128}, false},
		"128x128 on an A100":     {a100, []int{128, 128}, true},
		"256x256 on an H100":     {h100, []int{256, 256}, false},
		"eight layers":           {h100, slices.Repeat([]int{16}, 7), true},
		"nine layers":            {h100, slices.Repeat([]int{16}, 8), false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("RLTRAIN_EMULATOR_SHARED", c.shared)
			b := emulator(t)
			r, plan := rollOf(b), counting{Plan: critic(c.hidden...)}
			m := plan.load(t, b)
			must(t, m.Run(t.Context(), plan.program))
			if got := m.Paths(); got != (backend.Paths{FusedUpdate: c.fused}) {
				t.Errorf("the paths are %+v", got)
			}
			present, absent := "forward minibatch", "layer_small loss"
			if !c.fused {
				present, absent = absent, present
			}
			r.expect(t, present, absent)
		})
	}
}

// forgetful never asks for more shared memory than a kernel has at first.
type forgetful struct{ driver.Driver }

func (forgetful) AllowShared(driver.Function, int) error { return nil }

// greedy asks for more than any card has.
type greedy struct{ driver.Driver }

func (g greedy) AllowShared(f driver.Function, _ int) error { return g.Driver.AllowShared(f, 1<<20) }

func TestTheDriverRefusesSharedMemoryBeyondWhatItAllowed(t *testing.T) {
	for call, wrap := range map[string]func(driver.Driver) driver.Driver{
		"cuLaunchKernel":     func(d driver.Driver) driver.Driver { return forgetful{d} },
		"cuFuncSetAttribute": func(d driver.Driver) driver.Driver { return greedy{d} },
	} {
		t.Run(call, func(t *testing.T) {
			b := testbackends.CUDA(t)
			cuda.Wrap(b, wrap)
			_, err := b.Load(critic(64, 64))
			mentions(t, err, call+": invalid argument")
		})
	}
}
