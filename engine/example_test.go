package engine_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/rltrain/rltrain/engine"
)

// Train two seeds of CartPole with a regulator, then play and export one of the policies.
func Example() {
	dir, err := os.MkdirTemp("", "rltrain")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()

	cfg, err := engine.LoadConfig([]byte(`
		backend = "cpu"
		steps = 8192
		env = { id = "CartPole-v1", n_envs = 8 }
		network.hidden = [16]
		ppo = { n_steps = 64, batch_size = 128, n_epochs = 4 }
		regulator = [{ kind = "meta-trust" }]`))
	if err != nil {
		log.Panic(err)
	}
	cfg.Seeds = 2

	ctx := context.Background()
	run, err := engine.Train(ctx, cfg, dir, engine.Monitor{})
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(run.Summary.Status, "after", run.Summary.TotalSteps, "steps")

	policy, err := run.Policy(2)
	if err != nil {
		log.Panic(err)
	}
	cfg.Eval.Episodes = 5
	played, err := policy.Evaluate(ctx, cfg, engine.EvalOptions{}, engine.Monitor{})
	if err != nil {
		log.Panic(err)
	}
	fmt.Println("played", len(played.Returns), "episodes")

	if err := policy.WriteSafetensors(filepath.Join(dir, "seed-2.safetensors")); err != nil {
		log.Panic(err)
	}
	// Output:
	// finished after 16384 steps
	// played 5 episodes
}
