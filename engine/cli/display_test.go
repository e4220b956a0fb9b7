package cli

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/rltrain/rltrain/engine"
	"github.com/rltrain/rltrain/engine/config"
)

func TestPlainLinesComeWhileTheEngineIsSilent(t *testing.T) {
	const half = "step 50 of 100  return    7.00          5 steps/s     10s left\n"
	for quiet, want := range map[bool]string{false: "starting\nstep 0 of 100  starting\n" + half + half + half, true: ""} {
		synctest.Test(t, func(t *testing.T) {
			var stderr strings.Builder
			d := newDisplay(&stderr, quiet)
			d.start()
			time.Sleep(11 * time.Second)
			d.progress(engine.Progress{TotalSteps: 100})
			time.Sleep(10 * time.Second)
			d.progress(engine.Progress{Steps: 50, TotalSteps: 100, StepsPerSecond: 5, Return: 7})
			time.Sleep(20 * time.Second)
			d.finish()
			time.Sleep(time.Minute)
			if diff := cmp.Diff(want, stderr.String()); diff != "" {
				t.Errorf("-want +got:\n%s", diff)
			}
		})
	}
}

func TestNoSeedsDiagnosisHidesAnothers(t *testing.T) {
	seeds := []engine.SeedSummary{{Diagnosis: "Sound."}, {Diagnosis: "Lost."}, {Diagnosis: "Sound."}}
	if got := describeRewards(seeds); got != "guard: Lost.\nguard: Sound.\n" {
		t.Errorf("got %q", got)
	}
}

func TestAPhaseTakesThePlaceOfTheTimeLeft(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var stderr strings.Builder
		d := newDisplay(&stderr, false)
		d.start()
		for _, name := range []string{"initialising", "", "initialising"} { // only the first time earns a line before one is due
			d.phase(name, "")
			time.Sleep(2500 * time.Millisecond)
		}
		d.phase("evaluating", "")
		d.progress(engine.Progress{Steps: 100, TotalSteps: 100, StepsPerSecond: 5})
		d.phase("evaluating", "3 of 10 episodes")
		time.Sleep(5 * time.Second)
		d.finish()
		want := "initialising\nstep 100 of 100  evaluating\nstep 100 of 100  evaluating: 3 of 10 episodes\n"
		if diff := cmp.Diff(want, stderr.String()); diff != "" {
			t.Errorf("-want +got:\n%s", diff)
		}
	})
}

func TestAResultKeepsSmallReturnsAndExplainsMissingOnes(t *testing.T) {
	seed := engine.SeedSummary{TrainReturn: new(-0.01234), EvalReturn: new(-0.01), SuccessRate: new(1.0)}
	text := describeRun("rltrain", &engine.Run{Config: &config.Config{Eval: config.Eval{Metric: "return"}}, Summary: engine.Summary{Seeds: []engine.SeedSummary{seed, seed, seed, {EvalNote: "it was cut"}}}})
	for _, want := range []string{"-0.0123  ", "mean -0.0100, standard deviation 0.0, ", "in 1 of 4 seeds, it was cut\n", "eval success: 100%"} {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in\n%s", want, text)
		}
	}
}
