package cuda

import (
	"github.com/rltrain/rltrain/backend/cuda/internal/abi"
	"github.com/rltrain/rltrain/backend/cuda/internal/driver"
)

// Work is a rough measure of time, in a tiled product's multiply-adds. It only decides where graphs are cut and how far
// the host runs ahead, so no result depends on it.
const (
	launchWork  = 1 << 21 // any launch, however small
	elementWork = 64      // a number read and written
	latencyWork = 1 << 19 // a read that a thread has to wait for
	serialWork  = 1 << 12 // an instruction of work that one thread does alone, such as an environment's step
)

// launch is one call of a kernel, for all seeds.
type launch struct {
	kernel    string
	stitching stitching // nil for a kernel of the fatbin
	gates     abi.Gates
	share     int // the threads or blocks of each seed
	grid      driver.Grid
	work      float64
	function  driver.Function
	args      any // one of abi.Structs, which follows the abi.Frame
}

func newLaunch(kernel string, share, blocks int, args any) *launch {
	return &launch{
		kernel: kernel, share: share, grid: driver.Grid{Blocks: blocks, Threads: abi.Threads},
		work: launchWork, args: args,
	}
}

func roundUp(n, unit int) int { return divideUp(n, unit) * unit }

func divideUp(a, b int) int { return (a + b - 1) / b }
