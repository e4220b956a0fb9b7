package ppo

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/backend/testbackends"
	"github.com/rltrain/rltrain/engine/internal/learn"
)

func TestEvalSeedGivesEverySeedThatSeedsEpisodes(t *testing.T) {
	testbackends.Each(t, func(t *testing.T, b backend.Backend) {
		for _, run := range [][]string{{"env.id", "Pendulum-v1"}, ledgerRun()} {
			run = append(run, "steps", "60")
			l := start(t, b, agentsOf(configure(t, append(run, "eval.seed", "2")...), 1, 2))
			finish(t, l)
			policies, err := l.Policies(false)
			must(t, err)
			for slot := range l.Agents {
				play := learn.Play{Config: configure(t, run...), Arrays: shareOf(policies, slot), EpisodeSeed: 2}
				want := evaluateAll(t, b, []learn.Play{play}, false, learn.Watch{})[0]
				got := l.Collector.Played(slot)
				for name, sample := range want.Samples {
					if got.Samples[name].Mean() != sample.Mean() {
						t.Errorf("%s, slot %d: %s is %v, and on seed 2's episodes %v", run[1], slot, name, got.Samples[name], sample)
					}
				}
				// The play's own seed counts, whatever its config's.
				play.Config, play.EpisodeSeed = l.Agents[0].Config, 1
				if other := evaluateAll(t, b, []learn.Play{play}, false, learn.Watch{})[0]; slices.Equal(other.Returns, want.Returns) {
					t.Errorf("%s: the episodes of seeds 1 and 2 both return %v", run[1], want.Returns)
				}
			}
		}
	})
}

// trainingOf is the metrics without those of evaluations.
func trainingOf(metrics []learn.Metrics) string {
	for i := range metrics {
		metrics[i].EvalReturn = math.NaN()
		metrics[i].Values = slices.DeleteFunc(metrics[i].Values, func(v learn.Value) bool { return strings.HasPrefix(v.Name, "eval") })
	}
	return fmt.Sprint(metrics)
}

func TestEvaluatingChangesNoByteOfTraining(t *testing.T) {
	testbackends.Each(t, func(t *testing.T, b backend.Backend) {
		for judged, run := range map[string][]string{"return": busy, "final/steps": ledgerRun()} {
			run = append(slices.Clone(run), "steps", "120")
			plain := start(t, b, agentsOf(configure(t, append(run, "eval.episodes", "0", "eval.every", "0")...), 1, 2))
			want := trainingOf(finish(t, plain))

			// Each evaluation is stopped once, some way in, and played again.
			l := start(t, b, agentsOf(configure(t, append(run, "eval.every", "60", "eval.seed", "7", "eval.metric", judged, "eval.minimize", "true")...), 1, 2))
			stop := errors.New("stop")
			stopping, _ := observe(t.Context(), func(progress learn.EvalProgress) error {
				if _, err := l.Snapshot(); err != nil || progress.Steps == 0 {
					return err
				}
				return stop
			})
			var metrics []learn.Metrics
			for !l.Done() {
				if _, err := l.Iterate(stopping); !errors.Is(err, stop) {
					t.Fatalf("the evaluation gave %v, and was not stopped", err)
				}
				metrics = append(metrics, advance(t, l)...)
			}
			if got := trainingOf(metrics); got != want {
				t.Errorf("%s: with evaluations the metrics are\n%s\nand without\n%s", run[1], got, want)
			}
			state := len(plain.State)
			for slot := range 2 {
				if names := differing(stateOf(t, plain, slot)[:state], stateOf(t, l, slot)[:state]); names != nil {
					t.Errorf("%s: evaluating changed %v", run[1], names)
				}
			}
		}
	})
}

func TestAStoppedEvaluationLeavesNoInfosToTheNext(t *testing.T) {
	var means []float64
	for _, stopped := range []bool{false, true} {
		l := start(t, onCPU(t, 1), agentsOf(configure(t, ledgerRun("eval.every", "60")...), 1))
		if stopped {
			ctx, _ := observe(t.Context(), func(progress learn.EvalProgress) error {
				if progress.Steps > 0 {
					return errors.ErrUnsupported
				}
				return nil
			})
			if _, err := l.Iterate(ctx); err == nil {
				t.Fatal("the evaluation was not stopped")
			}
		}
		advance(t, l)
		means = append(means, l.Collector.Played(0).Samples["info/steps"].Mean())
	}
	if means[0] != means[1] {
		t.Errorf("info/steps is %v, and after a stop %v", means[0], means[1])
	}
}
