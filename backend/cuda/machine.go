package cuda

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/backend/cuda/internal/abi"
	"github.com/rltrain/rltrain/backend/cuda/internal/driver"
)

type machine struct {
	*gpu
	plan     *backend.Plan
	paths    backend.Paths
	frame    abi.Frame
	programs [][]stage
	stream   driver.Stream
	releases []func() error

	fences   [2]driver.Event
	unfenced float64 // the work queued since the latest fence
	// table is the frame's Table with every counter at 0, where an unfinished Run does not leave them.
	table      []byte
	unfinished bool

	parameters []int64 // of the latest launch, kept for its memory
	transfers
}

// errCancelled stops the queueing of graphs.
var errCancelled = errors.New("cancelled")

func (m *machine) Run(ctx context.Context, program backend.Program) error {
	err := m.bound(func() error {
		if m.unfinished {
			if err := m.writeTable(); err != nil {
				return err
			}
		}
		m.unfenced = 0
		err := m.queue(ctx, m.programs[program])
		m.unfinished = err != nil
		if errors.Is(err, errCancelled) {
			err = nil
		}
		return cmp.Or(err, m.finish())
	})
	return cmp.Or(err, ctx.Err())
}

func (m *machine) writeTable() error {
	return m.write(abi.Frame{Slabs: m.frame.Table}, backend.Tensor{Len: len(m.table) / wordBytes}, 0, m.table)
}

func (m *machine) queue(ctx context.Context, stages []stage) error {
	for i := range stages {
		s := &stages[i]
		for range s.times {
			var err error
			switch {
			case ctx.Err() != nil:
				err = errCancelled
			case s.inner != nil:
				err = m.queue(ctx, s.inner)
			default:
				err = m.launchGraph(s)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func (m *machine) launchGraph(s *stage) error {
	if err := m.driver.LaunchGraph(m.stream, s.graph); err != nil {
		return err
	}
	if m.unfenced += s.work; m.unfenced < m.fenceWork {
		return nil
	}
	m.unfenced = 0
	if err := m.fence(); err != nil {
		return err
	}
	return m.driver.Wait(m.fences[1]) // returns at once if it was never recorded
}

func (m *machine) launch(f driver.Function, grid driver.Grid, frame *abi.Frame, args any) error {
	m.parameters = abi.Append(abi.Append(m.parameters[:0], frame), args)
	return m.driver.Launch(m.stream, f, grid, m.parameters)
}

// fence marks the end of all that is queued with fences[0], and keeps the mark before it in fences[1].
func (m *machine) fence() error {
	m.fences[0], m.fences[1] = m.fences[1], m.fences[0]
	return m.driver.Record(m.stream, m.fences[0])
}

// pollTime covers a transfer or a policy's step, which end sooner than a sleeping thread would wake.
const pollTime = 50 * time.Microsecond

// finish waits for all that is queued. It polls only briefly, because users' environments need the core.
func (m *machine) finish() error {
	if err := m.fence(); err != nil {
		return err
	}
	for start := time.Now(); ; {
		if reached, err := m.driver.Reached(m.fences[0]); reached || err != nil {
			return err
		}
		if time.Since(start) > pollTime {
			return m.driver.Wait(m.fences[0])
		}
	}
}

func (m *machine) Close() error {
	if m.releases == nil {
		return nil
	}
	return m.bound(func() error {
		var first error // a fault on the card fails every later call in the same words
		for _, release := range slices.Backward(m.releases) {
			first = cmp.Or(first, release())
		}
		m.releases, m.staging = nil, nil
		return first
	})
}

func (m *machine) Paths() backend.Paths { return m.paths }
