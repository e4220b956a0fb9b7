package gym

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
)

// group is a job object, which holds the workers and whatever they start. Windows kills them all when its handle is
// closed, as it is however this process dies.
type group struct{ job windows.Handle }

func newGroup() (*group, error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return nil, err
	}
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	if _, err := windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits))); err != nil {
		return nil, errors.Join(err, windows.CloseHandle(job))
	}
	return &group{job}, nil
}

var resumeProcess = windows.NewLazySystemDLL("ntdll.dll").NewProc("NtResumeProcess")

// start runs a command in the group, with the numbers by which it knows the pipes as its last arguments.
func (g *group) start(command *exec.Cmd, pipes []*os.File) error {
	// A new process group gets no Ctrl-C. The process is suspended until it is in the job, because a virtual environment's
	// python.exe starts the real one at once.
	command.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_NEW_PROCESS_GROUP | windows.CREATE_SUSPENDED}
	for _, pipe := range pipes {
		handle := pipe.Fd()
		if err := windows.SetHandleInformation(windows.Handle(handle), windows.HANDLE_FLAG_INHERIT, windows.HANDLE_FLAG_INHERIT); err != nil {
			return err
		}
		command.SysProcAttr.AdditionalInheritedHandles = append(command.SysProcAttr.AdditionalInheritedHandles, syscall.Handle(handle))
		command.Args = append(command.Args, strconv.FormatUint(uint64(handle), 10))
	}
	if err := command.Start(); err != nil {
		return err
	}
	var adopted error
	err := command.Process.WithHandle(func(process uintptr) {
		if adopted = windows.AssignProcessToJobObject(g.job, windows.Handle(process)); adopted == nil {
			if status, _, _ := resumeProcess.Call(process); status != 0 {
				adopted = windows.NTStatus(status)
			}
		}
	})
	if err = errors.Join(err, adopted); err != nil {
		_ = command.Process.Kill() // the first error is the one that matters
		_ = command.Wait()
	}
	return err
}

func (g *group) kill() error { return windows.CloseHandle(g.job) }

// endStrays has nothing to do, since no group serves a second batch here.
func (*group) endStrays() {}

// requestTrace reports that Windows has no signal by which to ask a worker where it is.
func requestTrace(*os.Process) bool { return false }

func describeExit(state *os.ProcessState) string { return fmt.Sprintf("ended (%v)", state) }
