package gym

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/rltrain/rltrain/envs/host"
)

// startTimeout is the least time that Python has to import numpy and gymnasium, which is not the environment's doing, and
// is slow from a cluster's shared disk.
const startTimeout = 2 * time.Minute

// pool is the workers of one batch.
type pool struct {
	*processes
	id       string
	timeout  time.Duration
	reserve  *reserve // unless it is nil, where the processes go when the batch is closed
	watchdog *watchdog
	err      error // once set, the workers may be out of step
	closing  sync.Once
	latest   context.Context // of the latest exchange, which tells Close whether the job is being stopped
}

// startPool shares count environments out among workers that are ready to import them.
func startPool(ctx context.Context, recipe host.Recipe, count, workers int) (_ *pool, err error) {
	p := &pool{id: recipe.ID, timeout: recipe.Timeout}
	p.reserve, _ = ctx.Value(reserveKey{}).(*reserve)
	p.processes = p.reserve.take(workers)
	fresh := p.processes == nil
	if fresh {
		if p.processes, err = startProcesses(workers); err != nil {
			return nil, fmt.Errorf("%s: %w", recipe.ID, err)
		}
	}
	for i, w := range p.workers {
		w.first = i * count / workers
		w.count = (i+1)*count/workers - w.first
	}
	if p.watchdog = newWatchdog(p.hangUp); fresh {
		err = p.exchange(ctx, call{kind: kindStart, send: constant(sources())})
	}
	if err == nil && p.reserve != nil {
		err = p.exchange(ctx, call{kind: kindFork, receive: (*worker).adoptCopy})
	}
	if err != nil {
		_ = p.Close() // the first error is the one that matters
		return nil, err
	}
	return p, nil
}

// call is one round of requests and replies.
type call struct {
	kind kind
	// rowLimit bounds a reply's bytes for each of the worker's environments. The default is maxText.
	rowLimit int
	// send appends a worker's payload, and says whether to ask that worker at all. The default asks, with no payload.
	send    func(w *worker, request []byte) ([]byte, bool)
	receive func(w *worker, reply []byte) error
}

// exchange sends every request before it reads any reply, so that the workers work at once. It does not allocate.
func (p *pool) exchange(ctx context.Context, c call) error {
	p.latest = ctx
	if err := cmp.Or(ctx.Err(), p.err); err != nil {
		return err
	}
	timeout := p.timeout
	if c.kind == kindStart && timeout > 0 {
		timeout = max(timeout, startTimeout)
	}
	p.watchdog.arm(ctx, timeout)
	w, err := p.converse(c)
	fired := p.watchdog.disarm()
	if err == nil && !fired {
		return nil
	}
	if errors.Is(err, errHungUp) && !fired {
		err = w.explainExit(ctx, c.kind)
	} else if fired && ctx.Err() == nil {
		err = w.explainHang(ctx, c.kind, timeout)
		w.release() // it would not get to close its environments
	}
	// A signal to the whole job may end an environment's own child process just as it cancels ctx.
	p.err = cmp.Or(ctx.Err(), fmt.Errorf("%s: %w", p.id, err))
	return p.err
}

// forEachEnv makes a call for each environment, which so has a timeout of its own. The payload, if any, is for a row.
func (p *pool) forEachEnv(ctx context.Context, c call, payload func(request []byte, row int) []byte) (err error) {
	// The last worker has the largest share.
	for turn := 0; turn < p.workers[len(p.workers)-1].count && err == nil; turn++ {
		c.send = func(w *worker, request []byte) ([]byte, bool) {
			if turn < w.count && payload != nil {
				request = payload(request, w.first+turn)
			}
			return request, turn < w.count
		}
		err = p.exchange(ctx, c)
	}
	return err
}

// converse returns the last worker that it waited for.
func (p *pool) converse(c call) (last *worker, err error) {
	last = p.workers[0]
	for _, w := range p.workers {
		w.request, w.busy = w.request[:headerSize], true
		if c.send != nil {
			w.request, w.busy = c.send(w, w.request)
		}
		if w.busy {
			if err := w.write(c.kind); err != nil {
				return w, err
			}
		}
	}
	for _, w := range p.workers {
		if !w.busy {
			continue
		}
		reply, err := w.read(c.kind, w.count*cmp.Or(c.rowLimit, maxText))
		if err == nil && c.receive != nil {
			err = c.receive(w, reply)
		}
		if last = w; err != nil {
			return w, err
		}
	}
	return last, nil
}

// Close implements host.Batch. A close() that raises or hangs is printed, and is no error: the work is done.
func (p *pool) Close() (err error) {
	p.closing.Do(func() {
		if p.err == nil && p.latest != nil {
			if err := p.forEachEnv(p.latest, call{kind: kindClose}, nil); err != nil && p.latest.Err() == nil {
				fmt.Fprintln(os.Stderr, "rltrain:", err)
			}
		}
		p.timeout = host.CloseGrace
		reusable := p.reserve != nil && p.latest != nil && p.exchange(p.latest, call{kind: kindLeave}) == nil
		p.err = fmt.Errorf("%s: the environments are closed", p.id)
		if p.watchdog.stop(); reusable {
			p.reserve.put(p.processes)
		} else if err = p.stop(); err != nil {
			err = fmt.Errorf("%s: cannot stop its Python workers: %w", p.id, err)
		}
	})
	return err
}
