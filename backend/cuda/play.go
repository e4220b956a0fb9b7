package cuda

import (
	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/backend/cuda/internal/abi"
)

const (
	// warpEnvs is how many environments' activations a warp of a fused rollout computes, where they are few.
	warpEnvs = 8
	// stepWaits is roughly how often a step of a fused rollout waits for memory.
	stepWaits = 8
)

// turn is the body of a Rollout.
type turn struct {
	before, after []backend.Map
	forward       backend.Forward
	cost          int // of the Maps, for one row
}

func turnOf(op backend.Rollout) (t turn) {
	maps := &t.before
	for _, op := range op.Body {
		switch op := op.(type) {
		case backend.Forward:
			t.forward, maps = op, &t.after
		case backend.Map:
			*maps, t.cost = append(*maps, op), t.cost+op.Function.Cost()
		}
	}
	return t
}

// play fuses a Rollout, and reports whether it could. How it is cut affects no result.
func (c *compiler) play(op backend.Rollout) bool {
	t := turnOf(op)
	network := t.forward.Network
	if c.unfused || t.forward.Rows.Present() || t.forward.Kept.Present() {
		return false
	}
	envs := rowsOf(t.forward)
	rows := min(envs, abi.TileRows)
	actor, fits := c.forwardOnly(network, rows)
	if !fits {
		return false
	}
	if op.Times == 0 {
		return true
	}

	// A robot's step takes most of a thread's registers, so a thousand agents are on the card at once only if their
	// blocks are small.
	threads := c.crew(actor)
	if rows <= abi.FewRows {
		threads = divideUp(rows, warpEnvs) * abi.Warp
	}
	tiles := c.plan.Seeds * divideUp(envs, abi.TileRows) * threads / abi.Crew / c.playBlocks
	group := min(envs, max(min(tiles, threads/abi.TileRows), 1)*abi.TileRows)

	thinking := actor.entries
	if rows < thin {
		thinking *= thinWork
	}
	stepWork := stepWaits*latencyWork + float64(t.cost)*serialWork + float64(c.plan.Seeds)*float64(envs)*float64(t.cost+thinking)
	steps, eachChunk := c.stepChunks(op, int(c.playWork/stepWork))
	before, after := &hook{name: beforeHook, loop: op.Counter}, &hook{name: tracedHook, loop: op.Counter}
	args := abi.PlayArgs{
		Steps: steps, Counter: op.Counter, Envs: envs, Group: group, Pitch: actor.pitch, Actor: actor.args(),
		Input: t.forward.Input, Output: t.forward.Output, Before: c.call(before, t.before...), After: c.call(after, t.after...),
	}
	eachChunk(func() {
		l := c.blocks("play", divideUp(envs, group), args)
		l.stitching, l.grid.Threads, l.grid.SharedBytes = stitching{before, after}, threads, actor.bytes()
		l.work += float64(steps.Size) * stepWork
	})
	return true
}

// stepChunks cuts a Rollout's turns into launches of at most so many, and gives the loop over those.
func (c *compiler) stepChunks(op backend.Rollout, most int) (abi.Chunks, func(body func())) {
	if op.Within == 0 {
		steps := c.chunks(op.Times, most, 1)
		return steps, func(body func()) { c.eachChunk(steps, body) }
	}
	steps := abi.Chunks{Counter: op.Within, Size: op.Times, Total: op.Times * c.turns[op.Within]}
	if op.Times <= most {
		return steps, func(body func()) { body() }
	}
	// No chunk may span two turns of the outer loop.
	for steps.Size = max(most, 1); op.Times%steps.Size != 0; {
		steps.Size--
	}
	c.table = append(c.table, 0)
	steps.Counter = backend.Counter(len(c.table) - 1)
	return steps, func(body func()) { c.loop(steps.Counter, op.Times/steps.Size, steps.Total/steps.Size, body) }
}
