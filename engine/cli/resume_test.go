package cli_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rltrain/rltrain/engine"
)

var often = []string{"--set", "checkpoint.every=1ms"}

// killed leaves the small run as a kill does, with two checkpoints from the middle of its work.
func killed(t *testing.T) string {
	t.Helper()
	dir := newDir(t)
	live(t, dir, often...).await(func() bool {
		saved := checkpoints(dir)
		return len(saved) == 2 && filepath.Base(saved[0]) > "000001.ckpt"
	}).kill()
	return dir
}

func TestAKillChangesNoByte(t *testing.T) {
	t.Parallel()
	want := trained(t)
	t.Run("after a checkpoint", func(t *testing.T) {
		dir := killed(t)
		run(t, "resume", dir, "--threads", "3").expect(0, "from step ")
		sameResults(t, dir, want)
	})
	t.Run("with lines past the checkpoint, the last one cut", func(t *testing.T) {
		dir := newDir(t)
		live(t, dir).kill()
		write(t, filepath.Join(dir, "metrics.jsonl"), string(read(t, dir, "metrics.jsonl"))+`{"seed":1,"iter`)
		succeed(t, smallRun(dir)...)
		sameResults(t, dir, want)
	})
}

func TestAKillDuringASaveLosesNoCheckpoint(t *testing.T) {
	t.Parallel()
	// The larger a checkpoint, the longer it is in the writing.
	flags := slices.Concat(often, strings.Fields("--steps 640 --set network.hidden=[2048] --set ppo.n_epochs=1"))
	saving := func(dir string) bool { return len(matching(dir, ".tmp-*")) > 0 && len(checkpoints(dir)) > 1 }
	for range 50 {
		dir := newDir(t)
		p := run(t, with(dawdle, smallRun(dir, flags...)...)...)
		for p.running() && !saving(dir) {
			continue
		}
		if p.kill(); !saving(dir) {
			continue
		}
		if stderr := run(t, "resume", dir).expect(0, "from step ").stderr.String(); strings.Contains(stderr, "warning") {
			t.Errorf("the kill did damage:\n%s", stderr)
		}
		sameResults(t, dir, trained(t, flags...))
		equal(t, "unfinished files", matching(dir, ".tmp-*"), nil)
		return
	}
	t.Fatal("no kill fell during a save")
}

func TestADamagedCheckpointGivesWayToTheOneBefore(t *testing.T) {
	t.Parallel()
	want, original := trained(t), killed(t)
	for name, damage := range map[string]func(data []byte) []byte{
		"a flipped bit": func(data []byte) []byte { data[len(data)-100] ^= 1; return data },
		"cut short":     func(data []byte) []byte { return data[:len(data)/2] },
		"empty":         func([]byte) []byte { return nil },
	} {
		t.Run(name, func(t *testing.T) {
			dir := newDir(t)
			check(t, os.CopyFS(dir, os.DirFS(original)))
			newest := slices.Max(checkpoints(dir))
			write(t, newest, string(damage(read(t, newest))))
			run(t, "resume", dir, "--quiet").expect(0, "warning: ", filepath.Base(newest), "damaged")
			sameResults(t, dir, want)
		})
	}
	t.Run("all of them", func(t *testing.T) {
		for _, path := range checkpoints(original) {
			write(t, path, "rubbish")
		}
		before := files(t, original)
		run(t, "resume", original).expect(1, "no intact checkpoint")
		equal(t, "files", files(t, original), before)
	})
}

func TestAFinishedRunIsLeftAsItIs(t *testing.T) {
	t.Parallel()
	dir := trained(t)
	before := files(t, dir)
	for _, args := range [][]string{smallRun(dir), {"resume", dir}, {"--out", dir, "--backend", "cuda", "--threads", "1"}} {
		p := run(t, append(args, "--json")...).expect(0, "nothing to do")
		equal(t, "stdout", p.stdout.String(), before["summary.json"])
	}
	run(t, "--out", dir, "--set", "ppo.gamma=0.5", "--seed", "4").expect(2, "ppo.gamma", "seed")
	run(t, "--out", dir, "--steps", "99999").expect(2, "steps", "ppo.lr_schedule")
	run(t, "--out", dir, "--regulator", "none").expect(2, "regulator")
	run(t, "resume", dir, "--env", "CartPole-v1").expect(2, "env.id")
	equal(t, "files", files(t, dir), before)
}

func TestLostResultsAreRebuiltFromTheCheckpoint(t *testing.T) {
	t.Parallel()
	dir := trained(t)
	before := files(t, dir)
	for _, name := range []string{"summary.json", "policy.safetensors", "best.safetensors"} {
		check(t, os.Remove(filepath.Join(dir, name)))
		succeed(t, "resume", dir)
		equal(t, "files after losing "+name, files(t, dir), before)
	}
	write(t, filepath.Join(dir, "policy.safetensors"), before["policy.safetensors"][:100])
	succeed(t, "resume", dir)
	equal(t, "files after damage", files(t, dir), before)
}

