package metric

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func sampleOf(values ...float64) (s Sample) {
	for episode, value := range values {
		s = append(s, Share{Episode: episode, Sum: value, Count: 1})
	}
	return s
}

func successes(won, played int) Sample {
	return sampleOf(append(slices.Repeat([]float64{1}, won), make([]float64, played-won)...)...)
}

// The figures are those of SciPy's t.interval, binomtest(...).proportion_ci(method="wilson") and ttest_rel.
func TestFiguresAreSciPys(t *testing.T) {
	five := sampleOf(3, 5, 4, 9, 7)
	for _, c := range []struct {
		name      string
		sample    Sample
		low, high float64
	}{
		{Return, five, 2.609674, 8.590326},
		{SuccessRate, successes(0, 10), 0, 0.277533},
		{SuccessRate, successes(7, 20), 0.181192, 0.567146},
		{"final/crashed", successes(1, 20), 0.008881, 0.236131},
		{SuccessRate, successes(10, 10), 0.722467, 1},
	} {
		if got := c.sample.Interval(c.name); !(math.Abs(got[0]-c.low) < 1e-5 && math.Abs(got[1]-c.high) < 1e-5) {
			t.Errorf("%s of %v: got %v, want %v to %v", c.name, c.sample, got, c.low, c.high)
		}
	}
	if p := PairedPValue(five, sampleOf(2, 5.5, 3, 7, 6)); !(math.Abs(p-0.087645) < 1e-5) {
		t.Errorf("p is %v", p)
	}
}

func TestAShareOfStepsStaysWithinItsBounds(t *testing.T) {
	s := Sample{{Sum: 0, Count: 50}, {Sum: 9, Count: 40}, {Sum: 0, Count: 50}, {Sum: 1, Count: 60}}
	if got := s.Interval("info/hot"); !(0 < got[0] && got[0] < 0.05 && 0.2 < got[1] && got[1] < 1) {
		t.Errorf("the interval of 5%% is %v", got)
	}
}

func TestEqualEpisodesGiveNoWidth(t *testing.T) {
	for _, s := range []Sample{sampleOf(0.1, 0.1, 0.1), successes(0, 5), {{Sum: 1, Count: 3}, {Sum: 7, Count: 21}}} {
		if got := s.Interval("info/x"); got[0] != got[1] {
			t.Errorf("%v has the interval %v", s, got)
		}
	}
}

func TestThereIsNoIntervalFromOneEpisodeOrFromOverflow(t *testing.T) {
	for _, s := range []Sample{{{Sum: 50, Count: 100}}, sampleOf(1e300, -1e300)} {
		if got := s.Interval("info/x"); got != nil {
			t.Errorf("%v has the interval %v", s, got)
		}
	}
	if got := successes(1, 1).Interval(SuccessRate); got != nil {
		t.Errorf("one success has the interval %v", got)
	}
}

// An episode's steps share a level, and those of a high level are more. Their mean over steps is (10*0 + 30*1) / 40.
func clustered(random *rand.Rand, episodes int) (s Sample) {
	for episode := range episodes {
		high := float64(random.IntN(2))
		steps := 10 + 20*high
		s = append(s, Share{Episode: episode, Sum: steps * (high + random.NormFloat64()), Count: steps})
	}
	return s
}

func TestTheIntervalOfAMeanOverStepsCovers(t *testing.T) {
	random, covered := rand.New(rand.NewPCG(1, 2)), 0
	for range 2000 {
		if interval := clustered(random, 50).Interval("info/x"); interval[0] <= 0.75 && 0.75 <= interval[1] {
			covered++
		}
	}
	if t.Log(covered); covered < 1860 || covered > 1940 {
		t.Errorf("%d of 2000 intervals hold the true mean", covered)
	}
}

func TestEpisodesArePairedByTheirNumbers(t *testing.T) {
	random, falseFindings, findings := rand.New(rand.NewPCG(3, 4)), 0, 0
	// Each policy has the episodes' luck and a little of its own, and lacks the metric in a few of them.
	play := func(luck Sample, skill float64) (s Sample) {
		for _, share := range luck {
			if share.Sum += share.Count * (skill + 0.1*random.NormFloat64()); random.IntN(20) > 0 {
				s = append(s, share)
			}
		}
		return s
	}
	for range 1000 {
		luck := clustered(random, 100)
		if PairedPValue(play(luck, 0), play(luck, 0)) <= 0.05 {
			falseFindings++
		}
		if PairedPValue(play(luck, 0.2), play(luck, 0)) <= 0.05 { // which is about one standard error without pairing
			findings++
		}
	}
	if t.Log(falseFindings, findings); falseFindings > 70 || findings < 900 {
		t.Errorf("in 1000 trials, equal policies differ %d times, and unequal ones %d times", falseFindings, findings)
	}
}
