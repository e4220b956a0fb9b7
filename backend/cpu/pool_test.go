package cpu

import (
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rltrain/rltrain/backend"
)

// pool starts workers that spin for so long before they sleep. The first is the caller's.
func pool(t *testing.T, size int, spin time.Duration) []*worker {
	plan := backend.NewPlan(1)
	workers := make([]*worker, size)
	for i := range workers {
		workers[i] = newWorker(plan, scratch{}, size)
		workers[i].spin = spin
	}
	m := newMachine(plan, nil, backend.Paths{}, workers)
	t.Cleanup(func() { _ = m.Close() })
	return workers
}

func TestEveryPartIsDoneOnceBeforeAJobReturns(t *testing.T) {
	for _, spin := range []time.Duration{0, spinTime} {
		workers := pool(t, 4, spin)
		var j job
		for round := range 3000 {
			done := make([]int, 1+round%9)
			j.run(workers[0], workers[1:], len(done), func(_ *worker, part int) { done[part]++ })
			if slices.Min(done) != 1 || slices.Max(done) != 1 {
				t.Fatalf("round %d: the parts were done %v times", round, done)
			}
		}
	}
}

// Every part waits for all the others, so this ends only if every sleeping worker is woken.
func TestSleepingWorkersJoinIn(t *testing.T) {
	workers := pool(t, 4, 0)
	var j job
	for range 200 {
		var arrived sync.WaitGroup
		var helped atomic.Int32
		arrived.Add(len(workers))
		j.run(workers[0], workers[1:], len(workers), func(w *worker, _ int) {
			arrived.Done()
			arrived.Wait()
			if w != workers[0] {
				helped.Add(1)
			}
		})
		if helped.Load() != 3 {
			t.Fatalf("%d of 3 workers helped", helped.Load())
		}
	}
}

func TestWorkersDoNotSpinWhenTheyOutnumberTheCores(t *testing.T) {
	plan := backend.NewPlan(1)
	if few, many := newWorker(plan, scratch{}, 1), newWorker(plan, scratch{}, 1<<20); few.spin == 0 || many.spin != 0 {
		t.Errorf("a lone worker spins for %v, and one of a million for %v", few.spin, many.spin)
	}
}
