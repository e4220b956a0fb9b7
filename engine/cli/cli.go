// Package cli is the rltrain command. A program that registers environments or regulators of its own calls [Main] from
// its main, and gets the whole command line with them in it.
package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rltrain/rltrain/engine"
	"github.com/rltrain/rltrain/engine/internal/learn"
	"github.com/rltrain/rltrain/engine/internal/settings"
	"github.com/rltrain/rltrain/engine/internal/store/rundir"
	"github.com/rltrain/rltrain/envs/gym"
)

// The exit codes.
const (
	exitFinished = 0
	exitFailed   = 1
	exitUsage    = 2
	exitCrashed  = 6  // SIGABRT's number; crash_unix.go says why
	exitRunAgain = 75 // EX_TEMPFAIL
)

// Main runs the command that os.Args names, and exits with its code. From here on a crash exits 6, since Go's own code
// for one is 2, which here means bad usage.
func Main() {
	exitOnCrash()
	defer exitOnPanic()
	os.Exit(execute(programName(os.Args[0]), os.Args[1:], os.Stdin, os.Stdout, os.Stderr)) //nolint:gocritic // only a panic needs the defer
}

// exitOnPanic reports a panic with its own stack alone, where exitOnCrash would have the runtime print every goroutine.
func exitOnPanic() {
	if os.Getenv("GOTRACEBACK") != "" {
		return
	}
	if cause := recover(); cause != nil {
		fmt.Fprintf(os.Stderr, "panic: %v\n\n%s", cause, debug.Stack())
		os.Exit(exitCrashed)
	}
}

var plainWord = regexp.MustCompile(`^\w[\w.-]*$`)

// programName is what completion scripts attach to, and what hints tell the user to run: rltrain itself cannot resume
// a run of a program that adds to it.
func programName(path string) string {
	if name := strings.TrimSuffix(filepath.Base(path), ".exe"); plainWord.MatchString(name) {
		return name
	}
	return "rltrain"
}

func execute(name string, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	root := trainCommand()
	root.Use = name + " [CONFIG.toml]"
	root.Long = name + " trains policies with PPO, SAC, TD3 or DQN, many seeds at once, on the CPU or a GPU.\nWithout a command it trains: see \"" + name + " train --help\"."
	root.Version = version()
	root.SilenceErrors, root.SilenceUsage = true, true
	root.AddCommand(trainCommand(), configCommand(), resumeCommand(), evalCommand(), exportCommand(), envCommand(),
		studyCommand(), statusCommand(), reportCommand(), benchCommand(), doctorCommand(), versionCommand())
	// Cobra reports only faults of usage before a command starts.
	started := false
	root.PersistentFlags().Func("python", "run gym: environments with the interpreter at `PATH` (default: $"+gym.PythonVariable+", or python3)", choosePython)
	root.PersistentPreRun = func(*cobra.Command, []string) { started = true }
	root.SetArgs(args)
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)

	command, err := root.ExecuteC()
	if err == nil {
		return exitFinished
	}
	if !started {
		err = usagef("%w; see \"%s --help\"", err, command.CommandPath())
	}
	root.PrintErrln(name+":", err)
	return exitCode(err)
}

// choosePython goes through the process's environment, since no config may name a program to run.
func choosePython(path string) error {
	if path == "" {
		return errors.New("it is empty")
	}
	return os.Setenv(gym.PythonVariable, path)
}

func exitCode(err error) int {
	_, badUsage := errors.AsType[usageError](err)
	_, badSetting := errors.AsType[*settings.Error](err)
	switch {
	case badUsage, badSetting, errors.Is(err, learn.ErrTooLarge), errors.Is(err, engine.ErrInvalid), errors.Is(err, rundir.ErrForeign):
		return exitUsage
	case errors.Is(err, engine.ErrBusy), errors.Is(err, context.Canceled):
		return exitRunAgain
	}
	return exitFailed
}

type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// takes accepts exactly one argument, and names it when it is missing.
func takes(name string) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		if len(args) == 0 || args[0] == "" {
			return fmt.Errorf("%s is missing", name)
		}
		return cobra.ExactArgs(1)(command, args)
	}
}

func unknownCommand(parent *cobra.Command, name string) error {
	parent.SuggestionsMinimumDistance = 2
	if near := parent.SuggestionsFor(name); len(near) > 0 {
		return fmt.Errorf("unknown command %q (did you mean %q?)", name, near[0])
	}
	return fmt.Errorf("unknown command %q", name)
}

// printResult writes a command's result to stdout: the value with --json, and otherwise the text.
func printResult(command *cobra.Command, value any, text string) error {
	if asJSON, _ := command.Flags().GetBool("json"); asJSON {
		encoder := json.NewEncoder(command.OutOrStdout())
		encoder.SetIndent("", "  ")
		return encoder.Encode(value)
	}
	_, err := io.WriteString(command.OutOrStdout(), text)
	return err
}
