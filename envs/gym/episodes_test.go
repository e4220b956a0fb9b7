package gym

import (
	"fmt"
	"testing"

	"github.com/rltrain/rltrain/envs/host"
)

const wrapperNames = "from gymnasium.wrappers import RecordEpisodeStatistics as Record, TimeLimit, TransformReward\n"

var gameSpaces = host.Spaces{Observation: host.Space{Type: host.Box, Shape: []int{2}}, Action: host.Space{Type: host.Discrete, Counts: []int{3}}}

// variants opens a batch whose environments are those expressions in turn, which one process is quicker to make.
func variants(t *testing.T, limit int, expressions ...string) (host.Batch, *host.Frame) {
	t.Helper()
	source := wrapperNames + "made = iter(["
	for _, expression := range expressions {
		source += expression + ", "
	}
	recipe := module(t, source+"])\ndef make(): return next(made)")
	recipe.MaxEpisodeSteps = limit
	return openAs(t, recipe, gameSpaces, len(expressions), 1)
}

func only(frame *host.Frame, row int) {
	clear(frame.Active)
	frame.Active[row] = true
}

func TestAGameIsCountedByItsOwnScoreAndResetOnlyWhenNeeded(t *testing.T) {
	games := []struct {
		env  string
		want game
	}{
		{"Game()", game{6, 1, "NaN NaN NaN"}},
		{"TransformReward(Record(Game()), np.sign)", game{6, 1, "42 6 NaN"}},
		{"Lives(Record(Game()))", game{6, 3, "42 6 NaN"}},
		{"Lives(Tally(Game(infos={3: {'is_success': np.True_}})))", game{6, 3, "42 6 1"}},
		{"Record(Lives(Game(2)))", game{2, 1, "2 2 NaN"}},
		{"Falls(Record(Game()))", game{2, 1, "14 2 NaN"}},
		{"TimeLimit(TransformReward(Tally(Game()), np.sign), 4)", game{4, 1, "28 4 NaN"}},
		{"Game(infos={6: {'episode': {'r': np.float32([2.5]), 'l': np.int32([9])}, 'is_success': np.ones(1)}})", game{6, 1, "2.5 9 1"}},
		{"Game(infos={1: {'is_success': 1.0}, 6: {'episode': 3, 'is_success': False}})", game{6, 1, "NaN NaN 0"}},
		{"Game(infos={2: {'episode': {'r': 1}}, 6: {'episode': {'number': 3}, 'is_success': 'n/a'}})", game{6, 1, "NaN NaN NaN"}},
	}
	var expressions []string
	for _, g := range games {
		expressions = append(expressions, g.env)
	}
	b, frame := variants(t, 0, expressions...)
	for i, g := range games {
		only(frame, i)
		check(t, b.Reset(t.Context(), frame))
		equal(t, g.env+": resets before the first game", frame.Observation[2*i], 1)
		for _, frame.Last = range []bool{false, true} {
			equal(t, g.env, playOut(t, b, frame, i), g.want)
		}
		check(t, b.Reset(t.Context(), frame))
		equal(t, g.env+": resets and steps before the third game", frame.Observation[2*i:][:2], []float32{3, 0})
	}
}

func TestAGamesFinalValueIsTheLastThatItReported(t *testing.T) {
	b, frame := variants(t, 0,
		"Game(3, {1: {'x': 1, 'nan': 1, 'none': 1, 'huge': 1}, 2: {'x': 2, 'nan': np.nan, 'none': None, 'huge': 10**400}})",
		"Lives(Record(Game(infos={1: {'x': 1}, 3: {'x': 3}})))",
		"Game(2, {2: {'episode': {'t': 5}}})")
	// It asks after every step, so that a last value must outlast the asking.
	finals := func(steps int) map[string]float64 {
		found := map[string]float64{}
		for range steps {
			check(t, b.Step(t.Context(), frame))
			infos, err := b.Infos(t.Context())
			check(t, err)
			for _, info := range infos {
				if info.FinalCount > 0 {
					found[info.Name] += info.FinalSum
				}
				if info.Name == "episode/t" && info.Env == 1 {
					t.Error("the wall clock is reported")
				}
			}
		}
		return found
	}
	for row, want := range []map[string]float64{{"x": 4}, {"x": 3, "episode/r": 42, "episode/l": 6}, {"episode/t": 15}} {
		only(frame, row)
		check(t, b.Reset(t.Context(), frame))
		equal(t, "the sums of the last values", finals(6), want)
	}
}

