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
	unsampled  time.Duration // of training
}

const (
	// trainingPerSample is how much longer training runs than the meter does.
	trainingPerSample = 10
	// Less would time the start of the threads and of the wide units, and more would delay a signal.
	shortestSample, longestSample = 5 * time.Millisecond, 200 * time.Millisecond
)

// follow notes some training, and takes a sample once there has been enough for one.
func (p *PeakMeter) follow(training time.Duration) {
	if p.unsampled += training; p.unsampled >= trainingPerSample*shortestSample {
		p.sample()
	}
}

// sample accounts for any training since the last one.
func (p *PeakMeter) sample() {
	if p.unsampled == 0 && p.elapsed > 0 {
		return
	}
	duration := min(max(p.unsampled/trainingPerSample, shortestSample), longestSample)
	p.unsampled = 0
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
