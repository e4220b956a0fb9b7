package cpu

import (
	"sync/atomic"
	"time"
)

// task does one part of a job on whichever worker claimed it.
type task func(w *worker, part int)

// job is parts that workers claim one at a time.
type job struct {
	task  task
	parts int
	next  atomic.Int64
	// leader is set if the helpers are to take on its seed and its counters, as they were when the job began.
	leader   *worker
	slab     []byte
	counters []int
}

// run does every part, with whatever help arrives in time. The caller never waits for a helper that has not started,
// so a thread that the system has put aside delays nothing.
func (j *job) run(w *worker, helpers []*worker, parts int, do task) {
	j.task, j.parts = do, parts
	j.next.Store(0)
	helpers = helpers[:min(len(helpers), parts-1)]
	for _, helper := range helpers {
		helper.job = j
		helper.post(offered, &helper.wake)
	}
	j.work(w)
	for _, helper := range helpers {
		if !helper.state.CompareAndSwap(offered, idle) {
			helper.await(idle, &helper.finished)
		}
	}
}

func (j *job) work(w *worker) {
	for {
		part := int(j.next.Add(1)) - 1
		if part >= j.parts {
			return
		}
		j.task(w, part)
	}
}

// The states of a mailbox.
const (
	idle int32 = iota
	offered
	taken
)

// spinTime is how long a worker polls before it sleeps: longer than the gaps between a minibatch's jobs, since waking
// a thread takes as long as many of them.
const spinTime = 200 * time.Microsecond

// mailbox is how a worker is given a job.
type mailbox struct {
	_     [64]byte // keeps the polled state out of the cache lines that others write
	state atomic.Int32
	job   *job // nil dismisses the worker
	spin  time.Duration
	// The worker sleeps on wake, and whoever gave it the job on finished.
	wake, finished bell
	_              [64]byte
}

type bell struct {
	sleeping atomic.Bool
	ring     chan struct{}
}

// serve is a pooled worker's goroutine.
func (w *worker) serve() {
	for {
		w.await(offered, &w.wake)
		if !w.state.CompareAndSwap(offered, taken) {
			continue
		}
		if w.job == nil {
			return
		}
		if w.job.leader != nil {
			w.follow(w.job)
		}
		w.job.work(w)
		w.post(idle, &w.finished)
	}
}

func (m *mailbox) dismiss() {
	m.job = nil
	m.post(offered, &m.wake)
}

func (m *mailbox) post(state int32, b *bell) {
	m.state.Store(state)
	if b.sleeping.Load() {
		select {
		case b.ring <- struct{}{}:
		default:
		}
	}
}

func (m *mailbox) await(state int32, b *bell) {
	for !m.poll(state) {
		b.sleeping.Store(true)
		if m.state.Load() != state {
			<-b.ring
		}
		b.sleeping.Store(false)
	}
}

// poll is whether the state comes within the spin time.
func (m *mailbox) poll(state int32) bool {
	for start := time.Now(); ; {
		for range 256 {
			if m.state.Load() == state {
				return true
			}
		}
		if time.Since(start) >= m.spin {
			return false
		}
	}
}
