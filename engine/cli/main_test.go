package cli_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/rltrain/rltrain/engine"
	"github.com/rltrain/rltrain/engine/cli"
	"github.com/rltrain/rltrain/regulate"
)

// The tests run this binary again as the command, the way a user's own main with a regulator of its own would be.
// Variables in the environment reach into such a process without changing its config.
const (
	asCommand = "TEST_AS_COMMAND=1"
	// dawdle makes iterations from the fifth on slow, so that a test can act on a live run.
	dawdle = "TEST_DAWDLE=1"
	// spoil gives the second seed a learning rate of NaN in its fourth iteration.
	spoil = "TEST_SPOIL=1"
	// unplug keeps the emulated GPU from being opened again once training has begun.
	unplug = "TEST_UNPLUG=1"
	// doom names an iteration. The process kills itself at a random moment from then on, within five more.
	doom = "TEST_DOOM"
)

func isSet(variable string) bool { return slices.Contains(os.Environ(), variable) }

func TestMain(m *testing.M) {
	if isSet(asCommand) {
		regulate.Register("meddler", func(*regulate.Settings) regulate.Regulator { return &meddler{} })
		cli.Main()
	}
	m.Run()
}

type meddler struct {
	regulate.Hooks
	calls float64
}

var (
	fourthIterations int // of all seeds
	doomed           sync.Once
)

func awaitDoom(iterationsLeft int64) {
	switch {
	case iterationsLeft <= -5:
		time.Sleep(time.Hour)
	case iterationsLeft <= 0:
		doomed.Do(func() { time.AfterFunc(rand.N(5*time.Millisecond), killSelf) })
	case iterationsLeft <= 3: // the saves, which are slower than such iterations, catch up
		time.Sleep(10 * time.Millisecond)
	}
}

func killSelf() {
	if self, err := os.FindProcess(os.Getpid()); err != nil || self.Kill() != nil {
		panic("the process cannot kill itself")
	}
}

func (m *meddler) Variables() []regulate.Variable {
	return []regulate.Variable{{Name: `"calls"`, Value: &m.calls, Logged: true}}
}

func (m *meddler) BeforeUpdate(s regulate.Signals, k *regulate.Knobs) {
	m.calls++
	if from, err := strconv.ParseInt(os.Getenv(doom), 10, 64); err == nil {
		awaitDoom(from - s.Iteration)
	}
	if isSet(unplug) {
		_ = os.Setenv("RLTRAIN_EMULATOR_FAIL", "cuDevicePrimaryCtxRetain") // the name is valid
	}
	if s.Iteration >= 4 && isSet(dawdle) {
		time.Sleep(60 * time.Millisecond)
	}
	if s.Iteration == 3 && isSet(spoil) {
		if fourthIterations++; fourthIterations == 2 {
			k.ScaleRate(math.NaN())
		}
	}
}

const (
	iterations = 60
	rollout    = 32
)

// small is a quick run that has every kind of state: schedules, regulators, normalisers, corruption and a best policy.
var small = strings.Fields(fmt.Sprintf(`--env Pendulum-v1 --preset cleanrl --backend cpu --seeds 3 --steps %d
	--regulator meta-trust,kl-adaptive,meddler --set env.n_envs=2 --set env.max_episode_steps=21 --set ppo.n_steps=16
	--set ppo.batch_size=16 --set ppo.n_epochs=2 --set network.hidden=[8] --set env.corruption.final_probability=0.1
	--set eval.episodes=3 --set eval.every=320`, iterations*rollout))

// smallRun is the arguments that train small into dir. Later flags win.
func smallRun(dir string, flags ...string) []string {
	return slices.Concat(small, []string{"--out", dir}, flags)
}

// process is one run of the command.
type process struct {
	*exec.Cmd
	t              *testing.T
	stdout, stderr bytes.Buffer
	exited         chan struct{}
}

// command takes leading arguments of the form NAME=value for the environment, as a shell does.
func command(t *testing.T, args ...string) *process {
	t.Helper()
	self, err := os.Executable()
	check(t, err)
	env := append(os.Environ(), asCommand, "GORACE=atexit_sleep_ms=0")
	for len(args) > 0 && variable.MatchString(args[0]) {
		env, args = append(env, args[0]), args[1:]
	}
	p := &process{Cmd: exec.CommandContext(t.Context(), self, args...), t: t, exited: make(chan struct{})}
	p.Args[0] = "rltrain"
	p.Env, p.Dir, p.Stdout, p.Stderr = env, t.TempDir(), &p.stdout, &p.stderr
	return p
}

var variable = regexp.MustCompile(`^[A-Z_]+=`)

// with puts a variable in front of arguments.
func with(variable string, args ...string) []string { return append([]string{variable}, args...) }

func (p *process) start() *process {
	p.t.Helper()
	check(p.t, p.Start())
	go func() {
		_ = p.Wait() // ProcessState has the outcome
		close(p.exited)
	}()
	p.t.Cleanup(func() { <-p.exited })
	return p
}

