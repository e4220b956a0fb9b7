package ppo

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/backend/testbackends"
	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/learn"
	"github.com/rltrain/rltrain/engine/internal/learn/collect"
	"github.com/rltrain/rltrain/engine/internal/learn/metric"
	"github.com/rltrain/rltrain/envs"
)

// ledger's episode has 1 to 4 steps. It pays for the action, and for having been used before.
type ledger struct {
	steps, length, episodes int
	broken                  bool
}

var openLedgers, mostLedgers atomic.Int64

func init() {
	type options struct {
		Broken bool `toml:"broken"`
	}
	envs.Register(envs.Definition[options]{ID: "Ledger", New: func(o options) (envs.Env, error) {
		for open := openLedgers.Add(1); open > mostLedgers.Load(); {
			mostLedgers.Store(open)
		}
		return &ledger{broken: o.Broken}, nil
	}})
}

func (*ledger) Spaces() envs.Spaces {
	return envs.Spaces{Observations: 2, Low: []float32{10}, High: []float32{30}}
}

func (*ledger) Close() error {
	openLedgers.Add(-1)
	return nil
}

func (l *ledger) Reset(random *rand.Rand, observation []float32) error {
	l.steps, l.length, l.episodes = 0, 1+random.IntN(4), l.episodes+1
	observation[0], observation[1] = 0, float32(100*l.length)
	return nil
}

func (l *ledger) Step(action, observation []float32) (envs.Outcome, error) {
	if l.steps++; l.broken {
		return envs.Outcome{}, errors.New("torn")
	}
	observation[0], observation[1] = float32(l.steps), float32(100*l.length)
	return envs.Outcome{Reward: float64(action[0] + float32(l.episodes)), Terminated: l.steps == l.length}, nil
}

func (l *ledger) Report(add func(string, float64)) {
	if add("steps", float64(l.steps)); l.steps == 3 {
		add("is_success", 1)
	}
}

func ledgerRun(pairs ...string) []string {
	return append([]string{"env.id", "Ledger", "env.normalize_obs", "true", "env.rescale_actions", "true", "eval.episodes", "8"}, pairs...)
}

// playsOf has each seed's policy, after an iteration, on the episodes of seed 9.
func playsOf(t *testing.T, b backend.Backend, c *config.Config, seeds ...int64) (plays []learn.Play) {
	t.Helper()
	l := start(t, b, agentsOf(c, seeds...))
	advance(t, l)
	policies, err := l.Policies(false)
	must(t, err)
	for slot := range seeds {
		plays = append(plays, learn.Play{Config: c, Arrays: shareOf(policies, slot), EpisodeSeed: 9})
	}
	return plays
}

func evaluateAll(t *testing.T, b backend.Backend, plays []learn.Play, stochastic bool, watch learn.Watch) []learn.Evaluation {
	t.Helper()
	played, err := Algorithm.Policy.Evaluate(t.Context(), b, plays, stochastic, watch)
	must(t, err)
	return played
}

// wantAsAlone also wants the plays to differ, so that one cannot pass for another.
func wantAsAlone(t *testing.T, b backend.Backend, plays []learn.Play) {
	t.Helper()
	for _, stochastic := range []bool{false, true} {
		together := evaluateAll(t, b, plays, stochastic, learn.Watch{})
		for i := range plays {
			if alone := evaluateAll(t, b, plays[i:i+1], stochastic, learn.Watch{})[0]; !reflect.DeepEqual(alone.Samples, together[i].Samples) {
				t.Errorf("play %d gives %v alone, and %v among others", i, alone.Samples, together[i].Samples)
			}
			if i > 0 && slices.Equal(together[i].Returns, together[i-1].Returns) {
				t.Errorf("plays %d and %d both return %v", i-1, i, together[i].Returns)
			}
		}
	}
}

func TestAPlayIsTheSameAloneAndAmongOthers(t *testing.T) {
	testbackends.Each(t, func(t *testing.T, b backend.Backend) {
		for _, run := range [][]string{{"env.id", "Pendulum-v1", "env.normalize_obs", "true"}, ledgerRun()} {
			wantAsAlone(t, b, playsOf(t, b, configure(t, run...), 1, 2, 3))
		}
	})
}

func TestAGridsPointIsTheSameAloneAndAmongOthers(t *testing.T) {
	testbackends.Each(t, func(t *testing.T, b backend.Backend) {
		for _, grid := range []struct {
			env, option, episodes string
			values                []any
		}{
			{"Pendulum-v1", "g", "3", []any{1.0, 2.0, 4.0, 6.0, 8.0, 10.0, 12.0}},
			{"HalfCheetah-v5", "ctrl_cost_weight", "9", []any{0.0, 1.0, 2.0}},
			{"Maze-Dynamic-v0", "size", "2", []any{10, 12, 10, 14}},
		} {
			run := []string{"env.id", grid.env, "eval.episodes", grid.episodes, "env.normalize_obs", "true"}
			play := playsOf(t, onCPU(t, 1), configure(t, run...), 1)[0]
			var plays []learn.Play
			for i, value := range grid.values {
				play.Config = configure(t, append(run, "env.options."+grid.option, fmt.Sprint(value), "env.max_episode_steps", fmt.Sprint(5+i))...)
				plays = append(plays, play)
			}
			wantAsAlone(t, b, plays)
		}
	})
}

