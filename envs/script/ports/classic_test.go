// Package ports checks the scripts in examples/scripts against the Python environments that they were ported from.
package ports

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/backend/testbackends"
	"github.com/rltrain/rltrain/envs/classic"
	"github.com/rltrain/rltrain/envs/internal/envtest"
	"github.com/rltrain/rltrain/envs/script"
	"github.com/rltrain/rltrain/envs/script/table"
	"github.com/rltrain/rltrain/envs/task"
)

const examples = "../../../examples/scripts"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// folder is a script's files, with some text added to the script.
type folder struct {
	fs.FS
	more string
}

func (f folder) ReadFile(name string) ([]byte, error) {
	data, err := fs.ReadFile(f.FS, name)
	if filepath.Ext(name) == ".star" {
		data = append(data, f.more...)
	}
	return data, err
}

func (f folder) Column(file, header string, offset float64) ([]float64, error) {
	return must(table.Parse(file, must(f.ReadFile(file)))).Column(header, offset)
}

func load(t *testing.T, path, more string, options map[string]any) *task.Task {
	t.Helper()
	dir, name := filepath.Split(filepath.Join(examples, path))
	loaded, err := script.Load(folder{os.DirFS(dir), more}, name, options)
	if err != nil {
		t.Fatal(err)
	}
	return loaded
}

func TestGymnasiumReplaysInTheClassicScripts(t *testing.T) {
	paths := map[string]string{"CartPole-v1": "ports/cartpole.star", "Pendulum-v1": "ports/pendulum.star", "Acrobot-v1": "ports/acrobot.star"}
	ported := slices.DeleteFunc(classic.Tasks(), func(builtin *task.Task) bool { return paths[builtin.ID] == "" })
	recording := must(os.ReadFile("../../classic/testdata/gymnasium.json.gz"))
	envtest.EachRecorded(t, ported, recording, "RLTRAIN_GYMNASIUM_RECORDING", func(t *testing.T, builtin *task.Task, theirs envtest.Recorded) {
		ours := load(t, paths[builtin.ID], "", nil)
		action := ours.Script.Spaces.Action
		got := fmt.Sprint(append(action.Counts, 0)[0], action.Low, action.High, ours.MaxEpisodeSteps)
		if want := fmt.Sprint(theirs.Choices, theirs.Low, theirs.High, theirs.Limit); got != want {
			t.Errorf("the choices, bounds and limit are %s, and Gymnasium's %s", got, want)
		}
		testbackends.Each(t, func(t *testing.T, b backend.Backend) {
			theirs.CheckResets(t, b, ours, func(_ int, x float64) float64 { return x })
			for _, run := range theirs.Runs {
				// A script takes its options as it is loaded.
				median, high, worst := envtest.Spread(envtest.Run{Transitions: run.Transitions}.Replay(t, b, load(t, paths[builtin.ID], "", run.Options)))
				t.Logf("%d transitions with options %v: median %.1e, 99th percentile %.1e, worst %.1e", len(run.Transitions), run.Options, median, high, worst)
				if median > 1e-5 || high > 2e-4 || worst > 5e-3 {
					t.Errorf("want at most 1e-5, 2e-4 and 5e-3, as of the built-in task")
				}
			}
		})
	})
}
