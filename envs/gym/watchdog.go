package gym

import (
	"context"
	"sync"
	"time"
)

const watchdogTick = 20 * time.Millisecond

// watchdog interrupts an exchange that is cancelled or takes too long.
//
// It polls, so that a step pays for no timer and no channel. It counts ticks instead of reading the clock, so that a job
// that was suspended, by Ctrl-Z or by a scheduler, does not wake up to a timeout.
type watchdog struct {
	stop func()

	mutex           sync.Mutex
	ctx             context.Context // nil between exchanges
	timeout, waited time.Duration
	fired           bool
}

func newWatchdog(interrupt func()) *watchdog {
	life, stop := context.WithCancel(context.Background())
	d := &watchdog{stop: stop}
	go func() {
		for ticks := time.Tick(watchdogTick); ; {
			select {
			case <-life.Done():
				return
			case <-ticks:
				if d.tick() {
					interrupt()
					return
				}
			}
		}
	}()
	return d
}

func (d *watchdog) tick() (fired bool) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if d.ctx != nil {
		d.fired = d.ctx.Err() != nil || d.timeout > 0 && d.waited >= d.timeout
		d.waited += watchdogTick
	}
	return d.fired
}

func (d *watchdog) arm(ctx context.Context, timeout time.Duration) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	d.ctx, d.timeout, d.waited = ctx, timeout, 0
}

func (d *watchdog) disarm() (fired bool) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	d.ctx = nil
	return d.fired
}
