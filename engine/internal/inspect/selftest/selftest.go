// Package selftest checks that a backend computes correctly on this machine, by training on it for a moment.
package selftest

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/backend/cpu"
	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/learn"
	"github.com/rltrain/rltrain/engine/internal/settings"
	"github.com/rltrain/rltrain/kernels"
)

const workload = `
preset = "sb3"
steps = 8192
env = { id = "CartPole-v1", n_envs = 16 }
network.hidden = [32, 32]
ppo = { n_steps = 32, batch_size = 128, n_epochs = 4, learning_rate = 3e-3, gamma = 0.98, gae_lambda = 0.8 }
eval.episodes = 0
`

const (
	// leastReturn is far above the 22 that random actions earn.
	leastReturn = 40
	// tolerance bounds the relative difference in the first update, after which rounding sends backends apart.
	tolerance = 1e-3
)

// compared has the words for those keys of the log that must agree.
var compared = map[string]string{"value_loss": "value loss", "entropy": "entropy", "grad_norm": "gradient norm"}

// Run trains CartPole on the backend. Its first update must agree with portable Go's, and it must learn. The environment,
// the sampling and the losses are traced, so this also holds the backend's compiled code to the interpreter.
func Run(ctx context.Context, b backend.Backend) error {
	cfg, err := settings.Resolve(settings.Sources{File: &settings.File{Name: "self-test", Data: []byte(workload)}})
	if err != nil {
		return err
	}
	want, _, err := train(ctx, cpu.New(kernels.Portable, 1), &cfg, 1)
	if err != nil {
		return err
	}
	first, last, err := train(ctx, b, &cfg, math.MaxInt)
	if err != nil {
		return err
	}
	for _, column := range learn.Of(&cfg).Results.Columns {
		got, want := first.Figures[column.Figure], want.Figures[column.Figure]
		if name := compared[column.Key]; name != "" && !(math.Abs(got-want) <= tolerance*math.Abs(want)) {
			return fmt.Errorf("the first update's %s is %g, and portable Go's is %g", name, got, want)
		}
	}
	if !(last.EpisodeReturn >= leastReturn) {
		return fmt.Errorf("CartPole's return reached only %.1f, and should pass %d", last.EpisodeReturn, leastReturn)
	}
	return nil
}

// train takes the workload through at most the given number of iterations.
func train(ctx context.Context, b backend.Backend, cfg *config.Config, iterations int) (first, last learn.Metrics, err error) {
	learner, err := learn.Of(cfg).Training.New(b, cfg)
	if err != nil {
		return first, last, err
	}
	defer func() { err = errors.Join(err, learner.Close()) }()
	if err := learner.Init(ctx); err != nil {
		return first, last, err
	}
	for i := 0; i < iterations && !learner.Done(); i++ {
		metrics, err := learner.Iterate(ctx)
		if err != nil {
			return first, last, err
		}
		if len(metrics) == 0 {
			return first, last, errors.New(learner.Results()[0].Fault)
		}
		if last = metrics[0]; i == 0 {
			first = last
		}
	}
	return first, last, nil
}
