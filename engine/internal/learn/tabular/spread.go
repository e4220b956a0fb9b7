package tabular

import (
	"context"
	"sync"
	"sync/atomic"
)

// spread shares so many jobs among the threads, of which the caller's is one. It always has job 0, so that it can report.
// The first error cancels the other jobs.
func spread(ctx context.Context, threads, jobs int, do func(ctx context.Context, job int, onCaller bool) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var taken atomic.Int64
	var once sync.Once
	var first error
	work := func(job int64, onCaller bool) {
		for ; job < int64(jobs); job = taken.Add(1) {
			if err := do(ctx, int(job), onCaller); err != nil {
				once.Do(func() { first = err })
				cancel()
				return
			}
		}
	}
	var others sync.WaitGroup
	for range min(threads, jobs) - 1 {
		others.Go(func() { work(taken.Add(1), false) })
	}
	work(0, true)
	others.Wait()
	return first
}
