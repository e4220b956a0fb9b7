package ppo

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/backend/testbackends"
	"github.com/rltrain/rltrain/engine/internal/learn"
	"github.com/rltrain/rltrain/engine/internal/learn/collect"
	"github.com/rltrain/rltrain/envs/host"
)

// stopper ends every evaluation as it begins.
type stopper struct{ learn.Observer }

func (stopper) Evaluating(learn.EvalProgress) error { return context.Canceled }

func stopping(ctx context.Context) context.Context {
	return learn.Observed(ctx, stopper{learn.ObserverOf(ctx)})
}

func TestAResumeInEveryEvaluationChangesNoByte(t *testing.T) {
	testbackends.Each(t, func(t *testing.T, b backend.Backend) {
		agents := agentsOf(configure(t, slices.Concat(busy, []string{"steps", "120"})...), 1, 2)
		unbroken, l := start(t, b, agents), start(t, b, agents)
		want := finish(t, unbroken)
		var got []learn.Metrics
		for steps := int64(60); steps <= 120; steps += 60 {
			_, err := l.Iterate(stopping(t.Context()))
			if result := l.Results()[1]; !errors.Is(err, context.Canceled) || result.Steps != steps || result.Status != learn.Running || l.Done() {
				t.Fatalf("the error %v left %+v", err, result)
			}
			snapshot, err := l.Snapshot()
			must(t, err)
			l = load(t, b, agents)
			must(t, l.Restore(snapshot))
			got = append(got, advance(t, l)...)
		}
		if fmt.Sprint(got) != fmt.Sprint(want) || !l.Done() || differing(stateOf(t, unbroken, 1), stateOf(t, l, 1)) != nil {
			t.Errorf("the metrics are\n%v, want\n%v", got, want)
		}
	})
}

func TestAStoredPendingEvaluationKeepsItsMeaning(t *testing.T) {
	l := start(t, onCPU(t, 1), agentsOf(configure(t, "steps", "60"), 1))
	finish(t, l)
	snapshot, err := l.Snapshot()
	must(t, err)
	for name, values := range map[string][]float64{
		"eval.pending": {1, 1, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19}, "eval.pending/b": {1, 20}, "eval.pending/a": {2, 21}, "eval.pending/c": {0, 0},
	} {
		snapshot = append(snapshot, backend.Array{Name: name, Type: backend.Float64, Shape: []int{1, len(values)}, Data: backend.Bytes(values)})
	}
	want := learn.Metrics{
		Seed: 1, Step: 60, EpisodeReturn: 10, EpisodeLength: 11, EvalReturn: l.Results()[0].EvalReturn,
		Figures: [learn.MaxFigures]float64{
			policyLoss: 12, valueLoss: 13, entropy: 14, approxKL: 15, clipFraction: 16, gradNorm: 17, explainedVariance: 18,
		},
		LearningRate: 19,
		Values:       []learn.Value{{Name: "b", Value: 20}, {Name: "a", Value: 21}},
	}
	must(t, l.Restore(snapshot))
	if got := finish(t, l); fmt.Sprint(got) != fmt.Sprint([]learn.Metrics{want}) {
		t.Errorf("got %+v", got)
	}
}

func TestAnEvaluationThatIsNotFiniteFailsItsSeedAndKeepsTheTraining(t *testing.T) {
	l := start(t, onCPU(t, 1), agentsOf(configure(t, corridorRun("steps", "60", "eval.options.fault", "reward")...), 1))
	finish(t, l)
	if got := l.Results()[0]; got.Status != learn.Failed || got.Steps != 60 || got.Fault != "the evaluation return was not finite at step 60" {
		t.Errorf("got %+v", got)
	}
}

// tap is a batch whose environments a test can wrap while they are in use.
type tap struct{ host.Batch }

// latestTap is the one that was opened last.
var latestTap *tap

type tapMaker struct{ host.Maker }

func (m tapMaker) Open(ctx context.Context, recipe host.Recipe, spaces host.Spaces, count, cores int) (host.Batch, error) {
	batch, err := m.Maker.Open(ctx, recipe, spaces, count, cores)
	latestTap = &tap{batch}
	return latestTap, err
}

