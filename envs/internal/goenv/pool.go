package goenv

import (
	"context"
	"sync/atomic"
	"time"
)

// minWork is the least work that is worth waking another thread for.
const minWork = 50 * time.Microsecond

// pool is the goroutines that run a batch's environments. Even the quickest step runs on one of them and not on the
// caller's, which can then give up on a step that never returns.
type pool struct {
	slots []*slot
	size  int
	start chan struct{} // a token sets one goroutine to work
	done  chan struct{} // from the last one to finish

	do      func(*slot) error
	chunk   int // how many slots are claimed at a time
	claimed atomic.Int64
	working atomic.Int64
	spent   atomic.Int64 // nanoseconds, over all goroutines
	stopped atomic.Bool
}

func newPool(slots []*slot, cores int) *pool {
	size := max(1, min(cores, len(slots)))
	p := &pool{slots: slots, size: size, start: make(chan struct{}, size), done: make(chan struct{}, 1)}
	for range size {
		go func() {
			for range p.start {
				p.work()
			}
		}()
	}
	return p
}

// workersFor is how many goroutines so much work keeps busy.
func (p *pool) workersFor(work time.Duration) int {
	return int(min(max(work/minWork, 1), time.Duration(p.size)))
}

// run calls do on every active slot, and returns the work that it took. After an error the slots may still be in use.
func (p *pool) run(ctx context.Context, do func(*slot) error, workers int) (time.Duration, error) {
	p.do, p.chunk = do, len(p.slots)
	if workers > 1 {
		p.chunk = max(1, len(p.slots)/(8*workers)) // small enough to even out steps of unequal cost
	}
	p.claimed.Store(0)
	p.spent.Store(0)
	p.working.Store(int64(workers))
	for range workers {
		p.start <- struct{}{}
	}
	select {
	case <-p.done:
		return time.Duration(p.spent.Load()), nil
	case <-ctx.Done():
		p.stopped.Store(true)
		return 0, ctx.Err()
	}
}

func (p *pool) work() {
	began := time.Now()
	defer func() { // deferred, since the user's code may end the goroutine
		p.spent.Add(int64(time.Since(began)))
		if p.working.Add(-1) == 0 {
			p.done <- struct{}{}
		}
	}()
	for {
		first := int(p.claimed.Add(int64(p.chunk))) - p.chunk
		if first >= len(p.slots) {
			return
		}
		for _, s := range p.slots[first:min(first+p.chunk, len(p.slots))] {
			if p.stopped.Load() {
				return
			}
			if !s.active {
				continue
			}
			// Chunks are claimed in order, so the first slot that fails is the same however many goroutines there are.
			if !s.call(p.do) {
				return
			}
		}
	}
}

func (p *pool) close() { close(p.start) }
