package engine_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/rltrain/rltrain/engine"
	"github.com/rltrain/rltrain/engine/internal/lab/report"
	"github.com/rltrain/rltrain/envs/gym"
)

// Each sample is a run in version 1 of every format. Users have such runs, so never make one again: when a format
// changes, add a sample. The file named like it holds the next iteration's metrics, from a run without a break.
func TestTheSampleRuns(t *testing.T) {
	for _, sample := range []string{"testdata/run-v1", "testdata/tabular-v1", "testdata/guard-v1"} {
		t.Run(filepath.Base(sample), func(t *testing.T) {
			checkOpens(t, sample)
			checkResumes(t, sample)
		})
	}
}

// The module of this sample is nowhere, so all that is known of its environment is env.spaces.
func TestTheSampleOfAGymRunNeedsNoPython(t *testing.T) {
	t.Setenv(gym.PythonVariable, "/no/such/python")
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("testdata/gym-v1")); err != nil {
		t.Fatal(err)
	}
	run := must(engine.Open(dir))
	options := map[string]any{"robots": int64(4), "speed": 2.0, "layout": map[string]any{"aisles": []any{int64(3), int64(5)}, "name": "north"}}
	if diff := cmp.Diff(options, run.Config.Env.Options); diff != "" {
		t.Errorf("the options (-want +got):\n%s", diff)
	}

	policy := must(run.Policy(1))
	if err := errors.Join(report.WriteRun(t.Context(), dir, true),
		policy.WriteONNX(filepath.Join(dir, "a.onnx")), policy.WriteSafetensors(filepath.Join(dir, "a.safetensors"))); err != nil {
		t.Fatal(err)
	}
	for name, mention := range map[string]string{"report.html": "cost/fuel", "a.onnx": "action_mask", "a.safetensors": "MultiDiscrete"} {
		if data := string(must(os.ReadFile(filepath.Join(dir, name)))); !strings.Contains(data, "gym:depot:Depot-v0") || !strings.Contains(data, mention) {
			t.Errorf("%s lacks the environment's ID, or %q", name, mention)
		}
	}

	// The actions are onnxruntime's, from an export by the version that wrote the sample.
	actor, all := must(policy.NewActor()), slices.Repeat([]bool{true}, 5)
	for _, c := range []struct {
		observation, want []float32
		allowed           []bool
	}{
		{[]float32{0, 1, 0, 0.9, 0.9, 1, 1}, []float32{0, 4}, all},
		{[]float32{0, 0, 1, -0.9, 0.9, 0, 1}, []float32{1, 4}, all},
		{[]float32{0, 0, 1, -0.9, 0.9, 0, 1}, []float32{-1, 4}, []bool{true, true, false, true, false}},
	} {
		got := make([]float32, 2)
		if err := actor.ActMasked(c.observation, c.allowed, got); err != nil || !slices.Equal(got, c.want) {
			t.Errorf("%v under %v gives %v (%v), want %v", c.observation, c.allowed, got, err, c.want)
		}
	}
}

// This sample has a policy file of version 2: SAC's, with SiLU, layer normalisation, two frames and a key for the critic
// alone. The actions are those of its own evaluation's first steps.
func TestTheSampleOfASquashedPolicy(t *testing.T) {
	actor := must(must(must(engine.Open("testdata/squashed-v2")).Policy(1)).NewActor())
	frames := [][]float32{{-0.33094957, 0.07246067, 2.2038178e-08}, {1.8349326, -0.94935644, 9.213351e-09}, {1.9336547, 1.5796088, -3.3146281e-09}}
	for step, want := range [][]float32{{0.14494523, -2.0039778}, {0.30436188, -1.9997301}, {0.30118883, -2.0023453}} {
		got := make([]float32, 2)
		if err := actor.Act(slices.Concat(frames[max(step-1, 0)], frames[step]), got); err != nil || !cmp.Equal(got, want, cmpopts.EquateApprox(0, 1e-5)) {
			t.Errorf("step %d gives %v (%v), want %v", step, got, err, want)
		}
	}
}

func checkOpens(t *testing.T, sample string) {
	run := must(engine.Open(sample))
	if len(run.Summary.Seeds) != 2 {
		t.Fatalf("the summary is %+v", run.Summary)
	}
	for _, seed := range run.Summary.Seeds {
		best := math.Inf(-1)
		for _, line := range lines(t, must(os.ReadFile(filepath.Join(sample, "metrics.jsonl")))) {
			if line["seed"] == float64(seed.Seed) {
				best = max(best, line["eval_return"].(float64))
			}
		}
		for policy, want := range map[*engine.Policy]float64{must(run.Policy(seed.Seed)): *seed.EvalReturn, must(run.BestPolicy(seed.Seed)): best} {
			returns := must(policy.Evaluate(t.Context(), run.Config, engine.EvalOptions{}, engine.Monitor{})).Returns
			if got := (returns[0] + returns[1] + returns[2]) / 3; !(math.Abs(got-want) < 1e-3) {
				t.Errorf("seed %d plays for %v, want %v", seed.Seed, got, want)
			}
		}
	}
}

func checkResumes(t *testing.T, sample string) {
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS(sample)); err != nil {
		t.Fatal(err)
	}
	cfg := must(engine.Open(dir)).Config
	if cfg.Algorithm == "q-learning" {
		cfg.Q.Episodes++
	} else {
		cfg.Steps += int64(cfg.Env.NEnvs * cfg.PPO.NSteps)
	}
	must(engine.Train(t.Context(), cfg, dir, engine.Monitor{}))

	added, kept := bytes.CutPrefix(must(os.ReadFile(filepath.Join(dir, "metrics.jsonl"))), must(os.ReadFile(filepath.Join(sample, "metrics.jsonl"))))
	if !kept {
		t.Fatal("the stored metrics were not kept")
	}
	want := lines(t, must(os.ReadFile(sample+"-next.jsonl")))
	// Later releases may log more.
	ignored := cmpopts.IgnoreMapEntries(func(key string, _ any) bool {
		_, known := want[0][key]
		return key == "seconds" || !known
	})
	if diff := cmp.Diff(want, lines(t, added), ignored, cmpopts.EquateApprox(1e-3, 1e-6)); diff != "" {
		t.Errorf("the next iteration (-want +got):\n%s", diff)
	}
}

func lines(t *testing.T, data []byte) (decoded []map[string]any) {
	t.Helper()
	for line := range bytes.Lines(data) {
		var values map[string]any
		if err := json.Unmarshal(line, &values); err != nil {
			t.Fatal(err)
		}
		decoded = append(decoded, values)
	}
	return decoded
}
