package engine

// backgroundJob is work in the background, one piece at a time.
type backgroundJob struct {
	done chan error // nil when there is none
}

func (j *backgroundJob) start(work func() error) {
	done := make(chan error, 1)
	j.done = done
	go func() { done <- work() }()
}

// poll reports whether the work is still going on, or the error of work that has ended.
func (j *backgroundJob) poll() (busy bool, err error) {
	if j.done != nil && len(j.done) == 0 {
		return true, nil
	}
	return false, j.wait()
}

// wait returns the error of the work in hand, once.
func (j *backgroundJob) wait() error {
	if j.done == nil {
		return nil
	}
	err := <-j.done
	j.done = nil
	return err
}
