package regulate_test

import (
	"math"
	"testing"

	"github.com/rltrain/rltrain/regulate"
)

var (
	nan     = math.NaN()
	builtIn = []string{"confidence", "elastic", "kl-adaptive", "meta-trust", "reflection"}
)

type keys = map[string]any

func mustNew(t *testing.T, kind string, settings keys) regulate.Regulator {
	t.Helper()
	r, err := regulate.New(kind, settings)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

// iterate calls the hooks as the learner does, and shows each only the signals that are known by then.
func iterate(all regulate.Signals, regulators ...regulate.Regulator) *regulate.Knobs {
	knobs, s := regulate.Neutral(), all
	s.TDMean, s.TDVariance, s.KL, s.GradNorm, s.Entropy = nan, nan, nan, nan, nan
	for _, r := range regulators {
		r.BeforeAdvantages(s, &knobs)
	}
	s.TDMean, s.TDVariance = all.TDMean, all.TDVariance
	for _, r := range regulators {
		r.BeforeUpdate(s, &knobs)
	}
	for _, r := range regulators {
		r.AfterUpdate(all)
	}
	return &knobs
}

func logged(r regulate.Regulator) map[string]float64 {
	values := map[string]float64{}
	for _, variable := range r.Variables() {
		if variable.Logged {
			values[variable.Name] = *variable.Value
		}
	}
	return values
}

func wantNear(t *testing.T, what string, got, want float64) {
	t.Helper()
	if !(math.Abs(got-want) <= 1e-12*max(1, math.Abs(want))) {
		t.Errorf("%s is %v, want %v", what, got, want)
	}
}
