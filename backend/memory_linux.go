package backend

import (
	"fmt"
	"math"
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

// runtimeRoom allows for the heap, which grows 64 MiB at a time, and for the stacks of threads that have yet to start.
const runtimeRoom = 192 << 20

// roomUnderUlimit is what the process may still allocate under ulimit -v and ulimit -d, past which Go crashes.
func roomUnderUlimit() (uint64, error) {
	var address, data unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_AS, &address) != nil || unix.Getrlimit(unix.RLIMIT_DATA, &data) != nil ||
		min(address.Cur, data.Cur) == unix.RLIM_INFINITY {
		return math.MaxInt64, nil
	}
	text, err := os.ReadFile("/proc/self/statm")
	if err != nil {
		return 0, err
	}
	var mappedPages, dataPages, other uint64
	if _, err := fmt.Sscan(string(text), &mappedPages, &other, &other, &other, &other, &dataPages); err != nil {
		return 0, err
	}
	// The heap that Go has freed stays mapped, and serves again.
	var heap runtime.MemStats
	runtime.ReadMemStats(&heap)
	left := func(limit unix.Rlimit, pages uint64) uint64 {
		taken := pages*uint64(os.Getpagesize()) + runtimeRoom - heap.HeapIdle
		return max(limit.Cur, taken) - taken
	}
	return min(left(address, mappedPages), left(data, dataPages)), nil
}
