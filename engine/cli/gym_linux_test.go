package cli_test

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/rltrain/rltrain/engine"
)

func TestGymRunsStopAtASignalWhileAWorkerHangs(t *testing.T) {
	dir, log := newDir(t), filepath.Join(t.TempDir(), "log")
	p := withGym(t, gymRun("gym:faulty:Faulty-v0", dir, "--set", "env.options={fault = 'spin', after = 70, child = 'plain', log = "+strconv.Quote(log)+"}")...)
	p.await(func() bool {
		text, _ := os.ReadFile(log)
		return strings.Contains(string(text), "fault")
	})
	check(t, p.Process.Signal(syscall.SIGTERM))
	p.expect(75, "to continue")
	noneAlive(t, log)
	s := summary(t, dir)
	equal(t, "the saved run", []any{s.Status, s.TotalSteps}, []any{engine.StatusInterrupted, int64(256)})
}
