package engine_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rltrain/rltrain/backend/testbackends"
	"github.com/rltrain/rltrain/engine"
)

func autoJob(t *testing.T) engine.Job {
	t.Helper()
	cfg := tiny()
	cfg.Backend, cfg.Seeds, cfg.PPO.NEpochs, cfg.Eval.Episodes = "auto", 1, 1, 1
	return engine.Job{Config: cfg, Dir: t.TempDir()}
}

func TestAReleasedRunKeepsItsBackendWithoutItsSummary(t *testing.T) {
	dir := t.TempDir()
	cfg := must(engine.Open("testdata/run-v1")).Config
	cfg.Backend = "auto"
	if err := errors.Join(os.CopyFS(dir, os.DirFS("testdata/run-v1")), os.Remove(filepath.Join(dir, "summary.json"))); err != nil {
		t.Fatal(err)
	}
	var said string
	must(engine.Train(t.Context(), cfg, dir, engine.Monitor{Info: func(line string) { said += line }}))
	if !strings.Contains(said, "the run was saved on the CPU") {
		t.Errorf("it said %q", said)
	}
}

func TestABatchOnAChosenBackendIsSavedByItsFirstReport(t *testing.T) {
	jobs := []engine.Job{autoJob(t)}
	if _, err := engine.TrainBatchOn(t.Context(), "auto", jobs, engine.Monitor{}); !errors.Is(err, engine.ErrInvalid) {
		t.Errorf("auto is no choice, yet got %v", err)
	}
	must(engine.TrainBatchOn(t.Context(), "cpu", jobs, engine.Monitor{Progress: func(engine.Progress) {
		if run, err := engine.Open(jobs[0].Dir); err != nil || run.Config.Backend != "auto" {
			t.Errorf("the run is %+v (%v)", run, err)
		}
	}}))
}

func TestCUDAIsKeptByABatchAndByEvaluate(t *testing.T) {
	testbackends.CUDA(t)
	fresh, ended := autoJob(t), autoJob(t)
	must(engine.TrainBatchOn(t.Context(), "cuda", []engine.Job{ended}, engine.Monitor{}))
	run := must(engine.TrainBatch(t.Context(), []engine.Job{fresh, ended}, engine.Monitor{}))[0]
	var said string
	played := must(must(run.Policy(1)).Evaluate(t.Context(), run.Config, engine.EvalOptions{}, engine.Monitor{Info: func(line string) { said = line }}))
	if run.Summary.Backend != "cuda" || !strings.Contains(said, "auto chose cuda") || played.Returns[0] != *run.Summary.Seeds[0].EvalReturn {
		t.Errorf("the run has %+v, and its evaluation said %q and gave %v", run.Summary, said, played.Returns)
	}
}
