package host

import "context"

// Stacked is a batch that observes the latest so many of another's observations, oldest first, and a frame for it. An
// episode's first observation stands in for those before it. The frame's Observation is all that is kept of the earlier
// ones, so a caller must use that frame, and only read that field.
func Stacked(b Batch, spaces Spaces, count, frames int) (Batch, *Frame) {
	frame := NewFrame(spaces, count)
	if frames <= 1 {
		return b, frame
	}
	s := &stacked{Batch: b, width: spaces.Observation.Width(), frames: frames, next: frame.Next, observation: frame.Observation}
	frame.Next, frame.Observation = make([]float32, frames*len(s.next)), make([]float32, frames*len(s.next))
	if renderer, draws := b.(Renderer); draws {
		return drawnStack{s, renderer}, frame
	}
	return s, frame
}

type stacked struct {
	Batch
	width, frames     int
	next, observation []float32 // of one frame each
	inner             Frame
}

type drawnStack struct {
	*stacked
	Renderer
}

// unstacked shares all of the frame but its observations.
func (s *stacked) unstacked(frame *Frame) *Frame {
	s.inner = *frame
	s.inner.Next, s.inner.Observation = s.next, s.observation
	return &s.inner
}

func (s *stacked) stack(table []float32, row int) []float32 {
	return table[row*s.frames*s.width:][:s.frames*s.width]
}

// begin fills a row's stack with its episode's first observation.
func (s *stacked) begin(frame *Frame, row int) {
	for stack := s.stack(frame.Observation, row); len(stack) > 0; stack = stack[s.width:] {
		copy(stack, s.observation[row*s.width:][:s.width])
	}
}

func (s *stacked) Reset(ctx context.Context, frame *Frame) error {
	if err := s.Batch.Reset(ctx, s.unstacked(frame)); err != nil {
		return err
	}
	for row, active := range frame.Active {
		if active {
			s.begin(frame, row)
		}
	}
	return nil
}

func (s *stacked) Step(ctx context.Context, frame *Frame) error {
	if err := s.Batch.Step(ctx, s.unstacked(frame)); err != nil {
		return err
	}
	for row, active := range frame.Active {
		if !active {
			continue
		}
		next, observation := s.stack(frame.Next, row), s.stack(frame.Observation, row)
		kept := copy(next, observation[s.width:])
		copy(next[kept:], s.next[row*s.width:])
		if frame.Terminated[row] != 0 || frame.Truncated[row] != 0 {
			s.begin(frame, row)
		} else {
			copy(observation, next)
		}
	}
	return nil
}
