package cli

import (
	"github.com/rltrain/rltrain/engine"
	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/learn/metric"
)

// terms are what an evaluation went by.
type terms struct {
	Metric   string `json:"metric"`
	Minimize bool   `json:"minimize"`
	Episodes int    `json:"episodes"`
	EvalSeed int64  `json:"eval_seed"`
}

func termsOf(cfg *config.Config, evalSeed int64) terms {
	return terms{cfg.Eval.Metric, cfg.Eval.Minimize, cfg.Eval.Episodes, evalSeed}
}

// pickResult is whose policy a command took.
type pickResult struct {
	Seed   int64         `json:"seed"`
	Choice *choiceResult `json:"choice,omitempty"`
}

// choiceResult leaves out the figure that won, which is no fair score.
type choiceResult struct {
	terms
	Reported int     `json:"reported"` // how many of the winner's episodes had the metric
	Tied     []int64 `json:"tied"`
}

func tiedSeeds(ranking engine.Ranking) []int64 {
	seeds := []int64{}
	for _, standing := range ranking.Standings {
		if standing.Tied {
			seeds = append(seeds, standing.Seed)
		}
	}
	return seeds
}

// figures are what one policy's episodes came to.
type figures struct {
	Mean      *float64              `json:"mean_return"` // nil without a return
	Metrics   map[string]float64    `json:"metrics"`
	Intervals map[string][2]float64 `json:"ci95"`
	Episodes  map[string]int        `json:"metric_episodes"`
	Problem   string                `json:"problem,omitempty"`
}

func figuresOf(outcome engine.Outcome) figures {
	f := figures{Metrics: map[string]float64{}, Intervals: map[string][2]float64{}, Episodes: map[string]int{}, Problem: outcome.Problem}
	for name, estimate := range outcome.Metrics {
		f.Metrics[name], f.Episodes[name] = estimate.Value, estimate.Episodes
		if estimate.Interval != nil {
			f.Intervals[name] = *estimate.Interval
		}
	}
	if len(outcome.Returns) > 0 {
		mean, _ := meanAndDeviation(outcome.Returns)
		f.Mean, f.Metrics[metric.Return] = &mean, mean
	}
	return f
}

func evalResultOf(picked pickResult, t terms, played engine.Evaluation) any {
	_, deviation := meanAndDeviation(played.Returns)
	return struct {
		pickResult
		terms
		figures
		Std         float64   `json:"std_return"`
		SuccessRate *float64  `json:"success_rate,omitempty"`
		Returns     []float64 `json:"returns"`
	}{picked, t, figuresOf(engine.Outcome{Evaluation: played}), deviation, played.SuccessRate, played.Returns}
}

func rankingResultOf(cfg *config.Config, ranking engine.Ranking) any {
	type row struct {
		Seed int64 `json:"seed"`
		Tied bool  `json:"tied"`
		figures
	}
	rows := make([]row, len(ranking.Standings))
	for i, standing := range ranking.Standings {
		rows[i] = row{standing.Seed, standing.Tied, figuresOf(standing.Outcome)}
	}
	return struct {
		terms
		Policies []row `json:"policies"`
	}{termsOf(cfg, ranking.EvalSeed), rows}
}

func gridResultOf(picked pickResult, t terms, axes []engine.Axis, grid []engine.GridPoint) any {
	type row struct {
		Values map[string]any `json:"values"`
		figures
	}
	rows := make([]row, len(grid))
	for i, point := range grid {
		rows[i] = row{map[string]any{}, figuresOf(point.Outcome)}
		for a, axis := range axes {
			rows[i].Values[axis.Key] = point.Values[a]
		}
	}
	return struct {
		pickResult
		terms
		Grid []row `json:"grid"`
	}{picked, t, rows}
}
