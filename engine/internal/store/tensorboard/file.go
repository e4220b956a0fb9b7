package tensorboard

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/rltrain/rltrain/engine/internal/store/folder"
)

// eventFile is the file that is being written in one folder.
type eventFile struct {
	*os.File
	pending []byte
	opened  bool
}

// create starts the run's next file in a folder, and empties its earlier ones. Only their names hold the run's creation time,
// so any other file is safe.
//
// A TensorBoard that is watching keeps its offset in each file, and goes on to later names. So a file is never written
// again, and never removed either: the Python loader would fail on it for ever, and not go on.
func create(curve folder.Folder, created time.Time) (*eventFile, error) {
	if err := curve.Make(); err != nil {
		return nil, err
	}
	entries, err := curve.List()
	if err != nil {
		return nil, err
	}
	curve.Sweep(folder.Named())
	stem, last := fmt.Sprintf("events.out.tfevents.%d.%06d.rltrain.", created.Unix(), created.Nanosecond()/1000), 0
	name := func(number int) string { return fmt.Sprintf("%s%06d", stem, number) }
	for _, entry := range entries {
		number, err := strconv.Atoi(strings.TrimPrefix(entry.Name(), stem))
		if err != nil || entry.Name() != name(number) {
			continue
		}
		earlier, err := curve.OpenCut(entry.Name(), 0)
		if err != nil {
			return nil, err
		}
		if err := earlier.Close(); err != nil {
			return nil, err
		}
		last = max(last, number)
	}
	file, err := curve.OpenFile(name(last+1), os.O_WRONLY|os.O_CREATE|os.O_EXCL)
	if err != nil {
		return nil, err
	}
	return &eventFile{File: file}, nil
}

// add opens the file with the time of its first point, from which TensorBoard counts relative times.
func (f *eventFile) add(when time.Time, step int64, summary []byte) {
	if !f.opened {
		f.pending, f.opened = appendOpening(f.pending, when), true
	}
	f.pending = appendEvent(f.pending, when, step, eventSummary, summary)
}

func (f *eventFile) flush() error {
	if len(f.pending) == 0 {
		return nil
	}
	n, err := f.Write(f.pending)
	f.pending = f.pending[:copy(f.pending, f.pending[n:])]
	return err
}
