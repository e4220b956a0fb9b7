package cuda

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/rltrain/rltrain/backend/cuda/internal/driver"
	kernels "github.com/rltrain/rltrain/kernels/cuda"
)

// idleModules is how many modules that no machine uses stay loaded: those of a few plans, for a study's next batch.
const idleModules = 64

// modules is the code on the card. All open backends have the same context, so their machines share it. The lock is held
// while a plan is sized or loaded.
type modules struct {
	sync.Mutex
	backends int
	loaded   []*module // the one that was last asked for is the last
}

// module is the fatbin, or one stitched kernel.
type module struct {
	handle driver.Module
	digest [sha256.Size]byte // of the text; zero for the fatbin
	users  atomic.Int64
	// allowed is the shared memory that each kernel may be launched with. It only grows, or a small network would take
	// it away from another machine's large one.
	allowed map[driver.Function]int
}

var onCard modules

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
	defer func() { m.loaded = nil }()
	return g.bound(func() (err error) {
		for _, module := range m.loaded {
			err = cmp.Or(err, g.driver.UnloadModule(module.handle))
		}
		return err
	})
}

// trim unloads the modules that have been idle for longest.
func (m *modules) trim(d driver.Driver) (err error) {
	idle := 0
	for i := len(m.loaded) - 1; i >= 0; i-- {
		if m.loaded[i].users.Load() > 0 {
			continue
		}
		if idle++; idle > idleModules {
			err = cmp.Or(err, d.UnloadModule(m.loaded[i].handle))
			m.loaded = slices.Delete(m.loaded, i, i+1)
		}
	}
	return err
}

// image is what the driver loads for a launch.
func (g *gpu) image(l *launch) (image []byte, digest [sha256.Size]byte, err error) {
	if l.stitching == nil {
		return kernels.Fatbin, digest, nil
	}
	image, err = kernels.PTX(l.kernel, g.card.capability)
	image = append(image, l.stitching.text()...)
	return image, sha256.Sum256(image), err
}

// hold keeps a launch's module loaded until the machine is closed. The driver compiles one that is new.
func (m *machine) hold(l *launch) (*module, error) {
	image, digest, err := m.image(l)
	if err != nil {
		return nil, err
	}
	held := &module{digest: digest, allowed: map[driver.Function]int{}}
	if i := slices.IndexFunc(onCard.loaded, func(loaded *module) bool { return loaded.digest == digest }); i >= 0 {
		held = onCard.loaded[i]
		onCard.loaded = slices.Delete(onCard.loaded, i, i+1)
	} else if held.handle, err = m.driver.LoadModule(image); err != nil {
		return nil, err
	}
	onCard.loaded = append(onCard.loaded, held)
	held.users.Add(1)
	return held, own(m, held, nil, func(held *module) error {
		held.users.Add(-1)
		return nil
	})
}

// link gives each launch its kernel and its shared memory, and returns the largest stack that a thread needs.
func (m *machine) link(launches []*launch) (stack int, err error) {
	held := map[*hook]*module{} // by the first hook, since all chains have one, and nil for the fatbin
	for _, l := range launches {
		var first *hook
		if l.stitching != nil {
			first = l.stitching[0]
		}
		if held[first] == nil {
			held[first], err = m.hold(l)
		}
		var own int
		if err == nil {
			own, err = held[first].link(m.driver, l)
		}
		if err != nil {
			return 0, fmt.Errorf("kernel %s: %w", l.kernel, err)
		}
		stack = max(stack, own)
	}
	return stack, onCard.trim(m.driver)
}

func (m *module) link(d driver.Driver, l *launch) (stack int, err error) {
	if l.function, err = d.Function(m.handle, l.kernel); err != nil {
		return 0, err
	}
	if bytes := l.grid.SharedBytes; bytes > m.allowed[l.function] {
		if err := d.AllowShared(l.function, bytes); err != nil {
			return 0, err
		}
		m.allowed[l.function] = bytes
	}
	return d.StackBytes(l.function)
}
