package tabular

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/rltrain/rltrain/engine/internal/learn"
	"github.com/rltrain/rltrain/kernels/random"
	"github.com/rltrain/rltrain/regulate"
)

// In a corridor the values are known: 10 beside the goal, and 0.9 + 0.9 * 10 a cell before.
func TestTheTableConverges(t *testing.T) {
	// Episodes of two steps end at the time limit in either cell, and would give other values if that were a termination.
	l := start(t, configure(t, "env.id", "Maze-Static-v0", "env.options.layout", `["S.G"]`, "env.max_episode_steps", "2",
		"q.alpha", "0.5", "q.epsilon_min", "1", "q.episodes", "3000"), 1)
	finish(t, l)
	for i, want := range []float64{-1 + 8.91, 9.9, -1 + 8.91, -1 + 8.91, -1 + 9, 10, -1 + 9, -1.1 + 8.91, 0, 0, 0, 0} {
		wantNear(t, fmt.Sprint("value ", i), l.seeds[0].table.values[i], want)
	}
	wantNear(t, "the evaluation", l.Results()[0].EvalReturn, 10.9)
}

func TestTheGoalsOwnValuesCountForNothing(t *testing.T) {
	l := start(t, configure(t, "env.id", "Maze-Static-v0", "env.options.layout", `["SG"]`, "q.episodes", "1", "q.epsilon", "0", "q.epsilon_min", "0"), 1)
	copy(l.seeds[0].table.values, []float64{0, 2, 0, 0, 7, 7, 7, 7})
	finish(t, l)
	wantNear(t, "the value of the step to the goal", l.seeds[0].table.values[1], 2+0.05*(10-2))
}

func TestRowsOfTheTable(t *testing.T) {
	for _, c := range []struct {
		observation, layout string
		want                int
	}{
		{"position", `["..G", ".S."]`, 1*3 + 1},
		{"local", `["..G", ".S."]`, (0*3+2)*16 + 0b0010},
		{"local", `["#S", "G."]`, (2*3+0)*16 + 0b1101},
		{"local", `["SG"]`, (1*3+2)*16 + 0b1011},
	} {
		w := start(t, configure(t, "env.options.observation", c.observation, "env.options.layout", c.layout), 1).borrow()
		w.join(0, random.Key{})
		w.reset()
		if w.observe(); w.row(0) != c.want {
			t.Errorf("%+v: the row is %d", c, w.row(0))
		}
	}
}

func TestTheMeasuresOfAnEpisode(t *testing.T) {
	l := start(t, configure(t, "env.id", "Maze-Static-v0", "env.options.layout", `["S.G"]`, "q.episodes", "2",
		"q.epsilon", "0", "q.epsilon_min", "0", "q.alpha", "1", "q.gamma", "0"), 1)
	// Up is tried once, then right twice: the rewards are -1, 0.9 and 10, and in the next episode 0.9 and 10.
	copy(l.seeds[0].table.values, []float64{2, 1, 0, 0, 0, 1})
	lines := finish(t, l)
	for name, want := range map[string]float64{"return": 9.9, "length": 3, "success": 1, "path_efficiency": 2.0 / 3, "reward_stability": 1 / 6.5} {
		wantNear(t, name, valueOf(lines[0], name), want)
	}
	wantNear(t, "the mean length so far", lines[1].EpisodeLength, 2.5)
	r := l.Results()[0]
	for name, pair := range map[string][2]float64{
		"return": {r.Episodes.Return, 10.4}, "length": {r.Episodes.Length, 2.5}, "success": {r.SuccessRate, 1},
		"efficiency": {r.Episodes.PathEfficiency, 5.0 / 6}, "stability": {r.Episodes.RewardStability, (1/6.5 + 1/10.1) / 2},
	} {
		wantNear(t, "the run's "+name, pair[0], pair[1])
	}
	if lines[1].Iteration != 1 || lines[1].Step != 5 || !math.IsNaN(lines[0].EvalReturn) || r.Status != learn.Finished {
		t.Errorf("the lines are %+v, and the result %+v", lines, r)
	}
}

// busy has two blocks of seeds, episodes longer than a slice, a memory that overflows, and evaluations on the way.
var busy = []string{
	"seeds", "130", "q.episodes", "3", "env.max_episode_steps", "300", "eval.every", "400", "eval.episodes", "1",
	"regulator", "reflection", "regulator.reflection.replay_pool", "50", "regulator.reflection.replay_batch", "2",
}

func stateOf(t *testing.T, l *Learner) string {
	arrays, err := l.Snapshot()
	must(t, err)
	var state strings.Builder
	for _, array := range arrays {
		state.Write(array.Data)
	}
	return state.String()
}

// patience is a context that is cancelled after so many looks.
type patience struct {
	context.Context
	looks int
}

func (p *patience) Err() error {
	if p.looks--; p.looks < 0 {
		return context.Canceled
	}
	return nil
}

