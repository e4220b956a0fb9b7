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
	var errs [5]error
	d.Name, errs[0] = l.device.Name()
	d.Bytes, errs[1] = l.device.TotalMem()
	d.Major, errs[2] = l.device.Attribute(cu.ComputeCapabilityMajor)
	d.Minor, errs[3] = l.device.Attribute(cu.ComputeCapabilityMinor)
	d.SharedBytes, errs[4] = l.device.Attribute(sharedOptIn)
	return d, cmp.Or(failure("cuDeviceGetName", errs[0]), failure("cuDeviceTotalMem_v2", errs[1]), failure("cuDeviceGetAttribute", cmp.Or(errs[2:]...)))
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

func (*linked) Synchronize(s Stream) error {
	return failure("cuStreamSynchronize", as[cu.Stream](s).Synchronize())
}

func (*linked) NewEvent() (Event, error) {
	e, err := cu.MakeEvent(cu.DisableTiming)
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

func (*linked) LoadModule(fatbin []byte) (Module, error) {
	m, err := cu.LoadData(string(fatbin)) // which passes a whole, aligned copy, and then frees it
	return as[Module](m), failure("cuModuleLoadData", err)
}

func (*linked) UnloadModule(m Module) error {
	return failure("cuModuleUnload", as[cu.Module](m).Unload())
}