// tapped is the ID of a registered environment's twin, whose batches are taps.
func tapped(id string) string {
	r, _ := host.Lookup(id)
	r.ID, r.Maker = "Tapped"+id, tapMaker{r.Maker}
	host.Register(r)
	return r.ID
}

// arcade is a batch whose games have three lives of one step, and 500 points. Of every four, one says that it succeeded
// and one that it did not.
type arcade struct {
	host.Batch
	games, lives int
}

func (a *arcade) Step(ctx context.Context, f *host.Frame) error {
	err := a.Batch.Step(ctx, f)
	f.Terminated[0], f.Counted[0] = 1, 0
	if a.lives++; a.lives%3 == 0 {
		f.Counted[0], f.Score[0], f.Success[0] = 1, 500, []float64{1, 0, math.NaN(), math.NaN()}[a.games%4]
		a.games++
	}
	return err
}

func TestAnEvaluationTakesTheEnvironmentsOwnScoreAndSuccess(t *testing.T) {
	agents := agentsOf(configure(t, corridorRun("env.id", tapped("Corridor"), "env.n_envs", "1", "ppo.batch_size", "20", "eval.episodes", "4", "eval.every", "20")...), 1)
	l := start(t, onCPU(t, 1), agents)
	if first := advance(t, l)[0]; !math.IsNaN(l.Results()[0].SuccessRate) || strings.Contains(fmt.Sprint(first.Values), "success") {
		t.Errorf("an environment that never tells has a success rate: %+v", first)
	}
	games := &arcade{Batch: latestTap.Batch} // the evaluation's
	latestTap.Batch = games
	line := advance(t, l)[0]
	if line.EvalReturn != 500 || games.lives != 12 || !slices.Contains(line.Values, learn.Value{Name: "eval_success_rate", Value: 0.25}) {
		t.Errorf("%d lives gave %+v", games.lives, line)
	}
	snapshot, err := l.Snapshot()
	must(t, err)
	resumed := load(t, onCPU(t, 1), agents)
	must(t, resumed.Restore(snapshot))
	if got := resumed.Results()[0].SuccessRate; got != 0.25 {
		t.Errorf("after a resume the success rate is %v", got)
	}
}

func TestAgentsOfOneBatchEachEvaluateUnderTheirOwnOptions(t *testing.T) {
	var agents []collect.Agent
	for _, g := range []string{"2", "20"} {
		agents = append(agents, collect.Agent{Config: configure(t, "env.id", "Pendulum-v1", "steps", "60", "eval.options.g", g), Seed: 1})
	}
	testbackends.Each(t, func(t *testing.T, b backend.Backend) {
		together := finish(t, start(t, b, agents))
		alone := finish(t, start(t, b, agents[1:]))[0]
		if !near(together[1].EvalReturn, alone.EvalReturn, 1e-5) || near(together[0].EvalReturn, alone.EvalReturn, 1e-2) {
			t.Errorf("together they return %v and %v, and the second alone %v", together[0].EvalReturn, together[1].EvalReturn, alone.EvalReturn)
		}
	})
	if _, err := builder.Load(onCPU(t, 1), []collect.Agent{{Config: configure(t, corridorRun()...), Seed: 1}, {Config: configure(t, corridorRun("eval.options.after", "1")...), Seed: 1}}); err == nil {
		t.Error("a user's environments of two recipes were taken as one batch")
	}
}

func TestEvalEpisodesAreBlamedOnlyWhenTheyDoNotFit(t *testing.T) {
	for blamed, pairs := range map[bool][]string{true: {"eval.episodes", "1000000"}, false: {"env.n_envs", "4096", "ppo.n_steps", "4096"}} {
		_, err := builder.Load(onCPU(t, 1), slices.Repeat(agentsOf(configure(t, pairs...), 1), 200_000))
		if err == nil || strings.Contains(err.Error(), "lower eval.episodes") != blamed {
			t.Errorf("%v: got %v", pairs, err)
		}
	}
}
