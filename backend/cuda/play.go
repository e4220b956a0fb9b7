package cuda

import (
	"slices"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/backend/cuda/internal/abi"
)

const (
	// warpEnvs is how many environments' activations a warp of a fused rollout computes.
	warpEnvs = abi.TileRows * abi.Warp / abi.Threads
	// stepWaits is roughly how often a step of a fused rollout waits for memory.
	stepWaits = 8
)

// turn is the body of a loop in which a policy plays.
type turn struct {
	normalize backend.Normalize // the zero value if there is none
	forward   backend.Forward
	sample    backend.Sample
	step      backend.Step
}

// asTurn recognises the operations, each taking the result of the one before.
func asTurn(ops []backend.Op) (t turn, ok bool) {
	var normalizes, forwards, samples, steps bool
	if len(ops) > 0 {
		if t.normalize, normalizes = ops[0].(backend.Normalize); normalizes {
			ops = ops[1:]
		}
	}
	if len(ops) != 3 {
		return t, false
	}
	t.forward, forwards = ops[0].(backend.Forward)
	t.sample, samples = ops[1].(backend.Sample)
	t.step, steps = ops[2].(backend.Step)
	if !forwards || !samples || !steps {
		return t, false
	}
	envs, network := t.step.Envs.Count(), t.forward.Network
	return t, (!normalizes || t.normalize.Out == t.forward.Input && t.normalize.Scaling.Len == 2*network.Inputs()) &&
		t.forward.Output == t.sample.Output && !t.forward.Only.Present() && t.sample.Control == t.step.Control &&
		envs > 0 && t.forward.Input.Len == envs*network.Inputs() && t.sample.LogProb.Len == envs
}

// envsAreApart is whether no environment touches what another writes, at any turn of the loop. Only then may blocks
// run ahead of each other.
func (t turn) envsAreApart(loop backend.Repeat) bool {
	envs := t.step.Envs
	written := []backend.Tensor{
		t.normalize.Out, t.forward.Output, t.sample.Action, t.sample.LogProb, t.sample.Control, envs.State, envs.Elapsed,
		envs.Episodes, t.step.Reward, t.step.Terminated, t.step.Truncated, t.step.Next, t.step.Observation, t.step.Readout,
	}
	byRow := append([]backend.Tensor{t.normalize.In, t.forward.Input}, written...)
	common := []backend.Tensor{
		t.normalize.Scaling, t.normalize.Clip, t.forward.Network.Parameters, t.sample.Head.LogStd, t.sample.Stream.Round,
		t.sample.Low, t.sample.High, envs.Options, envs.Limit,
	}
	movesOtherwise := func(a backend.Tensor) bool { return a.Step != 0 && a.Counter != loop.Counter }
	if slices.ContainsFunc(slices.Concat(byRow, common), movesOtherwise) || t.forward.Network.Parameters.Step != 0 {
		return false
	}

	end := func(a backend.Tensor) int { return a.Offset + a.Step*(loop.Times-1) + a.Bytes() }
	for _, w := range written {
		meets := func(a backend.Tensor) bool {
			return w.Present() && a.Present() && a.Offset < end(w) && w.Offset < end(a)
		}
		crosses := func(a backend.Tensor) bool {
			size := w.Bytes()
			return meets(a) && (a.Bytes() != size || (a.Offset-w.Offset)%size != 0 || a.Step%size != 0)
		}
		if slices.ContainsFunc(common, meets) || slices.ContainsFunc(byRow, crosses) {
			return false
		}
	}
	return true
}

// play fuses a loop in which a policy plays, and reports whether it could. How it is cut affects no result.
func (c *compiler) play(loop backend.Repeat) bool {
	t, ok := asTurn(loop.Body)
	// No built-in environment has a mask, so the kernels keep their registers for the physics.
	if !ok || t.sample.Head.Mask.Present() || loop.Counter == 0 || !t.envsAreApart(loop) {
		return false
	}
	envs, simulator := t.step.Envs.Count(), t.step.Envs.Simulator
	tiles := min(max(c.plan.Seeds*divideUp(envs, abi.TileRows)/c.playBlocks, 1), abi.Threads/abi.TileRows)
	group := min(envs, tiles*abi.TileRows)
	rows := min(group, abi.TileRows)
	actor := newResident(t.forward.Network, rows)
	fatbin, name := simulator.Twin()
	if len(fatbin) == 0 || !c.fits(actor) {
		return false
	}

	cost, thinking := simulator.Shape().StepCost(), actor.entries
	if rows < thin {
		thinking *= thinWork
	}
	stepWork := stepWaits*latencyWork + float64(cost)*serialWork + float64(c.plan.Seeds)*float64(envs)*float64(cost+thinking)
	steps := c.chunks(loop.Times, int(c.playWork/stepWork), 1)
	args := abi.PlayArgs{
		Steps: steps, Counter: loop.Counter, Group: group, Pitch: actor.pitch, Actor: actor.args(), Input: t.forward.Input,
		Normalize: t.normalize, Sample: c.sampleArgs(t.sample), Step: stepArgs(t.step),
	}
	c.eachChunk(steps, func() {
		l := c.blocks(name+"_play", divideUp(envs, group), args)
		// A robot's step takes most of a thread's registers, so a thousand agents are on the card at once only if their
		// blocks are small.
		l.grid.Threads = divideUp(rows, warpEnvs) * abi.Warp
		l.fatbin, l.grid.SharedBytes = fatbin, actor.bytes()
		l.work += float64(steps.Size) * stepWork
	})
	return true
}
