package gym

import (
	"fmt"
	"time"

	"github.com/rltrain/rltrain/envs/host"
)

// killGrace is how long workers that were killed are waited for.
const killGrace = 200 * time.Millisecond

// processes is workers that start and end together.
type processes struct {
	group   *group
	workers []*worker
}

// startProcesses does not wait for Python, so the workers start in parallel.
func startProcesses(workers int) (*processes, error) {
	python, err := findPython()
	if err != nil {
		return nil, err
	}
	p := &processes{}
	if p.group, err = newGroup(); err != nil {
		return nil, fmt.Errorf("cannot set up the group of its Python workers: %w", err)
	}
	for range workers {
		w, err := startWorker(p.group, python)
		if err != nil {
			_ = p.stop() // the first error is the one that matters
			return nil, fmt.Errorf("cannot start the Python interpreter %s: %w", python, err)
		}
		p.workers = append(p.workers, w)
	}
	return p, nil
}

// hangUp ends any read or write that is under way, and tells the workers to close their environments and exit.
func (p *processes) hangUp() {
	for _, w := range p.workers {
		w.hangUp()
	}
}

// stop kills the workers that do not exit by themselves, and whatever they started.
func (p *processes) stop() error {
	p.hangUp()
	p.await(host.CloseGrace)
	err := p.group.kill()
	for _, w := range p.workers {
		w.release()
	}
	p.await(killGrace)
	return err
}

// await waits for the workers to exit, for at most so long.
func (p *processes) await(limit time.Duration) {
	deadline := time.After(limit)
	for _, w := range p.workers {
		select {
		case <-w.exited:
		case <-deadline:
			return
		}
	}
}
