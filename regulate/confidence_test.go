package regulate_test

import (
	"fmt"
	"maps"
	"testing"

	"github.com/rltrain/rltrain/regulate"
)

// byEfficiency makes a regulator whose confidence is the shortest path over the steps, and nothing else.
func byEfficiency(t *testing.T, kind string, more keys) regulate.Tabular {
	settings := keys{"efficiency_weight": 1, "stability_weight": 0, "success_weight": 0}
	maps.Copy(settings, more)
	return mustNew(t, kind, settings).(regulate.Tabular)
}

func wantScore(t *testing.T, r regulate.Regulator, when string, efficiency, stability, success, confidence float64) {
	t.Helper()
	for name, want := range map[string]float64{"efficiency": efficiency, "stability": stability, "success": success, "confidence": confidence} {
		wantNear(t, name+" "+when, logged(r)[name], want)
	}
}

func TestTheScoreOfSteps(t *testing.T) {
	for _, kind := range []string{"confidence", "reflection"} {
		r, rates := mustNew(t, kind, nil).(regulate.Tabular), &regulate.Rates{}
		r.AfterStep(regulate.Step{Reward: 1, Steps: 1, ShortestPath: 4}, rates)
		wantScore(t, r, "at the first step", 1, 1, 0, 0.6)
		r.AfterStep(regulate.Step{Reward: -5, Steps: 8, ShortestPath: 4, Ended: true, Succeeded: true}, rates)
		wantScore(t, r, "after rewards of 1 and -5", 0.5, 0.25, 1, 0.15+0.075+0.4)

		fail := func(times int) {
			for range times {
				r.AfterStep(regulate.Step{Reward: 3, Steps: 20, ShortestPath: 4, Ended: true}, rates)
			}
		}
		fail(7) // -5 and seven 3s have a mean of 2 and a variance of (49 + 7) / 8
		wantScore(t, r, "with the first reward gone", 0.2, 0.2742918851774318, 0.125, 0.06+0.3*0.2742918851774318+0.05)
		fail(1)
		wantScore(t, r, "with the second gone", 0.2, 1, 1.0/9, 0.36+0.4/9)
		fail(1)
		wantScore(t, r, "at the tenth episode", 0.2, 1, 0.1, 0.4)
		fail(1)
		wantScore(t, r, "at the eleventh", 0.2, 1, 0, 0.36)
	}
}

func TestConfidenceSetsEpsilon(t *testing.T) {
	for percent, want := range map[int]float64{0: 1, 30: 1, 31: 0.783, 50: 0.65, 69: 0.517, 70: 0.3, 100: 0.3} {
		rates := regulate.Rates{Epsilon: 0.123, Alpha: 0.05}
		replays := byEfficiency(t, "confidence", nil).AfterStep(regulate.Step{Steps: 100, ShortestPath: percent}, &rates)
		if wantNear(t, fmt.Sprint("epsilon at ", percent), rates.Epsilon, want); rates.Alpha != 0.05 || replays != 0 {
			t.Errorf("alpha is %v, with %d replays", rates.Alpha, replays)
		}
	}
}

// 0.1 + 0.2 is a little over 0.3 in floating point.
func TestRoundingDoesNotCrossAThreshold(t *testing.T) {
	var rates regulate.Rates
	byEfficiency(t, "confidence", keys{"efficiency_weight": 0.1, "stability_weight": 0.2}).AfterStep(regulate.Step{Steps: 1, ShortestPath: 1}, &rates)
	wantNear(t, "epsilon", rates.Epsilon, 1)
}

// withoutGoal is an iteration of a task that has neither a goal nor a shortest path.
func withoutGoal(returns ...float64) regulate.Signals {
	s := regulate.Signals{Episodes: len(returns), Returns: returns, SuccessRate: nan, Efficiency: nan}
	for _, x := range returns {
		s.EpisodeReturn += x
	}
	s.EpisodeReturn /= float64(len(returns))
	return s
}

func TestTheScoreOfIterationsWithAGoal(t *testing.T) {
	r := mustNew(t, "confidence", nil)
	wantNear(t, "the bonus before any episode", iterate(withoutGoal(), r).EntropyBonus(), 0.02)
	k := iterate(regulate.Signals{Episodes: 30, EpisodeReturn: -40, SuccessRate: 0, Efficiency: 0.5}, r)
	wantScore(t, r, "at first", 0.5, 1, 0, 0.45)
	wantNear(t, "the bonus", k.EntropyBonus(), 0.02*(0.3+0.7*0.55))

	// The returns scale to 0 and 1, whose deviation is a half.
	iterate(regulate.Signals{Episodes: 10, EpisodeReturn: 60, SuccessRate: 1, Efficiency: 1}, r)
	wantScore(t, r, "next", 1, 2.0/3, 0.25, 0.6)
	k = iterate(withoutGoal(), r)
	wantScore(t, r, "after an iteration with no episode", 1, 2.0/3, 0.25, 0.6)
	wantNear(t, "its bonus", k.EntropyBonus(), 0.02*(0.3+0.7*0.4))
	wantNear(t, "its scale", k.RateScale(), 1)
}

func TestTheScoreOfIterationsWithoutAGoal(t *testing.T) {
	r := mustNew(t, "confidence", keys{"median_window": 4, "stability_window": 2, "success_window": 1})
	iterate(withoutGoal(1, 2, 4, 9), r)
	wantScore(t, r, "against their own median", 0, 1, 0.5, 0.5)
	iterate(withoutGoal(3, 21), r)
	wantScore(t, r, "at and over the median of 3", 1, 2.0/3, 1, 0.9)
	// The last four are 4, 9, 3 and 21. The means 12 and 6 scale to 1 and 0.25 of the range from 4.
	iterate(withoutGoal(5, 6, 7), r)
	wantScore(t, r, "around the median of 6.5", 0.25, 1/1.375, 1.0/3, 0.075+0.3/1.375+0.4/3)
}
