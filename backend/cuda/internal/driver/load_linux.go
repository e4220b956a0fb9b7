//go:build !cu

package driver

import (
	"cmp"
	"sync"
	"unsafe"

	"github.com/ebitengine/purego"
	"golang.org/x/sys/unix"
)

// Load opens the system's driver. The library stays loaded, because the driver's threads outlive any context.
func Load() (Driver, error) {
	library, err := openLibrary()
	if err != nil {
		return nil, err
	}
	return &binding{library: library}, nil
}

// library finds the driver's functions by the names that it exports, which for many end in the version that cuda.h
// selects. Each is looked up at its first use, so that an old driver still gets as far as telling its version.
type library struct {
	handle    uintptr
	addresses sync.Map
}

var openLibrary = sync.OnceValues(func() (*library, error) {
	handle, err := purego.Dlopen("libcuda.so.1", purego.RTLD_NOW|purego.RTLD_LOCAL)
	return &library{handle: handle}, err
})

func (l *library) find(name string) (uintptr, error) {
	if address, ok := l.addresses.Load(name); ok {
		return address.(uintptr), nil
	}
	address, err := purego.Dlsym(l.handle, name)
	if err == nil {
		l.addresses.Store(name, address)
	}
	return address, err
}

// call calls a function whose arguments may point into Go's memory.
//
//go:uintptrescapes
func (l *library) call(name string, args ...uintptr) error { return l.callPlain(name, args...) }

// argumentLists spare each call an allocation: purego moves the list that it is given to the heap.
var argumentLists = sync.Pool{New: func() any { return new([11]uintptr) }}

// callPlain calls a function without allocating. The caller keeps alive, on the heap, whatever args point to.
func (l *library) callPlain(name string, args ...uintptr) error {
	code, err := l.invoke(name, args...)
	return cmp.Or(err, l.check(name, code))
}

// invoke fails only if the driver lacks the function.
func (l *library) invoke(name string, args ...uintptr) (Code, error) {
	address, err := l.find(name)
	if err != nil {
		return 0, err
	}
	list := argumentLists.Get().(*[11]uintptr)
	defer argumentLists.Put(list)
	result, _, _ := purego.SyscallN(address, append(list[:0], args...)...)
	return Code(int32(result)), nil // a CUresult fills only the low half of its register
}

func (l *library) check(name string, code Code) error {
	if code == 0 {
		return nil
	}
	return &Error{Call: name, Code: code, Text: l.describe(code)}
}

func (l *library) describe(code Code) string {
	var text *byte
	if address, err := l.find("cuGetErrorString"); err == nil {
		purego.SyscallN(address, uintptr(code), uintptr(unsafe.Pointer(&text)))
	}
	if text == nil {
		return "unknown error"
	}
	return unix.BytePtrToString(text)
}
