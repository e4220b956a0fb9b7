package cuda_test

import (
	"slices"
	"testing"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/backend/cuda"
	"github.com/rltrain/rltrain/backend/cuda/internal/driver"
	"github.com/rltrain/rltrain/backend/testbackends"
	"github.com/rltrain/rltrain/kernels/trace"
)

// pace counts the graphs that the host launches, and the times that it waits.
type pace struct {
	driver.Driver
	graphs, waits int
}

func (p *pace) LaunchGraph(s driver.Stream, g driver.Graph) error {
	p.graphs++
	return p.Driver.LaunchGraph(s, g)
}

func (p *pace) Record(s driver.Stream, e driver.Event) error {
	p.waits++
	return p.Driver.Record(s, e)
}

// A user's environment has the policy act once between a Write and a Read. docs/cuda.md quotes these counts.
func TestAStepOfAHostsEnvironmentsIsOneGraph(t *testing.T) {
	const envs, inputs, classes, steps = 8, 4, 5, 20
	plan := backend.NewPlan(1)
	floats := func(n int) backend.Tensor { return plan.Tensor(backend.Float32, n) }
	observation, output, mask, action := floats(envs*inputs), floats(envs*classes), floats(envs*classes), floats(envs)
	actor := backend.Network{Layers: []backend.Layer{backend.Dense{In: inputs, Out: classes, Bias: inputs * classes}}, Parameters: floats((inputs + 1) * classes)}
	program := plan.Program(
		plan.Map("scale", envs*inputs, func(r *backend.Row) { r.Own(observation).Set(0, r.Own(observation).At(0).Times(0.5)) }),
		backend.Forward{Network: actor, Input: observation, Output: output},
		plan.Map("choose", envs, func(r *backend.Row) {
			r.Own(action).Set(0, r.Sum(classes, func(class trace.Value) trace.Value { return r.Own(mask).Load(class).Mul(class.To(trace.Float32)) }))
		}))

	b, p := testbackends.CUDA(t), &pace{}
	r := rollOf(b)
	cuda.Wrap(b, func(d driver.Driver) driver.Driver {
		p.Driver = d
		return p
	})
	m, err := b.Load(plan)
	must(t, err)
	defer func() { must(t, m.Close()) }()
	if want := []string{"wipe", "upload", "map", "forward", "map"}; !slices.Equal(r.launched, want) {
		t.Errorf("loading launched %v, want %v", r.launched, want)
	}
	must(t, m.Write(plan.Active, 0, backend.Bytes([]int32{1})))

	p.graphs, p.waits = 0, 0
	for step := range steps {
		allowed, got, want := make([]float32, mask.Len), make([]float32, envs), make([]float32, envs)
		for e := range envs {
			class := (step + e) % classes
			allowed[e*classes+class], want[e] = 1, float32(class)
		}
		must(t, m.Write(mask, 0, backend.Bytes(allowed)))
		must(t, m.Run(t.Context(), program))
		must(t, m.Read(action, 0, backend.Bytes(got)))
		if !slices.Equal(got, want) {
			t.Fatalf("step %d: actions %v, want %v", step, got, want)
		}
	}
	if p.graphs != steps || p.waits != 3*steps {
		t.Errorf("%d steps took %d graphs and %d waits, want 1 and 3 for each", steps, p.graphs, p.waits)
	}
}
