package cuda

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/backend/cuda/internal/driver"
)

type machine struct {
	*gpu
	plan     *backend.Plan
	frame    frame
	programs [][]stage
	stream   driver.Stream
	modules  map[*byte]driver.Module
	releases []func() error

	fences   [2]driver.Event
	unfenced float64 // the work queued since the latest fence
	// table is the kernels' Frame.table with every counter at 0, where an unfinished Run does not leave them.
	table      []byte
	unfinished bool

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
		return cmp.Or(err, m.driver.Synchronize(m.stream))
	})
	return cmp.Or(err, ctx.Err())
}

func (m *machine) writeTable() error {
	return m.write(frame{slabs: m.frame.table}, backend.Tensor{Len: len(m.table) / wordBytes}, 0, m.table)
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
	m.fences[0], m.fences[1] = m.fences[1], m.fences[0]
	if err := m.driver.Record(m.stream, m.fences[0]); err != nil {
		return err
	}
	return m.driver.Wait(m.fences[1]) // returns at once if it was never recorded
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
