package rundir

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/rltrain/rltrain/engine/internal/folder"
)

// maxLine is far more than any line of metrics takes.
const maxLine = 1 << 16

// openMetrics opens the log, and cuts it back to the whole lines in its first length bytes.
func (d *Dir) openMetrics(length int64) (err error) {
	if d.logged, err = d.wholeLines(length); err == nil {
		d.metrics, err = d.folder.OpenCut(MetricsFile, d.logged)
	}
	return err
}

func (d *Dir) wholeLines(length int64) (int64, error) {
	log, err := d.folder.OpenFile(MetricsFile, os.O_CREATE|os.O_RDONLY)
	if err != nil {
		return 0, err
	}
	defer log.Close() //nolint:errcheck // nothing was written
	info, err := log.Stat()
	if err != nil {
		return 0, err
	}
	length = min(length, info.Size())
	start := max(0, length-maxLine)
	tail := make([]byte, length-start)
	_, err = log.ReadAt(tail, start)
	return start + int64(bytes.LastIndexByte(tail, '\n')+1), err
}

// Log appends whole lines to the metrics, all or none. It may be called during a Save.
func (d *Dir) Log(lines []byte) error {
	if _, err := d.metrics.WriteAt(lines, d.logged); err != nil {
		return errors.Join(err, d.metrics.Truncate(d.logged))
	}
	d.logged += int64(len(lines))
	return nil
}

// Logged is the length of the metrics, for a checkpoint of the present state.
func (d *Dir) Logged() int64 { return d.logged }

// ReadLog reads the lines that have been logged so far.
func (d *Dir) ReadLog() io.Reader { return io.NewSectionReader(d.metrics, 0, d.logged) }

// LoggedStep is the step of the last whole line of a run's log, or 0 if there is none to read.
func LoggedStep(path string) int64 {
	f, name := folder.Follow(filepath.Join(path, MetricsFile))
	log, err := f.Open(name)
	if err != nil {
		return 0
	}
	defer log.Close() //nolint:errcheck // nothing was written
	size, _ := log.Seek(0, io.SeekEnd)
	tail := make([]byte, min(size, maxLine))
	n, _ := log.ReadAt(tail, size-int64(len(tail))) // a resume may cut it meanwhile
	lines := bytes.Split(tail[:n], []byte("\n"))
	var last struct{ Step int64 }
	if len(lines) < 2 || json.Unmarshal(lines[len(lines)-2], &last) != nil {
		return 0
	}
	return last.Step
}
