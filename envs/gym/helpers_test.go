package gym

import (
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/rltrain/rltrain/envs/host"
)

type options = map[string]any

// needPython also moves to the folder of the test environments.
func needPython(t testing.TB) string {
	t.Helper()
	python := os.Getenv("RLTRAIN_TEST_PYTHON")
	if python == "" {
		t.Skip("set RLTRAIN_TEST_PYTHON to an interpreter with gymnasium")
	}
	t.Setenv(PythonVariable, python)
	t.Chdir("testdata")
	return python
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("got no error, want one with %q", parts)
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("the error lacks %q:\n%v", part, err)
		}
	}
	if strings.Contains(err.Error(), ownFrames) || strings.Contains(err.Error(), "importlib") {
		t.Errorf("the error shows the worker's own frames:\n%v", err)
	}
}

func recipeOf(id string, keywords options) host.Recipe {
	return host.Recipe{ID: Prefix + id, Options: keywords, Timeout: time.Minute}
}

// openAs opens a batch, and makes a frame in which environment i has the seed i.
func openAs(t testing.TB, recipe host.Recipe, spaces host.Spaces, count, cores int) (host.Batch, *host.Frame) {
	t.Helper()
	b, err := Maker{}.Open(t.Context(), recipe, spaces, count, cores)
	check(t, err)
	t.Cleanup(func() { check(t, b.Close()) })
	frame := host.NewFrame(spaces, count)
	for i := range frame.Seeds {
		frame.Seeds[i] = uint32(i)
	}
	return b, frame
}

func describe(t testing.TB, recipe host.Recipe) host.Spaces {
	t.Helper()
	description, err := Maker{}.Describe(t.Context(), recipe)
	check(t, err)
	return description.Spaces
}

// begin describes, opens and resets.
func begin(t testing.TB, recipe host.Recipe, count, cores int) (host.Batch, *host.Frame) {
	t.Helper()
	b, frame := openAs(t, recipe, describe(t, recipe), count, cores)
	check(t, b.Reset(t.Context(), frame))
	return b, frame
}

// solo opens one environment with whatever spaces it has, which saves the process that would describe them.
func solo(t *testing.T, recipe host.Recipe) (host.Batch, *host.Frame) {
	t.Helper()
	var spaces host.Spaces
	p, err := open(t.Context(), recipe, 1, 1, true, func(d host.Description) error {
		spaces = d.Spaces
		return nil
	})
	check(t, err)
	t.Cleanup(func() { check(t, p.Close()) })
	return &batch{pool: p, layout: layoutOf(spaces)}, host.NewFrame(spaces, 1)
}

// script is the options of testdata/scripted.py.
type script struct {
	observations, actions string
	reset                 string
	steps                 []string
}

func (s script) recipe() host.Recipe {
	steps := []any{}
	for _, step := range s.steps {
		steps = append(steps, step)
	}
	return recipeOf("scripted:Scripted-v0", options{"observations": s.observations, "actions": s.actions, "reset": s.reset, "steps": steps})
}

// module is a recipe for the function make of a module with that source, in a new current folder. The source may use
// the names of testdata/parts.py.
func module(t *testing.T, source string) host.Recipe {
	t.Helper()
	needPython(t)
	parts, err := os.ReadFile("parts.py")
	check(t, err)
	t.Chdir(t.TempDir())
	check(t, os.WriteFile("own.py", fmt.Appendf(parts, "\n%s\ngymnasium.register('Own-v0', entry_point=make)\n", source), 0o600))
	return recipeOf("own:Own-v0", nil)
}

// game is what the frames of one environment said, up to an end that was counted.
type game struct {
	steps, ends int
	figures     string // Score, Length and Success
}

func playOut(t *testing.T, b host.Batch, frame *host.Frame, row int) (g game) {
	t.Helper()
	for g.steps = 1; g.steps < 1000; g.steps++ {
		check(t, b.Step(t.Context(), frame))
		g.ends += int(frame.Terminated[row] + frame.Truncated[row])
		if frame.Counted[row] == 1 {
			g.figures = fmt.Sprint(frame.Score[row], frame.Length[row], frame.Success[row])
			break
		}
	}
	return g
}
