package gym

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"time"
)

// worker is one Python process. It has pipes of its own, apart from the standard streams, which are the environment's.
type worker struct {
	share
	command *exec.Cmd
	serving *os.Process   // the command's, or the copy of it that answers in its place
	exited  chan struct{} // closed once command.ProcessState is set

	requests, replies *os.File
	request           []byte
	reader            replyReader
	busy              bool // whether a request is unanswered
	trace             *trace
}

func startWorker(g *group, python string) (*worker, error) {
	var ours, theirs []*os.File // the ends of the pipes for requests, replies and the trace
	defer func() { closeAll(theirs...) }()
	for i := range 3 {
		our, their, err := os.Pipe()
		if err != nil {
			closeAll(ours...)
			return nil, err
		}
		if i == 0 {
			our, their = their, our
		}
		ours, theirs = append(ours, our), append(theirs, their)
	}
	command := pythonCommand(python)
	if err := g.start(command, theirs); err != nil {
		closeAll(ours...)
		return nil, err
	}
	w := &worker{
		command: command, serving: command.Process, exited: make(chan struct{}),
		requests: ours[0], replies: ours[1], request: make([]byte, headerSize), reader: replyReader{from: ours[1]},
		trace: newTrace(ours[2]),
	}
	go func() {
		_ = command.Wait() // ProcessState says more
		close(w.exited)
		w.hangUp() // a process that it forked may still hold the other ends
	}()
	return w, nil
}

// adoptCopy takes the reply to kindFork.
func (w *worker) adoptCopy(reply []byte) error {
	id, err := strconv.Atoi(string(reply))
	if err != nil {
		return errDamaged
	}
	w.serving, _ = os.FindProcess(id) // it cannot fail where a process can fork
	return nil
}

// closeAll is for pipes, which have nothing to flush, and may be closed already.
func closeAll(pipes ...*os.File) {
	for _, pipe := range pipes {
		_ = pipe.Close()
	}
}

func (w *worker) hangUp() { closeAll(w.requests, w.replies) }

// release kills the worker, in case it has left its group, and closes the last pipe.
func (w *worker) release() {
	_, _ = w.serving.Kill(), w.command.Process.Kill() // as a rule they have exited
	closeAll(w.trace.pipe)
}

var errHungUp = errors.New("the pipes are closed")

func (w *worker) write(k kind) error {
	writeHeader(w.request, k)
	if _, err := w.requests.Write(w.request); err != nil {
		return errHungUp
	}
	return nil
}

func (w *worker) read(k kind, limit int) ([]byte, error) {
	reply, err := w.reader.read(k, limit)
	if err != nil {
		if _, broken := errors.AsType[*os.PathError](err); broken || errors.Is(err, io.EOF) {
			return nil, errHungUp
		}
	}
	w.busy = false
	return reply, err
}

var activities = map[kind]string{
	kindStart:   "starting",
	kindFork:    "starting",
	kindImport:  "importing the environment",
	kindMake:    "making the environment",
	kindReset:   "resetting the environment",
	kindStep:    "stepping the environment",
	kindInfos:   "reporting the numbers in info",
	kindRender:  "drawing the environment",
	kindInspect: "trying the environment",
	kindSurvey:  "describing the environment",
	kindClose:   "closing the environment",
}

// exitWait is how long a worker may outlive its pipes.
const exitWait = 2 * time.Second

func (w *worker) explainExit(ctx context.Context, k kind) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(exitWait):
		return fmt.Errorf("its Python worker lost its pipes while %s; does the environment close file descriptors that are not its own?", activities[k])
	case <-w.exited:
	}
	how := describeExit(w.command.ProcessState)
	if k == kindStart {
		return fmt.Errorf("%s %s while starting; if that is not Python 3.9 or later, %s%s", w.command.Path, how, choosePython, w.trace.await(ctx))
	}
	return fmt.Errorf("its Python worker %s while %s%s", how, activities[k], w.trace.await(ctx))
}

func (w *worker) explainHang(ctx context.Context, k kind, timeout time.Duration) error {
	where := ""
	if w.trace.forget(); requestTrace(w.serving) {
		where = w.trace.await(ctx)
	}
	return fmt.Errorf("its Python worker gave no answer for %v while %s; if it is only slow, raise env.timeout%s", timeout, activities[k], where)
}
