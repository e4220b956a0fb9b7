package backend

import (
	"fmt"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/shirou/gopsutil/v4/mem"
)

// Memory is a plan's size on a backend, in bytes.
type Memory struct {
	Needed, Available int64
	// OnHost is whether the plan competes with the rest of the process for memory.
	OnHost bool
}

// HostMemory sets a need against what the host has available, or against a container's limit or a ulimit if that is less.
func HostMemory(needed int64) (Memory, error) {
	system, err := mem.VirtualMemory()
	if err != nil {
		return Memory{}, fmt.Errorf("reading the size of memory: %w", err)
	}
	room, err := roomUnderUlimit()
	if err != nil {
		return Memory{}, fmt.Errorf("reading the size of this process: %w", err)
	}
	available := min(system.Available, room)
	if limit, err := memlimit.FromCgroup(); err == nil { // an error means that no limit is set
		available = min(available, limit)
	}
	return Memory{Needed: needed, Available: int64(available), OnHost: true}, nil
}
