package abi

import (
	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/backend/cuda/internal/driver"
)

// Frame is every kernel's first parameter: a loaded plan, and how the launch is spread over its seeds.
type Frame struct {
	Slabs driver.Pointer
	// Table holds the loops' counters, which are on the device so that one graph serves every turn, and the heads'
	// Segments.
	Table                                     driver.Pointer
	SlabBytes, KeyOffset, ActiveOffset, Seeds int
	Share                                     int // the threads, or the blocks, that each seed has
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

// Link is a launch that had at most a block for each seed.
type Link struct {
	Kernel, Share int
	Args          [LinkWords]int64
}

// ChainArgs is several small launches as one.
type ChainArgs struct {
	Count int
	Links [MaxLinks]Link
}
