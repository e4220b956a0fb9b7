//go:build linux || darwin

package cli

import (
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/ebitengine/purego"
)

// exitOnCrash makes every crash exit with exitCrashed.
//
// The runtime's one alternative to exit 2 is to raise SIGABRT after its report. Left to itself that signal dumps core,
// and a container's process 1 ignores it and exits 2 after all. So it gets a handler, which cannot be Go code by then:
// it is C's _exit, and the signal's number becomes the exit code.
func exitOnCrash() {
	if os.Getenv("GOTRACEBACK") == "crash" && os.Getpid() != 1 {
		return // the user wants the core
	}
	exit, noExit := purego.Dlsym(purego.RTLD_DEFAULT, "_exit")
	setHandler, noSignal := purego.Dlsym(purego.RTLD_DEFAULT, "signal")
	if noExit != nil || noSignal != nil {
		return // a static program has no symbols to look up
	}
	// After a fault the runtime also passes SIGQUIT from thread to thread, which would dump core on a C library's own.
	for _, fatal := range []syscall.Signal{syscall.SIGABRT, syscall.SIGQUIT} {
		signal.Ignore(fatal)
		purego.SyscallN(setHandler, uintptr(fatal), exit)
		// Notify puts Go's handler back in front for good, so that a C library's abort() still gets a report.
		unused := make(chan os.Signal, 1)
		signal.Notify(unused, fatal)
		signal.Stop(unused)
	}
	debug.SetTraceback("crash")

	// Only faults on a thread that C started arrive here. Process 1 would otherwise repeat the instruction forever.
	faults := make(chan os.Signal, 1)
	signal.Notify(faults, syscall.SIGSEGV, syscall.SIGBUS, syscall.SIGFPE, syscall.SIGILL)
	go func() {
		fmt.Fprintf(os.Stderr, "fatal error: %v outside Go code\n", <-faults)
		os.Exit(exitCrashed)
	}()
}
