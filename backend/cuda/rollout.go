package cuda

import (
	"fmt"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/backend/cuda/internal/abi"
)

// environment launches the kernel NAME_verb from the simulator's own fatbin.
func (c *compiler) environment(e backend.Envs, verb string, args any) {
	fatbin, name := e.Simulator.Twin()
	if len(fatbin) == 0 {
		c.err = fmt.Errorf("cuda: the environment %q has no CUDA kernels: use --backend=cpu", name)
	}
	l := c.threads(name+"_"+verb, e.Count(), args)
	l.fatbin = fatbin
	cost := e.Simulator.Shape().StepCost()
	l.work += float64(cost) * serialWork
	c.charge(l, e.Count(), cost)
}

func envsArgs(e backend.Envs) abi.Envs {
	return abi.Envs{Options: e.Options, Limit: e.Limit, State: e.State, Elapsed: e.Elapsed, Episodes: e.Episodes, Purpose: e.Purpose}
}

func stepArgs(op backend.Step) abi.StepArgs {
	return abi.StepArgs{
		Envs: envsArgs(op.Envs), Control: op.Control, Reward: op.Reward, Terminated: op.Terminated, Truncated: op.Truncated,
		Next: op.Next, Observation: op.Observation, Readout: op.Readout, NoReset: op.NoReset,
	}
}

func (c *compiler) sample(op backend.Sample) {
	if args := c.sampleArgs(op); op.Head.Mask.Present() {
		c.threads("sample_masked", op.LogProb.Len, abi.SampleMaskedArgs{SampleArgs: args, Masked: c.scratch(backend.Float32, op.Output.Len)})
	} else {
		c.threads("sample", op.LogProb.Len, args)
	}
}

func (c *compiler) sampleArgs(op backend.Sample) abi.SampleArgs {
	return abi.SampleArgs{
		Head: c.head(op.Head), Output: op.Output, Greedy: op.Greedy, Stream: op.Stream, Step: op.Step, Low: op.Low, High: op.High,
		Action: op.Action, LogProb: op.LogProb, Control: op.Control,
	}
}

// steps cuts a rollout into the chunks of a walk.
func (c *compiler) steps(r backend.EpisodeEnds) abi.Chunks { return c.chunks(r.Steps, c.walkSteps, 1) }

// walk launches a kernel in which each environment's thread goes through the steps.
func (c *compiler) walk(kernel string, steps abi.Chunks, envs int, args any) {
	c.eachChunk(steps, func() {
		l := c.threads(kernel, envs, args)
		if l.grid.Blocks < c.walkBlocks {
			l.grid.Blocks, l.grid.Threads = divideUp(c.plan.Seeds*envs, abi.Warp), abi.Warp
		}
		l.work += float64(steps.Size) * latencyWork
		c.charge(l, steps.Size*envs, elementWork)
	})
}

func (c *compiler) episodes(op backend.Episodes) {
	envs, samples := op.Rollout.Envs, op.Clean.Len
	args := abi.EpisodesArgs{
		Episodes: op, Steps: c.steps(op.Rollout), Counts: c.scratch(backend.Float64, c.parts(samples)),
		Latest: c.scratch(backend.Float64, 1+backend.RecentEpisodes), Sums: c.scratch(backend.Float64, 3*envs),
	}
	c.inParts("episodes_count", samples, args)
	c.inParts("episodes_find", samples, args)
	c.walk("episodes_walk", args.Steps, envs, args)
	c.blocks("episodes_report", 1, args)
}
