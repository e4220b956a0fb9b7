package gym

import (
	"context"
	"runtime"
	"slices"
	"sync"
)

// KeepWorkers is for making many small batches, which would spend most of their time on starting Python. Under the context
// that it returns, a worker is kept once it has imported gymnasium, and forks a copy of itself for each batch. Only that
// copy runs the user's code, so nothing of one batch reaches the next. Close every batch before calling stop.
//
// It does nothing except on Linux: Windows cannot fork, and macOS's own libraries do not bear it.
func KeepWorkers(ctx context.Context) (_ context.Context, stop func()) {
	r := &reserve{}
	if runtime.GOOS == "linux" {
		ctx = context.WithValue(ctx, reserveKey{}, r)
	}
	return ctx, func() {
		for _, p := range r.idle {
			_ = p.stop() // a failure must not cost the results
		}
	}
}

type reserveKey struct{}

// reserve is the workers that wait to fork.
type reserve struct {
	mutex sync.Mutex
	idle  []*processes
}

// take returns nil unless there is a reserve, and it has a group of so many workers.
func (r *reserve) take(workers int) (taken *processes) {
	if r == nil {
		return nil
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if i := slices.IndexFunc(r.idle, func(p *processes) bool { return len(p.workers) == workers }); i >= 0 {
		taken = r.idle[i]
		r.idle = slices.Delete(r.idle, i, i+1)
	}
	return taken
}

func (r *reserve) put(p *processes) {
	for _, w := range p.workers {
		w.serving = w.command.Process
	}
	p.group.endStrays()
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.idle = append(r.idle, p)
}
