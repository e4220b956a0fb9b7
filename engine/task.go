package engine

// task is work in the background, one piece at a time.
type task struct {
	done chan error // nil when there is none
}

func (t *task) start(work func() error) {
	done := make(chan error, 1)
	t.done = done
	go func() { done <- work() }()
}

// poll reports whether the work is still going on, or the error of work that has ended.
func (t *task) poll() (busy bool, err error) {
	if t.done != nil && len(t.done) == 0 {
		return true, nil
	}
	return false, t.wait()
}

// wait returns the error of the work in hand, once.
func (t *task) wait() error {
	if t.done == nil {
		return nil
	}
	err := <-t.done
	t.done = nil
	return err
}
