package gym

import (
	"context"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	maxTrace = 1 << 16
	// faulthandler writes a word at a time, and nothing marks the end: a trace is whole after a silence of traceQuiet.
	traceQuiet = 100 * time.Millisecond
	traceWait  = time.Second
)

// trace keeps the end of what a worker's faulthandler writes, which works even when Python itself is stuck or broken.
type trace struct {
	pipe  *os.File
	ended chan struct{}

	mutex sync.Mutex
	text  []byte
}

func newTrace(pipe *os.File) *trace {
	t := &trace{pipe: pipe, ended: make(chan struct{})}
	go func() {
		_, _ = io.Copy(t, pipe) // ends with the worker, or when the pipe is closed
		close(t.ended)
	}()
	return t
}

func (t *trace) Write(more []byte) (int, error) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.text = append(t.text, more...)
	t.text = t.text[max(0, len(t.text)-maxTrace):]
	return len(more), nil
}

func (t *trace) forget() {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.text = nil
}

func (t *trace) soFar() string {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return string(t.text)
}

// await returns the trace on lines of its own, to end a message, or "" if none comes.
func (t *trace) await(ctx context.Context) string {
	ctx, cancel := context.WithTimeout(ctx, traceWait)
	defer cancel()
	for whole := false; !whole; {
		before := t.soFar()
		select {
		case <-t.ended:
			whole = true
		case <-ctx.Done():
			whole = true
		case <-time.After(traceQuiet):
			whole = before != "" && before == t.soFar()
		}
	}
	lines := strings.FieldsFunc(t.soFar(), func(r rune) bool { return r == '\n' || r == '\r' })
	lines = slices.DeleteFunc(lines, func(line string) bool {
		return slices.ContainsFunc(noise, func(prefix string) bool { return strings.HasPrefix(line, prefix) })
	})
	return strings.Join(slices.Insert(lines, 0, ""), "\n")
}

// noise begins the lines of a trace that say nothing about the environment.
var noise = []string{`  File "` + ownFrames, `  File "<frozen importlib`, `  File "<string>", line 1 in <module>`, "Extension modules:"}
