//go:build !cu

package driver

import (
	"cmp"
	"errors"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Constants of cuda.h.
const (
	attributeMultiprocessors = 16
	attributeResidentThreads = 39
	attributeCapabilityMajor = 75
	attributeCapabilityMinor = 76
	attributeSharedOptIn     = 97
	limitStackSize           = 0
	functionLocalSize        = 3
	functionMaxDynamicShared = 8
	jitErrorLog              = 5
	jitErrorLogBytes         = 6
	streamNonBlocking        = 1
	captureModeThreadLocal   = 1
	eventBlockingSync        = 1
	eventDisableTiming       = 2
	launchParamEnd           = 0
	launchParamBufferPointer = 1
	launchParamBufferSize    = 2
)

// binding is the Driver that needs no cgo.
type binding struct {
	*library
	device  int32
	context uintptr
}

// result calls a function whose first parameter is where it leaves a T. The other arguments point to nothing of Go's.
func result[T any](b *binding, name string, args ...uintptr) (T, error) {
	var out T
	var rest [2]uintptr
	copy(rest[:], args)
	// A C function ignores the registers past its last parameter.
	err := b.call(name, uintptr(unsafe.Pointer(&out)), rest[0], rest[1])
	return out, err
}

func (b *binding) Version() (int, error) {
	version, err := result[int32](b, "cuDriverGetVersion")
	return int(version), err
}

func (b *binding) Device() (Device, error) {
	err := b.call("cuInit", 0)
	if err == nil {
		b.device, err = result[int32](b, "cuDeviceGet", 0)
	}
	if err != nil {
		return Device{}, err
	}
	var name [256]byte
	device := uintptr(b.device)
	nameErr := b.call("cuDeviceGetName", uintptr(unsafe.Pointer(&name)), uintptr(len(name)), device)
	bytes, bytesErr := result[int64](b, "cuDeviceTotalMem_v2", device)
	attribute := func(number uintptr) int {
		value, failure := result[int32](b, "cuDeviceGetAttribute", number, device)
		err = cmp.Or(err, failure)
		return int(value)
	}
	d := Device{
		Name: unix.ByteSliceToString(name[:]), Major: attribute(attributeCapabilityMajor), Minor: attribute(attributeCapabilityMinor),
		Bytes: bytes, SharedBytes: attribute(attributeSharedOptIn),
		Threads: attribute(attributeMultiprocessors) * attribute(attributeResidentThreads),
	}
	return d, cmp.Or(nameErr, bytesErr, err)
}

func (b *binding) Retain() (err error) {
	b.context, err = result[uintptr](b, "cuDevicePrimaryCtxRetain", uintptr(b.device))
	return err
}

func (b *binding) Release() error { return b.call("cuDevicePrimaryCtxRelease_v2", uintptr(b.device)) }

func (b *binding) Bind() error { return b.callPlain("cuCtxSetCurrent", b.context) }

func (b *binding) FreeBytes() (int64, error) {
	var free, total int64
	err := b.call("cuMemGetInfo_v2", uintptr(unsafe.Pointer(&free)), uintptr(unsafe.Pointer(&total)))
	return free, err
}

func (b *binding) Alloc(bytes int64) (Pointer, error) {
	return result[Pointer](b, "cuMemAlloc_v2", uintptr(bytes))
}

func (b *binding) Free(p Pointer) error { return b.call("cuMemFree_v2", uintptr(p)) }

func (b *binding) AllocHost(bytes int) ([]byte, Pointer, error) {
	first, err := result[*byte](b, "cuMemAllocHost_v2", uintptr(bytes))
	if err != nil {
		return nil, 0, err
	}
	// Addresses are unified on every 64-bit system.
	return unsafe.Slice(first, bytes), Pointer(unsafe.Pointer(first)), nil
}

func (b *binding) FreeHost(memory []byte) error {
	return b.call("cuMemFreeHost", uintptr(unsafe.Pointer(&memory[0])))
}

func (b *binding) StackLimit() (int, error) { return result[int](b, "cuCtxGetLimit", limitStackSize) }

func (b *binding) SetStackLimit(bytes int) error {
	return b.call("cuCtxSetLimit", limitStackSize, uintptr(bytes))
}

func (b *binding) LoadModule(image []byte) (Module, error) {
	// A fatbin must be aligned to 8 bytes, which an embedded file is not, and text must end with a 0. The copy need not
	// outlive the call: NVIDIA's own samples free theirs at once.
	aligned := make([]uint64, len(image)/8+1)
	copy(unsafe.Slice((*byte)(unsafe.Pointer(&aligned[0])), len(image)), image)
	var m Module
	var log [logBytes]byte
	options := [...]int32{jitErrorLog, jitErrorLogBytes}
	values := struct {
		log   *[logBytes]byte
		bytes uintptr
	}{&log, logBytes}
	err := b.call("cuModuleLoadDataEx", uintptr(unsafe.Pointer(&m)), uintptr(unsafe.Pointer(&aligned[0])),
		uintptr(len(options)), uintptr(unsafe.Pointer(&options)), uintptr(unsafe.Pointer(&values)))
	return m, withLog(err, log[:])
}

func (b *binding) UnloadModule(m Module) error { return b.call("cuModuleUnload", uintptr(m)) }

func (b *binding) Function(m Module, name string) (Function, error) {
	text := []byte(name + "\x00")
	var f Function
	err := b.call("cuModuleGetFunction", uintptr(unsafe.Pointer(&f)), uintptr(m), uintptr(unsafe.Pointer(&text[0])))
	return f, err
}

func (b *binding) StackBytes(f Function) (int, error) {
	bytes, err := result[int32](b, "cuFuncGetAttribute", functionLocalSize, uintptr(f))
	return int(bytes), err
}

func (b *binding) AllowShared(f Function, bytes int) error {
	return b.call("cuFuncSetAttribute", uintptr(f), functionMaxDynamicShared, uintptr(bytes))
}

func (b *binding) NewStream() (Stream, error) {
	return result[Stream](b, "cuStreamCreate", streamNonBlocking)
}

func (b *binding) DestroyStream(s Stream) error { return b.call("cuStreamDestroy_v2", uintptr(s)) }

// launchExtra is cuLaunchKernel's last argument and what it points to. It lives on the heap, which does not move.
type launchExtra struct {
	list       [5]uintptr
	size       uintptr
	parameters []int64
}

var launchExtras = sync.Pool{New: func() any { return new(launchExtra) }}

func (b *binding) Launch(s Stream, f Function, grid Grid, parameters []int64) error {
	extra := launchExtras.Get().(*launchExtra)
	defer launchExtras.Put(extra)
	extra.parameters = append(extra.parameters[:0], parameters...)
	extra.size = uintptr(8 * len(parameters))
	extra.list = [...]uintptr{
		launchParamBufferPointer, uintptr(unsafe.Pointer(&extra.parameters[0])),
		launchParamBufferSize, uintptr(unsafe.Pointer(&extra.size)),
		launchParamEnd,
	}
	return b.callPlain("cuLaunchKernel", uintptr(f), uintptr(grid.Blocks), 1, 1, uintptr(grid.Threads), 1, 1,
		uintptr(grid.SharedBytes), uintptr(s), 0, uintptr(unsafe.Pointer(&extra.list)))
}

func (b *binding) Capture(s Stream, record func() error) (Graph, error) {
	if err := b.call("cuStreamBeginCapture_v2", uintptr(s), captureModeThreadLocal); err != nil {
		return 0, err
	}
	recordErr := record()
	var template uintptr
	if err := b.call("cuStreamEndCapture", uintptr(s), uintptr(unsafe.Pointer(&template))); err != nil {
		return 0, cmp.Or(recordErr, err)
	}
	if recordErr != nil {
		return 0, errors.Join(recordErr, b.call("cuGraphDestroy", template))
	}
	graph, err := result[Graph](b, "cuGraphInstantiateWithFlags", template, 0)
	return graph, errors.Join(err, b.call("cuGraphDestroy", template))
}

func (b *binding) LaunchGraph(s Stream, g Graph) error {
	return b.callPlain("cuGraphLaunch", uintptr(g), uintptr(s))
}

func (b *binding) DestroyGraph(g Graph) error { return b.call("cuGraphExecDestroy", uintptr(g)) }

func (b *binding) NewEvent() (Event, error) {
	return result[Event](b, "cuEventCreate", eventBlockingSync|eventDisableTiming)
}

func (b *binding) DestroyEvent(e Event) error { return b.call("cuEventDestroy_v2", uintptr(e)) }

func (b *binding) Record(s Stream, e Event) error {
	return b.callPlain("cuEventRecord", uintptr(e), uintptr(s))
}

func (b *binding) Reached(e Event) (bool, error) {
	code, err := b.invoke("cuEventQuery", uintptr(e))
	if err != nil || code == NotReady {
		return false, err
	}
	return code == 0, b.check("cuEventQuery", code)
}

func (b *binding) Wait(e Event) error { return b.callPlain("cuEventSynchronize", uintptr(e)) }
