package ppo

import (
	"errors"
	"fmt"

	"github.com/dustin/go-humanize"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/internal/learn"
)

// TooLargeError says that a run does not fit the backend's memory. Nothing large has been allocated.
type TooLargeError struct {
	backend.Memory
	seeds    int
	shape    shape
	episodes int // of the evaluation, if that is what does not fit
}

func (e *TooLargeError) Error() string {
	place := "GPU memory"
	if e.OnHost {
		place = "memory"
	}
	text := fmt.Sprintf("the run needs %s of %s, and %s is available: lower ", humanize.IBytes(uint64(e.Needed)), place, humanize.IBytes(uint64(e.Available)))
	if e.episodes > 0 {
		text += fmt.Sprintf("eval.episodes (%d), ", e.episodes)
	}
	text += fmt.Sprintf("seeds (%d), env.n_envs (%d), ppo.n_steps (%d), ppo.batch_size (%d) or network.hidden (%v)",
		e.seeds, e.shape.envs, e.shape.steps, e.shape.batch, e.shape.network.Hidden)
	if e.shape.task.Hosted != nil {
		text += fmt.Sprintf(", or the %d numbers of an observation", e.shape.network.Observations)
	}
	if e.shape.task.Reshape != nil {
		widths := e.shape.task.Simulator.Shape()
		text += fmt.Sprintf(", or the env.options that give a state %d numbers and an observation %d", widths.State, widths.Observation)
	}
	return text
}

const (
	// stateCopies allows for a snapshot, the policies taken with it, and the garbage of the save before.
	stateCopies = 3
	// seedOverhead allows for a seed's metrics and lines of log, in bytes.
	seedOverhead = 4096
)

// checkMemory blames the evaluation if the run would fit with one episode of it, or would need less than half as much.
func (l *Learner) checkMemory(b backend.Backend) (int64, error) {
	total, err := l.measure(b)
	if tooLarge, ok := errors.AsType[*TooLargeError](err); ok && l.shape.evalEpisodes > 1 {
		brief := l.shape
		brief.evalEpisodes = 1
		_, err := layOutAs(brief, l.agents).measure(b)
		if still, ok := errors.AsType[*TooLargeError](err); !ok || still.Needed < tooLarge.Needed/2 {
			tooLarge.episodes = l.shape.evalEpisodes
		}
	}
	return total, err
}

func (l *Learner) measure(b backend.Backend) (int64, error) {
	perSeed := seedOverhead
	for _, part := range l.state {
		perSeed += stateCopies * part.Tensor.Bytes()
	}
	if l.hosted != nil {
		perSeed += l.hosted.hostBytes()
	}
	if l.estimator != nil {
		perSeed += l.estimator.probe.Tensor.Bytes()
	}
	if l.evaluator != nil {
		perSeed += l.evaluator.hostBytes()
	}

	var hostBytes int64
	var like *seed // the latest agent's config, built once
	for _, agent := range l.agents {
		if like == nil || like.Config != agent.Config {
			var err error
			if like, err = newSeed(agent, l.shape.task); err != nil {
				return 0, err
			}
		}
		hostBytes += int64(perSeed + learn.VariableBytes*len(like.variables))
	}
	return checkMemory(b, l.plan, l.shape, hostBytes)
}

// checkMemory refuses a plan that does not fit, or that leaves no room for what the host keeps beside it.
func checkMemory(b backend.Backend, plan *backend.Plan, s shape, hostBytes int64) (total int64, err error) {
	device, err := b.Memory(plan)
	if err != nil {
		return 0, err
	}
	if total = device.Needed + hostBytes; device.OnHost {
		device.Needed = total
	}
	host, err := backend.HostMemory(hostBytes)
	if err != nil {
		return 0, err
	}
	for _, memory := range []backend.Memory{device, host} {
		if memory.Needed > memory.Available {
			return 0, &TooLargeError{Memory: memory, seeds: plan.Seeds, shape: s}
		}
	}
	return total, nil
}
