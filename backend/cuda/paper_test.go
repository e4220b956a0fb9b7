package cuda_test

import (
	"bytes"
	"regexp"
	"slices"
	"testing"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/backend/cuda"
	"github.com/rltrain/rltrain/backend/cuda/internal/driver"
	kernels "github.com/rltrain/rltrain/kernels/cuda"
)

// paper is a driver that runs nothing, and only notes each launch, with the bytes that an upload takes. It notes
// the hooks of a stitched module in the same way, since they find its operands.
type paper struct {
	capability int
	note       func(kernel string, grid driver.Grid, parameters []int64, staged []byte)
	kernels    []string
	texts      []string // the PTX that it was given
	staging    []byte
}

func onPaper(t *testing.T, note func(string, driver.Grid, []int64, []byte)) backend.Backend {
	t.Helper()
	b, err := cuda.OpenWith(&paper{capability: 90, note: note})
	must(t, err)
	t.Cleanup(func() { must(t, b.Close()) })
	return b
}

func (p *paper) Device() (driver.Device, error) {
	return driver.Device{Major: p.capability / 10, Minor: p.capability % 10, SharedBytes: 227 << 10}, nil
}

func (p *paper) Function(_ driver.Module, name string) (driver.Function, error) {
	if !slices.Contains(p.kernels, name) {
		p.kernels = append(p.kernels, name)
	}
	return driver.Function(slices.Index(p.kernels, name)), nil
}

var hookBody = regexp.MustCompile(`(?s)\.func rl_traced(_before)?\(.*?\n}`)

func (p *paper) LoadModule(image []byte) (driver.Module, error) {
	if !bytes.Equal(image, kernels.Fatbin) {
		p.texts = append(p.texts, string(image))
		p.note("hooks", driver.Grid{}, nil, bytes.Join(hookBody.FindAll(image, -1), nil))
	}
	return 0, nil
}

// The memory is cleared after each upload, so that the next holds nothing else.
func (p *paper) Launch(_ driver.Stream, f driver.Function, grid driver.Grid, parameters []int64) error {
	var staged []byte
	if p.kernels[f] == "upload" {
		staged = bytes.TrimRight(p.staging[:min(len(p.staging), 4*grid.Blocks*grid.Threads)], "\x00")
	}
	p.note(p.kernels[f], grid, parameters, staged)
	clear(staged)
	return nil
}

func (p *paper) AllocHost(size int) ([]byte, driver.Pointer, error) {
	if len(p.staging) != size {
		p.staging = make([]byte, size)
	}
	return p.staging, 1 << 50, nil
}

// Alloc tells allocations apart by their sizes.
func (*paper) Alloc(size int64) (driver.Pointer, error) { return driver.Pointer(size << 16), nil }

func (*paper) Capture(_ driver.Stream, record func() error) (driver.Graph, error) { return 0, record() }

func (*paper) Version() (int, error)                         { return 12000, nil }
func (*paper) Retain() error                                 { return nil }
func (*paper) Release() error                                { return nil }
func (*paper) Bind() error                                   { return nil }
func (*paper) FreeBytes() (int64, error)                     { return 1 << 40, nil }
func (*paper) Free(driver.Pointer) error                     { return nil }
func (*paper) FreeHost([]byte) error                         { return nil }
func (*paper) StackLimit() (int, error)                      { return 0, nil }
func (*paper) SetStackLimit(int) error                       { return nil }
func (*paper) UnloadModule(driver.Module) error              { return nil }
func (*paper) StackBytes(driver.Function) (int, error)       { return 0, nil }
func (*paper) AllowShared(driver.Function, int) error        { return nil }
func (*paper) NewStream() (driver.Stream, error)             { return 0, nil }
func (*paper) DestroyStream(driver.Stream) error             { return nil }
func (*paper) LaunchGraph(driver.Stream, driver.Graph) error { return nil }
func (*paper) DestroyGraph(driver.Graph) error               { return nil }
func (*paper) NewEvent() (driver.Event, error)               { return 0, nil }
func (*paper) DestroyEvent(driver.Event) error               { return nil }
func (*paper) Record(driver.Stream, driver.Event) error      { return nil }
func (*paper) Reached(driver.Event) (bool, error)            { return true, nil }
func (*paper) Wait(driver.Event) error                       { return nil }
