package cuda

import (
	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/backend/cuda/internal/driver"
)

const IdleModules = idleModules

// OpenWith opens the backend on another driver.
var OpenWith = open

// Shrink makes a backend cut even small operations into many parts, chunks, shards, graphs and transfers.
func Shrink(b backend.Backend) {
	g := b.(*gpu)
	g.limits = limits{
		unfused: g.unfused, sharedBytes: g.sharedBytes, capability: g.capability,
		minibatchRows: 500, minibatchShards: 3, serialShards: 2, playBlocks: 2, playWork: 12 * launchWork, forwardWork: 100_000,
		updateRows: g.updateRows, updateWork: 1,
		partSize: 6, maxParts: 5, thinRows: 2, wideColumns: 20, walkSteps: 4, forwardFloats: 1, backwardFloats: 1, shardRows: 50, busyBlocks: 4, largeTiles: 1,
		stagingBytes: 1000, graphWork: 7 * launchWork, fenceWork: 20 * launchWork,
	}
}

// SharedBytes is the most shared memory that a backend gives a block.
func SharedBytes(b backend.Backend) int { return b.(*gpu).sharedBytes }

// Unfuse makes a backend give every operation launches of its own.
func Unfuse(b backend.Backend) { b.(*gpu).unfused = true }

// Stepwise makes a backend launch each minibatch of an update apart, as it does large ones.
func Stepwise(b backend.Backend) { b.(*gpu).updateRows = 0 }

// CutUpdates makes a backend launch each turn of a whole update apart.
func CutUpdates(b backend.Backend) { b.(*gpu).updateWork = 1 }

// LimitShared makes a backend use at most so much shared memory for a block.
func LimitShared(b backend.Backend, bytes int) {
	b.(*gpu).sharedBytes = min(b.(*gpu).sharedBytes, bytes)
}

// Wrap puts another driver in front of a backend's.
func Wrap(b backend.Backend, wrap func(driver.Driver) driver.Driver) {
	b.(*gpu).driver = wrap(b.(*gpu).driver)
}
