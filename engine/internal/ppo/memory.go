package ppo

import (
	"fmt"

	"github.com/dustin/go-humanize"

	"github.com/rltrain/rltrain/backend"
)

// TooLargeError says that a run does not fit the backend's memory. Nothing large has been allocated.
type TooLargeError struct {
	backend.Memory
	seeds int
	shape shape
}

func (e *TooLargeError) Error() string {
	place := "GPU memory"
	if e.OnHost {
		place = "memory"
	}
	return fmt.Sprintf("the run needs %s of %s, and %s is available: lower seeds (%d), env.n_envs (%d), ppo.n_steps (%d), "+
		"ppo.batch_size (%d) or network.hidden (%v)", humanize.IBytes(uint64(e.Needed)), place, humanize.IBytes(uint64(e.Available)),
		e.seeds, e.shape.envs, e.shape.steps, e.shape.batch, e.shape.network.Hidden)
}

const (
	// stateCopies allows for a snapshot, the policies taken with it, and the garbage of the save before.
	stateCopies = 3
	// seedOverhead allows for a seed's regulators, metrics and lines of log, in bytes.
	seedOverhead = 4096
)

func (l *Learner) checkMemory(b backend.Backend) error {
	perSeed := seedOverhead
	for _, part := range l.state {
		perSeed += stateCopies * part.Tensor.Bytes()
	}
	if l.evaluator != nil {
		perSeed += l.evaluator.hostBytes()
	}
	return checkMemory(b, l.plan, l.shape, perSeed)
}

// checkMemory refuses a plan that does not fit, given what the host keeps for each seed beside it.
func checkMemory(b backend.Backend, plan *backend.Plan, s shape, hostBytes int) error {
	memory, err := b.Memory(plan)
	if err != nil {
		return err
	}
	if memory.OnHost {
		memory.Needed += int64(plan.Seeds) * int64(hostBytes)
	}
	if memory.Needed > memory.Available {
		return &TooLargeError{Memory: memory, seeds: plan.Seeds, shape: s}
	}
	return nil
}
