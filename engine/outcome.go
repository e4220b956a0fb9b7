package engine

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/learn"
	"github.com/rltrain/rltrain/engine/internal/learn/metric"
	"github.com/rltrain/rltrain/engine/internal/settings"
)

// Evaluation is how a policy played.
type Evaluation struct {
	Returns     []float64 // of each episode, before any env.corruption; the environment's own score where it keeps one
	SuccessRate *float64  // nil if the task has no goal, and no episode reported is_success
	// Metrics holds every metric that an episode reported, by its name as eval.metric takes it.
	Metrics map[string]Estimate
}

// Estimate is a metric's value, and how far other episodes might move it.
type Estimate struct {
	Value float64
	// Interval is the 95% confidence interval, or nil if only one episode has the metric. It has no width if all agree,
	// which does not show that others would.
	Interval *[2]float64
	// Episodes is how many have it.
	Episodes int
}

// Value is that of the metric of a name, or NaN if there is none.
func (e Evaluation) Value(name string) float64 {
	if estimate, has := e.Metrics[name]; has {
		return estimate.Value
	}
	return math.NaN()
}

// Outcome is one of several evaluations, of which some may come to nothing.
type Outcome struct {
	// Evaluation is empty if an episode failed or did not end, or its return was not finite.
	Evaluation
	// Problem, unless it is empty, says in words why it cannot be judged with the others.
	Problem string
}

func outcomeOf(cfg *config.Config, played learn.Evaluation) Outcome {
	if played.Problem != "" {
		return Outcome{Problem: played.Problem}
	}
	if i := slices.IndexFunc(played.Returns, func(value float64) bool { return !isFinite(value) }); i >= 0 {
		return Outcome{Problem: fmt.Sprintf("the return of episode %d (counting from 0) in %s was not finite", i, cfg.Env.ID)}
	}
	if played.Cut > 0 {
		return Outcome{Problem: learn.CutNote(cfg.Env.ID, played.Cut)}
	}
	o := Outcome{Evaluation: Evaluation{Returns: played.Returns, SuccessRate: finiteOrNil(played.SuccessRate), Metrics: map[string]Estimate{}}}
	for name, sample := range played.Samples {
		if value := sample.Mean(); isFinite(value) {
			o.Metrics[name] = Estimate{Value: value, Interval: sample.Interval(name), Episodes: len(sample)}
		}
	}
	if math.IsNaN(o.Value(cfg.Eval.Metric)) {
		o.Problem = "no episode reported " + cfg.Eval.Metric
	}
	return o
}

// checkJudged is an error unless some outcome has cfg's metric.
func checkJudged(cfg *config.Config, outcomes []Outcome) error {
	reported := map[string]Estimate{}
	for _, o := range outcomes {
		if _, has := o.Metrics[cfg.Eval.Metric]; has {
			return nil
		}
		maps.Copy(reported, o.Metrics)
	}
	if len(reported) == 0 {
		return learn.NoReturn(outcomes[0].Problem)
	}
	delete(reported, metric.Return)
	return invalidf("eval.metric: no episode reported %s; %s; to judge by another, set eval.metric",
		settings.Printable(cfg.Eval.Metric), settings.OtherMetrics(cfg.Eval.Metric, slices.Sorted(maps.Keys(reported))))
}
