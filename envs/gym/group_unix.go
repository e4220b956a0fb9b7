//go:build unix

package gym

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// group is a process group, which holds the workers and whatever they start, out of the terminal's reach.
//
// Its leader is a guard that waits for a pipe from this process to close, as it does however this process dies, and then
// kills the group. A worker could not do that for itself while it hangs in C code.
type group struct {
	guard    *exec.Cmd
	lifeline io.Closer
}

// The pause lets workers that do not hang close their environments.
const guardScript = `trap '' HUP INT TERM USR1 USR2; read -r line; sleep 0.3; kill -s KILL 0`

func newGroup() (*group, error) {
	guard := exec.Command("/bin/sh", "-c", guardScript)
	guard.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	lifeline, err := guard.StdinPipe()
	if err != nil {
		return nil, err
	}
	return &group{guard, lifeline}, guard.Start()
}

// start runs a command in the group, with the numbers by which it knows the pipes as its last arguments.
func (g *group) start(command *exec.Cmd, pipes []*os.File) error {
	command.ExtraFiles = pipes
	for i := range pipes {
		command.Args = append(command.Args, strconv.Itoa(3+i))
	}
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: g.guard.Process.Pid}
	return command.Start()
}

func (g *group) kill() error {
	// The guard is not reaped before this, so its number cannot have passed to another group.
	err := syscall.Kill(-g.guard.Process.Pid, syscall.SIGKILL)
	_ = g.lifeline.Close()
	_ = g.guard.Wait() // it was killed
	if errors.Is(err, syscall.ESRCH) {
		return nil
	}
	return err
}

// endStrays ends the processes that environments left running. The guard and the workers outlast the signal.
func (g *group) endStrays() { _ = syscall.Kill(-g.guard.Process.Pid, syscall.SIGTERM) }

// requestTrace has a worker's faulthandler say where it is, and reports whether it could ask.
func requestTrace(worker *os.Process) bool { return worker.Signal(syscall.SIGUSR2) == nil }

func describeExit(state *os.ProcessState) string {
	if state == nil {
		return "ended"
	}
	status, ok := state.Sys().(syscall.WaitStatus)
	switch {
	case !ok || !status.Signaled():
		return fmt.Sprintf("exited with status %d", state.ExitCode())
	case status.Signal() == syscall.SIGKILL:
		return "was killed by SIGKILL (as happens when memory runs out)"
	}
	return fmt.Sprintf("was killed by %s (%v)", unix.SignalName(status.Signal()), status.Signal())
}
