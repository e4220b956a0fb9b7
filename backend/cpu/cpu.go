// Package cpu runs plans on the host, with the vector kernels and a fixed pool of workers.
//
// Workers take whole seeds. When seeds are few, the spare workers share each seed's larger operations. How an
// operation is cut into parts depends on its shape alone, so the number of threads never changes a result.
//
// It is exported only because its neighbours import it, and may change in any release.
package cpu

import (
	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/kernels"
)

type host struct {
	isa     kernels.ISA
	threads int
}

// New returns a backend that uses the instruction set, which must be supported, on the given number of threads.
func New(isa kernels.ISA, threads int) backend.Backend {
	return host{isa: isa, threads: max(threads, 1)}
}

func (h host) Info() backend.Info {
	return backend.Info{Name: "cpu", Device: h.isa.String(), Threads: h.threads}
}

func (h host) Memory(plan *backend.Plan) (backend.Memory, error) {
	c, err := compile(h.isa, plan, standIn)
	if err != nil {
		return backend.Memory{}, err
	}
	needed := int64(plan.Seeds) * int64(plan.SeedBytes)
	for i := range h.threads {
		needed += c.needs.bytes(h.mayLead(plan, i))
	}
	return backend.HostMemory(needed)
}

// mayLead is whether a worker can ever have others help it with one seed.
func (h host) mayLead(plan *backend.Plan, worker int) bool {
	return worker < min(plan.Seeds, h.threads/2)
}

func (h host) Load(plan *backend.Plan) (backend.Machine, error) {
	c, err := compile(h.isa, plan, h.isa.Compile)
	if err != nil {
		return nil, err
	}
	workers := make([]*worker, h.threads)
	for i := range workers {
		workers[i] = newWorker(plan, c.needs.allocate(h.isa, h.mayLead(plan, i)), h.threads)
	}
	return newMachine(plan, c.programs, c.paths, workers), nil
}

func (host) Close() error { return nil }
