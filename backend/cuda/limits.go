package cuda

// limits say where long work is cut. Tests shrink them, so that small cases take the paths of large ones.
type limits struct {
	// unfused gives every operation launches of its own. It is the reference that tests hold the fused kernels to.
	unfused bool
	// sharedBytes is the most shared memory that the card gives a block. A network that needs more is not fused.
	sharedBytes int
	// capability is the card's: 90 is 9.0.
	capability int
	// A fused minibatch is cut into chunks of at most minibatchRows, and those into at most minibatchShards, of whole
	// tiles and at least shardRows. That fixes the order of its sums, so it too depends on the shape alone.
	minibatchRows, minibatchShards int
	// One thread adds up an entry of at most serialShards of those shards.
	serialShards int
	// A fused rollout gives each block more environments, a tile at a time, while that leaves playBlocks crews.
	playBlocks int
	// playWork and forwardWork bound a launch of a fused rollout and Forward, which a cancellation has to wait for.
	playWork, forwardWork float64
	// A loop whose minibatches have at most updateRows is one kernel, and updateWork bounds its launches.
	updateRows int
	updateWork float64
	// A sum is cut into parts by its length alone, and each part has a block. A second launch adds up the parts.
	partSize, maxParts int
	// A matrix of at most thinRows, or of more than wideColumns, such as a batch of images, is reduced by a thread for each column.
	thinRows, wideColumns int
	// walkSteps is the most steps of a rollout that a thread of Episodes walks in one launch.
	walkSteps int
	// A walk, or a dear Map, that would have fewer than walkBlocks blocks gets one for each warp, to reach more of the multiprocessors.
	walkBlocks int
	// forwardFloats bounds the activations of a Forward, over all seeds. Its chunks do not affect its results.
	forwardFloats int
	// backwardFloats bounds those of a Backward for each seed. Its chunks and shards fix the order of its sums, so they
	// depend on its shape alone, and a seed has the same bytes alone as among others.
	backwardFloats int
	// A weight gradient is cut into shards of at least shardRows, until it has about busyBlocks small tiles, or half as many
	// large ones. A fused Forward aims at as many blocks.
	shardRows, busyBlocks int
	// A product takes large tiles if it has at least largeTiles of them for each seed.
	largeTiles int
	// stagingBytes is the most that Read and Write move in one launch.
	stagingBytes int
	// graphWork bounds a graph, however long its program's loops are.
	graphWork float64
	// fenceWork is how much is queued between two fences. The host waits for the fence before the latest, so the card
	// always has work, and a cancellation waits for about twice this.
	fenceWork float64
}

var usualLimits = limits{
	minibatchRows: 1 << 22, minibatchShards: 198, // for two networks, three blocks on each of an H100's 132 multiprocessors
	serialShards: 16,
	playBlocks:   256, playWork: 1 << 37, forwardWork: 1 << 37,
	updateRows: 256, updateWork: 1 << 38,
	partSize: 1 << 14, maxParts: 256, thinRows: 16, wideColumns: 1 << 12,
	walkSteps: 1 << 12, walkBlocks: 128,
	forwardFloats: 1 << 26, backwardFloats: 1 << 26,
	shardRows: 128, busyBlocks: 512, largeTiles: 128,
	stagingBytes: 4 << 20,
	graphWork:    256 * launchWork, fenceWork: 1024 * launchWork,
}

// parts is how many parts a sum of n numbers has. None is empty.
func (l *limits) parts(n int) int { return l.partsOfSize(n, l.partSize) }

// gatheredParts are smaller, because each of their numbers waits for memory twice: a thread has one, where it can.
func (l *limits) gatheredParts(n int) int { return l.partsOfSize(n, divideUp(l.partSize, 64)) }

func (l *limits) partsOfSize(n, size int) int {
	if n <= size {
		return 1
	}
	return divideUp(n, max(size, divideUp(n, l.maxParts)))
}
