package cli

import (
	"strings"
	"testing"

	"github.com/rltrain/rltrain/engine"
	"github.com/rltrain/rltrain/engine/config"
)

func TestTheTableOfMetrics(t *testing.T) {
	got := describeEvaluation(terms{Metric: "info/温度"}, engine.Evaluation{Returns: []float64{1, 2, 3}, Metrics: map[string]engine.Estimate{
		"return":           {Value: 2, Interval: &[2]float64{-0.484, 4.484}, Episodes: 3},
		"success_rate":     {Value: 1, Interval: &[2]float64{0.4385, 1}, Episodes: 3},
		"info/温度":          {Value: 300.012, Interval: &[2]float64{300.008, 300.016}, Episodes: 3},
		"final/level":      {Value: 4, Interval: &[2]float64{4, 4}, Episodes: 3},
		"final/\x1b[2J\tx": {Value: 7, Episodes: 1},
	}})
	const want = `metric               mean      95% interval
info/温度            300.0120  300.0080 to 300.0160
return               2.00      -0.484 to 4.48
success_rate         100%      43.9% to 100%
final/[U+001B][2J x  7.00      -                     in 1 of 3 episodes
final/level          4.00      never varied

return: mean 2.00, standard deviation 0.816, over 3 episodes
`
	if got != want {
		t.Errorf("got\n%s", got)
	}
}

func TestAWinnerThatSeldomHadTheMetricIsPointedOut(t *testing.T) {
	standing := func(seed int64, reports int) engine.Standing {
		played := engine.Evaluation{Returns: make([]float64, 100), Metrics: map[string]engine.Estimate{"final/time": {Episodes: reports}}}
		return engine.Standing{Seed: seed, Outcome: engine.Outcome{Evaluation: played}}
	}
	cfg := &config.Config{Eval: config.Eval{Metric: "final/time"}}
	got := describeFirst(cfg, engine.Ranking{Standings: []engine.Standing{standing(2, 1), standing(1, 40), standing(3, 97)}}, "")
	if !strings.Contains(got, "it reported final/time in 1 of 100 episodes, and seed 3 in 97;") {
		t.Errorf("got\n%s", got)
	}
}
