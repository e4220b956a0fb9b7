package guard

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/rltrain/rltrain/regulate"
)

const rollout = 2048

func newDefault(t *testing.T) *Guard {
	t.Helper()
	g, err := regulate.New(Kind, nil)
	if err != nil {
		t.Fatal(err)
	}
	return g.(*Guard)
}

// sample has estimates within a hundredth of rewards that are standard normal, and spoils the first share of them.
func sample(share float64, spoil func(reward float32, i int) float32) Sample {
	const n = 1000
	random := rand.New(rand.NewPCG(1, 2))
	s := Sample{Continues: slices.Repeat([]float32{1}, n)}
	for i := range n {
		reward := float32(random.NormFloat64())
		s.Estimate = append(s.Estimate, reward+(random.Float32()-0.5)/50)
		if float64(i) < share*n {
			reward = spoil(reward, i)
		}
		s.Reported = append(s.Reported, reward)
	}
	return s
}

func spike(_ float32, i int) float32 { return float32(100 * (i%2*2 - 1)) }
func drop(float32, int) float32      { return 0 }

func offBy(miss float32) Sample {
	return sample(1, func(reward float32, i int) float32 { return reward + miss*spike(0, i)/100 })
}

var clean = sample(0, nil)

func iterate(g *Guard, before, after Sample) (fit Fit) {
	for fits := 0; g.Wants(fits); fits++ {
		fit = g.Plan(before, 160, rollout)
	}
	g.Judge(after, rollout)
	return fit
}

func TestTheAlarm(t *testing.T) {
	spiked, mild, lost := sample(0.05, spike), offBy(0.45), sample(0, nil) // mild leaves 0.17 unexplained
	lost.Estimate = slices.Repeat([]float32{float32(math.NaN())}, len(lost.Estimate))
	g := newDefault(t)
	for _, step := range []struct {
		name          string
		before, after Sample
		alarm, robust bool
	}{
		{"clean", clean, clean, false, false},
		{"rare prizes", sample(0.009, spike), sample(0.009, spike), false, false},
		{"new, and then learnt", offBy(1), clean, false, true},
		{"between the thresholds, from below", mild, mild, false, false},
		{"spikes", spiked, spiked, true, true},
		{"between the thresholds, from above", mild, mild, true, false},
		{"clean again", clean, clean, false, false},
		{"zeros", sample(0.5, drop), sample(0.5, drop), true, false},
		{"an estimate that is not finite", spiked, lost, false, true},
	} {
		if fit := iterate(g, step.before, step.after); g.Alarmed() != step.alarm || (fit.Tolerance > 0) != step.robust {
			t.Errorf("%s: the alarm is %v, and the fit %+v", step.name, g.Alarmed(), fit)
		}
	}
}

func TestTheDiagnosis(t *testing.T) {
	spiked, dropped := sample(0.2, spike), sample(0.5, drop)
	for want, samples := range map[string][]Sample{
		"too few steps": nil,
		"looked sound":  {clean},
		"have been unreliable since step 2,048: 100% of their variance could not be predicted, and about 20% of them looked corrupted. For 4,096 steps": {clean, spiked, spiked},
		"were unreliable from step 0 to step 2,048: ":       {spiked, clean},
		"in 2 spells from step 0 to step 6,144: ":           {spiked, clean, spiked},
		"about 50% of them were exactly 0. For 2,048 steps": {dropped},
		"could not be predicted. For":                       {offBy(1)},
	} {
		g := newDefault(t)
		for _, s := range samples {
			iterate(g, s, s)
		}
		if got := g.Diagnosis("PPO"); !strings.Contains(got, want) {
			t.Errorf("got %q, want %q in it", got, want)
		}
	}
}

func TestNoAlarmBeforeTheEstimatorIsWarm(t *testing.T) {
	g, spiked := newDefault(t), sample(0.5, spike)
	const first = WarmUpdates + 7*20 // eight such rollouts are enough
	for updates := 20; updates <= first; updates += 20 {
		g.Plan(spiked, 20, 256)
		if g.Judge(spiked, 256); g.Alarmed() != (updates == first) {
			t.Fatalf("after %d updates the alarm is %v", updates, g.Alarmed())
		}
	}
}

