package cli_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rltrain/rltrain/engine"
	"github.com/rltrain/rltrain/engine/internal/store/rundir"
)

// replaying is a quick run of 60 iterations that saves as often as it can. Its buffer wraps several times, in the middle of
// an iteration, and it has a schedule, regulators, normalisers and a best policy. Later flags win.
func replaying(algorithm, dir string, flags ...string) []string {
	env := map[string]string{"sac": "Pendulum-v1", "td3": "Pendulum-v1", "dqn": "CartPole-v1"}[algorithm]
	common := strings.ReplaceAll(`--algorithm ALG --backend cpu --seeds 3 --steps 1920 --regulator meta-trust,meddler
		--set env.n_envs=2 --set env.max_episode_steps=21 --set env.normalize_obs=true --set env.normalize_reward=true
		--set ALG.iteration_steps=32 --set ALG.buffer_size=300 --set ALG.learning_starts=40 --set ALG.batch_size=16
		--set ALG.train_freq=2 --set ALG.n_steps=3 --set ALG.lr_schedule=linear --set network.hidden=[8]
		--set eval.episodes=3 --set eval.every=320 --set checkpoint.every=0s`, "ALG", algorithm)
	return slices.Concat(strings.Fields(common), []string{"--env", env, "--out", dir}, flags)
}

func replayed(t *testing.T, flags ...string) string {
	t.Helper()
	dir := newDir(t)
	succeed(t, replaying("sac", dir, flags...)...)
	return dir
}

// lengthenableReplay has no schedule, and saves only at its start and its end.
var lengthenableReplay = strings.Fields("--set sac.lr_schedule=constant --set checkpoint.every=1h")

// inParts trains such a run to each of the lengths in turn.
func inParts(t *testing.T, dir string, steps ...int) {
	t.Helper()
	for _, length := range steps {
		succeed(t, replaying("sac", dir, slices.Concat(lengthenableReplay, []string{"--steps", fmt.Sprint(length)})...)...)
	}
}

func segments(dir string) []string { return matching(dir, "*.segment") }

// killedAt runs the command until it is killed, in or soon after an iteration.
func killedAt(t *testing.T, iteration int, args ...string) {
	t.Helper()
	p := run(t, with(fmt.Sprint(doom, "=", iteration), args...)...)
	if <-p.exited; p.ProcessState.Success() || strings.Contains(p.stderr.String(), "warning") || strings.Contains(p.stderr.String(), "rltrain: ") {
		t.Fatalf("the run that was to be killed in iteration %d ended with %v:\n%s", iteration, p.ProcessState, &p.stderr)
	}
}

// killedOnceSaved does so as often as it takes for a slow disk to have kept more than so many of the run's or study's steps.
func killedOnceSaved(t *testing.T, iteration int, dir string, steps int64, args ...string) {
	t.Helper()
	for range 50 {
		killedAt(t, iteration, args...)
		var saved int64
		units, _ := filepath.Glob(filepath.Join(dir, "runs", "*", "seeds-*")) // the pattern is well formed
		for _, unit := range append(units, dir) {
			if stored, err := engine.Open(unit); err == nil {
				saved += stored.Summary.TotalSteps
			}
		}
		if saved > steps {
			return
		}
	}
	t.Fatalf("no save kept %d steps", steps)
}

// checkNoOrphans reads each of a run's checkpoints as if it were the last.
func checkNoOrphans(t *testing.T, dir string) {
	t.Helper()
	listed := map[string]bool{}
	for _, path := range checkpoints(dir) {
		alone := t.TempDir()
		check(t, os.Mkdir(filepath.Join(alone, "checkpoint"), 0o777))
		write(t, filepath.Join(alone, "checkpoint", filepath.Base(path)), string(read(t, path)))
		checkpoint, err := rundir.LastCheckpoint(alone, func(message string) { t.Fatal(message) })
		check(t, err)
		for _, segment := range checkpoint.Segments {
			listed[filepath.Join(dir, "checkpoint", fmt.Sprintf("%06d.segment", segment.Number))] = true
		}
	}
	equal(t, "segments", segments(dir), slices.Sorted(maps.Keys(listed)))
}

func TestKillsChangeNoByteOfARunWithABuffer(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		algorithm string
		variables []string
		code      int
	}{"sac": {"sac", nil, 0}, "td3": {"td3", nil, 0}, "dqn": {"dqn", nil, 0}, "a seed that fails": {"sac", []string{spoil}, 1}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir, want := newDir(t), newDir(t)
			args := slices.Concat(c.variables, replaying(c.algorithm, dir))
			for iteration := 1; iteration < 50; iteration += 8 {
				killedAt(t, iteration, args...)
			}
			killedOnceSaved(t, 52, dir, 3*300, args...)
			run(t, "resume", dir, "--threads", "3").expect(c.code, "from step ")
			run(t, slices.Concat(c.variables, replaying(c.algorithm, want, "--set", "checkpoint.every=1h"))...).expect(c.code)
			sameResults(t, dir, want)
			checkNoOrphans(t, dir)
		})
	}
}

