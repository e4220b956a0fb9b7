package engine

import (
	"runtime"
	"runtime/metrics"
)

// Garbage is worth a collection from this share of the live heap on, and from this many bytes.
const (
	garbageShare = 32
	leastGarbage = 4 << 20
)

// limitGarbage collects early. A replay buffer is most of the heap, and the collector would let what saves and the log leave
// behind grow as large again. Its own settings are left alone, because they belong to the whole program.
func limitGarbage() {
	heap := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(heap)
	if live, all := heap[0].Value.Uint64(), heap[1].Value.Uint64(); all > live+max(live/garbageShare, leastGarbage) {
		runtime.GC()
	}
}
