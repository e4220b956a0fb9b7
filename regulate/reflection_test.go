package regulate_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/rltrain/rltrain/regulate"
)

var usual, high = regulate.Rates{Epsilon: 0.5, Alpha: 0.1}, regulate.Rates{Epsilon: 1, Alpha: 0.5}

func wantRates(t *testing.T, name string, got regulate.Rates, epsilon, alpha float64) {
	t.Helper()
	wantNear(t, name+": epsilon", got.Epsilon, epsilon)
	wantNear(t, name+": alpha", got.Alpha, alpha)
}

func TestTheReflectionLayer(t *testing.T) {
	halves := func(first, second int) []int {
		return slices.Concat(slices.Repeat([]int{first}, 4), slices.Repeat([]int{second}, 4))
	}
	for name, c := range map[string]struct {
		paths          []int // over the steps, the confidences
		steps          int
		from           regulate.Rates
		epsilon, alpha float64
		replays        int
	}{
		"waits for a full window":   {halves(20, 20)[1:], 100, usual, 0.5, 0.1, 0},
		"a mean of 0.45":            {halves(45, 45), 100, usual, 0.5, 0.1, 0},
		"a mean under it":           {halves(44, 45), 100, usual, 0.515, 0.101, 32},
		"only the last 8 count":     {append([]int{100}, halves(44, 45)...), 100, usual, 0.515, 0.101, 32},
		"a variance of 0.1":         {[]int{0, 80, 0, 80, 20, 60, 20, 60}, 100, usual, 0.5, 0.1, 0},
		"a variance under it":       {[]int{1, 79, 0, 80, 20, 60, 20, 60}, 100, usual, 0.515, 0.101, 32},
		"a decline of 0.15":         {halves(90, 75), 100, usual, 0.5, 0.1, 0},
		"a decline over it":         {halves(90, 74), 100, usual, 0.515, 0.101, 32},
		"a rise":                    {halves(60, 90), 100, usual, 0.5, 0.1, 0},
		"a decline at step 10":      {halves(10, 6), 10, usual, 0.5, 0.1, 0},
		"a decline at step 11":      {halves(11, 7), 11, usual, 0.515, 0.101, 32},
		"a low mean at step 10":     {halves(2, 2), 10, usual, 0.515, 0.101, 32},
		"an efficiency of 0.1":      {halves(9, 10), 100, usual, 0.515, 0.101, 32},
		"an efficiency under it":    {halves(10, 9), 100, usual, 0.54, 0.103, 32},
		"the mild caps pull down":   {halves(20, 20), 100, high, 0.8, 0.25, 32},
		"the strong caps pull down": {halves(5, 5), 100, high, 0.95, 0.4, 32},
	} {
		r, rates, replays := byEfficiency(t, "reflection", nil), c.from, 0
		for _, path := range c.paths {
			rates = c.from
			replays = r.AfterStep(regulate.Step{Steps: c.steps, ShortestPath: path}, &rates)
		}
		if wantRates(t, name, rates, c.epsilon, c.alpha); replays != c.replays || logged(r)["reflections"] != float64(c.replays/32) {
			t.Errorf("%s: %d replays, and it logs %v", name, replays, logged(r))
		}
	}
}

// The episode before ends at a confidence of 0.9. Every end also takes 0.3% off epsilon.
func TestTheFastLayer(t *testing.T) {
	for name, c := range map[string]struct {
		percents                []int
		from                    regulate.Rates
		epsilon, alpha, firings float64
	}{
		"a fall of 0.25":          {[]int{65}, usual, 0.5, 0.1, 0},
		"a fall over it":          {[]int{64}, usual, 0.515, 0.101, 1},
		"a dip within an episode": {[]int{10, 80}, usual, 0.5, 0.1, 0},
		"a mean of 0.3":           {[]int{0, 40, 30, 20}, usual, 0.515, 0.101, 1},
		"a mean under it":         {[]int{90, 39, 30, 20}, usual, 0.525, 0.102, 1},
		"the mild caps":           {[]int{64}, high, 0.8, 0.25, 1},
		"the strong caps":         {[]int{20, 20, 20}, high, 0.9, 0.3, 1},
	} {
		r, rates := byEfficiency(t, "reflection", nil), c.from
		r.AfterStep(regulate.Step{Steps: 100, ShortestPath: 90, Ended: true}, &rates)
		rates = c.from
		for i, percent := range c.percents {
			r.AfterStep(regulate.Step{Steps: 100, ShortestPath: percent, Ended: i == len(c.percents)-1}, &rates)
		}
		wantRates(t, name, rates, 0.997*c.epsilon, c.alpha)
		wantNear(t, name+": the firings", logged(r)["fast_firings"], c.firings)
	}
}

