package gym

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/rltrain/rltrain/envs/host"
)

func TestAKeptWorkerGivesEachBatchANewProcess(t *testing.T) {
	recipe := module(t, `
import atexit, os, signal, time
made = []
atexit.register(lambda: open("log", "a").write(f"{os.getppid()} {made}\n"))
def make(fault=""):
    made.append(1)
    os.kill(os.getpid(), signal.SIGINT)  # a copy outlasts it, as a worker does
    exec(fault)
    return gymnasium.make("CartPole-v1").unwrapped`)
	ctx, stop := KeepWorkers(t.Context())
	defer stop()
	openWith := func(fault string) (*pool, error) {
		recipe.Options = options{"fault": fault}
		return open(ctx, recipe, 1, 1, false, func(host.Description) error { return nil })
	}
	var kept int
	for range 2 {
		p, err := openWith("")
		check(t, err)
		check(t, p.Close())
		kept = p.workers[0].command.Process.Pid
	}
	log, err := os.ReadFile("log")
	check(t, err)
	equal(t, "each copy's parent, and what it had made", string(log), strings.Repeat(fmt.Sprintf("%d [1]\n", kept), 2))

	_, err = openWith("os.abort()")
	wantError(t, err, "was killed by SIGABRT", "while making the environment", "in make")
	p, err := openWith("len(made) > 1 and time.sleep(60)")
	check(t, err)
	p.timeout = 200 * time.Millisecond
	wantError(t, p.exchange(ctx, call{kind: kindMake, send: constant(make([]byte, 5))}), "gave no answer", "in make")
	check(t, p.Close())
}
