// Package backend is the tensor contract between learners and hardware.
//
// A learner lays out its tensors and describes its programs in a [Plan]. A [Backend] loads the plan once, which
// allocates all memory and compiles all programs, and the resulting [Machine] replays them. Every tensor has a leading
// seed axis. A program runs for every active seed, and no seed's result depends on another's. Sums have a fixed order.
//
// It is exported only because its neighbours import it, and may change in any release.
package backend

import (
	"context"
	"fmt"
)

// Backend is hardware that can run plans.
type Backend interface {
	// Info describes the hardware.
	Info() Info
	// Memory says what loading the plan would take and what there is, without allocating it. It and Load refuse a plan that
	// fails [Plan.Check].
	Memory(plan *Plan) (Memory, error)
	// Load allocates the plan's tensors, zeroed, and compiles its programs. No seed is active yet.
	Load(plan *Plan) (Machine, error)
	// Close releases the hardware. Its machines must be closed first.
	Close() error
}

// Info describes a backend.
type Info struct {
	Name    string // "cpu" or "cuda"
	Device  string // the instruction set, or the card's name
	Threads int    // the host threads that it may use
	// Compiles is whether the driver must first compile all the kernels for this card, which takes a while.
	Compiles bool
}

// Machine is a loaded plan. Its methods allocate nothing, and one goroutine at a time may call them.
type Machine interface {
	// Run runs a program to its end. If ctx is cancelled it returns ctx.Err() promptly, and leaves the tensors that
	// the program writes partly written.
	Run(ctx context.Context, program Program) error
	// Read fills data with the tensor's bytes for consecutive seeds from first on, densely packed.
	Read(t Tensor, first int, data []byte) error
	// Write is the reverse of Read.
	Write(t Tensor, first int, data []byte) error
	// Paths says how it runs the plan.
	Paths() Paths
	// Close frees the machine's memory.
	Close() error
}

// Paths lets a fall to a slower way of running be seen.
type Paths struct {
	// FusedRollout and FusedUpdate are whether the plan has such operations, and each of them runs in its tuned form.
	FusedRollout bool `json:"fused_rollout"`
	FusedUpdate  bool `json:"fused_update"`
	// WholeUpdate is whether a loop of minibatches and the optimizer's steps runs as one kernel.
	WholeUpdate bool `json:"whole_update"`
	// Interpreted is whether traced functions run on the interpreter for want of machine code.
	Interpreted bool `json:"interpreted"`
}

// CheckTransfer returns how many seeds a Read or Write of size bytes covers, or why it does not fit the plan.
func (p *Plan) CheckTransfer(t Tensor, first, size int) (seeds int, err error) {
	if t.Len <= 0 || t.Counter != 0 || size%t.Bytes() != 0 || first < 0 || first+size/t.Bytes() > p.Seeds {
		return 0, fmt.Errorf("backend: %d bytes from seed %d do not fit a tensor of %d bytes for each of %d seeds",
			size, first, t.Bytes(), p.Seeds)
	}
	if t.Offset < 0 || t.Offset+t.Bytes() > p.SeedBytes {
		return 0, fmt.Errorf("backend: a tensor of %d bytes at %d lies outside the slab of %d", t.Bytes(), t.Offset, p.SeedBytes)
	}
	return size / t.Bytes(), nil
}