func TestSamplesWithNothingToJudge(t *testing.T) {
	for _, s := range []Sample{
		{[]float32{3, 4}, []float32{0, 0}, []float32{0, 0}},
		{[]float32{3}, []float32{0}, []float32{1}},
		{[]float32{0, 0, 0}, []float32{1, -1, 2}, []float32{1, 1, 1}},
	} {
		g := newDefault(t)
		if fit := iterate(g, s, s); g.Alarmed() || g.unexplained != 0 || !(fit.Scale > 0) || math.IsNaN(fit.Shift) {
			t.Errorf("%v: %+v. %s", s, fit, g.Diagnosis("PPO"))
		}
	}
}

func TestPoolingEqualsTheMomentsOfTheWhole(t *testing.T) {
	pooled := misfit{squaredMiss: 1, mean: 2, variance: 1}            // of 1 and 3, three times over
	pooled.absorb(misfit{squaredMiss: 5, mean: 6, variance: 4}, 0.25) // of 4 and 8
	if want := (misfit{2, 3, (3*4 + 1 + 25) / 8.0}); pooled != want {
		t.Errorf("got %+v, want %+v", pooled, want)
	}
}

func TestAHistogramBoundsTheSortedSizes(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	var h histogram
	var sizes []float64
	for range 500 {
		x := float32(random.NormFloat64() * math.Exp(10*random.NormFloat64()))
		h.add(x)
		sizes = append(sizes, math.Abs(float64(x)))
	}
	slices.Sort(sizes)
	for i, size := range sizes {
		if bound := h.bound(float64(i + 1)); bound < size || bound > size*9/8 {
			t.Fatalf("size %d is %v, and its bound %v", i+1, size, bound)
		}
	}
}

// Units of 1 would leave the estimator's errors to be magnified once the rewards grow.
func TestTheUnitsOfTinyRewardsAreTheLeast(t *testing.T) {
	tiny := sample(1, func(reward float32, _ int) float32 { return reward * 1e-20 })
	clear(tiny.Estimate)
	if fit := iterate(newDefault(t), tiny, tiny); fit.Scale != leastScale {
		t.Errorf("the fit is %+v", fit)
	}
}

func TestTheDiagnosisClaimsOnlyWhatWasJudged(t *testing.T) {
	spiked, lost, ended := sample(0.2, spike), sample(0, nil), sample(0.2, spike)
	lost.Estimate = slices.Repeat([]float32{float32(math.NaN())}, len(lost.Estimate))
	clear(ended.Continues)
	for _, c := range []struct {
		raiseAbove    float64
		samples       []Sample
		want, falsely string
	}{
		{0.25, []Sample{ended, ended}, "too few steps", "sound"},
		{0.25, []Sample{clean, lost, clean}, "not finite", "sound"},
		{0.25, []Sample{spiked, lost, spiked}, "instead. Later rewards could not be judged", "sound"},
		{1, []Sample{spiked}, "raise_above is 1", "sound"},
		{0, []Sample{clean}, "raise_above is 0", "unreliable"},
	} {
		g := newDefault(t)
		g.raiseAbove, g.clearBelow = c.raiseAbove, min(g.clearBelow, c.raiseAbove)
		for _, s := range c.samples {
			iterate(g, s, s)
		}
		if got := g.Diagnosis("PPO"); !strings.Contains(got, c.want) || strings.Contains(got, c.falsely) {
			t.Errorf("got %q, want %q in it and not %q", got, c.want, c.falsely)
		}
	}
}

// Episodes that begin together make such rollouts, as when every pendulum stands upright.
func TestAQuietRolloutIsJudgedByTheUsualOnes(t *testing.T) {
	quiet := sample(1, func(reward float32, _ int) float32 { return reward / 1000 })
	quiet.Estimate = slices.Repeat([]float32{0.1}, len(quiet.Estimate))
	g := newDefault(t)
	for _, s := range []Sample{clean, clean, quiet} {
		iterate(g, s, s)
	}
	if g.Alarmed() || g.unexplained > 0.02 {
		t.Error(g.Diagnosis("PPO"))
	}
}

func TestTheVariablesAreAllOfItsState(t *testing.T) {
	g, restored := newDefault(t), newDefault(t)
	for _, s := range []Sample{clean, sample(0.5, drop), sample(0.2, spike)} {
		iterate(g, s, s)
	}
	for i, variable := range restored.Variables() {
		*variable.Value = *g.Variables()[i].Value
	}
	// These are written before they are read.
	g.latest, g.targets.squaredMiss = misfit{}, 0
	if *restored != *g {
		t.Errorf("got %+v, want %+v", *restored, *g)
	}
}
