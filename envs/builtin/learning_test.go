package builtin_test

import (
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/rltrain/rltrain/engine"
)

func requires(t *testing.T, variable, work string) {
	if os.Getenv(variable) != "1" {
		t.Skipf("this trains for %s: set %s=1 to run it", work, variable)
	}
}

func train(t *testing.T, toml string) *engine.Run {
	cfg, err := engine.LoadConfig([]byte(toml))
	if err != nil {
		t.Fatal(err)
	}
	run, err := engine.Train(t.Context(), cfg, t.TempDir(), engine.Monitor{})
	if err != nil {
		t.Fatal(err)
	}
	return run
}

// returnsOf trains some seeds, and returns their evaluation and training returns.
func returnsOf(t *testing.T, first, seeds int, env, more string) (evaluation, training []float64) {
	run := train(t, fmt.Sprintf("seed = %d\nseeds = %d\nenv.id = %q\n%s", first, seeds, env, more))
	for _, seed := range run.Summary.Seeds {
		evaluation, training = append(evaluation, *seed.EvalReturn), append(training, *seed.TrainReturn)
	}
	t.Logf("on %s, in %.0f s: evaluation %.0f, training %.0f", run.Summary.Device, run.Summary.TrainSeconds, evaluation, training)
	return evaluation, training
}

// checkMedian is of seeds 1 to 10. Once six have reached the target, the others cannot bring it under.
func checkMedian(t *testing.T, name, env, more string, target float64) {
	t.Run(name, func(t *testing.T) {
		returns, _ := returnsOf(t, 1, 6, env, more)
		for slices.Sort(returns); len(returns) < 10; slices.Sort(returns) {
			if returns[len(returns)-6] >= target {
				return
			}
			next, _ := returnsOf(t, len(returns)+1, 1, env, more)
			returns = append(returns, next...)
		}
		if median := (returns[4] + returns[5]) / 2; !(median >= target) {
			t.Errorf("the median evaluation return is %.1f; want at least %v", median, target)
		}
	})
}

func TestTunedClassicControl(t *testing.T) {
	requires(t, "RLTRAIN_LEARNING_TESTS", "a minute or two")
	for env, target := range map[string]float64{
		"CartPole-v1": 475, "Acrobot-v1": -95, "MountainCar-v0": -130, "MountainCarContinuous-v0": 85, "Pendulum-v1": -220,
	} {
		checkMedian(t, env, env, "", target)
	}
	checkMedian(t, "CartPole-v1 meta-trust", "CartPole-v1", `regulator = [{kind = "meta-trust"}]`, 475)
}

func TestTunedClassicControlOffPolicy(t *testing.T) {
	requires(t, "RLTRAIN_LEARNING_TESTS", "a minute")
	for _, c := range []struct {
		algorithm, env string
		target         float64
	}{
		{"sac", "Pendulum-v1", -200}, {"td3", "Pendulum-v1", -200}, {"td3", "MountainCarContinuous-v0", 85},
		{"dqn", "CartPole-v1", 475}, {"dqn", "Acrobot-v1", -100}, {"dqn", "MountainCar-v0", -130},
	} {
		checkMedian(t, c.algorithm+" "+c.env, c.env, fmt.Sprintf("algorithm = %q", c.algorithm), c.target)
	}
}

func TestTunedMazes(t *testing.T) {
	requires(t, "RLTRAIN_LEARNING_TESTS", "a minute")
	for _, env := range []string{"Maze-Static-v0", "Maze-Dynamic-v0"} {
		run := train(t, fmt.Sprintf("env.id = %q\nregulator = [{kind = \"reflection\"}]", env))
		if rate := *run.Summary.Seeds[0].SuccessRate; !(rate >= 0.95) {
			t.Errorf("%s: %v of the evaluation's episodes succeed; want at least 0.95", env, rate)
		}
	}
}

func TestTunedLocomotion(t *testing.T) {
	requires(t, "RLTRAIN_LONG_TESTS", "50M steps")
	for env, target := range map[string]float64{"HalfCheetah-v4": 4000, "Hopper-v4": 2500, "Walker2d-v4": 3500} {
		checkMedian(t, env, env, "", target)
	}
}

func TestSACLocomotion(t *testing.T) {
	requires(t, "RLTRAIN_LONG_TESTS", "ten minutes or more")
	returns, _ := returnsOf(t, 1, 3, "HalfCheetah-v5", `algorithm = "sac"`)
	if slices.Sort(returns); !(returns[1] > 9600) {
		t.Errorf("the median evaluation return is %.0f; want more than CleanRL's 9,600", returns[1])
	}
}

func TestCleanRLLocomotion(t *testing.T) {
	requires(t, "RLTRAIN_LONG_TESTS", "30M steps")
	for env, published := range map[string]float64{"HalfCheetah-v4": 1443, "Hopper-v4": 2383, "Walker2d-v4": 2288} {
		t.Run(env, func(t *testing.T) {
			_, returns := returnsOf(t, 1, 10, env, `preset = "cleanrl"`)
			var mean float64
			for _, x := range returns {
				mean += x / 10
			}
			if !(mean >= 0.75*published) {
				t.Errorf("the mean training return is %.0f; want at least 75%% of CleanRL's %v", mean, published)
			}
		})
	}
}
