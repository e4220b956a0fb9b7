package ppo

import "context"

// An iteration happens wholly or not at all. That lets a signal stop training in the middle of one, and lets a seed
// that fails keep the policy that it began with. Neither the copy nor its return can be cancelled.

// begin enters the unfinished seeds into an iteration, and remembers how they stood.
func (l *Learner) begin() error {
	for _, s := range l.seeds {
		s.began = s.unfinished()
		if !s.began {
			continue
		}
		s.before = s.progress
		for i, value := range s.state {
			s.variablesBefore[i] = *value
		}
		s.beforeRollout()
	}
	return l.run(context.Background(), l.programs.save, (*seed).inIteration)
}

// rollBack returns the seeds to how begin found them.
func (l *Learner) rollBack() error {
	err := l.run(context.Background(), l.programs.restore, (*seed).inIteration)
	for _, s := range l.seeds {
		if s.inIteration() {
			s.rollBack()
		}
	}
	if l.hosted != nil {
		l.hosted.underWay = false
	}
	return err
}

// retire rolls back the seeds that have just failed, and leaves them failed.
func (l *Learner) retire() error {
	for _, s := range l.seeds {
		if s.justFailed() {
			cause := s.fault
			s.rollBack()
			s.fault = cause
		}
	}
	return l.run(context.Background(), l.programs.restore, (*seed).justFailed)
}

func (s *seed) rollBack() {
	s.progress = s.before
	for i, value := range s.state {
		*value = s.variablesBefore[i]
	}
}
