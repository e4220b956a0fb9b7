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

func TestAProgramSetsItsLearnersTable(t *testing.T) {
	const tiny = "\nbackend = 'cpu'\nsteps = 16\nnetwork.hidden = [4]\neval.episodes = 0\nenv.id = 'Pendulum-v1'\n"
	load := func(text string) config.Config { return *must(engine.LoadConfig([]byte(text + tiny))) }
	cfg := load("algorithm = 'sac'")
	cfg.SAC.IterationSteps, cfg.SAC.LearningStarts, cfg.SAC.BatchSize, cfg.SAC.EntCoef = 16, 4, 4, new(0.25)
	run, err := engine.Train(t.Context(), &cfg, t.TempDir(), engine.Monitor{})
	if err != nil {
		t.Fatal(err)
	}
	if log, err := os.ReadFile(filepath.Join(run.Dir, "metrics.jsonl")); !strings.Contains(string(log), `"ent_coef":0.25,`) {
		t.Errorf("the log is %s: %v", log, err)
	}

	foreign, invalid, switched := cfg, cfg, load("preset = 'sb3'")
	foreign.TD3.PolicyDelay, invalid.SAC.BatchSize, switched.Algorithm = 3, 0, "sac"
	for key, cfg := range map[string]config.Config{"td3.policy_delay": foreign, "sac.batch_size": invalid, "algorithm": switched} {
		if _, err := engine.Train(t.Context(), &cfg, t.TempDir(), engine.Monitor{}); !errors.Is(err, engine.ErrInvalid) || !strings.HasPrefix(err.Error(), key) {
			t.Errorf("%s: the error is %v", key, err)
		}
	}
}
