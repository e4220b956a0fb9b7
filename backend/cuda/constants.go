package cuda

import (
	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/backend/cuda/internal/abi"
	"github.com/rltrain/rltrain/backend/cuda/internal/driver"
)

// constants is those of a plan's Maps. They lie just before the frame's table, so a hook finds them without another pointer.
type constants struct {
	placed []constant
	bytes  int
}

type constant struct {
	values []float32
	offset int // from the table, so below 0
}

// place gives the offset of a slice, which it makes room for only once.
func (c *constants) place(values []float32) int {
	for _, known := range c.placed {
		if &known.values[0] == &values[0] && len(known.values) == len(values) {
			return known.offset
		}
	}
	c.bytes += roundUp(len(values)*wordBytes, backend.Alignment)
	c.placed = append(c.placed, constant{values, -c.bytes})
	return -c.bytes
}

func (m *machine) writeConstants(c constants) error {
	for _, k := range c.placed {
		frame := abi.Frame{Slabs: m.frame.Table - driver.Pointer(-k.offset)}
		if err := m.write(frame, backend.Tensor{Len: len(k.values)}, 0, backend.Bytes(k.values)); err != nil {
			return err
		}
	}
	return nil
}
