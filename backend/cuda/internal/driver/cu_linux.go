//go:build cu

package driver

import (
	"cmp"
	"reflect"
	"unsafe"

	"gorgonia.org/cu"
)

// Load returns the driver that the program is linked to. Package cu has started it, or else has ended the process.
func Load() (Driver, error) { return &linked{}, nil }

// linked is the Driver on gorgonia.org/cu, which is compiled against NVIDIA's own header. cu_cgo_linux.go adds the calls
// that it lacks, or whose errors it drops.
type linked struct {
	device  cu.Device
	context cu.CUContext
}

// failure gives one of package cu's errors, which is a CUresult of a type that it does not export, its call's name.
func failure(call string, err error) error {
	if value := reflect.ValueOf(err); value.CanInt() {
		return describe(call, Code(value.Int()))
	}
	return err
}

// as converts between our handles and package cu's or C's, each of which is one of the driver's pointers.
func as[To, From any](handle From) To { return *(*To)(unsafe.Pointer(&handle)) }

func (l *linked) Device() (d Device, err error) {
	if err := start(); err != nil {
		return d, err
	}
	if l.device, err = cu.GetDevice(0); err != nil {
		return d, failure("cuDeviceGet", err)
	}
	name, nameErr := l.device.Name()
	bytes, bytesErr := l.device.TotalMem()
	attribute := func(which cu.DeviceAttribute) int {
		value, refusal := l.device.Attribute(which)
		err = cmp.Or(err, refusal)
		return value
	}
	d = Device{
		Name: name, Major: attribute(cu.ComputeCapabilityMajor), Minor: attribute(cu.ComputeCapabilityMinor),
		Bytes: bytes, SharedBytes: attribute(sharedOptIn),
		Threads: attribute(cu.MultiprocessorCount) * attribute(cu.MaxThreadsPerMultiprocessor),
	}
	return d, cmp.Or(failure("cuDeviceGetName", nameErr), failure("cuDeviceTotalMem_v2", bytesErr), failure("cuDeviceGetAttribute", err))
}

func (l *linked) Retain() (err error) {
	l.context, err = l.device.RetainPrimaryCtx()
	return failure("cuDevicePrimaryCtxRetain", err)
}

func (l *linked) Release() error {
	return failure("cuDevicePrimaryCtxRelease_v2", l.device.ReleasePrimaryCtx())
}
func (l *linked) Bind() error { return failure("cuCtxSetCurrent", cu.SetCurrentContext(l.context)) }

func (*linked) FreeBytes() (int64, error) {
	free, _, err := cu.MemInfo()
	return free, failure("cuMemGetInfo_v2", err)
}

func (*linked) Alloc(bytes int64) (Pointer, error) {
	p, err := cu.MemAlloc(bytes)
	return Pointer(p), failure("cuMemAlloc_v2", err)
}

func (*linked) Free(p Pointer) error { return failure("cuMemFree_v2", cu.MemFree(cu.DevicePtr(p))) }

func (*linked) FreeHost(memory []byte) error {
	return failure("cuMemFreeHost", cu.MemFreeHost(unsafe.Pointer(&memory[0])))
}

func (*linked) StackLimit() (int, error) {
	bytes, err := cu.Limits(cu.StackSize)
	return int(bytes), failure("cuCtxGetLimit", err)
}

func (*linked) SetStackLimit(bytes int) error {
	return failure("cuCtxSetLimit", cu.SetLimit(cu.StackSize, int64(bytes)))
}

func (*linked) Function(m Module, name string) (Function, error) {
	f, err := as[cu.Module](m).Function(name)
	return as[Function](f), failure("cuModuleGetFunction", err)
}

func (*linked) NewStream() (Stream, error) {
	s, err := cu.MakeStream(cu.NonBlocking)
	return as[Stream](s), failure("cuStreamCreate", err)
}

func (*linked) DestroyStream(s Stream) error {
	return failure("cuStreamDestroy_v2", new(as[cu.Stream](s)).Destroy())
}

func (*linked) NewEvent() (Event, error) {
	e, err := cu.MakeEvent(cu.BlockingSyncEvent | cu.DisableTiming)
	return as[Event](e), failure("cuEventCreate", err)
}

func (*linked) DestroyEvent(e Event) error {
	return failure("cuEventDestroy_v2", cu.DestroyEvent(new(as[cu.Event](e))))
}

func (*linked) Record(s Stream, e Event) error {
	return failure("cuEventRecord", as[cu.Event](e).Record(as[cu.Stream](s)))
}

func (*linked) Wait(e Event) error {
	return failure("cuEventSynchronize", as[cu.Event](e).Synchronize())
}

func (*linked) UnloadModule(m Module) error {
	return failure("cuModuleUnload", as[cu.Module](m).Unload())
}
