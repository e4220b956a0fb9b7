//go:build unix

package amd64

import "golang.org/x/sys/unix"

// executable copies code to memory that can be run, and that can by then no longer be written.
func executable(code []byte) ([]byte, error) {
	memory, err := unix.Mmap(-1, 0, len(code), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
	if err != nil {
		return nil, err
	}
	copy(memory, code)
	if err := unix.Mprotect(memory, unix.PROT_READ|unix.PROT_EXEC); err != nil {
		free(memory)
		return nil, err
	}
	return memory, nil
}

func free(memory []byte) { _ = unix.Munmap(memory) }
