package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/rltrain/rltrain/engine"
)

const stacked = `
preset = "sb3"
backend = "cpu"
threads = 1
steps = %d
network.hidden = [8]
ppo.n_steps = 64
ppo.n_epochs = 2
ppo.learning_rate = 1e-3
eval.episodes = 0
regulator = [
	{kind = "plateau", patience = 3},
	{kind = "meta-trust", window = 3},
	{kind = "elastic"},
	{kind = "kl-adaptive", factor = 1.1},
]
`

type line struct {
	Rate       float64 `json:"learning_rate"`
	ValueLoss  float64 `json:"value_loss"`
	Plateau    float64 `json:"plateau/lr_scale"`
	MetaTrust  float64 `json:"meta-trust/lr_scale"`
	Elastic    float64 `json:"elastic/lr_scale"`
	KLAdaptive float64 `json:"kl-adaptive/lr_scale"`
}

// train takes one run to each number of iterations in turn, and returns its metrics.
func train(t *testing.T, iterations ...int) (lines []line) {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "run")
	for _, n := range iterations {
		cfg, err := engine.LoadConfig(fmt.Appendf(nil, stacked, 64*n))
		if err != nil {
			t.Fatal(err)
		}
		if _, err := engine.Train(t.Context(), cfg, dir, engine.Monitor{}); err != nil {
			t.Fatal(err)
		}
	}
	data, err := os.ReadFile(filepath.Join(dir, "metrics.jsonl"))
	if err != nil {
		t.Fatal(err)
	}
	for text := range bytes.Lines(data) {
		var l line
		if err := json.Unmarshal(text, &l); err != nil {
			t.Fatal(err)
		}
		lines = append(lines, l)
	}
	return lines
}

func TestItStacksWithTheBuiltInKindsAndSurvivesAResume(t *testing.T) {
	unbroken := train(t, 24)
	if len(unbroken) != 24 {
		t.Fatalf("got %d lines of metrics, want 24", len(unbroken))
	}
	for i, l := range unbroken {
		if ratio := l.Rate / (1e-3 * l.Plateau * l.MetaTrust * l.Elastic * l.KLAdaptive); !(ratio > 0.99999 && ratio < 1.00001) {
			t.Errorf("iteration %d: the rate is not the product of the scales: %+v", i, l)
		}
	}
	if last := unbroken[23].Plateau; last >= 1 {
		t.Errorf("plateau never acted: its scale ends at %v", last)
	}
	if resumed := train(t, 5, 13, 24); !slices.Equal(resumed, unbroken) {
		t.Errorf("resumed:\n%v\nunbroken:\n%v", resumed, unbroken)
	}
}
