// Package driver is the part of NVIDIA's driver API that the CUDA backend uses, behind one interface.
package driver

import "fmt"

// The driver's handles.
type (
	// Pointer is an address on the device.
	Pointer uintptr
	// Module is a loaded fatbin, or PTX that the driver has compiled.
	Module uintptr
	// Function is one of a module's kernels.
	Function uintptr
	// Stream is a queue of work.
	Stream uintptr
	// Event is a place in a stream that the host can wait for.
	Event uintptr
	// Graph is a captured sequence of launches, ready to launch as one.
	Graph uintptr
)

// Device describes a card.
type Device struct {
	Name         string
	Major, Minor int // its compute capability
	Bytes        int64
	SharedBytes  int // the most shared memory that a block may have, once AllowShared has asked for it
	Threads      int // that all its multiprocessors hold at once
}

// Grid is the size of a launch.
type Grid struct {
	Blocks, Threads int
	SharedBytes     int // for each block, besides what the kernel declares with a size
}

// Driver is a loaded driver. Contexts belong to threads, so the methods after Bind need a goroutine that is locked to
// its thread and has called Bind. Those that a running machine uses allocate nothing.
type Driver interface {
	// Version is the newest CUDA that the driver supports, as 1000 * major + 10 * minor.
	Version() (int, error)
	// Device starts the driver and describes the first card that CUDA_VISIBLE_DEVICES leaves.
	Device() (Device, error)
	// Retain takes that card's primary context, and Release gives it back.
	Retain() error
	Release() error
	Bind() error

	FreeBytes() (int64, error)
	Alloc(bytes int64) (Pointer, error)
	Free(Pointer) error
	// AllocHost returns pinned host memory, and the address at which kernels reach it.
	AllocHost(bytes int) ([]byte, Pointer, error)
	FreeHost([]byte) error
	// StackLimit is the bytes of stack that the context has set aside for each of the card's Threads.
	StackLimit() (int, error)
	SetStackLimit(bytes int) error

	// LoadModule takes a fatbin, or the text of PTX.
	LoadModule(image []byte) (Module, error)
	UnloadModule(Module) error
	Function(m Module, name string) (Function, error)
	// StackBytes is what each thread of a kernel needs.
	StackBytes(Function) (int, error)
	// AllowShared sets the most Grid.SharedBytes that a kernel may be launched with, which is at first 48 KiB.
	AllowShared(f Function, bytes int) error

	NewStream() (Stream, error)
	DestroyStream(Stream) error
	// Launch queues a kernel. Its parameters are laid end to end, and are copied before it returns.
	Launch(s Stream, f Function, grid Grid, parameters []int64) error

	// Capture returns a graph of what record launches on the stream, none of which runs yet.
	Capture(s Stream, record func() error) (Graph, error)
	LaunchGraph(Stream, Graph) error
	DestroyGraph(Graph) error

	NewEvent() (Event, error)
	DestroyEvent(Event) error
	Record(Stream, Event) error
	// Reached is whether the stream has got to where the event was last recorded, if it ever was.
	Reached(Event) (bool, error)
	// Wait sleeps until then.
	Wait(Event) error
}

// Code is a CUresult.
type Code int

// The results that the backend acts on or explains to users, with cuda.h's values.
const (
	OutOfMemory                Code = 2
	StubLibrary                Code = 34
	DeviceUnavailable          Code = 46
	NoDevice                   Code = 100
	InvalidDevice              Code = 101
	DeviceNotLicensed          Code = 102
	NoBinaryForGPU             Code = 209
	ECCUncorrectable           Code = 214
	InvalidPTX                 Code = 218
	JITCompilerNotFound        Code = 221
	UnsupportedPTXVersion      Code = 222
	JITCompilationDisabled     Code = 223
	OperatingSystem            Code = 304
	NotReady                   Code = 600
	IllegalAddress             Code = 700
	LaunchTimeout              Code = 702
	LaunchFailed               Code = 719
	SystemNotReady             Code = 802
	SystemDriverMismatch       Code = 803
	CompatNotSupportedOnDevice Code = 804
	MPSConnectionFailed        Code = 805
	Unknown                    Code = 999
)

// Error is a driver call that failed.
type Error struct {
	Call string
	Code Code
	Text string // the driver's own words
}

func (e *Error) Error() string { return fmt.Sprintf("%s: %s (CUDA error %d)", e.Call, e.Text, e.Code) }
