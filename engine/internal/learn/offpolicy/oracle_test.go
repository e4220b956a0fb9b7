package offpolicy_test

import (
	"embed"
	"io/fs"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/backend/testbackends"
	"github.com/rltrain/rltrain/engine/internal/learn/oracle"
	"github.com/rltrain/rltrain/engine/internal/store/tensorfile"
	"github.com/rltrain/rltrain/nn"
)

// They are embedded so that the test binary can be taken to a machine with a GPU.
//
//go:embed testdata/*.safetensors
var recordings embed.FS

// testdata/record_runs.py ran Stable-Baselines3's own loop on our random numbers. A learner gets only its config and its first
// weights, and must then play, store, draw and learn the same.
func TestOracleSB3(t *testing.T) {
	committed, err := recordings.ReadDir("testdata")
	must(t, err)
	for _, entry := range committed {
		t.Run(strings.TrimSuffix(entry.Name(), ".safetensors"), func(t *testing.T) {
			data, err := fs.ReadFile(oracle.Recordings(t, recordings, "testdata"), entry.Name())
			must(t, err)
			file, err := tensorfile.Decode(data)
			must(t, err)
			if version := file.Metadata["format_version"]; version != "1" {
				t.Fatalf("the recording has format version %q, want 1", version)
			}
			t.Log(file.Metadata["made_by"])
			testbackends.Each(t, func(t *testing.T, b backend.Backend) { repeatRecording(t, b, file) })
		})
	}
}

func repeatRecording(t *testing.T, b backend.Backend, file tensorfile.File) {
	c, err := run("preset=sb3 eval.episodes=0").resolve(t, file.Metadata["config"])
	must(t, err)
	l := load(t, b, c)
	must(t, l.Init(t.Context()))
	want, weights := oracle.Groups(file.Arrays)
	// Stable-Baselines3 has no parameter for a fixed temperature, and SAC's actor has no target.
	partsIn := func(group, tensor string) []nn.Part {
		return slices.DeleteFunc(l.Model.Parts(l.kept(tensor)), func(p nn.Part) bool { return want[group][p.Name] == nil })
	}
	must(t, nn.Write(l.Machine, partsIn("before", "parameters"), weights))

	for iteration := range want["log"]["train/n_updates"] {
		line, signals := l.advance(1)[0], &l.Seeds[0].Signals
		others := map[string]float64{"td_mean": signals.TDMean, "td_variance": signals.TDVariance, "train/learning_rate": line.LearningRate}
		for name, values := range want["log"] {
			got, known := others[name]
			if !known {
				got = l.figure(line, name)
			}
			idle := math.IsNaN(values[iteration]) && (math.IsNaN(got) || name == "train/learning_rate")
			if !idle && !oracle.Near(got, values[iteration]) {
				t.Errorf("iteration %d: %s is %v, want %v", iteration, name, got, values[iteration])
			}
		}
	}
	if !l.Done() {
		t.Fatal("the run is longer than the recording")
	}

	for group, tensor := range map[string]string{"after": "parameters", "target": "targets", "mean": "adam.mean", "square": "adam.square"} {
		arrays, err := nn.Read(l.Machine, 1, partsIn(group, tensor))
		must(t, err)
		got := oracle.Arrays{}
		for _, array := range arrays {
			got[array.Name] = oracle.Floats(array)
		}
		if oracle.Agree(t, tensor, got, want[group]); !strings.HasPrefix(tensor, "adam") {
			oracle.Agree(t, "change in the "+tensor, got.Minus(want["before"]), want[group].Minus(want["before"]))
		}
	}
	got := oracle.Arrays{}
	for _, s := range l.buffer() {
		if s.terminated {
			clear(s.next)
		}
		for name, values := range (oracle.Arrays{"observation": s.observation, "action": s.action, "reward": {s.reward}, "next": s.next}) {
			got[name] = append(got[name], values...)
		}
	}
	oracle.Agree(t, "buffer", got, want["buffer"])
}
