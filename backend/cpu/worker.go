package cpu

import (
	"context"
	"runtime"
	"unsafe"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/kernels"
	"github.com/rltrain/rltrain/kernels/random"
)

// worker is one thread's view of the seed that it is working on.
type worker struct {
	mailbox
	scratch
	plan *backend.Plan

	ctx      context.Context
	slab     []byte
	counters []int
	flock    [][]byte // the slabs of the seeds that it runs side by side
	envLanes [mostLanes]backend.Lane

	squares [maxSpans]float64 // of a gradient's spans
	adam    kernels.AdamStep

	crew   []*worker // those that may help with the seed
	shared job       // what they are asked to help with
	leader *worker   // whose seed it is: the worker itself, unless it is helping
}

func newWorker(plan *backend.Plan, s scratch, threads int) *worker {
	// Spare counters keep two workers' off one cache line.
	w := &worker{scratch: s, plan: plan, flock: make([][]byte, 0, mostLanes), counters: make([]int, plan.Counters, plan.Counters+16)}
	w.shared.leader = w
	w.wake.ring, w.finished.ring = make(chan struct{}, 1), make(chan struct{}, 1)
	if threads <= runtime.GOMAXPROCS(0) { // otherwise a spinning worker takes the core of a working one
		w.spin = spinTime
	}
	return w
}

func (w *worker) follow(leader *worker) {
	w.leader, w.ctx, w.slab = leader, leader.ctx, leader.slab
	copy(w.counters, leader.counters)
}

// split does the parts of an operation, together with the crew.
func (w *worker) split(parts int, do task) { w.shared.run(w, w.crew, parts, do) }

func (w *worker) cancelled() bool { return w.ctx.Err() != nil }

func (w *worker) active() *int32 { return at[int32](w, &w.plan.Active) }

func (w *worker) key() random.Key { return *at[random.Key](w, &w.plan.Key) }

func (w *worker) stream(s *backend.Stream) random.Key {
	return w.key().Stream(s.Purpose, *at[uint32](w, &s.Round))
}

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
