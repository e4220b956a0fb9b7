//go:build linux || darwin

package kernels

import (
	"os"
	"syscall"
	"testing"
	"unsafe"
)

// fenced returns memory that ends where a page begins that can be neither read nor written.
func fenced(t *testing.T, size int) []float32 {
	page := os.Getpagesize()
	end := (size*floatBytes + page - 1) / page * page
	memory, err := syscall.Mmap(-1, 0, end+page, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_ANON|syscall.MAP_PRIVATE)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := syscall.Munmap(memory); err != nil {
			t.Error(err)
		}
	})
	if err := syscall.Mprotect(memory[end:], syscall.PROT_NONE); err != nil {
		t.Fatal(err)
	}
	return unsafe.Slice((*float32)(unsafe.Pointer(&memory[end-size*floatBytes])), size)
}
