package cuda

import (
	"fmt"

	"github.com/rltrain/rltrain/backend"
)

// environment launches the kernel NAME_verb from the simulator's own fatbin.
func (c *compiler) environment(e backend.Envs, verb string, args ...any) {
	fatbin, name := e.Simulator.Twin()
	if len(fatbin) == 0 {
		c.err = fmt.Errorf("cuda: the environment %q has no CUDA kernels: use --backend=cpu", name)
	}
	l := c.threads(name+"_"+verb, e.Count(), envsArgs(e), fields(args))
	l.fatbin = fatbin
	cost := e.Simulator.Shape().StepCost()
	l.work += float64(cost) * serialWork
	c.charge(l, e.Count(), cost)
}

func envsArgs(e backend.Envs) fields {
	return fields{e.Options, e.Limit, e.State, e.Elapsed, e.Episodes, int(e.Purpose)}
}

// stepArgs follow the envsArgs.
func stepArgs(op backend.Step) fields {
	return fields{op.Control, op.Reward, op.Terminated, op.Truncated, op.Next, op.Observation, op.Readout, op.NoReset}
}

func (c *compiler) sample(op backend.Sample) {
	kernel, args := "sample", c.sampleArgs(op)
	if op.Head.Mask.Present() {
		kernel, args = "sample_masked", fields{args, c.scratch(backend.Float32, op.Output.Len)}
	}
	c.threads(kernel, op.LogProb.Len, args)
}

func (c *compiler) sampleArgs(op backend.Sample) fields {
	return fields{c.head(op.Head), op.Output, op.Greedy, op.Stream, op.Step, op.Low, op.High, op.Action, op.LogProb, op.Control}
}

// rollout is a backend.Rollout with its steps in chunks.
type rollout struct {
	backend.Rollout
	steps chunks
}

func (c *compiler) rollout(r backend.Rollout) rollout {
	return rollout{r, c.chunks(r.Steps, c.walkSteps)}
}

func (r rollout) fields() fields { return fields{r.steps.fields(), r.Envs, r.Terminated, r.Truncated} }

// walk launches an RL_WALK_KERNEL, in which each environment's thread goes through the steps.
func (c *compiler) walk(kernel string, r rollout, args ...any) {
	c.eachChunk(r.steps, func() {
		l := c.threads(kernel, r.Envs, r.fields(), fields(args))
		if l.grid.Blocks < c.walkBlocks {
			l.grid.Blocks, l.grid.Threads = divideUp(c.plan.Seeds*r.Envs, warpThreads), warpThreads
		}
		l.work += float64(r.steps.size) * latencyWork
		c.charge(l, r.steps.size*r.Envs, elementWork)
	})
}

func (c *compiler) episodes(op backend.Episodes) {
	r, samples := c.rollout(op.Rollout), op.Clean.Len
	counts := c.scratch(backend.Float64, c.parts(samples))
	latest := c.scratch(backend.Float64, 1+backend.RecentEpisodes)
	sums := c.scratch(backend.Float64, 3*r.Envs)
	args := fields{op.Clean, op.Reported, op.Shortest, op.Running, op.Recent, op.Stats, op.Returns, counts, latest, sums}
	c.inParts("episodes_count", samples, r.fields(), args)
	c.inParts("episodes_find", samples, r.fields(), args)
	c.walk("episodes_walk", r, args)
	c.blocks("episodes_report", 1, r.fields(), args)
}
