package regulate_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/rltrain/rltrain/regulate"
)

func TestKnobsStack(t *testing.T) {
	k := regulate.Neutral()
	if k.RateScale() != 1 || k.EntropyBonus() != 0 || !math.IsInf(k.RewardClip(), 1) || k.Skipped() {
		t.Errorf("neutral knobs are %+v", k)
	}
	k.LimitScale(2)
	k.LimitScale(5)
	k.ScaleRate(3)
	wantNear(t, "the scale under the lowest ceiling", k.RateScale(), 2)
	k.ScaleRate(0.5)
	wantNear(t, "the product of the scales", k.RateScale(), 1.5)
	k.AddEntropy(0.25)
	k.AddEntropy(0.5)
	wantNear(t, "the entropy bonus", k.EntropyBonus(), 0.75)
	k.ClipRewards(3)
	k.ClipRewards(4)
	wantNear(t, "the reward clip", k.RewardClip(), 3)
	if k.SkipUpdate(); !k.Skipped() {
		t.Error("the update is not skipped")
	}
}

func TestTheHighestLevelOfExplorationWinsAndPPOsBonusesAdd(t *testing.T) {
	for _, levels := range [][]float64{{0, 0.25, 0.5}, {0.5, 0.25, 0}} {
		k := regulate.Neutral()
		if _, asked := k.Exploration(); asked {
			t.Error("neutral knobs ask for exploration")
		}
		for _, level := range levels {
			k.Explore(level, 2)
		}
		if level, asked := k.Exploration(); level != 0.5 || !asked || k.EntropyBonus() != 1.5 || k.AddedEntropy() {
			t.Errorf("the levels %v come to %+v", levels, k)
		}
	}
	for _, wrong := range []float64{-0.1, 1.1, math.NaN()} {
		k := regulate.Neutral()
		k.Explore(wrong, 0)
		k.Explore(1, 0)
		if level, _ := k.Exploration(); !math.IsNaN(level) || !math.IsNaN(k.EntropyBonus()) {
			t.Errorf("a level of %v was hidden by the next: %+v", wrong, k)
		}
	}
}

func TestTheFailSafeBindsAStackedRegulatorInEitherOrder(t *testing.T) {
	for _, reversed := range []bool{false, true} {
		stack := []regulate.Regulator{
			mustNew(t, "kl-adaptive", keys{"factor": 2}),
			mustNew(t, "meta-trust", keys{"initial_trust": 0.4}),
		}
		if reversed {
			slices.Reverse(stack)
		}
		// A KL of 0 doubles one scale each time, while trust falls by 0.05 until the VPES does.
		for i, row := range []struct{ vpes, scale float64 }{
			{1, 1 * 0.4}, {2, 2 * 0.35}, {3, 4 * 0.3}, {4, 1}, {0, 1}, {0, 1}, {0, 64 * 0.31},
		} {
			k := iterate(regulate.Signals{LearningRate: 1e-4, TDVariance: row.vpes}, stack...)
			wantNear(t, fmt.Sprint("the scale of iteration ", i), k.RateScale(), row.scale)
		}
	}
}

// A checkpoint holds a regulator's variables and nothing else.
func TestVariablesAreTheWholeState(t *testing.T) {
	for _, kind := range regulate.Kinds() {
		settings := map[string]keys{"meta-trust": {"window": 3, "initial_trust": 0.5}}[kind]
		unbroken, resumed := mustNew(t, kind, settings), mustNew(t, kind, settings)
		random := rand.New(rand.NewPCG(1, 2))
		for i := range 60 {
			saved := map[string]float64{}
			for _, variable := range resumed.Variables() {
				saved[variable.Name] = *variable.Value
			}
			resumed = mustNew(t, kind, settings)
			for _, variable := range resumed.Variables() {
				*variable.Value = saved[variable.Name]
			}

			s := regulate.Signals{
				Iteration: int64(i), LearningRate: 3e-4, TDMean: random.NormFloat64(), TDVariance: random.ExpFloat64(),
				KL: 0.015 * random.ExpFloat64(), GradNorm: random.ExpFloat64(), Entropy: random.Float64(),
				Episodes: i % 3, Returns: []float64{random.Float64(), random.Float64()}[:i%3], EpisodeReturn: random.NormFloat64(),
				SuccessRate: nan, Efficiency: nan,
			}
			if i%7 == 6 { // a skipped update
				s.KL, s.GradNorm, s.Entropy = nan, nan, nan
			}
			if got, want := iterate(s, resumed), iterate(s, unbroken); *got != *want {
				t.Fatalf("%s, iteration %d: the knobs are %+v after a resume, and %+v without", kind, i, got, want)
			}
			if got, want := fmt.Sprint(logged(resumed)), fmt.Sprint(logged(unbroken)); got != want {
				t.Fatalf("%s, iteration %d: it logs %s after a resume, and %s without", kind, i, got, want)
			}
		}
	}
}

