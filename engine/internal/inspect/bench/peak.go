package bench

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/rltrain/rltrain/kernels"
)

// PeakMeter finds the share of the processor's peak that one workload reaches. A bare loop of independent multiply-adds
// takes turns with training, on as many threads. Other programs can only slow either down, so each counts at its fastest.
type PeakMeter struct {
	ISA     kernels.ISA
	Threads int

	peak float64 // operations a second, in the loop's fastest round
	// iterations are grouped by their operations. One that target_kl cuts short says nothing of a whole one's time.
	iterations map[float64]equalIterations
	sinceTurn  time.Duration // of training
}

type equalIterations struct {
	count   int
	fastest time.Duration
}

const (
	// A round is short enough to fit between the scheduler's interruptions. Rounds as long as an iteration would be
	// slowed as often as iterations are, and one lucky iteration could then beat them all.
	round = 2 * time.Millisecond
	// trainingPerTurn is how much longer training runs than the loop does.
	trainingPerTurn = 2
	// Less would time the start of the threads and of the wide units, and more would delay a signal.
	shortestTurn, longestTurn = 10 * time.Millisecond, 200 * time.Millisecond
)

// record notes an iteration, and reports whether it is the loop's turn.
func (p *PeakMeter) record(operations float64, took time.Duration) (due bool) {
	if p.iterations == nil {
		p.iterations = map[float64]equalIterations{}
	}
	equal := p.iterations[operations]
	// Windows' clock may not tick in a small iteration, and a time of zero is no record.
	if equal.count++; equal.fastest == 0 || 0 < took && took < equal.fastest {
		equal.fastest = took
	}
	p.iterations[operations] = equal
	p.sinceTurn += took
	return p.sinceTurn >= trainingPerTurn*shortestTurn
}

// takeTurn runs the loop. A busy machine may give it no time at all in a turn, which is then taken again.
func (p *PeakMeter) takeTurn() {
	length, rate := min(max(p.sinceTurn/trainingPerTurn, shortestTurn), longestTurn), 0.0
	for rate == 0 {
		start := time.Now()
		rate = fastestRound(p.Threads, length, func(int) (int64, time.Duration) { return p.ISA.PeakLoop(1 << 13), time.Since(start) })
	}
	p.peak, p.sinceTurn = max(p.peak, rate), 0
}

// fastestRound has each thread repeat some work, which returns its operations and when in the turn it ended. It gives the
// most operations a second in any round. The threads share their rounds, because two on one core are each fastest
// while the other waits.
func fastestRound(threads int, turn time.Duration, work func(thread int) (int64, time.Duration)) (rate float64) {
	rounds := make([]atomic.Int64, turn/round)
	var running sync.WaitGroup
	for thread := range threads {
		running.Go(func() {
			for operations, at := work(thread); int(at/round) < len(rounds); operations, at = work(thread) {
				rounds[at/round].Add(operations)
			}
		})
	}
	running.Wait()
	for i := range rounds {
		rate = max(rate, float64(rounds[i].Load())/round.Seconds())
	}
	return rate
}

// share counts each iteration at the time of the fastest one with as many operations.
func (p *PeakMeter) share() float64 {
	var operations, seconds float64
	for each, equal := range p.iterations {
		operations += float64(equal.count) * each
		seconds += float64(equal.count) * equal.fastest.Seconds()
	}
	return operations / seconds / p.peak
}