// cramped has room for plans of two seeds.
type cramped struct{ backend.Backend }

func (cramped) Memory(plan *backend.Plan) (backend.Memory, error) {
	return backend.Memory{Needed: int64(plan.Seeds), Available: 2}, nil
}

// onlooker keeps an evaluation's progress, and returns what react does.
type onlooker struct {
	learn.Observer
	seen  []learn.EvalProgress
	react func(learn.EvalProgress) error
}

func observe(ctx context.Context, react func(learn.EvalProgress) error) (context.Context, *onlooker) {
	o := &onlooker{Observer: learn.ObserverOf(ctx), react: react}
	return learn.Observed(ctx, o), o
}

func (o *onlooker) Evaluating(progress learn.EvalProgress) error {
	if o.seen = append(o.seen, progress); o.react == nil {
		return nil
	}
	return o.react(progress)
}

func TestPlaysThatDoNotFitTogetherTakeTurns(t *testing.T) {
	b := onCPU(t, 1)
	plays := playsOf(t, b, configure(t, "env.id", "Pendulum-v1"), 1, 2, 3, 4, 5)
	ctx, o := observe(t.Context(), nil)
	played, err := Algorithm.Policy.Evaluate(ctx, cramped{b}, plays, false, learn.Watch{})
	must(t, err)
	if want := evaluateAll(t, b, plays, false, learn.Watch{}); fmt.Sprint(played) != fmt.Sprint(want) {
		t.Errorf("in turns they give %v, and together %v", played, want)
	}
	// Batches of two, one and two plays each report as they begin and end.
	var want []learn.EvalProgress
	for _, ended := range []int{0, 6, 6, 9, 9, 15} {
		want = append(want, learn.EvalProgress{Ended: ended, Episodes: 15, Steps: 13 * int64(ended)})
	}
	if !slices.Equal(o.seen, want) {
		t.Errorf("the progress was %v, want %v", o.seen, want)
	}
}

func TestManyPoliciesGetFewEnvironmentsAtOnce(t *testing.T) {
	b := onCPU(t, 1)
	plays := slices.Repeat(playsOf(t, b, configure(t, ledgerRun()...), 1), collect.MostInstances)
	before := openLedgers.Load()
	mostLedgers.Store(0)
	played := evaluateAll(t, b, plays, false, learn.Watch{})
	if most := mostLedgers.Load() - before; most > collect.MostInstances || most < collect.MostInstances/2 || openLedgers.Load() != before {
		t.Errorf("%d environments were open at once, and %d still are", most, openLedgers.Load()-before)
	}
	if first, last := played[0].Returns, played[len(played)-1].Returns; !slices.Equal(first, last) {
		t.Errorf("one policy returns %v in the first environments, and %v in the last", first, last)
	}
}

func TestAnErrorNamesItsPlay(t *testing.T) {
	b := onCPU(t, 1)
	sound := playsOf(t, b, configure(t, ledgerRun()...), 1)[0]
	broken, empty := sound, sound
	broken.Config, empty.Arrays = configure(t, ledgerRun("env.options.broken", "true")...), nil
	for _, test := range []struct {
		plays  []learn.Play
		text   string
		index  int
		shared bool
	}{
		{[]learn.Play{sound, broken, sound}, "torn", 1, false},
		{[]learn.Play{sound, sound, broken, broken}, "torn", 2, true},
		{[]learn.Play{sound, sound, empty}, "is missing", 2, false},
	} {
		_, err := Algorithm.Policy.Evaluate(t.Context(), b, test.plays, false, learn.Watch{})
		if got, ok := errors.AsType[*learn.PlayError](err); !ok || got.Index != test.index || got.Shared != test.shared || !strings.Contains(err.Error(), test.text) {
			t.Errorf("got %v (%#v), want %q from play %d", err, got, test.text, test.index)
		}
	}
}

func TestSamplesAreThoseOfTheEpisodes(t *testing.T) {
	b, want := onCPU(t, 1), map[string]metric.Sample{}
	plays, lengths := playsOf(t, b, configure(t, ledgerRun()...), 1, 2), make([]float64, 8)
	played := evaluateAll(t, b, plays, false, learn.Watch{Step: func(step learn.Step) error {
		lengths[step.Episode] = float64(step.Observation[1] / 100)
		return nil
	}})
	for episode, length := range lengths {
		add := func(name string, sum, count float64) {
			want[name] = append(want[name], metric.Share{Episode: episode, Sum: sum, Count: count})
		}
		add("return", played[1].Returns[episode], 1)
		add("success_rate", map[bool]float64{true: 1}[length >= 3], 1)
		add("info/steps", length*(length+1)/2, length)
		if add("final/steps", length, 1); length >= 3 {
			add("info/is_success", 1, 1)
			add("final/is_success", 1, 1)
		}
	}
	if rate := played[1].SuccessRate; !reflect.DeepEqual(played[1].Samples, want) || rate != want["success_rate"].Mean() || rate == 0 || rate == 1 {
		t.Errorf("the samples are %v with a success rate of %v, want %v", played[1].Samples, rate, want)
	}
}