func TestEpsilonAtAnEpisodesEnd(t *testing.T) {
	end := func(r regulate.Tabular, epsilon float64, succeeded bool) float64 {
		rates := regulate.Rates{Epsilon: epsilon}
		r.AfterStep(regulate.Step{Steps: 1, ShortestPath: 1, Ended: true, Succeeded: succeeded}, &rates)
		return rates.Epsilon
	}
	r := byEfficiency(t, "reflection", nil)
	wantNear(t, "with no success", end(r, 0.5, false), 0.4985)
	wantNear(t, "with half", end(r, 0.5, true), 0.4985*0.95)
	wantNear(t, "at the floor", end(r, 0.01, false), 0.01)

	r = byEfficiency(t, "reflection", keys{"reflection_decline": 1})
	for range 7 + 17 { // then the mean passes 0.45, at the third confidence of 1
		r.AfterStep(regulate.Step{Steps: 100, ShortestPath: 20}, &regulate.Rates{})
	}
	for range 8 {
		r.AfterStep(regulate.Step{Steps: 1, ShortestPath: 1}, &regulate.Rates{})
	}
	wantNear(t, "the reflections", logged(r)["reflections"], 18) // the second 1 makes the variance 0.12
	wantNear(t, "after them", end(r, 0.5, false), 0.4985*1.09)
	wantNear(t, "at the ceiling", end(r, 0.99, false), 1)
	if memory := r.Memory(); memory != (regulate.Memory{Transitions: 2000, VisitDamping: 0.05}) {
		t.Errorf("it asks for %+v", memory)
	}
}

func TestReflectionUnderPPO(t *testing.T) {
	r, stuck := mustNew(t, "reflection", nil), regulate.Signals{Episodes: 5, Efficiency: 0.05, TDVariance: 1}
	var k *regulate.Knobs
	for range 7 {
		k = iterate(stuck, r)
		iterate(withoutGoal(), r) // which counts for nothing
	}
	before := math.Pow(0.997, 7)
	wantNear(t, "the bonus before the window is full", k.EntropyBonus(), 0.02*before)
	wantNear(t, "the scale", k.RateScale(), 1)

	k = iterate(stuck, mustNew(t, "meta-trust", keys{"initial_trust": 0.5}), r)
	wantNear(t, "the bonus after a strong reflection", k.EntropyBonus(), 0.02*0.95*0.997*1.005)
	wantNear(t, "the scale, stacked on meta-trust's", k.RateScale(), 0.5*1.03)
	for range 40 {
		k = iterate(stuck, r)
	}
	wantNear(t, "the scale at its limit", k.RateScale(), 2)
	wantNear(t, "under a fail-safe", iterate(stuck, r, mustNew(t, "meta-trust", keys{"initial_trust": 0.2, "min_scale": 0.9})).RateScale(), 1)
}

func TestADeclineCountsPastTenIterations(t *testing.T) {
	r := byEfficiency(t, "reflection", nil)
	for i, efficiency := range []float64{1, 1, 1, 1, 1, 1, 0.6, 0.6, 0.6, 0.6, 0.6} {
		iterate(regulate.Signals{Episodes: 1, Efficiency: efficiency}, r)
		wantNear(t, "the reflections", logged(r)["reflections"], float64(i/10))
	}
}

func TestRatesStayInRangeAndVariablesAreTheWholeState(t *testing.T) {
	for _, kind := range []string{"confidence", "reflection"} {
		rng, unbroken := rand.New(rand.NewPCG(1, 2)), mustNew(t, kind, nil).(regulate.Tabular)
		rates, steps := regulate.Rates{Epsilon: 1, Alpha: 0.05}, 0
		for i := range 3000 {
			resumed := mustNew(t, kind, nil).(regulate.Tabular)
			saved := unbroken.Variables()
			for j, variable := range resumed.Variables() {
				*variable.Value = *saved[j].Value
			}
			steps++
			luck := float64(i/500%2)*0.9 + 0.05
			s := regulate.Step{Reward: rng.NormFloat64() * math.Pow(10, float64(rng.IntN(5)-3)), Steps: steps, ShortestPath: 1 + rng.IntN(9)}
			if rng.IntN(12) == 0 {
				s.Ended, s.Succeeded, steps = true, rng.Float64() < luck, 0
			}
			again := rates
			if resumed.AfterStep(s, &again) != unbroken.AfterStep(s, &rates) || again != rates {
				t.Fatalf("%s, step %d: %+v after a resume, and %+v without", kind, i, again, rates)
			}
			if c := logged(unbroken)["confidence"]; !(rates.Epsilon >= 0.01 && rates.Epsilon <= 1 && rates.Alpha >= 0.05 && rates.Alpha <= 0.4 && c >= 0 && c <= 1) {
				t.Fatalf("%s, step %d: %+v at a confidence of %v", kind, i, rates, c)
			}
		}
	}
}