func (p *process) running() bool {
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

// expect waits for the end, and checks the exit code and what stderr must mention.
func (p *process) expect(code int, mentions ...string) *process {
	p.t.Helper()
	<-p.exited
	if got := p.ProcessState.ExitCode(); got != code || strings.Contains(p.stderr.String(), "goroutine ") {
		p.t.Fatalf("%q: exit code %d, want %d\n%s", p.Args[1:], got, code, &p.stderr)
	}
	for _, mention := range mentions {
		if !strings.Contains(p.stderr.String(), mention) {
			p.t.Errorf("%q: stderr does not mention %q:\n%s", p.Args[1:], mention, &p.stderr)
		}
	}
	return p
}

func (p *process) kill() {
	p.t.Helper()
	if err := p.Process.Kill(); p.running() && !errors.Is(err, os.ErrProcessDone) {
		check(p.t, err)
	}
	<-p.exited
}

// await waits for something to become true while the process runs.
func (p *process) await(condition func() bool) *process {
	p.t.Helper()
	for !condition() {
		if !p.running() {
			p.t.Fatalf("%q ended too soon:\n%s", p.Args[1:], &p.stderr)
		}
		time.Sleep(2 * time.Millisecond)
	}
	return p
}

func run(t *testing.T, args ...string) *process {
	t.Helper()
	return command(t, args...).start()
}

// succeed runs the command to a good end, and returns its stdout.
func succeed(t *testing.T, args ...string) []byte {
	t.Helper()
	return run(t, args...).expect(0).stdout.Bytes()
}

// live starts the small run, and returns when it is in the middle of its work.
func live(t *testing.T, dir string, flags ...string) *process {
	t.Helper()
	before := logged(dir)
	return run(t, with(dawdle, smallRun(dir, flags...)...)...).await(func() bool { return logged(dir) >= max(before+3, 15) })
}

// trained makes the small run without a break.
func trained(t *testing.T, flags ...string) string {
	t.Helper()
	dir := newDir(t)
	succeed(t, smallRun(dir, flags...)...)
	return dir
}

func newDir(t *testing.T) string { return filepath.Join(t.TempDir(), "a run") }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%.2000s", what, diff)
	}
}

func read(t *testing.T, path ...string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	check(t, err)
	return data
}

func write(t *testing.T, path, content string) string {
	t.Helper()
	check(t, os.WriteFile(path, []byte(content), 0o666))
	return path
}

func decode[T any](t *testing.T, data []byte) (value T) {
	t.Helper()
	if err := json.Unmarshal(data, &value); err != nil {
		t.Fatalf("%v in %s", err, data)
	}
	return value
}

func summary(t *testing.T, dir string) engine.Summary {
	t.Helper()
	return decode[engine.Summary](t, read(t, dir, "summary.json"))
}

// logged counts the lines of metrics so far.
func logged(dir string) int {
	data, _ := os.ReadFile(filepath.Join(dir, "metrics.jsonl")) // there may be none yet
	return bytes.Count(data, []byte("\n"))
}

func metrics(t *testing.T, dir string) (lines []map[string]any) {
	t.Helper()
	for line := range bytes.Lines(read(t, dir, "metrics.jsonl")) {
		lines = append(lines, decode[map[string]any](t, line))
	}
	return lines
}

var seconds = regexp.MustCompile(`"seconds":[^,]*,`)

// timeless is the lines of metrics that start with the prefix, without their times.
func timeless(t *testing.T, dir, prefix string) []string {
	t.Helper()
	lines := slices.Collect(strings.Lines(string(seconds.ReplaceAll(read(t, dir, "metrics.jsonl"), nil))))
	lines = slices.DeleteFunc(lines, func(line string) bool { return !strings.HasPrefix(line, prefix) })
	if len(lines) == 0 {
		t.Fatalf("no line of metrics in %s starts with %q", dir, prefix)
	}
	return lines
}

// sameResults checks that two runs have the same bytes, apart from times.
func sameResults(t *testing.T, got, want string) {
	t.Helper()
	equal(t, "metrics", timeless(t, got, ""), timeless(t, want, ""))
	equal(t, "seeds", summary(t, got).Seeds, summary(t, want).Seeds)
	for _, name := range []string{"policy.safetensors", "best.safetensors"} {
		equal(t, name, read(t, got, name), read(t, want, name))
	}
}

func export(t *testing.T, dir string, flags ...string) []byte {
	t.Helper()
	path := filepath.Join(t.TempDir(), "out.safetensors")
	succeed(t, append([]string{"export", dir, "--safetensors", path}, flags...)...)
	return read(t, path)
}

// files maps every file under dir to its content.
func files(t *testing.T, dir string) map[string]string {
	t.Helper()
	contents := map[string]string{}
	check(t, fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			contents[path] = string(read(t, dir, path))
		}
		return err
	}))
	return contents
}

// matching lists the paths in a run's checkpoint folder that fit a pattern, oldest first.
func matching(dir, pattern string) []string {
	paths, _ := filepath.Glob(filepath.Join(dir, "checkpoint", pattern)) // the patterns are well formed
	return paths
}

func checkpoints(dir string) []string { return matching(dir, "[0-9]*.ckpt") }
