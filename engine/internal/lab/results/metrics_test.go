package results

import (
	"math"
	"testing"
)

const cost = "final/cost"

// costing is an arm that is judged by a cost, and whose returns say the opposite. A seed whose cost is NaN has none.
func costing(name string, costs ...float64) Sample {
	s := sample(name, make([]float64, len(costs))...)
	s.Metric, s.Minimize = cost, true
	for i, value := range costs {
		s.Seeds[i].Metrics = map[string]float64{"return": 0}
		if !math.IsNaN(value) {
			s.Seeds[i].Return, s.Seeds[i].Metrics[cost] = value, value
		}
	}
	return s
}

func TestTheLowerWinsIfTheMetricIsMinimised(t *testing.T) {
	study := Compute([]Sample{costing("plain", 11, 13, 14, 22), costing("thrifty", 1, 2, 3, 12), costing("lavish", 31, 34, 35, 42)})
	thrifty, c := study.Arms[1], study.Arms[1].VsBaseline
	expect(t, "the comparison", []any{c.Measure, c.Difference, c.ProbabilityOfImprovement, c.SeedsWon, c.Verdict}, []any{cost, -10.5, 15.0 / 16, 1.0, Better})
	expect(t, "the other's verdict", study.Arms[2].Verdict, Worse)
	expect(t, "the order", study.Rankings[0].Order, []string{"thrifty", "plain", "lavish"})
	expect(t, "the worst fifth of the costs, and of the returns", []float64{*thrifty.Score.CVaR20, *thrifty.CVaR20}, []float64{12, 1})
	expect(t, "the mean", thrifty.Metrics[cost], Average{Mean: 4.5, N: 4})
}

func TestAFailedSeedHasTheHighestCost(t *testing.T) {
	blank, lucky := costing("blank", 1, 2, 3, nan), costing("lucky", 1, 2, 3, 4)
	blank.Seeds[3].Failed, lucky.Seeds[2].Failed, lucky.Seeds[3].Failed = true, true, true
	arms := Compute([]Sample{costing("plain", 11, 12, 13, 14), blank, lucky}).Arms
	expect(t, "the score", []any{arms[1].Score.Values[3], *arms[1].Score.Mean}, []any{(*float64)(nil), 5.0})
	expect(t, "the verdict on the arm that leads by seeds which failed", []any{arms[2].VsBaseline.Difference, arms[2].Verdict}, []any{-10.0, NoEvidence})
}

func TestSeedsThatLackTheMetricLeaveTheirArmUnjudged(t *testing.T) {
	study := Compute([]Sample{costing("plain", 11, 12, 13, 14), costing("shy", 1, 2, 3, nan)})
	shy := study.Arms[1]
	expect(t, "its mean, comparison and seeds", []any{shy.Score.Mean, shy.VsBaseline, shy.Metrics[cost].N}, []any{(*float64)(nil), (*Comparison)(nil), 3})
	expect(t, "the rankings and unreported metrics", len(study.Rankings)+len(study.Unreported), 0)
	expect(t, "the unreported metrics", Compute([]Sample{costing("plain", nan), costing("shy", nan)}).Unreported, []string{cost})
}

func TestArmsThatAreJudgedOtherwiseAreNotCompared(t *testing.T) {
	for key, change := range map[string]func(*Sample){
		MetricKey:   func(s *Sample) { s.Metric = "" },
		MinimizeKey: func(s *Sample) { s.Minimize = false },
		EvalSeedKey: func(s *Sample) { s.EvalSeed = new(int64(0)) },
	} {
		other := costing("other", 1, 2, 3)
		change(&other)
		arm := Compute([]Sample{costing("plain", 4, 5, 6), other}).Arms[1]
		expect(t, key, []any{arm.Verdict, arm.NotCompared}, []any{NotComparable, []Mismatch{{Against: "plain", Keys: []string{key}}}})
	}
}

func TestAChosenMetricJudgesQLearningByItsEvaluation(t *testing.T) {
	for chosen, want := range map[string]float64{"": 0.5, "success_rate": -0.25, "return": 7} {
		arms := []Sample{sample("plain", 1), sample("other", 8)}
		for i := range arms {
			arms[i].Algorithm, arms[i].Metric = qLearning, chosen
			arms[i].Seeds[0].SuccessRate, arms[i].Seeds[0].Metrics = float64(i)/2, map[string]float64{"success_rate": 1 - float64(i)/4}
		}
		expect(t, "the difference in "+chosen, Compute(arms).Arms[1].VsBaseline.Difference, want)
	}
}

func TestTheMedianStepsCountTheSeedsThatNeverArrived(t *testing.T) {
	s := costing("plain", 1, 2, 5, 6)
	s.StopAt = new(5.0)
	for i := range s.Seeds {
		s.Seeds[i].StepsTaken, s.Seeds[i].StoppedEarly = min(int64(i+1)*100, 300), i < 3
	}
	expect(t, "with three of four", Compute([]Sample{s}).Arms[0].Stopping,
		&Stopping{Reached: 3, Steps: []*int64{new(int64(100)), new(int64(200)), new(int64(300)), nil}, MedianSteps: new(250.0)})
	s.Seeds[2].StoppedEarly = false
	expect(t, "the median with two of four", Compute([]Sample{s}).Arms[0].Stopping.MedianSteps, nil)
}