func TestNoFinalValueComesFromAnotherEpisode(t *testing.T) {
	needPython(t)
	b, frame := solo(t, script{steps: []string{"info['x'] = 1; truncated = True", "terminated = True", "info['x'] = 2", "terminated = True"}}.recipe())
	for _, steps := range []int{3, 1} {
		check(t, b.Reset(t.Context(), frame))
		for range steps {
			check(t, b.Step(t.Context(), frame))
		}
	}
	infos, err := b.Infos(t.Context())
	check(t, err)
	equal(t, "infos", infos, []host.Info{{Name: "x", Sum: 3, Count: 2, FinalSum: 1, FinalCount: 1}})
}

func TestAGameMayKeepItsOwnLives(t *testing.T) {
	recipe := module(t, `
class make(Game):
    def __init__(self, lives):
        super().__init__(2)
        self.lives = lives
    def step(self, action):
        *rest, info = super().step(action)
        if self.steps == 2 and self.resets % self.lives == 0:
            info["episode"] = {"r": 100, "l": 2 * self.lives}
        return *rest, info`)
	// One that never reports is soon counted by its episodes.
	for lives, want := range map[int][]game{3: {{6, 3, "100 6 NaN"}, {6, 3, "100 6 NaN"}}, 999: {{34, 17, "14 2 NaN"}, {2, 1, "14 2 NaN"}}} {
		recipe.Options = options{"lives": lives}
		b, frame := openAs(t, recipe, gameSpaces, 1, 1)
		check(t, b.Reset(t.Context(), frame))
		equal(t, "the games", []game{playOut(t, b, frame, 0), playOut(t, b, frame, 0)}, want)
	}
}

func TestTheObservationOfATerminationMayBeAnything(t *testing.T) {
	needPython(t)
	s := script{observations: "Dict(a=Discrete(2), b=Box(0, 1, (1,)))"}
	for _, junk := range []string{"None", "{}", "{'a': -1, 'b': [0]}", "{'a': 0, 'b': np.zeros(5)}", "{'a': 0, 'b': [10**400]}"} {
		s.steps = append(s.steps, "terminated = truncated = True; reward = 1; observation = "+junk)
	}
	b, frame := solo(t, s.recipe())
	check(t, b.Reset(t.Context(), frame))
	for _, step := range s.steps {
		check(t, b.Step(t.Context(), frame))
		equal(t, step, fmt.Sprint(frame.Reward, frame.Terminated, frame.Next, frame.Observation[0]+frame.Observation[1]), "[1] [1] [0 0 0] 1")
	}
}

func TestALimitUnderAWrapperIsNotTheEnvironmentsOwn(t *testing.T) {
	for env, want := range map[string]int{
		"Paced(TimeLimit(Game(-1), 10), 0, 1)":                0,
		"TimeLimit(Paced(TimeLimit(Game(-1), 10), 0, 1), 50)": 50,
		"Layer(Record(TimeLimit(Game(-1), 10)))":              10,
	} {
		t.Run(env, func(t *testing.T) {
			description, err := Maker{}.Describe(t.Context(), module(t, wrapperNames+"def make(): return "+env))
			check(t, err)
			equal(t, "the limit, and the least", []int{description.MaxEpisodeSteps, description.LeastLimit}, []int{want, 10})
		})
	}
}

func TestAChosenLimitCountsThePolicysSteps(t *testing.T) {
	b, frame := variants(t, 20,
		"Paced(TimeLimit(Game(-1), 10), 0, 0, 1)", "Paced(TimeLimit(Game(-1), 10), 0, 1)", "Paced(TimeLimit(Game(-1), 20), 4)",
		"TimeLimit(Paced(TimeLimit(Game(-1), 10), 1), 20)", "Paced(TimeLimit(Game(9), 15), 1)")
	check(t, b.Reset(t.Context(), frame))
	for i, want := range []int{20, 20, 5, 10} {
		only(frame, i)
		equal(t, "steps", playOut(t, b, frame, i).steps, want)
	}
	// The last one's limit keeps pace, so 20 is out of reach, which shows before any episode is that long.
	only(frame, 4)
	for range 8 {
		check(t, b.Step(t.Context(), frame))
	}
	wantError(t, b.Step(t.Context(), frame), "env.max_episode_steps is 20", "time limit of 15")
}
