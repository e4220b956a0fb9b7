package cuda

import (
	"cmp"
	"fmt"
	"sync"

	"github.com/rltrain/rltrain/backend/cuda/internal/driver"
)

// modules is the code on the card. All open backends have the same context, so a fatbin is loaded once for all their
// machines. The lock is held while a plan is sized or loaded.
type modules struct {
	sync.Mutex
	backends int
	loaded   map[*byte]driver.Module
	// allowed is the shared memory that each kernel may be launched with. It only grows, or a small network would take
	// it away from another machine's large one.
	allowed map[driver.Function]int
}

var onCard = modules{loaded: map[*byte]driver.Module{}, allowed: map[driver.Function]int{}}

func (m *modules) join() {
	m.Lock()
	defer m.Unlock()
	m.backends++
}

// leave unloads everything after the last backend.
func (m *modules) leave(g *gpu) error {
	m.Lock()
	defer m.Unlock()
	if m.backends--; m.backends > 0 {
		return nil
	}
	defer clear(m.loaded)
	defer clear(m.allowed)
	return g.bound(func() (err error) {
		for _, module := range m.loaded {
			err = cmp.Or(err, g.driver.UnloadModule(module))
		}
		return err
	})
}

// function finds a kernel, and loads its fatbin if need be.
func (m *modules) function(d driver.Driver, fatbin []byte, kernel string) (f driver.Function, err error) {
	module, loaded := m.loaded[&fatbin[0]]
	if !loaded {
		if module, err = d.LoadModule(fatbin); err != nil {
			return 0, err
		}
		m.loaded[&fatbin[0]] = module
	}
	if f, err = d.Function(module, kernel); err != nil {
		return 0, fmt.Errorf("kernel %s: %w", kernel, err)
	}
	return f, nil
}

// link gives each launch its kernel and its shared memory, and returns the largest stack that a thread needs.
func (m *modules) link(d driver.Driver, launches []*launch) (stack int, err error) {
	for _, l := range launches {
		if l.function, err = m.function(d, l.fatbin, l.kernel); err != nil {
			return 0, err
		}
		own, err := d.StackBytes(l.function)
		if bytes := l.grid.SharedBytes; err == nil && bytes > m.allowed[l.function] {
			if err = d.AllowShared(l.function, bytes); err == nil {
				m.allowed[l.function] = bytes
			}
		}
		if err != nil {
			return 0, fmt.Errorf("kernel %s: %w", l.kernel, err)
		}
		stack = max(stack, own)
	}
	return stack, nil
}
