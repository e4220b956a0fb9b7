package results

import (
	"encoding/json"
	"math"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

var nan = math.NaN()

// sample is a PPO arm with the baseline "plain" and the seeds 0, 1, 2 and so on. A NaN return makes a failed seed.
func sample(name string, returns ...float64) Sample {
	s := Sample{Label: Label{Name: name, Env: "Hopper-v5", Algorithm: "ppo", Baseline: "plain"}}
	for i, value := range returns {
		s.Seeds = append(s.Seeds, Seed{
			Seed: int64(i), Failed: math.IsNaN(value), Return: value,
			SuccessRate: nan, Steps: nan, Reward: nan, PathEfficiency: nan, RewardStability: nan,
		})
	}
	return s
}

func expect[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if difference := cmp.Diff(want, got, cmpopts.EquateApprox(1e-5, 0)); difference != "" {
		t.Errorf("%s (-want +got):\n%s", what, difference)
	}
}

func encode(t *testing.T, value any) string {
	t.Helper()
	text, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestAStudyWorkedByHand(t *testing.T) {
	plain, trust := sample("plain", 1, 2, 3, 10), sample("trust", 11, 13, 14, 22)
	plain.FailureBelow = new(2.0)
	study := Compute([]Sample{plain, trust})

	plain.Cell = map[string]any{}
	const critical = 3.182446 // Student's, at three degrees of freedom
	std := math.Sqrt(50.0 / 3)
	expect(t, "the baseline", study.Arms[0], Arm{
		Label: plain.Label, N: 4, Seeds: []int64{0, 1, 2, 3}, FailedSeeds: []int64{},
		Returns: []*float64{new(1.0), new(2.0), new(3.0), new(10.0)},
		Mean:    new(4.0), Std: &std, IQM: new(2.5), CVaR20: new(1.0), FailureRate: new(0.25),
		CI95: &Interval{4 - critical*std/2, 4 + critical*std/2}, Verdict: Baseline,
	})
	margin, p := critical*math.Sqrt(2.0/3)/2, 0.000112180
	expect(t, "the comparison", study.Arms[1].VsBaseline, &Comparison{
		Against: "plain", Measure: "eval_return", Pairs: 4, Difference: 11, CI95: &Interval{11 - margin, 11 + margin},
		ProbabilityOfImprovement: 1, SeedsWon: 1, PValue: &p, AdjustedPValue: &p, Verdict: Better,
	})
	expect(t, "the failure rate with no threshold", study.Arms[1].FailureRate, nil)
	study.Arms = nil
	expect(t, "the study", study, Study{FormatVersion: Version, Missing: []string{}, Comparisons: 1, Rankings: []Ranking{{
		Cell: map[string]any{}, Measure: "eval_return", Order: []string{"trust", "plain"},
		OrderSurvives: 1, BestSurvives: 1, OrderSurvivesFive: 1,
	}}})
}
