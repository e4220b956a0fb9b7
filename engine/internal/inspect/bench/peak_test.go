package bench

import (
	"math"
	"testing"
	"time"
)

func TestTheLoopsTurnComesAfterEnoughTraining(t *testing.T) {
	meter := &PeakMeter{Threads: 1, peak: math.MaxFloat64}
	for i := 1; i <= 40; i++ {
		due := meter.record(1, time.Millisecond)
		if due != (i%20 == 0) {
			t.Fatalf("after %d ms of training, due is %t", i, due)
		}
		if due {
			meter.takeTurn()
		}
	}
	if meter.peak != math.MaxFloat64 {
		t.Errorf("a slower turn lowered the peak to %g", meter.peak)
	}
}

func TestThePeakIsTheFastestRoundOfAllThreadsTogether(t *testing.T) {
	// Each thread has its operations in each round, which it does in two halves.
	for name, c := range map[string]struct {
		threads [][]int64
		want    float64
	}{
		"interrupted":         {[][]int64{{40, 0, 100, 60}}, 100},
		"a core each":         {[][]int64{{100, 100, 20, 100}, {0, 100, 100, 50}}, 200},
		"sharing a core":      {[][]int64{{100, 50, 50, 0}, {0, 50, 50, 100}}, 100},
		"ending after a turn": {[][]int64{{10, 10, 10, 10, 100}}, 10},
	} {
		halves := make([]int, len(c.threads))
		got := fastestRound(len(c.threads), 4*round, func(thread int) (int64, time.Duration) {
			half, rounds := halves[thread], c.threads[thread]
			halves[thread]++
			return rounds[min(half/2, len(rounds)-1)] / 2, time.Duration(half) * round / 2
		})
		if want := c.want / round.Seconds(); got != want {
			t.Errorf("%s: the peak is %g, want %g", name, got, want)
		}
	}
}

func TestTheShareCountsEachIterationAtItsFastest(t *testing.T) {
	type iteration struct {
		operations float64
		seconds    int
	}
	for name, c := range map[string]struct {
		iterations []iteration
		want       float64
	}{
		"one":                 {[]iteration{{600, 10}}, 0.6},
		"interrupted":         {[]iteration{{60, 3}, {60, 1}, {60, 2}}, 0.6},
		"some cut short":      {[]iteration{{10, 1}, {160, 5}, {10, 4}, {160, 2}, {10, 1}}, 0.5},
		"all different":       {[]iteration{{10, 1}, {80, 1}, {30, 2}}, 0.3},
		"between clock ticks": {[]iteration{{60, 0}, {60, 1}, {60, 0}}, 0.6},
		"above the peak":      {[]iteration{{150, 1}}, 1.5},
	} {
		meter := &PeakMeter{peak: 100}
		for _, i := range c.iterations {
			meter.record(i.operations, time.Duration(i.seconds)*time.Second)
		}
		if got := meter.share(); !(math.Abs(got-c.want) < 1e-12) {
			t.Errorf("%s: the share is %g, want %g", name, got, c.want)
		}
	}
}
