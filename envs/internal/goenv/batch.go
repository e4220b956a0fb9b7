package goenv

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/rltrain/rltrain/envs/host"
)

// batch is a host.Batch.
type batch struct {
	id    string
	slots []*slot
	pool  *pool
	work  time.Duration // a moving average of what a step of all the environments takes on one core
	err   error         // the first, which every later call repeats

	timeout time.Duration
	stop    <-chan struct{} // of the latest call's context
}

var errClosed = errors.New("the environments are closed")

func (b *batch) Reset(ctx context.Context, frame *host.Frame) error {
	if err := b.ready(ctx); err != nil {
		return err
	}
	for i, s := range b.slots {
		s.active, s.seed, s.progress = frame.Active[i], frame.Seeds[i], frame.Progress[i]
	}
	if _, err := b.run(ctx, (*slot).reseed, b.pool.size); err != nil {
		return err
	}
	for i, s := range b.slots {
		if s.active {
			s.show(frame, i)
		}
	}
	return nil
}

func (b *batch) Step(ctx context.Context, frame *host.Frame) error {
	if err := b.ready(ctx); err != nil {
		return err
	}
	for i, s := range b.slots {
		s.active, s.last, s.progress = frame.Active[i], frame.Last, frame.Progress[i]
		s.wantsLastMask = frame.WantsLastMask()
		copy(s.action, frame.Control[i*len(s.action):])
	}
	work, err := b.run(ctx, (*slot).step, b.pool.workersFor(b.work))
	if err != nil {
		return err
	}
	b.work += (work - b.work) / 8
	for i, s := range b.slots {
		if s.active {
			frame.Reward[i] = float32(s.outcome.Reward)
			frame.Terminated[i], frame.Truncated[i] = flag(s.outcome.Terminated), flag(s.outcome.Truncated)
			frame.Counted[i], frame.Success[i] = frame.Terminated[i]|frame.Truncated[i], s.success
			copy(frame.Next[i*len(s.next):], s.next)
			s.show(frame, i)
			s.showNextMask(frame, i)
		}
	}
	return nil
}

// show writes what the policy sees next.
func (s *slot) show(frame *host.Frame, row int) {
	copy(frame.Observation[row*len(s.observation):], s.observation)
	for i, allowed := range s.allowed {
		frame.Mask[row*len(s.allowed)+i] = float32(flag(allowed))
	}
}

func (s *slot) showNextMask(frame *host.Frame, row int) {
	if len(frame.NextMask) == 0 {
		return
	}
	width := len(s.allowed)
	mask := frame.NextMask[row*width:][:width]
	if !s.outcome.Truncated {
		copy(mask, frame.Mask[row*width:])
		return
	}
	for i, allowed := range s.lastAllowed {
		mask[i] = float32(flag(allowed))
	}
	s.env.Spaces.MendMask(mask)
}

func flag(set bool) int32 {
	if set {
		return 1
	}
	return 0
}

func (b *batch) Infos(ctx context.Context) ([]host.Info, error) {
	if err := b.ready(ctx); err != nil {
		return nil, err
	}
	var all []host.Info
	for i, s := range b.slots {
		for j, info := range s.infos {
			if info.Count > 0 || info.FinalCount > 0 {
				info.Env = i
				all, s.infos[j] = append(all, info), host.Info{Name: info.Name}
			}
		}
	}
	return all, nil
}

func (b *batch) ready(ctx context.Context) error {
	if b.stop = ctx.Done(); b.err != nil {
		return b.err
	}
	return ctx.Err()
}

func (b *batch) run(ctx context.Context, do func(*slot) error, workers int) (work time.Duration, _ error) {
	b.stop = ctx.Done()
	if work, b.err = b.pool.run(ctx, do, workers); b.err != nil {
		return 0, b.err
	}
	for _, s := range b.slots {
		if s.err != nil {
			b.err = b.failure(s)
			break
		}
	}
	return work, b.err
}

func (b *batch) failure(s *slot) error {
	if s.err == nil {
		return nil
	}
	return fmt.Errorf("%s failed in %s: %w", b.id, s.stage, s.err)
}

// Close gives each environment a goroutine, so that one that hangs keeps no other open.
func (b *batch) Close() (first error) {
	if errors.Is(b.err, errClosed) {
		return nil
	}
	limit, hurried := b.timeout, b.err != nil
	if hurried {
		limit = host.CloseGrace
	}
	b.err = errClosed
	b.pool.close()
	results := make(chan error, len(b.slots))
	for _, s := range b.slots {
		go func() {
			defer func() { results <- b.failure(s) }()
			s.call((*slot).close)
		}()
	}
	var deadline <-chan time.Time
	if limit > 0 {
		deadline = time.After(limit)
	}
	for open, stop := len(b.slots), b.stop; open > 0; {
		select {
		case err := <-results:
			first, open = cmp.Or(first, err), open-1
		case <-stop:
			stop, hurried, deadline = nil, true, time.After(host.CloseGrace)
		case <-deadline:
			if first != nil || hurried { // a stop, or a call that was abandoned, is no fault of Close
				return first
			}
			return fmt.Errorf("%s did not close within %v; if it is only slow, raise env.timeout", b.id, limit)
		}
	}
	return first
}
