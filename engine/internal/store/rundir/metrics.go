package rundir

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/rltrain/rltrain/engine/internal/store/folder"
)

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
	return lineStart(log, min(length, info.Size()))
}

// lineStart is the offset that follows the last newline before end, or 0. A line with many metrics can be long.
func lineStart(log io.ReaderAt, end int64) (int64, error) {
	buffer := make([]byte, min(end, 1<<16))
	for end > 0 {
		piece := buffer[:min(end, int64(len(buffer)))]
		end -= int64(len(piece))
		if _, err := log.ReadAt(piece, end); err != nil {
			return 0, err
		}
		if i := bytes.LastIndexByte(piece, '\n'); i >= 0 {
			return end + int64(i) + 1, nil
		}
	}
	return 0, nil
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

// OpenLog opens a run's log for reading. It needs no lock.
func OpenLog(path string) (*os.File, error) {
	f, name := folder.Follow(filepath.Join(path, MetricsFile))
	return f.Open(name)
}

// LoggedStep is the step of the last whole line of a run's log, or 0 if there is none to read.
func LoggedStep(path string) int64 {
	log, err := OpenLog(path)
	if err != nil {
		return 0
	}
	defer log.Close() //nolint:errcheck // nothing was written
	size, _ := log.Seek(0, io.SeekEnd)
	end, _ := lineStart(log, size) // a resume may cut it meanwhile
	start, _ := lineStart(log, max(end-1, 0))
	var last struct{ Step int64 }
	if json.NewDecoder(io.NewSectionReader(log, start, end-start)).Decode(&last) != nil {
		return 0
	}
	return last.Step
}
