package cli_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

// released holds what the binary of commit 934e0c6 stored, and that commit's Go examples. Users have the like, so never
// make any of it again. NAME-later.json is the last line that this binary logged when it took the run on to 256 steps.
const released = "testdata/release-1"

// inRelease copies it, and returns a function that runs a command in the copy, which must succeed.
func inRelease(t *testing.T, always ...string) (string, func(args ...string) []byte) {
	folder := t.TempDir()
	check(t, os.CopyFS(folder, os.DirFS(released)))
	return folder, func(args ...string) []byte {
		t.Helper()
		p := command(t, slices.Concat(with("PYTHONDONTWRITEBYTECODE=1", args...), always)...)
		p.Dir = folder
		return p.start().expect(0).stdout.Bytes()
	}
}

func TestAReleasedRunGoesOnAsItWasTrained(t *testing.T) {
	checkReleasedRun(t, "hopper", "Hopper-v5", "--preset cleanrl --set ppo.lr_schedule=constant --regulator meta-trust")
}

func TestGymRunsOfTheReleaseGoOnAsTheyWereTrained(t *testing.T) {
	checkReleasedRun(t, "swing", "gym:wrapped:Swing-v0", "", "--python", python(t))
	checkReleasedRun(t, "taxi", "gym:Taxi-v3", "--set network.hidden=[1]", "--python", python(t))
}

// Another instruction set rounds otherwise.
var nearly = cmpopts.EquateApprox(1e-3, 1e-5)

func checkReleasedRun(t *testing.T, name, env, flags string, always ...string) {
	folder, rltrain := inRelease(t, always...)
	dir := filepath.Join(folder, name)
	first := strings.Fields("--backend cpu --steps 128 --set ppo.n_steps=64 --set network.hidden=[4] --set eval.episodes=3 " +
		flags + " --env " + env + " --out " + name)
	stored := summary(t, dir)
	rltrain(first...)
	equal(t, name+": the summary after its first command is repeated", summary(t, dir), stored)

	played := decode[map[string]any](t, rltrain("eval", name, "--env", env, "--json"))["mean_return"]
	if diff := cmp.Diff(*stored.Seeds[0].EvalReturn, played, nearly); diff != "" {
		t.Errorf("%s: eval (-stored +played):\n%s", name, diff)
	}
	rltrain("report", name)
	rltrain("export", name, "--onnx", "a.onnx", "--safetensors", "a.safetensors")

	rltrain(append(first, "--steps", "256")...)
	want, lines := decode[map[string]any](t, read(t, folder, name+"-later.json")), metrics(t, dir)
	added := cmpopts.IgnoreMapEntries(func(key string, _ any) bool {
		_, known := want[key]
		return key == "seconds" || !known
	})
	if diff := cmp.Diff(want, lines[len(lines)-1], added, nearly); diff != "" || len(lines) != 4 {
		t.Errorf("%s: the last of %d lines (-release +now):\n%s", name, len(lines), diff)
	}
}

func TestAReleasedStudyKeepsItsResultsAndGrows(t *testing.T) {
	folder, rltrain := inRelease(t)
	type results struct {
		Arms []struct {
			Name, Verdict string
			Mean          float64
			N             int
		}
	}
	stored, units := decode[results](t, read(t, folder, "study/results.json")), files(t, filepath.Join(folder, "study/runs"))
	if len(stored.Arms) != 2 || stored.Arms[1].Mean == 0 || stored.Arms[1].Verdict == "" {
		t.Fatalf("the sample reads as %+v", stored)
	}
	rltrain("status", "study")
	for _, args := range [][]string{{"report", "study"}, {"study", "study.toml", "--out", "study"}} {
		rltrain(args...)
		equal(t, "the results after "+args[0], decode[results](t, read(t, folder, "study/results.json")), stored)
	}
	equal(t, "the units", files(t, filepath.Join(folder, "study/runs")), units)
	rltrain("study", "study.toml", "--out", "study", "--seeds", "4")
	equal(t, "the seeds of an arm", decode[results](t, read(t, folder, "study/results.json")).Arms[1].N, 4)
}
