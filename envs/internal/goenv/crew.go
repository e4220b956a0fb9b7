package goenv

import (
	"context"
	"sync/atomic"
	"time"
)

// share is the least work that is worth waking another thread for.
const share = 50 * time.Microsecond

// crew is the goroutines that run a batch's environments. Even the quickest step runs on one of them and not on the
// caller's, which can then give up on a step that never returns.
type crew struct {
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

func newCrew(slots []*slot, cores int) *crew {
	size := max(1, min(cores, len(slots)))
	c := &crew{slots: slots, size: size, start: make(chan struct{}, size), done: make(chan struct{}, 1)}
	for range size {
		go func() {
			for range c.start {
				c.work()
			}
		}()
	}
	return c
}

// hands is how many goroutines so much work keeps busy.
func (c *crew) hands(work time.Duration) int {
	return int(min(max(work/share, 1), time.Duration(c.size)))
}

// run calls do on every active slot, and returns the work that it took. After an error the slots may still be in use.
func (c *crew) run(ctx context.Context, do func(*slot) error, hands int) (time.Duration, error) {
	c.do, c.chunk = do, len(c.slots)
	if hands > 1 {
		c.chunk = max(1, len(c.slots)/(8*hands)) // small enough to even out steps of unequal cost
	}
	c.claimed.Store(0)
	c.spent.Store(0)
	c.working.Store(int64(hands))
	for range hands {
		c.start <- struct{}{}
	}
	select {
	case <-c.done:
		return time.Duration(c.spent.Load()), nil
	case <-ctx.Done():
		c.stopped.Store(true)
		return 0, ctx.Err()
	}
}

func (c *crew) work() {
	began := time.Now()
	defer func() { // deferred, since the user's code may end the goroutine
		c.spent.Add(int64(time.Since(began)))
		if c.working.Add(-1) == 0 {
			c.done <- struct{}{}
		}
	}()
	for {
		first := int(c.claimed.Add(int64(c.chunk))) - c.chunk
		if first >= len(c.slots) {
			return
		}
		for _, s := range c.slots[first:min(first+c.chunk, len(c.slots))] {
			if c.stopped.Load() {
				return
			}
			if !s.active {
				continue
			}
			// Chunks are claimed in order, so the first slot that fails is the same however many goroutines there are.
			if !s.call(c.do) {
				return
			}
		}
	}
}

func (c *crew) dismiss() { close(c.start) }
