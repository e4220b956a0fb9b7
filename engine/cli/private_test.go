package cli_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rltrain/rltrain/engine/internal/lab/results"
	"github.com/rltrain/rltrain/envs"
)

// withVault adds dice that take options which are not for others' eyes.
const withVault = "TEST_VAULT=1"

type vault struct {
	APIKey   string `toml:"api_key"`
	Customer string `toml:"customer"`
	Prices   string `toml:"prices"`
	Mode     string `toml:"mode"`
	Pin      int    `toml:"pin"`
}

func init() {
	if isSet(withVault) {
		envs.Register(envs.Definition[vault]{ID: "Vault-v0", MaxEpisodeSteps: 5, New: func(vault) (envs.Env, error) { return &dice{Sides: 6}, nil }})
	}
}

func TestReportsAndExportsHoldNothingPrivate(t *testing.T) {
	const marker, pin = "planted", "918273645"
	home := filepath.Join(t.TempDir(), marker)
	origin, tuned, study := filepath.Join(home, "origin"), filepath.Join(home, "tuned"), filepath.Join(home, "study")
	train := with(withVault, strings.Fields(`--env Vault-v0 --preset sb3 --steps 64 --set ppo.n_steps=64 --set eval.episodes=2
		--set env.options.api_key=planted-a --set env.options.customer=planted-b --set env.options.prices=~/planted --set env.options.pin=`+pin)...)
	succeed(t, append(train, "--out", origin)...)
	succeed(t, append(train, "--out", tuned, "--init-from", origin)...)
	succeed(t, "report", tuned)
	succeed(t, "export", tuned, "--onnx", filepath.Join(home, "a.onnx"), "--safetensors", filepath.Join(home, "a.safetensors"))
	file := write(t, filepath.Join(home, "study.toml"), fmt.Sprintf(`seeds = 2
description = 'On C:\planted\prices.csv'
[base]
preset = "sb3"
steps = 64
init_from = %q
ppo.n_steps = 64
eval.episodes = 2
env = { id = "Vault-v0", options = { pin = %s, prices = 'C:\planted\prices.csv' } }
[grid]
"env.options.api_key" = ["planted-1", "planted-2"]
"env.options.customer" = ["planted-b"]
"env.options.mode" = ["easy", "https://ann:planted@example.org"]
[[arm]]
name = "with %[2]s"
`, origin, pin))
	printed := succeed(t, withVault, "study", file, "--out", study, "--json")

	sent := map[string][]byte{"--json": printed}
	for _, pattern := range []string{"a.*", "*/report.*", "*/results.*", "*/curves.csv", "*/figures/*", "study/runs/*/*/report.html"} {
		paths, err := filepath.Glob(filepath.Join(home, pattern))
		check(t, err)
		for _, path := range paths {
			sent[path[len(home):]] = read(t, path)
		}
	}
	if len(sent) < 25 {
		t.Fatalf("only %d files were searched", len(sent))
	}
	for name, content := range sent {
		if text := name + string(content); strings.Contains(text, marker) || strings.Contains(text, pin) {
			t.Errorf("%s gives something away", name)
		}
	}
	cells := map[string]bool{}
	for _, arm := range decode[results.Study](t, printed).Arms {
		cells[results.CellID(arm.Cell)] = true
	}
	equal(t, "the cells that are told apart", len(cells), 4)
	if page := string(read(t, study, "report.html")); !strings.Contains(page, "env.options.mode = easy") || !strings.Contains(page, "api_key = &lt;withheld-") {
		t.Error("the page hides an option in which the arms differ, or that something is withheld")
	}
}
