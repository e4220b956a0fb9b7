package stats

import (
	"cmp"
	"encoding/json"
	"math"
	"os"
	"testing"
)

// recorded is a case of testdata/record_scipy.py. The figures of one arm are of Ours.
type recorded struct {
	Name                                   string
	Ours, Theirs                           []float64
	Mean, Std, IQM, CVaR20, P, Improvement float64
	Student, Bootstrap                     []float64
}

func eachRecorded(t *testing.T, test func(*testing.T, recorded)) {
	text, err := os.ReadFile(cmp.Or(os.Getenv("RLTRAIN_SCIPY_RECORDING"), "testdata/scipy.json"))
	if err != nil {
		t.Fatal(err)
	}
	var recording struct{ Cases []recorded }
	if err := json.Unmarshal(text, &recording); err != nil || len(recording.Cases) == 0 {
		t.Fatalf("the recording has no cases: %v", err)
	}
	for _, c := range recording.Cases {
		t.Run(c.Name, func(t *testing.T) { test(t, c) })
	}
}

func expectNear(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance) {
		t.Errorf("%s is %v, want %v within %v", what, got, want, tolerance)
	}
}

func TestSciPyDescriptions(t *testing.T) {
	eachRecorded(t, func(t *testing.T, c recorded) {
		expectNear(t, "the mean", Mean(c.Ours), c.Mean, 1e-10)
		expectNear(t, "the deviation", Std(c.Ours), c.Std, 1e-10)
		expectNear(t, "the interquartile mean", IQM(c.Ours), c.IQM, 1e-10)
		expectNear(t, "CVaR", CVaR20(c.Ours), c.CVaR20, 1e-10)
	})
}

func TestSciPyComparisons(t *testing.T) {
	eachRecorded(t, func(t *testing.T, c recorded) {
		differences := make([]float64, len(c.Ours))
		for i := range differences {
			differences[i] = c.Ours[i] - c.Theirs[i]
		}
		expectNear(t, "p", PairedPValue(differences), c.P, 1e-5*c.P)
		expectNear(t, "the probability of improvement", ProbabilityOfImprovement(c.Ours, c.Theirs), c.Improvement, 1e-15)
	})
}

func TestSciPyIntervals(t *testing.T) {
	eachRecorded(t, func(t *testing.T, c recorded) {
		low, high := MeanInterval(c.Ours)
		width := c.Student[1] - c.Student[0]
		if low > c.Student[0]+1e-5*width || high < c.Student[1]-1e-5*width {
			t.Errorf("[%v, %v] does not hold Student's %v", low, high, c.Student)
		}
		if len(c.Ours) < 5 {
			expectNear(t, "the width", high-low, width, 1e-5*width)
		}
		if c.Bootstrap != nil {
			t.Logf("the ends are %.3f and %.3f widths from SciPy's", (low-c.Bootstrap[0])/width, (high-c.Bootstrap[1])/width)
			expectNear(t, "the low end", low, c.Bootstrap[0], 0.1*width)
			expectNear(t, "the high end", high, c.Bootstrap[1], 0.1*width)
		}
	})
}
