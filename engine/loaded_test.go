package engine_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rltrain/rltrain/engine"
	"github.com/rltrain/rltrain/engine/config"
)

func TestALoadedConfigDoesNotTrainWithAnotherPresetsValues(t *testing.T) {
	for key, change := range map[string]func(*config.Config){
		"preset": func(c *config.Config) { c.Preset = "sb3" },
		"env.id": func(c *config.Config) { c.Env.ID = "Pendulum-v1" },
	} {
		cfg, dir := must(engine.LoadConfig([]byte("steps = 1"))), filepath.Join(t.TempDir(), "run")
		change(cfg)
		_, err := engine.Train(t.Context(), cfg, dir, engine.Monitor{})
		if _, noFolder := os.Stat(dir); !errors.Is(err, engine.ErrInvalid) || !strings.Contains(err.Error(), key+": was changed") || noFolder == nil {
			t.Errorf("%s: got %v, and for the folder %v", key, err, noFolder)
		}
	}
}

func TestAnEvaluationRefusesCorruptionOfItsOwn(t *testing.T) {
	run := must(engine.Open("testdata/run-v1"))
	cfg := *run.Config
	cfg.Env.Corruption = &config.Corruption{Kind: "flip", Probability: 1, FinalProbability: 1, Window: [2]float64{0, 1}}
	_, err := must(run.Policy(cfg.Seed)).Evaluate(t.Context(), &cfg, engine.EvalOptions{}, engine.Monitor{})
	if !errors.Is(err, engine.ErrInvalid) || !strings.Contains(err.Error(), "env.corruption") {
		t.Errorf("got %v", err)
	}
}
