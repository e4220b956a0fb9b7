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

// Choose the best of four seeds on common episodes, and score it on fresh ones under two gravities.
func ExamplePolicies_Rank() {
	dir, err := os.MkdirTemp("", "rltrain")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	cfg, err := engine.LoadConfig([]byte(`
		preset = "sb3"
		backend = "cpu"
		seeds = 4
		steps = 64
		env = { id = "Pendulum-v1", max_episode_steps = 20 }
		ppo.n_steps = 64`))
	if err != nil {
		log.Panic(err)
	}
	ctx := context.Background()
	run, err := engine.Train(ctx, cfg, dir, engine.Monitor{})
	if err != nil {
		log.Panic(err)
	}

	policies, err := run.Policies()
	if err != nil {
		log.Panic(err)
	}
	cfg.Eval.Episodes = run.ChoiceEpisodes()
	ranking, err := policies.Rank(ctx, cfg, false, engine.Monitor{})
	if err != nil {
		log.Panic(err)
	}
	best, err := policies.Of(ranking.Standings[0].Seed)
	if err != nil {
		log.Panic(err)
	}
	cfg.Eval.Seed = new(run.FreshSeed(cfg))
	grid, err := best.EvaluateGrid(ctx, cfg, []engine.Axis{{Key: "g", Values: []string{"5", "9.81"}}}, engine.EvalOptions{}, engine.Monitor{})
	if err != nil {
		log.Panic(err)
	}
	for _, point := range grid {
		fmt.Println("g =", point.Values[0], "has a return over", point.Metrics["return"].Episodes, "episodes")
	}
	// Output:
	// g = 5 has a return over 100 episodes
	// g = 9.81 has a return over 100 episodes
}

// Balance a pole with a stored policy. The environment's own code may be anywhere, or a real machine.
func ExampleActor() {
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
		ppo = { n_steps = 64, batch_size = 128, n_epochs = 4, learning_rate = 0.01 }`))
	if err != nil {
		log.Panic(err)
	}
	if _, err := engine.Train(context.Background(), cfg, dir, engine.Monitor{}); err != nil {
		log.Panic(err)
	}

	run, err := engine.Open(dir)
	if err != nil {
		log.Panic(err)
	}
	policy, err := run.Policy(run.Config.Seed)
	if err != nil {
		log.Panic(err)
	}
	actor, err := policy.NewActor()
	if err != nil {
		log.Panic(err)
	}
	action := make([]float32, actor.Sizes().Action)
	fallingLeft, fallingRight := []float32{0, 0, -0.1, -1}, []float32{0, 0, 0.1, 1}
	for _, observation := range [][]float32{fallingLeft, fallingRight} {
		err := actor.Act(observation, action)
		fmt.Println(action, err)
	}
	err = actor.ActMasked(fallingRight, []bool{true, false}, action)
	fmt.Println(action, err)
	// Output:
	// [0] <nil>
	// [1] <nil>
	// [0] <nil>
}

// Train two runs that differ only in a number as one batch, and follow their progress.
func ExampleTrainBatch() {
	dir, err := os.MkdirTemp("", "rltrain")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()

	var jobs []engine.Job
	for _, rate := range []float64{1e-3, 1e-4} {
		cfg, err := engine.LoadConfig([]byte("preset = 'sb3'\nbackend = 'cpu'\nsteps = 256\nppo.n_steps = 128"))
		if err != nil {
			log.Panic(err)
		}
		cfg.PPO.LearningRate = rate
		jobs = append(jobs, engine.Job{Config: cfg, Dir: filepath.Join(dir, fmt.Sprint(rate))})
	}
	var last engine.Progress
	runs, err := engine.TrainBatch(context.Background(), jobs, engine.Monitor{Progress: func(p engine.Progress) { last = p }})
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(last.Steps, "of", last.TotalSteps, "steps")
	for _, run := range runs {
		fmt.Println(run.Config.PPO.LearningRate, run.Summary.Status)
	}
	// Output:
	// 512 of 512 steps
	// 0.001 finished
	// 0.0001 finished
}
