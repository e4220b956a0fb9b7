package engine

import (
	"context"
	"errors"

	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/hardware"
	"github.com/rltrain/rltrain/engine/internal/learn"
)

// EvalOptions says how a policy is played. The zero value plays it as training's evaluations do.
type EvalOptions struct {
	// Stochastic samples actions instead of taking the likeliest.
	Stochastic bool
	// GIF, unless it is empty, is a file to draw the first episode in. The environment must have a picture.
	GIF string
	// Trajectory, unless it is empty, is a CSV file to write every step in.
	Trajectory string
	// Plot, unless it is empty, is an SVG or PDF file to chart the first episode in, or else a grid.
	Plot string
}

// Evaluate plays cfg.Eval.Episodes episodes of cfg.EvalEnv() on cfg's backend. For "auto" that is the one that trained
// the run, or the CPU where no GPU is usable. With the run's own config and no options, it repeats the run's own
// evaluation. It imports any Python module that cfg names, so look at the ID of a run from elsewhere before you pass on
// its config. An episode that does not end is an error, which names env.max_episode_steps, and so is an eval.metric that
// no episode reported.
func (p *Policy) Evaluate(ctx context.Context, cfg *config.Config, options EvalOptions, monitor Monitor) (Evaluation, error) {
	cfg, err := p.run.playable(ctx, cfg, options.Stochastic)
	if err != nil {
		return Evaluation{}, err
	}
	recording, err := p.newRecording(cfg, options)
	if err != nil {
		return Evaluation{}, err
	}
	var outcome Outcome
	played, err := p.run.play(ctx, []learn.Play{p.playIn(cfg)}, options.Stochastic, recording.watch, monitor)
	if err == nil {
		outcome = outcomeOf(cfg, played[0])
		err = checkJudged(cfg, []Outcome{outcome})
	}
	if err := recording.finish(ctx, err, monitor.filled()); err != nil {
		return Evaluation{}, err
	}
	return outcome.Evaluation, nil
}

// CheckEvaluation refuses what Evaluate would refuse before it plays, or EvaluateGrid if there are axes. It answers for
// every seed of the run, so a program can ask before it spends time on choosing one.
func (p *Policy) CheckEvaluation(ctx context.Context, cfg *config.Config, axes []Axis, options EvalOptions) (err error) {
	if len(axes) > 0 {
		_, err = p.prepareGrid(ctx, cfg, axes, options)
	} else if cfg, err = p.run.playable(ctx, cfg, options.Stochastic); err == nil {
		_, err = p.newRecording(cfg, options)
	}
	return err
}

func (p *Policy) playIn(cfg *config.Config) learn.Play {
	return learn.Play{Config: cfg, Arrays: p.arrays, EpisodeSeed: cfg.Eval.EpisodeSeed(p.seed)}
}

// play takes plays of the run's policies, whose configs are playable and name one backend.
func (r *Run) play(ctx context.Context, plays []learn.Play, stochastic bool, watch learn.Watch, monitor Monitor) ([]learn.Evaluation, error) {
	cfg, observer := plays[0].Config, &monitorObserver{monitor: monitor.filled()}
	defer observer.end()
	ctx = learn.Observed(ctx, observer)
	algorithm := learn.Of(cfg)
	if !algorithm.Training.UsesBackend() {
		played, err := algorithm.Policy.Evaluate(ctx, nil, plays, stochastic, watch)
		return played, classify(err)
	}
	// The backend that trained repeats the summary's figure exactly.
	b, description, err := hardware.Open(cfg.Backend, cfg.Threads, hardware.Keep("the run was", r.Summary.Backend), observer.monitor.Info)
	if err != nil {
		return nil, classify(err)
	}
	observer.monitor.Info(description)
	played, err := algorithm.Policy.Evaluate(ctx, b, plays, stochastic, watch)
	return played, classify(errors.Join(err, b.Close()))
}
