package amd64

import (
	"unsafe"

	"golang.org/x/sys/windows"
)

// executable copies code to memory that can be run, and that can by then no longer be written.
func executable(code []byte) ([]byte, error) {
	size := uintptr(len(code))
	address, err := windows.VirtualAlloc(0, size, windows.MEM_COMMIT|windows.MEM_RESERVE, windows.PAGE_READWRITE)
	if err != nil {
		return nil, err
	}
	memory := unsafe.Slice(*(**byte)(unsafe.Pointer(&address)), size)
	copy(memory, code)
	if err := windows.VirtualProtect(address, size, windows.PAGE_EXECUTE_READ, new(uint32)); err != nil {
		free(memory)
		return nil, err
	}
	return memory, nil
}

func free(memory []byte) {
	_ = windows.VirtualFree(uintptr(unsafe.Pointer(&memory[0])), 0, windows.MEM_RELEASE)
}
