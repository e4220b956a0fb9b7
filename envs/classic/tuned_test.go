package classic_test

import (
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/rltrain/rltrain/engine"
)

func TestTunedPresetsReachTheirTargets(t *testing.T) {
	if os.Getenv("RLTRAIN_LEARNING_TESTS") != "1" {
		t.Skip("this trains 60 policies: set RLTRAIN_LEARNING_TESTS=1 to run it")
	}
	for _, c := range []struct {
		env, regulator string
		target         float64
	}{
		{"CartPole-v1", "", 475},
		{"CartPole-v1", "meta-trust", 475},
		{"Acrobot-v1", "", -95},
		{"MountainCar-v0", "", -130},
		{"MountainCarContinuous-v0", "", 85},
		{"Pendulum-v1", "", -220},
	} {
		name, text := c.env, fmt.Sprintf("seeds = 10\nenv.id = %q\n", c.env)
		if c.regulator != "" {
			name, text = name+" "+c.regulator, text+fmt.Sprintf("[[regulator]]\nkind = %q\n", c.regulator)
		}
		t.Run(name, func(t *testing.T) {
			cfg, err := engine.LoadConfig([]byte(text))
			if err != nil {
				t.Fatal(err)
			}
			run, err := engine.Train(t.Context(), cfg, t.TempDir(), engine.Monitor{})
			if err != nil {
				t.Fatal(err)
			}
			var returns []float64
			for _, seed := range run.Summary.Seeds {
				returns = append(returns, *seed.EvalReturn)
			}
			slices.Sort(returns)
			median := (returns[4] + returns[5]) / 2
			t.Logf("on %s, median %.1f of %.0f", run.Summary.Device, median, returns)
			if !(median >= c.target) {
				t.Errorf("want a median of at least %v", c.target)
			}
		})
	}
}
