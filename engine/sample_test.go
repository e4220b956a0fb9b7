package engine_test

import (
	"bytes"
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/rltrain/rltrain/engine"
)

// Each sample is a run in version 1 of every format. Users have such runs, so never make one again: when a format
// changes, add a sample. The file named like it holds the next iteration's metrics, from a run without a break.
func TestTheSampleRuns(t *testing.T) {
	for _, sample := range []string{"testdata/run-v1", "testdata/tabular-v1"} {
		t.Run(filepath.Base(sample), func(t *testing.T) {
			checkOpens(t, sample)
			checkResumes(t, sample)
		})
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
	cfg.Steps += int64(cfg.RolloutSize())
	cfg.Q.Episodes++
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
