package collect

import (
	"errors"
	"fmt"
	"math"

	"github.com/dustin/go-humanize"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/internal/learn"
)

// TooLargeError says that a run does not fit the backend's memory. Nothing large has been allocated.
type TooLargeError struct {
	backend.Memory // zero if a tensor is too long for any memory
	seeds          int
	shape          Shape
	Episodes       int // of the evaluation, if that is what does not fit
}

func (e *TooLargeError) Unwrap() error { return learn.ErrTooLarge }

func (e *TooLargeError) Error() string {
	place := "GPU memory"
	if e.OnHost {
		place = "memory"
	}
	text := fmt.Sprintf("the run needs %s of %s, and %s is available: lower ", humanize.IBytes(uint64(e.Needed)), place, humanize.IBytes(uint64(e.Available)))
	if e.Needed == 0 {
		text = fmt.Sprintf("the run has more than %s numbers in one tensor: lower ", humanize.Comma(math.MaxInt32))
	}
	if e.Episodes > 0 {
		text += fmt.Sprintf("eval.episodes (%d), ", e.Episodes)
	}
	if e.shape.frames > 1 {
		text += fmt.Sprintf("env.frame_stack (%d), ", e.shape.frames)
	}
	if widths := e.shape.Network.CriticHidden; widths != nil {
		text += fmt.Sprintf("network.critic_hidden (%v), ", widths)
	}
	text += fmt.Sprintf("seeds (%d), env.n_envs (%d), %s or network.hidden (%v)", e.seeds, e.shape.Envs, e.shape.Sizes, e.shape.Network.Hidden)
	if e.shape.Task.Hosted != nil {
		text += fmt.Sprintf(", or the %d numbers of an observation", e.shape.frameWidth())
	}
	if e.shape.Task.Script != nil {
		widths := e.shape.Task.Simulator.Shape()
		text += fmt.Sprintf(", or the script's %d numbers of state, %d of observation and %d reported", widths.State, widths.Observation, widths.Infos)
	} else if e.shape.Task.Reshape != nil {
		widths := e.shape.Task.Simulator.Shape()
		text += fmt.Sprintf(", or the env.options that give a state %d numbers and an observation %d", widths.State, widths.Observation)
	}
	return text
}

// CheckMemory refuses a plan that does not fit, or that leaves no room for what the host keeps beside it.
func CheckMemory(b backend.Backend, plan *backend.Plan, s Shape, hostBytes int64) (total int64, err error) {
	device, err := b.Memory(plan)
	tooLong := errors.Is(err, backend.ErrTooLong)
	if tooLong { // its tensors can still be sized
		tensors := *plan
		tensors.Programs, tensors.Solo = nil, nil
		device, err = b.Memory(&tensors)
	}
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
	if tooLong {
		return 0, &TooLargeError{seeds: plan.Seeds, shape: s}
	}
	return total, nil
}
