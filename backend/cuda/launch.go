package cuda

import (
	"fmt"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/backend/cuda/internal/driver"
	kernels "github.com/rltrain/rltrain/kernels/cuda"
)

// blockThreads is the kernels' kThreads.
const blockThreads = 256

// Work is a rough measure of time, in a tiled product's multiply-adds. It only decides where graphs are cut and how far
// the host runs ahead, so no result depends on it.
const (
	launchWork  = 1 << 21 // any launch, however small
	elementWork = 64      // a number read and written
	latencyWork = 1 << 19 // a read that a thread has to wait for
	serialWork  = 1 << 12 // a multiply-add of work that one thread does alone, such as an environment's step
)

// launch is one call of a kernel, for all seeds.
type launch struct {
	fatbin []byte
	kernel string
	share  int // the threads or blocks of each seed
	grid   driver.Grid
	work   float64
	// parameters is the kernel's Frame, which Load fills in, and then its arguments.
	parameters []int64
	function   driver.Function
}

func newLaunch(kernel string, share, blocks int, args fields) *launch {
	return &launch{
		fatbin: kernels.Fatbin, kernel: kernel, share: share, grid: driver.Grid{Blocks: blocks, Threads: blockThreads},
		work: launchWork, parameters: args.appendTo(make([]int64, frameWords)),
	}
}

// frame is the kernels' Frame.
type frame struct {
	slabs, table                              driver.Pointer
	slabBytes, keyOffset, activeOffset, seeds int
}

// frameWords is the size of a Frame.
const frameWords = 7

func (f frame) fill(parameters []int64, share int) {
	*(*[frameWords]int64)(parameters) = [...]int64{
		int64(f.slabs), int64(f.table), int64(f.slabBytes), int64(f.keyOffset), int64(f.activeOffset), int64(f.seeds),
		int64(share),
	}
}

// fields is one of the kernels' structs: its fields in order, each an int, a bool, a counter, a tensor, a stream,
// words or more fields.
type fields []any

func (f fields) appendTo(words []int64) []int64 {
	for _, field := range f {
		switch field := field.(type) {
		case int:
			words = append(words, int64(field))
		case backend.Counter:
			words = append(words, int64(field))
		case bool:
			words = append(words, map[bool]int64{true: 1}[field])
		case backend.Tensor:
			words = fields{field.Offset, field.Step, field.Counter, field.Len}.appendTo(words)
		case backend.Stream:
			words = fields{int(field.Purpose), field.Round}.appendTo(words)
		case []int64:
			words = append(words, field...)
		case fields:
			words = field.appendTo(words)
		default:
			panic(fmt.Sprintf("cuda: a kernel cannot take a %T", field))
		}
	}
	return words
}

// padded is the fields, and then zeros up to so many words: an array or a union of which only the start is used.
func (f fields) padded(words int) []int64 {
	used := f.appendTo(nil)
	return append(used, make([]int64, words-len(used))...)
}

func divideUp(a, b int) int { return (a + b - 1) / b }