func TestMoreStepsLengthenARun(t *testing.T) {
	t.Parallel()
	// The first part ends on an evaluation that the whole run has too.
	dir := trained(t, append([]string{"--steps", "640"}, constant...)...)
	succeed(t, smallRun(dir, constant...)...)
	sameResults(t, dir, trained(t, constant...))
	run(t, "--out", dir, "--steps", "640").expect(2, "steps")
}

func TestAnEditedConfigIsRefused(t *testing.T) {
	t.Parallel()
	dir := killed(t)
	config := string(read(t, dir, "config.toml"))
	write(t, filepath.Join(dir, "config.toml"), strings.Replace(config, `"tanh"`, `"relu"`, 1))
	run(t, "resume", dir).expect(2, "config.toml", "network.activation")
	run(t, "eval", dir).expect(2, "config.toml", "activation")
}

func TestTheLockAdmitsOne(t *testing.T) {
	t.Parallel()
	dir := newDir(t)
	owner := live(t, dir, "--steps", "1e6")
	second, third := run(t, smallRun(dir, "--steps", "1e6")...), run(t, "resume", dir)

	// Readers need no lock.
	owner.await(func() bool { _, err := os.Stat(filepath.Join(dir, "summary.json")); return err == nil })
	equal(t, "status", summary(t, dir).Status, "running")
	run(t, "eval", dir).expect(0, "has not finished")
	export(t, dir)

	second.expect(75, "locked")
	third.expect(75, "locked")
	owner.kill()
	lines := logged(dir)
	run(t, "resume", dir).await(func() bool { return logged(dir) > lines }).kill()
}

func TestTwoStartsAtOnceTrainOnce(t *testing.T) {
	t.Parallel()
	dir := newDir(t)
	first, second := run(t, smallRun(dir, "--json")...), run(t, smallRun(dir, "--json")...)
	for _, p := range []*process{first, second} {
		// The loser either waits the winner out and finds the run finished, or gives up.
		if <-p.exited; p.ProcessState.ExitCode() != 75 {
			equal(t, "summary", decode[engine.Summary](t, p.expect(0).stdout.Bytes()), summary(t, dir))
		}
	}
	sameResults(t, dir, trained(t))
}

// edit sets a key in a run's config.toml.
func edit(t *testing.T, dir, key, value string) string {
	t.Helper()
	line := regexp.MustCompile(`(?m)^` + key + ` = .*$`)
	return write(t, filepath.Join(dir, "config.toml"), line.ReplaceAllString(string(read(t, dir, "config.toml")), key+" = "+value))
}

func TestAnEditIsRefusedThoughNoStepsAreLeft(t *testing.T) {
	t.Parallel()
	dir := trained(t)
	config := edit(t, dir, "learning_rate", "0.1")
	before := files(t, dir)
	run(t, config, "--out", dir).expect(2, "config.toml", "ppo.learning_rate")
	equal(t, "files", files(t, dir), before)

	dir = newDir(t)
	p := live(t, dir, often...).await(func() bool { return len(checkpoints(dir)) > 1 }) // so the first save is whole
	p.await(func() bool { return summary(t, dir).TotalSteps > 0 }).kill()
	for _, steps := range []int64{1, summary(t, dir).Seeds[0].Steps} {
		edit(t, dir, "steps", fmt.Sprint(steps))
		run(t, "resume", dir).expect(2, "config.toml", "steps: the run has")
	}
	check(t, os.RemoveAll(filepath.Join(dir, "checkpoint")))
	run(t, "resume", dir).expect(1, "no intact checkpoint")
}

func TestARunWithoutCheckpointsIsNotStartedAgain(t *testing.T) {
	t.Parallel()
	dir := trained(t)
	check(t, os.RemoveAll(filepath.Join(dir, "checkpoint")))
	before := files(t, dir)
	run(t, "resume", dir).expect(0, "nothing to do")
	equal(t, "files", files(t, dir), before)
	for _, name := range []string{"policy.safetensors", "best.safetensors"} {
		check(t, os.Remove(filepath.Join(dir, name)))
		run(t, "resume", dir).expect(1, "no intact checkpoint")
		equal(t, "metrics", string(read(t, dir, "metrics.jsonl")), before["metrics.jsonl"])
	}
	// What is left now is what a kill during the first save leaves.
	check(t, os.Remove(filepath.Join(dir, "summary.json")))
	run(t, "resume", dir, "--quiet").expect(0, "warning: ", "from step 0", "metrics.jsonl")
	equal(t, "policy", string(read(t, dir, "policy.safetensors")), before["policy.safetensors"])
}
