package cuda

import (
	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/backend/cuda/internal/abi"
	"github.com/rltrain/rltrain/backend/cuda/internal/driver"
)

const wordBytes = 4

// transfers is what Read and Write need. A tensor's seeds lie a slab apart, so a kernel gathers them into pinned host
// memory, or scatters them from it: one launch for any number of seeds.
type transfers struct {
	download, upload, wipe launch
	staging                []byte
	stagingAddress         driver.Pointer
	// The arguments of the transfer in hand are kept here, so that they need no allocation.
	transferFrame abi.Frame
	transferArgs  abi.TransferArgs
}

func (m *machine) Read(t backend.Tensor, first int, data []byte) error {
	if _, err := m.plan.CheckTransfer(t, first, len(data)); err != nil {
		return err
	}
	return m.bound(func() error {
		for done := 0; done < len(data); done += len(m.staging) {
			if err := m.move(m.download.function, m.frame, t, first*t.Bytes()+done, min(len(data)-done, len(m.staging))); err != nil {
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

func (m *machine) write(f abi.Frame, t backend.Tensor, first int, data []byte) error {
	for done := 0; done < len(data); done += len(m.staging) {
		if err := m.move(m.upload.function, f, t, first*t.Bytes()+done, copy(m.staging, data[done:])); err != nil {
			return err
		}
	}
	return nil
}

// move runs a kernel of machine.cuh over size bytes of a tensor, counted with its seeds laid end to end, and waits.
func (m *machine) move(kernel driver.Function, f abi.Frame, t backend.Tensor, start, size int) error {
	m.transferFrame, m.transferArgs = f, abi.TransferArgs{
		Offset: t.Offset, WordsPerSeed: t.Bytes() / wordBytes, First: start / wordBytes, Count: size / wordBytes, Host: m.stagingAddress,
	}
	grid := driver.Grid{Blocks: divideUp(size/wordBytes, abi.Threads), Threads: abi.Threads}
	if err := m.launch(kernel, grid, &m.transferFrame, &m.transferArgs); err != nil {
		return err
	}
	return m.finish()
}
