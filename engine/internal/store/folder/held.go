package folder

import (
	"errors"
	"time"
)

// ErrHeld means that Windows kept a file from being replaced or removed.
var ErrHeld = errors.New("another program has the file open, or it is read-only")

// retryPolicy is how a rename or a removal deals with readers. Windows refuses both while a file is open without
// FILE_SHARE_DELETE, which os.Root asks for, but os.Open, Python and most other programs do not.
type retryPolicy struct {
	blocked func(error) bool
	sleep   func(time.Duration)
}

var readers = retryPolicy{blockedByReader, time.Sleep}

// longestPause makes about four seconds in all.
const longestPause = 2048 * time.Millisecond

func (p retryPolicy) outwait(change func() error) error {
	for pause := time.Millisecond; ; pause *= 2 {
		if err := change(); err == nil || !p.blocked(err) {
			return err
		}
		if pause > longestPause {
			return ErrHeld
		}
		p.sleep(pause)
	}
}
