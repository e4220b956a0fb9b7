package engine

import (
	"context"
	"errors"
	"fmt"

	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/inspect/plot"
	"github.com/rltrain/rltrain/engine/internal/learn"
	"github.com/rltrain/rltrain/engine/internal/settings"
	"github.com/rltrain/rltrain/envs/catalog"
	"github.com/rltrain/rltrain/envs/gym"
)

// Axis is something of the environment that a grid varies.
type Axis struct {
	// Key is an option's name, bare or under env.options or eval.options, or else env.max_episode_steps.
	Key string
	// Values are each TOML, such as "9.81" or "[1, 2]", or else plain text.
	Values []string
}

// GridPoint is how a policy played under one combination of a grid's values.
type GridPoint struct {
	Values []any // one for each axis: a bool, int64, float64, string, []any or map[string]any
	Outcome
}

// EvaluateGrid is Evaluate under every combination of the axes' values, the last axis changing fastest. All play the same
// episodes, and all are checked before any is played. It is an error if no point has cfg's metric. Of the files in options,
// it takes only Plot.
func (p *Policy) EvaluateGrid(ctx context.Context, cfg *config.Config, axes []Axis, options EvalOptions, monitor Monitor) ([]GridPoint, error) {
	monitor = monitor.filled()
	monitor.Phase("checking the grid", "")
	points, err := p.prepareGrid(ctx, cfg, axes, options)
	if monitor.Phase("", ""); err != nil {
		return nil, err
	}
	plays := make([]learn.Play, len(points))
	for i := range points {
		plays[i] = p.playIn(&points[i].Config)
	}
	ctx, stop := gym.KeepWorkers(ctx)
	defer stop()
	played, err := p.run.play(ctx, plays, options.Stochastic, learn.Watch{}, monitor)
	if failed, ok := errors.AsType[*learn.PlayError](err); ok {
		return nil, fmt.Errorf("grid point %s: %w", points[failed.Index].Name, err)
	} else if err != nil {
		return nil, err
	}
	cfg = plays[0].Config
	grid, outcomes := make([]GridPoint, len(points)), make([]Outcome, len(points))
	figure := plot.Grid{Metric: cfg.Eval.Metric, Minimize: cfg.Eval.Minimize}
	for i, point := range points {
		outcomes[i] = outcomeOf(cfg, played[i])
		grid[i] = GridPoint{Values: point.Values, Outcome: outcomes[i]}
		figure.Points = append(figure.Points,
			plot.Point{Values: point.Values, Mean: outcomes[i].Value(figure.Metric), Interval: outcomes[i].Metrics[figure.Metric].Interval})
	}
	if err := checkJudged(cfg, outcomes); err != nil {
		return nil, err
	}
	if options.Plot == "" {
		return grid, nil
	}
	for _, axis := range axes {
		figure.Keys = append(figure.Keys, axis.Key)
	}
	return grid, figure.Write(options.Plot)
}

func (p *Policy) prepareGrid(ctx context.Context, cfg *config.Config, axes []Axis, options EvalOptions) ([]settings.Point, error) {
	if options.GIF != "" || options.Trajectory != "" {
		return nil, invalidf("a grid has no one episode to draw as a GIF, and no trajectory: evaluate one of its points for that")
	}
	if options.Plot != "" {
		if err := checkPlotFile(p.run.Dir, options.Plot); err != nil {
			return nil, err
		}
	}
	cfg, err := p.run.playable(ctx, cfg, options.Stochastic)
	if err != nil {
		return nil, err
	}
	varied := make([]settings.Axis, len(axes))
	for i, axis := range axes {
		varied[i] = settings.Axis(axis)
	}
	ctx, stop := gym.KeepWorkers(ctx)
	defer stop()
	points, err := settings.Grid(cfg, varied, catalog.Asker(ctx))
	return points, classify(err)
}
