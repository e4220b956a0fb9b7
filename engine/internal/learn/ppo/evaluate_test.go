package ppo

import (
	"context"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/backend/testbackends"
	"github.com/rltrain/rltrain/engine/internal/learn"
	"github.com/rltrain/rltrain/engine/internal/learn/collect"
)

func replay(t *testing.T, b backend.Backend, l *Learner, slot int, best bool, episodes int, stochastic bool) []float64 {
	t.Helper()
	policies, err := l.Policies(best)
	must(t, err)
	played, err := evaluateOne(t.Context(), b, l.Agents[slot], shareOf(policies, slot), episodes, stochastic, learn.Watch{})
	must(t, err)
	return played.Returns
}

func evaluateOne(ctx context.Context, b backend.Backend, a collect.Agent, arrays []backend.Array, episodes int, stochastic bool, watch learn.Watch) (learn.Evaluation, error) {
	c := *a.Config
	c.Eval.Episodes = episodes
	played, err := Algorithm.Policy.Evaluate(ctx, b, []learn.Play{{Config: &c, Arrays: arrays, EpisodeSeed: c.Eval.EpisodeSeed(a.Seed)}}, stochastic, watch)
	if err != nil {
		return learn.Evaluation{}, err
	}
	return played[0], nil
}

func TestStoredPoliciesRepeatTheRunsEvaluations(t *testing.T) {
	testbackends.Each(t, func(t *testing.T, b backend.Backend) {
		l := start(t, b, agentsOf(configure(t, slices.Concat(busy, []string{"ppo.learning_rate", "0.1"})...), 1, 2, 3))
		metrics := finish(t, l)
		bestIsEarlier := false
		for slot, result := range l.Results() {
			best := math.Inf(-1)
			for _, m := range metrics {
				if m.Seed == result.Seed {
					best = max(best, m.EvalReturn)
				}
			}
			bestIsEarlier = bestIsEarlier || best > result.EvalReturn
			for kept, want := range map[bool]float64{false: result.EvalReturn, true: best} {
				if got := floats.Sum(replay(t, b, l, slot, kept, 3, false)) / 3; !near(got, want, 1e-12) {
					t.Errorf("seed %d, best %v: the stored policy returns %v, want %v", result.Seed, kept, got, want)
				}
			}
		}
		if !bestIsEarlier {
			t.Error("every seed's last policy is its best, so keeping the best went untested")
		}
	})
}

func TestEvaluationIsDueAtMultiplesAndAtTheEnd(t *testing.T) {
	for _, test := range []struct {
		key, value string
		want       []int64
	}{{"eval.every", "0", []int64{360}}, {"eval.every", "140", []int64{180, 300, 360}}, {"eval.episodes", "0", nil}} {
		var got []int64
		for _, m := range finish(t, start(t, onCPU(t, 1), agentsOf(configure(t, "steps", "301", test.key, test.value), 1))) {
			if !math.IsNaN(m.EvalReturn) {
				got = append(got, m.Step)
			}
		}
		if !slices.Equal(got, test.want) {
			t.Errorf("%s = %s: evaluations at %v, want %v", test.key, test.value, got, test.want)
		}
	}
}

func TestEpisodesDoNotDependOnHowManyArePlayed(t *testing.T) {
	b := onCPU(t, 1)
	l := start(t, b, agentsOf(configure(t, "env.id", "Pendulum-v1", "env.max_episode_steps", "40"), 1))
	few, many := replay(t, b, l, 0, false, 5, false), replay(t, b, l, 0, false, 2*learn.EvalEnvs+3, false)
	if !slices.Equal(few, many[:5]) {
		t.Errorf("5 episodes return %v, and the first 5 of many %v", few, many[:5])
	}
	if distinct := len(slices.Compact(slices.Sorted(slices.Values(many)))); distinct != len(many) || slices.Max(many) >= 0 {
		t.Errorf("%d distinct returns of %d, up to %v", distinct, len(many), slices.Max(many))
	}
	if slices.Equal(few, replay(t, b, l, 0, false, 5, true)) {
		t.Error("a stochastic evaluation took the deterministic actions")
	}
}