func TestHooksDoNotAllocate(t *testing.T) {
	for _, kind := range builtIn {
		r, s, k := mustNew(t, kind, nil), regulate.Signals{LearningRate: 1e-3, TDVariance: 1, GradNorm: 1}, regulate.Neutral()
		if n := testing.AllocsPerRun(10, func() { r.BeforeAdvantages(s, &k); r.BeforeUpdate(s, &k); r.AfterUpdate(s) }); n != 0 {
			t.Errorf("%s allocates %v times an iteration", kind, n)
		}
	}
}

func TestNewRefusesBadSettingsByName(t *testing.T) {
	for _, c := range []struct {
		kind, key string
		value     any
		phrase    string
	}{
		{"meta-trust", "eta", 0.1, "unknown key"},
		{"meta-trust", "beta", 1.5, "from 0 to 1, not 1.5"},
		{"meta-trust", "beta", nan, "not NaN"},
		{"meta-trust", "beta", "0.5", `not "0.5"`},
		{"meta-trust", "window", 0, "from 1 to 1000"},
		{"meta-trust", "window", 2.5, "whole number"},
		{"meta-trust", "min_scale", 2, "above max_scale"},
		{"confidence", "min_confidence", 0.8, "0.8 is above max_confidence, 0.7"},
		{"elastic", "min_scale", 3, "above max_scale"},
		{"kl-adaptive", "min_rate", 0.5, "above max_rate"},
	} {
		_, err := regulate.New(c.kind, keys{c.key: c.value})
		refusal, ok := errors.AsType[*regulate.SettingError](err)
		if !ok || refusal.Key != c.key || !strings.HasPrefix(err.Error(), "regulator."+c.kind+"."+c.key) || !strings.Contains(err.Error(), c.phrase) {
			t.Errorf("%s with %s = %v gives the error %v", c.kind, c.key, c.value, err)
		}
	}
	if _, err := regulate.New("brake", nil); err == nil || !strings.Contains(err.Error(), "meta-trust") || regulate.Defaults("brake") != nil {
		t.Errorf("an unknown kind gives the error %v", err)
	}
}

// declared is a regulator that only declares variables.
type declared struct {
	regulate.Hooks
	variables []regulate.Variable
}

func (d declared) Variables() []regulate.Variable { return d.variables }

func TestRegisterRefusesWhatCouldNotBeReadBack(t *testing.T) {
	value := new(float64)
	for _, c := range []struct {
		kind, key string
		fallback  float64
		variables []regulate.Variable
		phrase    string
	}{
		{"elastic", "gain", 1, nil, "taken"},
		{"none", "gain", 1, nil, "taken"},
		{"My_Brake", "gain", 1, nil, "hyphens"},
		{"brake", "the gain", 1, nil, `"the gain" cannot be a key`},
		{"brake", "kind", 1, nil, `"kind" cannot be a key`},
		{"brake", "gain", -1, nil, "regulator.brake.gain"},
		{"brake", "gain", math.Inf(1), nil, "regulator.brake.gain"},
		{"brake", "gain", 1, []regulate.Variable{{Name: "x"}}, `variable "x"`},
		{"brake", "gain", 1, []regulate.Variable{{Name: "x", Value: value}, {Name: "x", Value: value}}, `variable "x"`},
	} {
		func() {
			defer func() {
				if message := fmt.Sprint(recover()); !strings.Contains(message, c.phrase) {
					t.Errorf("%+v: the panic %q lacks %q", c, message, c.phrase)
				}
			}()
			regulate.Register(c.kind, func(s *regulate.Settings) regulate.Regulator {
				s.Number(c.key, c.fallback, 0, math.Inf(1))
				return declared{variables: c.variables}
			})
		}()
	}
	if slices.Contains(regulate.Kinds(), "brake") {
		t.Error("a refused kind was registered")
	}
}
