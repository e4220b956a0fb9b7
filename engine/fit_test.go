package engine_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rltrain/rltrain/engine"
	"github.com/rltrain/rltrain/engine/config"
)

func TestAPolicyIsRefusedUnderOtherNetworks(t *testing.T) {
	run, policy := trainedPolicy(t, briefPPO)
	for key, change := range map[string]func(*config.Config){
		"network.layer_norm":    func(c *config.Config) { c.Network.LayerNorm = true },
		"env.frame_stack":       func(c *config.Config) { c.Env.FrameStack = 2 },
		"network.critic_hidden": func(c *config.Config) { c.Network.CriticHidden = []int{} },
	} {
		cfg := *run.Config
		cfg.Eval.Episodes = 1
		change(&cfg)
		_, err := policy.Evaluate(t.Context(), &cfg, engine.EvalOptions{}, engine.Monitor{})
		wantInvalid(t, err, key+": the policy was trained with")
		if cfg.InitFrom = run.Dir; key != "network.critic_hidden" {
			_, err = engine.Train(t.Context(), &cfg, t.TempDir(), engine.Monitor{})
			wantInvalid(t, err, "init_from: "+key)
		}
	}
}

// Without its normalisations, the other tensors of such a policy would still fit.
func TestAnEditedConfigCannotChangeAPolicysLayers(t *testing.T) {
	for was, edited := range map[string]string{"true": "false", "false": "true"} {
		run, _ := trainedPolicy(t, briefPPO+"network.layer_norm = "+was)
		path := filepath.Join(run.Dir, "config.toml")
		text := strings.Replace(string(must(os.ReadFile(path))), "layer_norm = "+was, "layer_norm = "+edited, 1)
		if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
		_, err := must(engine.Open(run.Dir)).Policy(1)
		wantInvalid(t, err, "was trained with layer_norm = "+was)
	}
}