func TestALengthenedRunKeepsItsBufferAndSavesOnlyWhatIsNew(t *testing.T) {
	t.Parallel()
	// A record of Pendulum has two observations, the action, the reward and how the step ended.
	const header, record = 32 + 3*16 + 4, 9 * 4
	dir := newDir(t)
	for _, c := range []struct{ steps, records int }{{128, 128}, {160, 32}, {416, 256}, {448, 32}, {1920, 300}} {
		before := files(t, filepath.Dir(dir))
		inParts(t, dir, c.steps)
		var written []int
		for path, content := range files(t, filepath.Dir(dir)) {
			if filepath.Ext(path) == ".segment" && content != before[path] {
				written = append(written, len(content))
			}
		}
		equal(t, fmt.Sprint("the bytes written up to step ", c.steps), written, []int{header + 3*c.records*record})
		checkNoOrphans(t, dir)
	}
	equal(t, "policy", read(t, dir, "policy.safetensors"), read(t, replayed(t, lengthenableReplay...), "policy.safetensors"))
}

func TestADamagedSegmentCostsNoResult(t *testing.T) {
	t.Parallel()
	original, want := newDir(t), replayed(t, lengthenableReplay...)
	inParts(t, original, 320, 416)
	damaged := func(t *testing.T, segment int) (dir, name string) {
		dir = newDir(t)
		check(t, os.CopyFS(dir, os.DirFS(original)))
		path := segments(dir)[segment]
		data := read(t, path)
		data[len(data)/2] ^= 1
		return dir, filepath.Base(write(t, path, string(data)))
	}
	t.Run("of the last checkpoint", func(t *testing.T) {
		dir, name := damaged(t, 1)
		run(t, "resume", dir, "--steps", "1920").expect(0, "warning: ", name, "damaged", "from step 960")
		sameResults(t, dir, want)
		checkNoOrphans(t, dir)
	})
	t.Run("of both", func(t *testing.T) {
		dir, name := damaged(t, 0)
		before := files(t, dir)
		run(t, "resume", dir, "--steps", "1920").expect(1, name, "no intact checkpoint", "--init-from")
		equal(t, "files", files(t, dir), before)
		for _, args := range [][]string{{"eval", dir}, {"status", dir}, {"report", dir}, {"resume", dir}, replaying("sac", newDir(t), "--init-from", dir, "--steps", "32")} {
			if stderr := run(t, args...).expect(0).stderr.String(); strings.Contains(stderr, "damaged") {
				t.Errorf("%s minds the segment:\n%s", args[0], stderr)
			}
		}
		equal(t, "export", export(t, dir), export(t, original))
	})
}

// replayStudy has arms that share a batch, though one ends sooner.
const replayStudy = `seeds = 2

[base]
algorithm = "dqn"
backend = "cpu"
steps = 1280
regulator = "meddler"
env = {id = "CartPole-v1", n_envs = 2}
dqn = {iteration_steps = 32, buffer_size = 300, learning_starts = 40, batch_size = 16, target_update_interval = 50}
network.hidden = [8]
eval = {episodes = 3, every = 320}
checkpoint.every = "0s"

[[arm]]
name = "plain"

[[arm]]
name = "brief"
steps = 640
dqn.gamma = 0.9
`

func TestKillsChangeNoByteOfAStudyWithBuffers(t *testing.T) {
	t.Parallel()
	dir, whole := newDir(t), newDir(t)
	for _, iteration := range []int{5, 13} {
		killedAt(t, iteration, studyOf(t, replayStudy, dir)...)
	}
	killedOnceSaved(t, 30, dir, 4*300, studyOf(t, replayStudy, dir)...)
	for _, out := range []string{dir, whole} {
		succeed(t, studyOf(t, replayStudy, out)...)
	}
	equal(t, "results.json", string(read(t, dir, "results.json")), string(read(t, whole, "results.json")))
	units, _ := filepath.Glob(filepath.Join(dir, "runs", "*", "seeds-*")) // the pattern is well formed
	equal(t, "units", len(units), 2)
	for _, unit := range units {
		sameResults(t, unit, whole+strings.TrimPrefix(unit, dir))
		checkNoOrphans(t, unit)
	}
}
