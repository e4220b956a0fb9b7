// Package cuda runs plans on an NVIDIA GPU. It loads the driver at run time, so a program that imports it also starts
// where there is none. Operations become launches of the kernels in kernels/cuda, neighbours share a launch where they
// can, each launch covers all seeds, and programs are replayed as CUDA graphs. Traced functions are stitched into the kernels
// that call them, which the driver compiles when a plan is loaded.
//
// It is exported only because its neighbours import it, and may change in any release.
package cuda

import (
	"errors"
	"fmt"
	"runtime"
	"slices"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/backend/cuda/internal/driver"
	kernels "github.com/rltrain/rltrain/kernels/cuda"
)

// Card describes the driver, and the GPU that Open would use.
type Card struct {
	Driver     string // the newest CUDA that the driver supports, such as "12.4"
	Name       string
	Capability string // such as "9.0"
	Memory     int64  // in bytes

	sharedBytes, threads int
	capability           int // 90 is 9.0
}

// Describe reports the card without taking any of its memory. With an error, it still fills in what it found.
func Describe() (Card, error) {
	d, err := loadDriver()
	if err != nil {
		return Card{}, err
	}
	return describe(d)
}

// Open opens the first GPU that CUDA_VISIBLE_DEVICES leaves. Its errors say what to do.
func Open() (backend.Backend, error) {
	d, err := loadDriver()
	if err != nil {
		return nil, err
	}
	g, err := open(d)
	if err != nil {
		return nil, err
	}
	if err := g.tryCompiler(); err != nil {
		return nil, errors.Join(err, g.Close())
	}
	return g, nil
}

func loadDriver() (driver.Driver, error) {
	d, err := driver.Load()
	switch {
	case errors.Is(err, errors.ErrUnsupported):
		return nil, fmt.Errorf("cuda: use --backend=cpu here: %w", err)
	case err != nil:
		return nil, fmt.Errorf("cuda: %s: %w", adviceNoDriver, err)
	}
	return d, nil
}

func describe(d driver.Driver) (Card, error) {
	version, err := d.Version()
	if err != nil {
		return Card{}, explain(err)
	}
	card := Card{Driver: fmt.Sprintf("%d.%d", version/1000, version%1000/10)}
	if version < oldestDriver {
		return card, fmt.Errorf("cuda: %s: it supports only CUDA %s", adviceOldDriver, card.Driver)
	}
	device, err := d.Device()
	if err != nil {
		return card, explain(err)
	}
	card.Name, card.Memory, card.sharedBytes, card.threads = device.Name, device.Bytes, device.SharedBytes, device.Threads
	card.Capability = fmt.Sprintf("%d.%d", device.Major, device.Minor)
	card.capability = 10*device.Major + device.Minor
	if card.capability < kernels.Architectures[0] {
		return card, fmt.Errorf("cuda: %s: %s has %s", adviceOldCard, card.Name, card.Capability)
	}
	return card, nil
}

// gpu is the backend.
type gpu struct {
	limits
	driver driver.Driver
	card   Card
	closed bool
}

func open(d driver.Driver) (*gpu, error) {
	card, err := describe(d)
	if err != nil {
		return nil, err
	}
	if err := d.Retain(); err != nil {
		return nil, explain(err)
	}
	onCard.join()
	l := usualLimits
	l.sharedBytes, l.capability = card.sharedBytes, card.capability
	return &gpu{limits: l, driver: d, card: card}, nil
}

// tryCompiler has the driver compile the smallest module. Every run needs the compiler, so a card without it is not usable,
// and "auto" must learn that while it can still take the CPU.
func (g *gpu) tryCompiler() error {
	image, _, err := g.image(&launch{kernel: "map", stitching: stitching{{name: tracedHook}}})
	if err != nil {
		return err
	}
	return g.bound(func() error {
		module, err := g.driver.LoadModule(image)
		if err != nil {
			return err
		}
		return g.driver.UnloadModule(module)
	})
}

// bound runs calls on one thread that has the context, whichever goroutine it is called from.
func (g *gpu) bound(calls func() error) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := g.driver.Bind(); err != nil {
		return explain(err)
	}
	return explain(calls())
}

func (g *gpu) Info() backend.Info {
	// Machine code also runs on later minor versions.
	runs := func(built int) bool { return built/10 == g.card.capability/10 && built <= g.card.capability }
	return backend.Info{Name: "cuda", Device: g.card.Name, Threads: 1, Compiles: !slices.ContainsFunc(kernels.Architectures, runs)}
}

func (g *gpu) Close() error {
	if g.closed {
		return nil
	}
	g.closed = true
	return errors.Join(onCard.leave(g), explain(g.driver.Release()))
}
