package cli_test

import (
	"errors"
	"os"
	"runtime/debug"
	"strings"
	"syscall"
	"testing"
	"time"
	"unsafe"

	"github.com/ebitengine/purego"
	"golang.org/x/sys/unix"

	"github.com/rltrain/rltrain/regulate"
)

// crashes are real ones, each with what its report must say first.
var crashes = map[string]struct {
	cause string
	crash func()
}{
	"panic":          {"panic: oh no", func() { panic("oh no") }},
	"goroutine":      {"panic: oh no", func() { go panic("oh no") }},
	"map":            {"fatal error: concurrent map", func() { shared := map[int]int{}; go scribble(shared); scribble(shared) }},
	"stack":          {"fatal error: stack overflow", func() { debug.SetMaxStack(1 << 20); os.Exit(descend()) }},
	"memory":         {"fatal error:", func() { hoard = make([]byte, 1<<47) }}, // the race detector words it otherwise
	"C fault":        {"SIGSEGV", func() { purego.SyscallN(libc("strlen"), 8) }},
	"C abort":        {"SIGABRT", func() { purego.SyscallN(libc("abort")) }},
	"C thread fault": {"segmentation fault outside Go code", func() { startThread("strlen") }},
	"C thread abort": {"", func() { startThread("abort") }},
	// The CUDA driver keeps threads of its own.
	"C fault beside a C thread": {"SIGSEGV", func() { startThread("pause"); purego.SyscallN(libc("strlen"), 8) }},
}

var hoard []byte

func scribble(shared map[int]int) {
	for {
		shared[0]++
	}
}

func descend() int { return descend() + 1 } //nolint:staticcheck // it is meant to overflow

func libc(name string) uintptr {
	address, err := purego.Dlsym(purego.RTLD_DEFAULT, name)
	if err != nil {
		panic(err)
	}
	return address
}

var thread uintptr

// startThread calls a C function with a bad pointer, on a thread that Go does not know.
func startThread(function string) {
	purego.SyscallN(libc("pthread_create"), uintptr(unsafe.Pointer(&thread)), 0, libc(function), 8)
}

type crasher struct{ regulate.Hooks }

func (crasher) Variables() []regulate.Variable { return nil }

func (crasher) BeforeUpdate(regulate.Signals, *regulate.Knobs) {
	_ = unix.Setrlimit(unix.RLIMIT_CORE, &unix.Rlimit{}) // no test needs the core itself
	crashes[os.Getenv("TEST_CRASH")].crash()
	time.Sleep(time.Minute)
	os.Exit(0)
}

func init() {
	if os.Getenv("TEST_CRASH") != "" {
		regulate.Register("crasher", func(*regulate.Settings) regulate.Regulator { return crasher{} })
	}
}

// crash trains until the named crash, and returns how the process ended and what it said.
func crash(t *testing.T, name, traceback string, asProcess1 bool) (syscall.WaitStatus, string) {
	t.Helper()
	// The race on the map needs two threads, and is meant.
	p := command(t, "TEST_CRASH="+name, "GOTRACEBACK="+traceback, "GOMAXPROCS=2", "GORACE=report_bugs=0",
		"--regulator", "crasher", "--backend", "cpu", "--quiet", "--set", "env.n_envs=1", "--set", "ppo.n_steps=16", "--set", "ppo.batch_size=16")
	if asProcess1 {
		p.SysProcAttr = &syscall.SysProcAttr{
			Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWPID,
			UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
			GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
		}
	}
	if err := p.Run(); p.ProcessState == nil {
		if asProcess1 && (errors.Is(err, os.ErrPermission) || errors.Is(err, syscall.ENOSPC)) {
			t.Skip("this machine allows no namespaces:", err)
		}
		t.Fatal(err)
	}
	return p.ProcessState.Sys().(syscall.WaitStatus), p.stderr.String()
}

func TestACrashHasItsOwnExitCode(t *testing.T) {
	for name, c := range crashes {
		for place, asProcess1 := range map[string]bool{"child": false, "process 1": true} {
			t.Run(name+"/"+place, func(t *testing.T) {
				t.Parallel()
				status, report := crash(t, name, "", asProcess1)
				// An exit, unlike a death by a signal, leaves no core. SIGQUIT's number is 3.
				if code := status.ExitStatus(); code != 6 && (code != 3 || name != "C fault beside a C thread") {
					t.Errorf("exit code %d and signal %d, want exit code 6\n%.1000s", code, status.Signal(), report)
				}
				if start, _, _ := strings.Cut(report, "\ngoroutine "); !strings.Contains(start, c.cause) {
					t.Errorf("the report does not start with %q:\n%s", c.cause, start)
				}
			})
		}
	}
}

func TestAPanicShowsOnlyItsOwnStack(t *testing.T) {
	_, report := crash(t, "panic", "", false)
	equal(t, "the stacks", strings.Count(report, "\ngoroutine "), 1)
	equal(t, "the stack reaches the cause", strings.Contains(report, "crasher.BeforeUpdate"), true)
}

func TestAUsersGOTRACEBACK(t *testing.T) {
	for _, level := range []string{"none", "all"} {
		status, report := crash(t, "panic", level, false)
		equal(t, "the exit code with "+level, status.ExitStatus(), 6)
		equal(t, "other stacks with "+level, strings.Count(report, "\ngoroutine ") > 1, true)
	}
	status, _ := crash(t, "panic", "crash", false)
	equal(t, "the signal, which can leave a core", status.Signal(), syscall.SIGABRT)
	status, _ = crash(t, "panic", "crash", true)
	equal(t, "the exit code of process 1, which ignores that signal", status.ExitStatus(), 6)
}
