package engine_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rltrain/rltrain/engine"
	"github.com/rltrain/rltrain/engine/config"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func tiny() *config.Config {
	return must(engine.LoadConfig([]byte(`
		preset = "sb3"
		backend = "cpu"
		steps = 64
		seeds = 2
		network.hidden = [4]
		ppo.n_steps = 32`)))
}

func TestAConfigBuiltInGoIsChecked(t *testing.T) {
	edited := tiny()
	edited.PPO.Gamma = 2
	for mention, cfg := range map[string]*config.Config{"ppo.gamma": edited, "preset": {}, "env.id": {Preset: "sb3", Algorithm: "ppo"}} {
		dir := filepath.Join(t.TempDir(), "run")
		if _, err := engine.Train(t.Context(), cfg, dir, engine.Monitor{}); !errors.Is(err, engine.ErrInvalid) || !strings.Contains(err.Error(), mention) {
			t.Errorf("got %v, want ErrInvalid with %q", err, mention)
		}
		if _, err := os.Stat(dir); !errors.Is(err, os.ErrNotExist) {
			t.Errorf("a refused run left its folder (%v)", err)
		}
	}
	if _, err := engine.Train(t.Context(), tiny(), "", engine.Monitor{}); !errors.Is(err, engine.ErrInvalid) {
		t.Errorf("without a folder got %v, want ErrInvalid", err)
	}
}

func TestProgressRunsFromStartToEnd(t *testing.T) {
	var reports []engine.Progress
	must(engine.Train(t.Context(), tiny(), t.TempDir(), engine.Monitor{Progress: func(p engine.Progress) { reports = append(reports, p) }}))
	first, last := reports[0], reports[len(reports)-1]
	if first.Steps != 0 || first.TotalSteps != 128 || last.Steps != 128 || !(last.Return > 0) {
		t.Errorf("progress went from %+v to %+v", first, last)
	}
}

func TestARunCancelledBeforeItsFirstSaveCanBeContinued(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	dir := t.TempDir()
	run, err := engine.Train(ctx, tiny(), dir, engine.Monitor{})
	if !errors.Is(err, context.Canceled) || run.Summary.Status != "interrupted" {
		t.Fatalf("got %+v and %v, want an interrupted run", run, err)
	}
	run = must(engine.Open(dir))
	if _, err := run.Policy(1); err == nil || !strings.Contains(err.Error(), "no policy.safetensors yet") {
		t.Errorf("reading a policy gave %v", err)
	}
	if run = must(engine.Train(t.Context(), run.Config, dir, engine.Monitor{})); run.Summary.Status != "finished" {
		t.Errorf("the run is %s", run.Summary.Status)
	}
}
