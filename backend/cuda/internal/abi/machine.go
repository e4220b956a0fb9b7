package abi

import (
	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/backend/cuda/internal/driver"
)

// Frame is every kernel's first parameter: a loaded plan, and how the launch is spread over its seeds.
type Frame struct {
	Slabs driver.Pointer
	// Table holds the loops' counters, which are on the device so that one graph serves every turn, and where the
	// operands of Maps lie.
	Table                                     driver.Pointer
	SlabBytes, KeyOffset, ActiveOffset, Seeds int
	Share                                     int // the threads, or the blocks, that each seed has
	Gates                                     Gates
}

// Gates is the flags of the backend.When operations around a launch. The others are absent.
type Gates struct {
	Flags [backend.MaxGates]backend.Tensor
}

// Call names some Maps to a hook: which of its cases runs them, and where their operands start in Frame.Table.
type Call struct{ Which, Operands int }

// ReduceArgs is a backend.Reduce.
type ReduceArgs struct {
	Kind                         backend.Reduction
	Values, Order, Out           backend.Tensor
	Doubles                      bool // whether Out is Float64
	Rows, Width, Parts, PartRows int
	Partials                     backend.Tensor // [parts][width] of the kernels' Partial; absent if there is one part
}

// Chunks takes an operation's rows or steps a piece a launch, which bounds its scratch memory and each launch's time.
type Chunks struct {
	Counter     backend.Counter
	Size, Total int
}

// AdvanceArgs ends a turn of a loop.
type AdvanceArgs struct {
	Counter backend.Counter
	Times   int
}

// TransferArgs names the 32-bit words [First, First + Count) of a tensor whose seeds are laid end to end.
type TransferArgs struct {
	Offset, WordsPerSeed, First, Count int
	Host                               driver.Pointer // pinned memory
}

// Link is a launch that had at most a block for each seed, unless it is a head.
type Link struct {
	Kernel, Share int
	Gates         Gates
	Args          [LinkWords]int64
}

// ChainArgs is several small launches as one.
type ChainArgs struct {
	Count, Heads int // of the links. The heads come first
	Arrivals     int // where each slab counts the blocks that have finished a head
	Links        [MaxLinks]Link
}
