package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/hardware"
	"github.com/rltrain/rltrain/engine/internal/learning"
	"github.com/rltrain/rltrain/engine/internal/ppo"
	"github.com/rltrain/rltrain/engine/internal/settings"
	"github.com/rltrain/rltrain/engine/internal/tabular"
	"github.com/rltrain/rltrain/envs/catalog"
	"github.com/rltrain/rltrain/envs/task"
)

// Policy is one seed's trained networks, with the observation statistics that they expect, or its table.
type Policy struct {
	run    *Run
	seed   int64
	arrays []backend.Array
}

// EvalOptions says how a policy is played. The zero value plays it as training's evaluations do.
type EvalOptions struct {
	// Stochastic samples actions instead of taking the likeliest.
	Stochastic bool
	// GIF, unless it is empty, is a file to draw the first episode in. The environment must be a built-in one.
	GIF string
	// Trajectory, unless it is empty, is a CSV file to write every step in.
	Trajectory string
	// Plot, unless it is empty, is an SVG or PDF file to chart the first episode in.
	Plot string
}

// Evaluation is how a policy played.
type Evaluation struct {
	Returns     []float64 // of each episode, before any env.corruption; the environment's own score where it keeps one
	SuccessRate *float64  // nil if the task has no goal, and no episode reported is_success
}

// Evaluate plays cfg.Eval.Episodes episodes of cfg.EvalEnv() on cfg's backend. For "auto" that is the one that trained
// the run, or the CPU where no GPU is usable. With the run's own config and no options, it repeats the run's own
// evaluation. It imports any Python module that cfg names, so look at the ID of a run from elsewhere before you pass on
// its config. An episode that does not end is an error, which names env.max_episode_steps.
func (p *Policy) Evaluate(ctx context.Context, cfg *config.Config, options EvalOptions, monitor Monitor) (Evaluation, error) {
	wanted := *cfg
	wanted.Regulators = slices.DeleteFunc(slices.Clone(cfg.Regulators), settings.IsForeign) // playing needs none
	valid, err := settings.Validate(wanted, catalog.Asker(ctx))
	if err == nil {
		err = p.checkPlayable(&valid)
	}
	if err != nil {
		return Evaluation{}, classify(err)
	}
	recording, err := p.newRecording(&valid, options)
	if err != nil {
		return Evaluation{}, err
	}
	observer := &narrator{monitor: monitor.filled()}
	played, err := p.play(learning.Observed(ctx, observer), &valid, options, recording.watch, monitor.filled())
	if observer.end(); err != nil {
		return Evaluation{}, classify(err)
	}
	if i := slices.IndexFunc(played.Returns, func(value float64) bool { return !isFinite(value) }); i >= 0 {
		return Evaluation{}, learning.NoReturn(fmt.Sprintf("the return of episode %d in %s was not finite", i+1, valid.Env.ID))
	}
	if played.Cut > 0 {
		return Evaluation{}, learning.NoReturn(learning.CutNote(valid.Env.ID, played.Cut))
	}
	if err := recording.write(ctx, monitor.filled()); err != nil {
		return Evaluation{}, err
	}
	return Evaluation{Returns: played.Returns, SuccessRate: finiteOrNil(played.SuccessRate)}, nil
}

func (p *Policy) play(ctx context.Context, cfg *config.Config, options EvalOptions, watch learning.Watch, monitor Monitor) (learning.Evaluation, error) {
	if cfg.Tabular() && options.Stochastic {
		return learning.Evaluation{}, invalidf("a table of q-learning has no distribution to sample actions from")
	}
	plays := []learning.Play{{Config: cfg, Arrays: p.arrays, EpisodeSeed: cfg.Eval.EpisodeSeed(p.seed)}}
	if cfg.Tabular() {
		return onlyPlay(tabular.Evaluate(ctx, plays, watch))
	}
	// The backend that trained repeats the summary's figure exactly.
	b, description, err := hardware.Open(cfg.Backend, cfg.Threads, hardware.Keep("the run was", p.run.Summary.Backend), monitor.Info)
	if err != nil {
		return learning.Evaluation{}, err
	}
	monitor.Info(description)
	played, err := onlyPlay(ppo.Evaluate(ctx, b, plays, options.Stochastic, watch))
	return played, errors.Join(err, b.Close())
}

func onlyPlay(played []learning.Evaluation, err error) (learning.Evaluation, error) {
	if err != nil {
		return learning.Evaluation{}, err
	}
	return played[0], nil
}

func (p *Policy) checkPlayable(cfg *config.Config) error {
	if cfg.Eval.Episodes == 0 {
		return invalidf("eval.episodes: an evaluation needs at least one episode")
	}
	if noise, own := cfg.Env.Corruption, p.run.Config.Env.Corruption; noise != nil && (own == nil || *noise != *own) {
		return invalidf("env.corruption: has no effect on an evaluation, which counts the rewards before it")
	}
	return checkFits(p.run.Config, cfg)
}

// taskOf takes a valid config.
func taskOf(cfg *config.Config) *task.Task {
	env, _ := catalog.Task(cfg.Env.ID, cfg.Env.Options, cfg.Env.Spaces)
	return env
}
