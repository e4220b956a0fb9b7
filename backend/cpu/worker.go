package cpu

import (
	"context"
	"runtime"
	"slices"
	"unsafe"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/kernels"
)

// worker is one thread's view of the seed that it is working on.
type worker struct {
	mailbox
	scratch
	plan *backend.Plan

	ctx      context.Context
	slab     []byte
	counters []int
	// group is the slabs of the seeds that it takes through a program side by side, and playing those in a rollout.
	group, playing [][]byte

	adam kernels.AdamStep

	helpers []*worker // those that may help with the seed
	shared  job       // what they are asked to help with
	leader  *worker   // whose seed it is: the worker itself, unless it is helping
}

func newWorker(plan *backend.Plan, s scratch, threads int) *worker {
	w := &worker{
		scratch: s, plan: plan, counters: private[int](plan.Counters),
		group: private[[]byte](maxGroup), playing: private[[]byte](maxGroup),
	}
	w.shared.leader, w.shared.counters = w, private[int](plan.Counters)
	w.wake.ring, w.finished.ring = make(chan struct{}, 1), make(chan struct{}, 1)
	if threads <= runtime.GOMAXPROCS(0) { // otherwise a spinning worker takes the core of a working one
		w.spin = spinTime
	}
	return w
}

func (w *worker) follow(j *job) {
	w.leader, w.ctx, w.slab = j.leader, j.leader.ctx, j.slab
	copy(w.counters, j.counters)
	w.rounding.forget()
}

// split does the parts of an operation, together with the helpers.
func (w *worker) split(parts int, do task) {
	if len(w.helpers) == 0 || parts < 2 {
		for part := range parts {
			do(w, part)
		}
		return
	}
	w.shared.slab = w.slab
	if !slices.Equal(w.shared.counters, w.counters) { // a needless write would take them out of the helpers' caches
		copy(w.shared.counters, w.counters)
	}
	w.shared.run(w, w.helpers, parts, do)
}

func (w *worker) cancelled() bool { return w.ctx.Err() != nil }

func (w *worker) bytes(t *backend.Tensor) []byte {
	start := t.Offset + t.Step*w.counters[t.Counter]
	return w.slab[start : start+t.Len*t.Type.Size()] // t.Bytes() would copy the tensor, in a rollout's hottest code
}

func (w *worker) floats(t *backend.Tensor) []float32  { return backend.Values[float32](w.bytes(t)) }
func (w *worker) doubles(t *backend.Tensor) []float64 { return backend.Values[float64](w.bytes(t)) }
func (w *worker) ints(t *backend.Tensor) []int32      { return backend.Values[int32](w.bytes(t)) }
func (w *worker) float(t *backend.Tensor) float32     { return *at[float32](w, t) }

// at views a tensor as one number or struct.
func at[T any](w *worker, t *backend.Tensor) *T {
	var value T
	return (*T)(unsafe.Pointer(&w.bytes(t)[:unsafe.Sizeof(value)][0]))
}

// store writes element i of a tensor of either type of float.
func (w *worker) store(t *backend.Tensor, i int, x float64) {
	if t.Type == backend.Float64 {
		w.doubles(t)[i] = x
	} else {
		w.floats(t)[i] = float32(x)
	}
}