func TestResultsDependOnTheSeedAlone(t *testing.T) {
	c := configure(t, busy...)
	unbroken := start(t, c, 3)
	want := finish(t, unbroken)

	var got []learn.Metrics
	l, cancelled := start(t, c, 1), 0
	for turn := 0; !l.Done(); turn++ {
		metrics, err := l.Iterate(&patience{t.Context(), []int{0, 700, 5, 1e6, 1900}[turn%5]})
		if got = keep(got, metrics); err != nil {
			cancelled++
		}
		arrays, err := l.Snapshot()
		must(t, err)
		l = start(t, c, 1)
		must(t, l.Restore(arrays))
	}
	if fmt.Sprint(got) != fmt.Sprint(want) || stateOf(t, l) != stateOf(t, unbroken) || cancelled == 0 || len(got) != 390 {
		t.Errorf("after %d cancellations and a resume at every turn, the %d lines or the state differ", cancelled, len(got))
	}

	alone := finish(t, start(t, configure(t, append(busy, "seed", "130", "seeds", "1")...), 1))
	if among := slices.DeleteFunc(want, func(m learn.Metrics) bool { return m.Seed != 130 }); fmt.Sprint(alone) != fmt.Sprint(among) {
		t.Errorf("alone a seed gives %v, and among others %v", alone, among)
	}
}

func TestTheFormByHandLearnsAsMachineCodeDoes(t *testing.T) {
	c := configure(t, "seeds", "20", "q.episodes", "5", "env.options.observation", "local")
	fastest := finish(t, start(t, c, 1))
	t.Setenv("RLTRAIN_ISA", "portable")
	l := start(t, c, 1)
	if byHand := l.borrow().byHand != nil; !byHand || fmt.Sprint(finish(t, l)) != fmt.Sprint(fastest) {
		t.Errorf("the form by hand is used: %v; if it is, the logs differ", byHand)
	}
}

// So it is after a cancelled evaluation, of an episode that ended on a slice's last step.
func TestAnEndedEpisodeIsLoggedBeforeTheNextSlice(t *testing.T) {
	l := start(t, configure(t, "seeds", "2", "env.max_episode_steps", "1000"), 1)
	l.seeds[0].open, l.seeds[1].open = episode{steps: sliceSteps, ended: true}, episode{steps: sliceSteps}
	metrics, err := l.Iterate(t.Context())
	if must(t, err); len(metrics) != 1 || l.seeds[1].open.steps != sliceSteps {
		t.Errorf("%d lines were logged, and the other episode is %+v", len(metrics), l.seeds[1].open)
	}
}

func TestTheBestTableIsKept(t *testing.T) {
	c := configure(t, "eval.every", "1", "q.episodes", "20")
	l, best := start(t, c, 1), math.Inf(-1)
	for _, m := range finish(t, l) {
		best = max(best, m.EvalReturn)
	}
	for wantBest, want := range map[bool]float64{true: best, false: l.Results()[0].EvalReturn} {
		arrays, err := l.Policies(wantBest)
		must(t, err)
		arrays[0].Shape = arrays[0].Shape[1:]
		played, err := Evaluate(t.Context(), []learn.Play{{Config: c, Arrays: arrays, EpisodeSeed: 1}}, learn.Watch{})
		must(t, err)
		wantNear(t, "the stored table's return", mean(played[0].Returns), want)
	}
	if best == l.Results()[0].EvalReturn {
		t.Error("the last table is the best, which proves nothing")
	}
}

func TestRatesStayInRange(t *testing.T) {
	for _, regulator := range []string{"none", "confidence", "reflection"} {
		for _, env := range []string{"Maze-Static-v0", "Maze-Dynamic-v0"} {
			c := configure(t, "regulator", regulator, "env.id", env, "env.options.observation", "local", "env.options.goal_reward", "1e6", "seeds", "3")
			for _, m := range finish(t, start(t, c, 1)) {
				if epsilon := valueOf(m, "epsilon"); !(epsilon >= 0.01 && epsilon <= 1 && m.LearningRate >= 0.05 && m.LearningRate <= 0.4) {
					t.Fatalf("%s in %s: %+v", regulator, env, m)
				}
			}
		}
	}
}

// reckless spoils alpha if an episode succeeds.
type reckless struct{ regulate.Hooks }

func (reckless) Variables() []regulate.Variable { return nil }
func (reckless) Memory() regulate.Memory        { return regulate.Memory{} }

func (reckless) AfterStep(s regulate.Step, r *regulate.Rates) int {
	if s.Succeeded {
		r.Alpha = math.NaN()
	}
	return 5
}

func init() {
	regulate.Register("reckless", func(*regulate.Settings) regulate.Regulator { return reckless{} })
}

func TestASeedFailsAlone(t *testing.T) {
	l := start(t, configure(t, "regulator", "reckless", "seeds", "20", "q.episodes", "4"), 2)
	finish(t, l)
	counts := map[learn.Status]int{}
	for _, r := range l.Results() {
		counts[r.Status]++
		if math.IsNaN(r.EvalReturn) || (r.Status == learn.Failed) != strings.Contains(r.Fault, "regulator reckless") {
			t.Errorf("the result is %+v", r)
		}
	}
	if counts[learn.Failed] == 0 || counts[learn.Finished] == 0 || len(counts) != 2 {
		t.Errorf("the seeds are %v", counts)
	}
}

func TestARunTooLargeIsRefused(t *testing.T) {
	_, err := New(configure(t, "seeds", "1e6", "regulator", "reflection", "regulator.reflection.replay_pool", "1e6", "q.episodes", "1e6"), 1)
	if !errors.Is(err, learn.ErrTooLarge) || !strings.Contains(err.Error(), "lower seeds (1000000)") {
		t.Errorf("got %v", err)
	}
}
