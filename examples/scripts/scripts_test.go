// Package scripts runs these examples by the commands that docs/scripts.md gives.
package scripts

import (
	"bytes"
	"encoding/json"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rltrain/rltrain/engine/cli"
)

const asCommand = "TEST_AS_RLTRAIN=1"

func TestMain(m *testing.M) {
	if slices.Contains(os.Environ(), asCommand) {
		cli.Main()
	}
	m.Run()
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// run gives what a program prints in a folder, from which Python may import.
func run(t *testing.T, dir, program string, arguments ...string) []byte {
	t.Helper()
	var stderr bytes.Buffer
	command := exec.CommandContext(t.Context(), program, arguments...)
	command.Dir, command.Stderr = dir, &stderr
	command.Env = append(command.Environ(), asCommand, "PYTHONPATH=.", "PYTHONDONTWRITEBYTECODE=1")
	stdout, err := command.Output()
	if err != nil {
		t.Fatalf("%q: %v\n%s%s", arguments, err, stdout, &stderr)
	}
	return stdout
}

func rltrain(t *testing.T, dir string, arguments ...string) []byte {
	t.Helper()
	return run(t, dir, must(os.Executable()), arguments...)
}

func decode[T any](t *testing.T, data []byte) (value T) {
	t.Helper()
	if err := json.Unmarshal(data, &value); err != nil {
		t.Fatalf("%v in %s", err, data)
	}
	return value
}

func python(t *testing.T) string {
	path := os.Getenv("RLTRAIN_TEST_PYTHON")
	if path == "" {
		t.Skip("set RLTRAIN_TEST_PYTHON to an interpreter with gymnasium and onnxruntime")
	}
	return path
}

func TestEveryScriptTrains(t *testing.T) {
	for _, path := range slices.Concat(must(filepath.Glob("*.star")), must(filepath.Glob("ports/*.star"))) {
		arguments := []string{"--env", path}
		if filepath.Dir(path) == "." {
			arguments = []string{strings.TrimSuffix(path, ".star") + ".toml"}
		}
		rltrain(t, ".", append(arguments, "--steps", "1", "--set", "eval.episodes=2", "--out", t.TempDir())...)
	}
}

func TestEachExampleBeatsItsHeuristic(t *testing.T) {
	if os.Getenv("RLTRAIN_LEARNING_TESTS") != "1" {
		t.Skip("this trains for most of a minute: set RLTRAIN_LEARNING_TESTS=1 to run it")
	}
	type comparison struct {
		Grid []struct{ CI95 map[string][2]float64 }
	}
	// A heuristic that had been broken would be easy to beat, so each must earn about what it was tuned to.
	for name, tuned := range map[string]float64{"battery": 1720, "cluster": 4360, "inventory": -1385} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			rltrain(t, ".", name+".toml", "--out", dir)
			grid := decode[comparison](t, rltrain(t, ".", "eval", dir, "--grid", "heuristic=false,true", "--json")).Grid
			policy, heuristic := grid[0].CI95["return"], grid[1].CI95["return"]
			if t.Logf("the policy earns %.1f, and the heuristic %.1f", policy, heuristic); !(policy[0] > heuristic[1] && heuristic[1] > tuned) {
				t.Errorf("want the first interval above the second, and that reaching %v", tuned)
			}
		})
	}
}

// A week's return depends only on its first day, so rltrain's episodes and the twin's can be matched one by one.
func TestONNXRuntimeEarnsTheSameInTheBatterysTwin(t *testing.T) {
	interpreter, dir, model := python(t), t.TempDir(), filepath.Join(t.TempDir(), "battery.onnx")
	rltrain(t, ".", "battery.toml", "--steps", "200000", "--set", "eval.options.days=[130, 150]", "--out", dir)
	rltrain(t, ".", "export", dir, "--onnx", model)
	ours := decode[struct{ Returns []float64 }](t, rltrain(t, ".", "eval", dir, "--json")).Returns
	theirs := decode[[]float64](t, run(t, ".", interpreter, "testdata/play_battery.py", model, "130", "150"))
	slices.Sort(ours)
	slices.Sort(theirs)
	same := func(a, b float64) bool { return math.Abs(a-b) < 0.05 }
	if ours = slices.Compact(ours); !slices.EqualFunc(ours, theirs, same) || ours[0] < 500 {
		t.Errorf("the weeks earn %.2f, and in the twin %.2f", ours, theirs)
	}
}

func TestGymTwinsAgreeInDistribution(t *testing.T) {
	// Python takes the time, so each plays 10,000 steps or so.
	for _, twin := range []struct{ path, id, episodes string }{
		{"battery.star", "battery:Battery-v0", "100"},
		{"ports/epidemic.star", "epidemic:Epidemic-v0", "100"},
		{"ports/factory.star", "factory:Factory-v0", "40"},
		{"ports/game2048.star", "game2048:Game2048-v0", "60"},
		{"ports/quadrotor.star", "quadrotor:Quadrotor-v0", "100"},
	} {
		t.Run(twin.id, func(t *testing.T) {
			dir, name := filepath.Split(twin.path)
			rltrain(t, dir, "env", "check", name, "--against", "gym:"+twin.id, "--episodes", twin.episodes, "--python", python(t))
		})
	}
}

// A block of the manual that begins with the name of a file here quotes that file. One that names another script is all of it.
func TestTheManualsCode(t *testing.T) {
	blocks := regexp.MustCompile("(?s)```python\n# (\\w+\\.(?:star|py))[^\n]*\n(.*?)```")
	for _, page := range []string{"../../README.md", "../../docs/scripts.md"} {
		found := blocks.FindAllStringSubmatch(string(must(os.ReadFile(page))), -1)
		if len(found) == 0 {
			t.Errorf("%s shows no script", page)
		}
		for _, block := range found {
			name, code, dir := block[1], block[2], t.TempDir()
			if file, err := os.ReadFile(name); err == nil {
				for part := range strings.SplitSeq(code, "\n...\n") {
					if !strings.Contains(string(file), part) {
						t.Errorf("%s quotes what %s does not hold:\n%s", page, name, part)
					}
				}
				continue
			}
			if err := os.WriteFile(filepath.Join(dir, name), []byte(code), 0o666); err != nil {
				t.Fatal(err)
			}
			rltrain(t, dir, "--env", name, "--steps", "1")
		}
	}
}
