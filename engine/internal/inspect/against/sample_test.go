package against

import (
	"math"
	"math/rand/v2"
	"testing"
)

func TestFishersTest(t *testing.T) {
	// The lady tasting tea gets all 4 cups right once in 70 times, and 3 or more 17 times.
	for right, want := range map[int]float64{4: 1.0 / 70, 3: 17.0 / 70} {
		if got := math.Exp(logFisher(4, right, 4-right)); math.Abs(got-want) > 1e-12 {
			t.Errorf("%d right: got %v, want %v", right, got, want)
		}
	}
}

func TestPValuesAreNotTooSmall(t *testing.T) {
	source := rand.New(rand.NewPCG(1, 2))
	for name, draw := range map[string]func() float64{
		"heavy tails": func() float64 { return source.NormFloat64() / source.NormFloat64() },
		"a coin":      func() float64 { return float64(source.IntN(2)) },
		"rare events": func() float64 { return max(source.Float64()-0.9, 0) },
	} {
		const trials, level = 1000, 0.05
		alarms := 0
		for range trials {
			var a, b sample
			for range 100 {
				a, b = append(a, reading{value: float32(draw())}), append(b, reading{value: float32(draw())})
			}
			if _, logP := separate(a, b); logP < math.Log(level) {
				alarms++
			}
		}
		if alarms > level*trials {
			t.Errorf("%s: %d alarms in %d trials", name, alarms, trials)
		}
	}
}
