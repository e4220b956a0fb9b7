package cli

import (
	"testing"

	"github.com/rltrain/rltrain/engine"
)

func TestTheTableOfMetrics(t *testing.T) {
	got := describeEvaluation(terms{Metric: "info/温度"}, engine.Evaluation{Returns: []float64{1, 2, 3}, Metrics: map[string]engine.Estimate{
		"return":           {Value: 2, Interval: &[2]float64{-0.484, 4.484}, Episodes: 3},
		"success_rate":     {Value: 1, Interval: &[2]float64{0.4385, 1}, Episodes: 3},
		"info/温度":          {Value: 300.012, Interval: &[2]float64{300.008, 300.016}, Episodes: 3},
		"final/\x1b[2J\tx": {Value: 7, Episodes: 1},
	}})
	const want = `metric               mean      95% interval
info/温度            300.0120  300.0080 to 300.0160
return               2.00      -0.484 to 4.48
success_rate         100%      43.9% to 100%
final/[U+001B][2J x  7.00      -                     in 1 of 3 episodes

return: mean 2.00, standard deviation 0.816, over 3 episodes
`
	if got != want {
		t.Errorf("got\n%s", got)
	}
}
