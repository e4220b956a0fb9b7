package cuda

import (
	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/backend/cuda/internal/driver"
)

const wordBytes = 4

// transfers is what Read and Write need. A tensor's seeds lie a slab apart, so a kernel gathers them into pinned host
// memory, or scatters them from it: one launch for any number of seeds.
type transfers struct {
	download, upload driver.Function
	staging          []byte
	stagingAddress   driver.Pointer
	parameters       [frameWords + 5]int64
}

func (m *machine) Read(t backend.Tensor, first int, data []byte) error {
	if _, err := m.plan.CheckTransfer(t, first, len(data)); err != nil {
		return err
	}
	return m.bound(func() error {
		for done := 0; done < len(data); done += len(m.staging) {
			if err := m.move(m.download, m.frame, t, first*t.Bytes()+done, min(len(data)-done, len(m.staging))); err != nil {
				return err
			}
			copy(data[done:], m.staging)
		}
		return nil
	})
}

func (m *machine) Write(t backend.Tensor, first int, data []byte) error {
	if _, err := m.plan.CheckTransfer(t, first, len(data)); err != nil {
		return err
	}
	return m.bound(func() error { return m.write(m.frame, t, first, data) })
}

func (m *machine) write(f frame, t backend.Tensor, first int, data []byte) error {
	for done := 0; done < len(data); done += len(m.staging) {
		if err := m.move(m.upload, f, t, first*t.Bytes()+done, copy(m.staging, data[done:])); err != nil {
			return err
		}
	}
	return nil
}

// move runs a kernel of machine.cuh over size bytes of a tensor, counted with its seeds laid end to end, and waits.
func (m *machine) move(kernel driver.Function, f frame, t backend.Tensor, start, size int) error {
	f.fill(m.parameters[:], 0)
	copy(m.parameters[frameWords:], []int64{
		int64(t.Offset), int64(t.Bytes() / wordBytes), int64(start / wordBytes), int64(size / wordBytes), int64(m.stagingAddress),
	})
	grid := driver.Grid{Blocks: divideUp(size/wordBytes, blockThreads), Threads: blockThreads}
	if err := m.driver.Launch(m.stream, kernel, grid, m.parameters[:]); err != nil {
		return err
	}
	return m.driver.Synchronize(m.stream)
}
