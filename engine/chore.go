package engine

// chore is work in the background, one piece at a time.
type chore struct {
	done chan error // nil when there is none
}

func (c *chore) start(work func() error) {
	done := make(chan error, 1)
	c.done = done
	go func() { done <- work() }()
}

// poll reports whether the work is still going on, or the error of work that has ended.
func (c *chore) poll() (busy bool, err error) {
	if c.done != nil && len(c.done) == 0 {
		return true, nil
	}
	return false, c.wait()
}

// wait returns the error of the work in hand, once.
func (c *chore) wait() error {
	if c.done == nil {
		return nil
	}
	err := <-c.done
	c.done = nil
	return err
}
