package bench

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/rltrain/rltrain/kernels"
)

// PeakMeter times a bare loop of independent multiply-adds, on so many threads at once.
type PeakMeter struct {
	ISA     kernels.ISA
	Threads int

	operations atomic.Int64
	elapsed    time.Duration
}

func (p *PeakMeter) sample(duration time.Duration) {
	// Less would time the start of the threads and of the wide units, and more would delay a signal.
	duration = min(max(duration, 5*time.Millisecond), 200*time.Millisecond)
	start := time.Now()
	var threads sync.WaitGroup
	for range p.Threads {
		threads.Go(func() {
			for p.operations.Add(p.ISA.PeakLoop(1 << 14)); time.Since(start) < duration; {
				p.operations.Add(p.ISA.PeakLoop(1 << 14))
			}
		})
	}
	threads.Wait()
	p.elapsed += time.Since(start)
}

func (p *PeakMeter) rate() float64 { return float64(p.operations.Load()) / p.elapsed.Seconds() }
