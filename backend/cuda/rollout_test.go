package cuda

import (
	"testing"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/backend/cuda/internal/driver"
)

func TestFewWalkersAreSpreadOverTheCard(t *testing.T) {
	for envs, want := range map[int]driver.Grid{1: {Blocks: 32, Threads: 32}, 64: {Blocks: 256, Threads: 256}} {
		c := &compiler{limits: usualLimits, plan: backend.NewPlan(1024)}
		c.operation(backend.Advantages{Rollout: backend.EpisodeEnds{Steps: 8, Envs: envs}})
		if got := launches(c.nodes)[0].grid; got != want {
			t.Errorf("1,024 seeds of %d environments have the grid %+v, want %+v", envs, got, want)
		}
	}
}
