//go:build unix

package cli_test

import (
	"fmt"
	"maps"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rltrain/rltrain/engine"
)

// fileLimit stands in for a full disk: no file of the process can grow past that many bytes.
const fileLimit = "TEST_FILE_LIMIT"

func init() {
	var limit syscall.Rlimit
	if _, err := fmt.Sscan(os.Getenv(fileLimit), &limit.Cur); err == nil {
		limit.Max = limit.Cur
		if err := syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit); err != nil {
			panic(err)
		}
	}
}

func (p *process) signal(signal os.Signal) *process {
	p.t.Helper()
	check(p.t, p.Process.Signal(signal))
	return p
}

func TestSignalsChangeNoByte(t *testing.T) {
	t.Parallel()
	dir := newDir(t)
	for _, signal := range []os.Signal{syscall.SIGTERM, syscall.SIGINT, syscall.SIGUSR1} {
		p := live(t, dir, "--json").signal(signal).expect(75, "interrupted", "rltrain resume '"+dir+"'")
		s := decode[engine.Summary](t, p.stdout.Bytes())
		equal(t, "the stored summary", summary(t, dir), s)
		equal(t, "statuses and lines", []any{s.Status, s.Seeds[0].Status, logged(dir)},
			[]any{engine.StatusInterrupted, engine.StatusInterrupted, int(s.TotalSteps / rollout)})
	}
	succeed(t, smallRun(dir)...)
	sameResults(t, dir, trained(t))
}

func TestARepeatedSignalDoesNotSpoilTheSave(t *testing.T) {
	t.Parallel()
	dir := newDir(t)
	p := live(t, dir)
	for p.Process.Signal(syscall.SIGINT) == nil && p.Process.Signal(syscall.SIGTERM) == nil {
		time.Sleep(50 * time.Microsecond)
	}
	p.expect(75)
	run(t, "resume", dir).expect(0, fmt.Sprint("from step ", summary(t, dir).TotalSteps))
	sameResults(t, dir, trained(t))
}

func TestASignalDoesNotWaitForTheIteration(t *testing.T) {
	t.Parallel()
	dir := newDir(t)
	p := run(t, "--out", dir, "--backend", "cpu", "--set", "ppo.n_epochs=10000", "--set", "ppo.n_steps=8192")
	p.await(func() bool { return len(checkpoints(dir)) > 0 }).signal(syscall.SIGTERM).expect(75)
	equal(t, "status and steps", []any{summary(t, dir).Status, summary(t, dir).TotalSteps}, []any{engine.StatusInterrupted, int64(0)})
}

func TestAClosedPipeDoesNotSpoilTheSave(t *testing.T) {
	t.Parallel()
	dir := newDir(t)
	reader, writer, err := os.Pipe()
	check(t, err)
	p := command(t, with(dawdle, smallRun(dir)...)...)
	p.Stdout, p.Stderr = writer, writer
	p.start().await(func() bool { return logged(dir) > 0 })
	check(t, reader.Close())
	check(t, writer.Close())
	p.signal(syscall.SIGINT).expect(75)
	equal(t, "status", summary(t, dir).Status, "interrupted")
}

func TestAFullDiskLosesNoCheckpoint(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		flags      []string
		room, file string
	}{
		"for a checkpoint": {[]string{"--set", "network.hidden=[512]"}, "200000", ".ckpt"},
		"for the log":      {nil, "60000", "metrics.jsonl"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := newDir(t)
			live(t, dir, c.flags...).signal(syscall.SIGTERM).expect(75)
			before, steps := files(t, dir), summary(t, dir).TotalSteps

			run(t, fileLimit+"="+c.room, "resume", dir).expect(1, c.file, syscall.EFBIG.Error(), "rltrain resume")
			s := summary(t, dir)
			equal(t, "summary", []any{s.Status, s.Seeds[0].Status, s.TotalSteps}, []any{engine.StatusFailed, engine.StatusInterrupted, steps})
			after := files(t, dir)
			for _, stored := range []map[string]string{before, after} { // every resume writes the events anew
				maps.DeleteFunc(stored, func(path, _ string) bool { return strings.HasPrefix(path, "tensorboard/") })
			}
			for path, content := range after {
				if path != "summary.json" && path != "metrics.jsonl" && content != before[path] {
					t.Errorf("%s has changed", path)
				}
			}
			equal(t, "files", len(after), len(before))
			if !strings.HasSuffix(string(read(t, dir, "metrics.jsonl")), "}\n") {
				t.Error("the log ends in part of a line")
			}

			run(t, "resume", dir).expect(0, fmt.Sprint("from step ", steps))
			sameResults(t, dir, trained(t, c.flags...))
			checkEvents(t, dir)
		})
	}
}

func TestASignalStopsAStudy(t *testing.T) {
	t.Parallel()
	dir, whole := newDir(t), newDir(t)
	p := run(t, with(dawdle, studyOf(t, smallStudy, dir)...)...).await(func() bool { return studyLines(dir) > 0 })
	p.signal(syscall.SIGUSR1).expect(75, "interrupted", "--out '"+dir+"'")
	if status := statusOf(t, dir); status.Status != engine.StatusInterrupted || status.Steps != int64(studyLines(dir)*rollout) {
		t.Errorf("after %d iterations the status is %+v", studyLines(dir), status)
	}
	for _, out := range []string{dir, whole} {
		succeed(t, studyOf(t, smallStudy, out)...)
	}
	equal(t, "results.json", string(read(t, dir, "results.json")), string(read(t, whole, "results.json")))
}

func TestTheHintToResumeNamesTheProgramThatWasRun(t *testing.T) {
	t.Parallel()
	dir := newDir(t)
	p := command(t, with(dawdle, smallRun(dir)...)...)
	p.Args[0] = "./bin/harbour"
	p.start().await(func() bool { return logged(dir) >= 15 })
	check(t, p.Process.Signal(syscall.SIGTERM))
	p.expect(75, "to continue: harbour resume")
}
