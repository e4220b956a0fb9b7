package gym

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

func logged(log, word string) int {
	text, _ := os.ReadFile(log) // it may not be there yet
	return strings.Count(string(text), word)
}

// running lists the processes in a faulty environment's log that have not ended. A zombie has no command line.
func running(t *testing.T, log string) (pids []int) {
	t.Helper()
	text, err := os.ReadFile(log)
	check(t, err)
	for word := range strings.FieldsSeq(string(text)) {
		if pid, err := strconv.Atoi(word); err == nil {
			if command, _ := os.ReadFile(filepath.Join("/proc", word, "cmdline")); len(command) > 0 {
				pids = append(pids, pid)
			}
		}
	}
	return pids
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func TestCloseLeavesNoProcess(t *testing.T) {
	for name, c := range map[string]struct {
		fault, child string
		closed       int
	}{
		"sound":        {"", "plain", 2},
		"close raises": {"exception", "fork", 0},
		"close hangs":  {"spin", "plain", 0},
	} {
		t.Run(name, func(t *testing.T) {
			needPython(t)
			log := filepath.Join(t.TempDir(), "log")
			b, frame := openAs(t, faulty(options{"fault": c.fault, "at": "close", "child": c.child, "log": log}), faultySpaces, 2, 1)
			equal(t, "children", logged(log, "child"), 2)
			if c.fault == "spin" {
				b.(*batch).timeout = 5 * watchdogTick
			}
			check(t, b.Close())
			eventually(t, "the processes to end", func() bool { return len(running(t, log)) == 0 })
			equal(t, "environments that closed", logged(log, "closed"), c.closed)
			if c.fault == "exception" {
				equal(t, "environments that were asked to", logged(log, "fault"), 2)
			}
			wantError(t, b.Step(t.Context(), frame), "closed")
		})
	}
}

func TestEachEnvironmentMayTakeItsTimeToClose(t *testing.T) {
	needPython(t)
	log := filepath.Join(t.TempDir(), "log")
	b, _ := openAs(t, faulty(options{"fault": "dawdle", "at": "close", "log": log}), faultySpaces, 2, 1) // together, over host.CloseGrace
	check(t, b.Close())
	equal(t, "environments that closed", logged(log, "closed"), 2)
}

func TestAStopEndsACloseThatHasNoTimeout(t *testing.T) {
	needPython(t)
	log := filepath.Join(t.TempDir(), "log")
	recipe := faulty(options{"fault": "hang", "at": "close", "log": log})
	recipe.Timeout = 0
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	described := make(chan error)
	go func() {
		_, err := Maker{}.Describe(ctx, recipe)
		described <- err
	}()
	eventually(t, "the close to hang", func() bool { return logged(log, "fault") > 0 })
	cancel()
	check(t, <-described)
	eventually(t, "the processes to end", func() bool { return len(running(t, log)) == 0 })
}

func TestAFailedOpenLeavesNoProcess(t *testing.T) {
	needPython(t)
	log := filepath.Join(t.TempDir(), "log")
	_, err := Maker{}.Open(t.Context(), faulty(options{"fault": "exception", "at": "init", "child": "plain", "log": log}), faultySpaces, 2, 2)
	wantError(t, err, "raised RuntimeError while being made")
	eventually(t, "the processes to end", func() bool { return len(running(t, log)) == 0 })
}

// A scheduler signals every process of a job, and the trainer still needs its workers to finish the iteration.
func TestWorkersOutlastSignalsToTheWholeJob(t *testing.T) {
	needPython(t)
	b, frame := solo(t, faulty(nil))
	check(t, b.Reset(t.Context(), frame))
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGUSR1} {
		check(t, syscall.Kill(-b.(*batch).group.guard.Process.Pid, signal))
		check(t, b.Step(t.Context(), frame))
	}
}

func TestWorkersEndWhenTheTrainerIsKilled(t *testing.T) {
	const variable = "RLTRAIN_TEST_TRAINER_LOG"
	if log := os.Getenv(variable); log != "" {
		b, frame := solo(t, faulty(options{"fault": "spin", "child": "plain", "log": log}))
		check(t, b.Reset(t.Context(), frame))
		t.Fatal(b.Step(t.Context(), frame))
	}
	needPython(t)
	log := filepath.Join(t.TempDir(), "log")
	self, err := os.Executable()
	check(t, err)
	trainer := exec.CommandContext(t.Context(), self, "-test.run=^"+t.Name()+"$")
	trainer.Env = append(os.Environ(), variable+"="+log)
	check(t, trainer.Start())
	eventually(t, "the worker to hang", func() bool { return logged(log, "fault") > 0 })
	defer func() {
		for _, pid := range running(t, log) {
			_ = syscall.Kill(pid, syscall.SIGKILL) // the test has failed, and the worker would spin for ever
		}
	}()
	equal(t, "processes", len(running(t, log)), 2)
	check(t, trainer.Process.Kill())
	wantError(t, trainer.Wait(), "killed")
	eventually(t, "the processes to end", func() bool { return len(running(t, log)) == 0 })
}
