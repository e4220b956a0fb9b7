package cuda

import (
	"testing"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/backend/cuda/internal/driver"
	"github.com/rltrain/rltrain/kernels/trace"
)

func TestFewWalkersAreSpreadOverTheCard(t *testing.T) {
	const steps = 2048
	for envs, want := range map[int]driver.Grid{1: {Blocks: 32, Threads: 32}, 64: {Blocks: 256, Threads: 256}} {
		plan := backend.NewPlan(1024)
		rewards := plan.Matrix(backend.Float32, steps, envs)
		walk := plan.Map("walk", envs, func(r *backend.Row) {
			r.Repeat(steps, func(step trace.Value) { r.Column(rewards).Store(step, r.Column(rewards).Load(step).Plus(1)) })
		})
		plan.Program(walk, walk)
		c, err := compile(plan, usualLimits)
		if err != nil {
			t.Fatal(err)
		}
		if got := launches(c.programs[0])[0].grid; got != want {
			t.Errorf("1,024 seeds of %d environments have the grid %+v, want %+v", envs, got, want)
		}
	}
}
