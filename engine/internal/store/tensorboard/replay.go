package tensorboard

import (
	"bufio"
	"context"
	"errors"
	"io"
	"math"
	"time"

	"github.com/buger/jsonparser"
)

// Replay adds and writes the lines of a stored metrics.jsonl, but for those that are damaged. The log has no dates, so
// a line is dated by its seconds of training since the origin.
func (w *Writer) Replay(ctx context.Context, log io.Reader, origin time.Time) error {
	const linesPerFlush = 1024
	lines := bufio.NewScanner(log)
	lines.Buffer(make([]byte, 64<<10), math.MaxInt)
	for n := 1; lines.Scan(); n++ {
		w.replayLine(lines.Bytes(), origin)
		if n%linesPerFlush == 0 {
			if err := errors.Join(w.Flush(), ctx.Err()); err != nil {
				return err
			}
		}
	}
	return errors.Join(lines.Err(), w.Flush())
}

func (w *Writer) replayLine(line []byte, origin time.Time) {
	var seed, iteration, step int64
	var seconds float64
	w.points = w.points[:0]
	err := jsonparser.ObjectEach(line, func(key, text []byte, kind jsonparser.ValueType, _ int) (err error) {
		switch string(key) {
		case "seed":
			seed, err = jsonparser.ParseInt(text)
		case "iteration":
			iteration, err = jsonparser.ParseInt(text)
		case "step":
			step, err = jsonparser.ParseInt(text)
		case "seconds":
			seconds, err = jsonparser.ParseFloat(text)
		default:
			value := math.NaN()
			if kind == jsonparser.Number {
				value, err = jsonparser.ParseFloat(text)
			}
			w.note(w.intern(key), value)
		}
		return err
	})
	if err == nil && step > 0 {
		w.endLine(seed, iteration, step, seconds, origin.Add(time.Duration(seconds*float64(time.Second))))
	}
}

// intern allocates only for a new key.
func (w *Writer) intern(key []byte) string {
	if c := w.byKey[string(key)]; c != nil {
		return c.key
	}
	return string(key)
}
