package cuda

import (
	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/backend/cuda/internal/abi"
)

func (c *compiler) episodes(op backend.Episodes) {
	envs, samples, steps := op.Rollout.Envs, op.Clean.Len, c.chunks(op.Rollout.Steps, c.walkSteps, 1)
	args := abi.EpisodesArgs{
		Episodes: op, Steps: steps, Counts: c.scratch(backend.Float64, c.parts(samples)),
		Latest: c.scratch(backend.Float64, 1+backend.RecentEpisodes), Sums: c.scratch(backend.Float64, 3*envs),
	}
	for _, kernel := range []string{"episodes_count", "episodes_find"} {
		c.charge(c.blocks(kernel, c.parts(samples), args), samples, elementWork)
	}
	c.eachChunk(steps, func() {
		l := c.threads("episodes_walk", envs, args)
		c.spread(l)
		l.work += float64(steps.Size) * latencyWork
		c.charge(l, steps.Size*envs, elementWork)
	})
	c.blocks("episodes_report", 1, args)
}
