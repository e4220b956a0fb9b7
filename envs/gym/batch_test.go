package gym

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/rltrain/rltrain/envs/host"
)

// bareLoop is the frames that Gymnasium itself gives, with gymnasium.spaces.flatten.
func bareLoop(t *testing.T, python string, recipe host.Recipe, seeds []uint32, controls [][]float32) (frames []host.Frame) {
	t.Helper()
	plan, err := json.Marshal(options{
		"id": strings.TrimPrefix(recipe.ID, Prefix), "options": recipe.Options, "limit": recipe.MaxEpisodeSteps, "seeds": seeds, "controls": controls,
	})
	check(t, err)
	command := exec.Command(python, "-B", "bare_loop.py")
	command.Stdin, command.Stderr = bytes.NewReader(plan), os.Stderr
	text, err := command.Output()
	check(t, err)
	check(t, json.Unmarshal(text, &frames))
	return frames
}

// The keys are out of order, which a Dict keeps when it is given pairs. The image is more than a pipe holds.
const everySpace = `Dict([
	("scalar", Box(-1, 1, ())), ("matrix", Box(-9, 9, (2, 3), np.float64)), ("half", Box(-1, 1, (2,), np.float16)),
	("image", Box(0, 255, (60, 60, 3), np.uint8)), ("integers", Box(-10**9, 10**9, (2,), np.int64)), ("bools", Box(0, 1, (3,), bool)),
	("discrete", Discrete(4, start=-2)), ("dials", MultiDiscrete([[2, 3], [4, 5]], start=[[0, -1], [7, 0]])), ("bits", MultiBinary([2, 2])),
	("nested", Tuple([Discrete(2), Dict(b=MultiBinary(3), a=Tuple([Box(0, 1, (1,))]))])),
])`

func TestBatchesStepAsABareLoopDoes(t *testing.T) {
	for name, c := range map[string]struct {
		recipe       host.Recipe
		limit, steps int
	}{
		"both endings":     {recipeOf("CartPole-v1", options{}), 18, 60},
		"continuous":       {recipeOf("Pendulum-v1", options{"g": 3.5}), 7, 20},
		"one-hot and mask": {recipeOf("Taxi", options{}), 7, 20},
		"every space": {script{observations: everySpace, steps: []string{
			`observation["matrix"] = np.asfortranarray(observation["matrix"])`,
			`observation = dict(reversed(observation.items())); observation["nested"] = list(observation["nested"])`,
			`terminated = True`, // on the step of the time limit
		}}.recipe(), 3, 4},
	} {
		t.Run(name, func(t *testing.T) {
			python := needPython(t)
			c.recipe.MaxEpisodeSteps, c.recipe.SeedBits = c.limit, 32
			spaces := describe(t, c.recipe)
			b, frame := openAs(t, c.recipe, spaces, 3, 2)
			frame.Seeds[1] = math.MaxUint32
			random, controls := rand.New(rand.NewPCG(1, 2)), make([][]float32, c.steps)
			for step := range controls {
				for range frame.Control {
					if spaces.Action.Type == host.Box {
						controls[step] = append(controls[step], random.Float32())
					} else {
						controls[step] = append(controls[step], float32(random.IntN(spaces.Action.Counts[0])))
					}
				}
			}
			wants := bareLoop(t, python, c.recipe, frame.Seeds, controls)
			equal(t, "frames", len(wants), c.steps)
			check(t, b.Reset(t.Context(), frame))
			for step, want := range wants {
				copy(frame.Control, controls[step])
				check(t, b.Step(t.Context(), frame))
				equal(t, "rewards", frame.Reward, want.Reward)
				equal(t, "flags", [][]int32{frame.Terminated, frame.Truncated}, [][]int32{want.Terminated, want.Truncated})
				equal(t, "masks", frame.Mask, want.Mask)
				equal(t, "numbers", len(frame.Next), len(want.Next))
				for i := 0; i < len(want.Next) && !t.Failed(); i++ {
					if got, want := [2]float32{frame.Next[i], frame.Observation[i]}, [2]float32{want.Next[i], want.Observation[i]}; got != want {
						t.Errorf("observation%s, before and after any reset: got %v, want %v", spaces.Observation.Path(i%spaces.Observation.Width()), got, want)
					}
				}
				if t.Failed() {
					t.Fatalf("at step %d", step)
				}
			}
		})
	}
}

func TestInactiveEnvironmentsStandStill(t *testing.T) {
	needPython(t)
	b, frame := begin(t, script{steps: []string{"reward = 10 + action; info['n'] = 1", "reward = 20 + action"}}.recipe(), 4, 2)
	copy(frame.Control, []float32{0, 1, 2, 1})
	before := slices.Clone(frame.Observation)

	// One worker has nothing to do, and the other only its second row.
	copy(frame.Active, []bool{false, false, false, true})
	frame.Seeds[3] = frame.Seeds[0]
	check(t, b.Reset(t.Context(), frame))
	equal(t, "observations", frame.Observation, slices.Concat(before[:9], before[:3]))
	check(t, b.Step(t.Context(), frame))
	equal(t, "rewards", frame.Reward, []float32{0, 0, 0, 11})

	copy(frame.Active, []bool{true, false, true, true})
	check(t, b.Step(t.Context(), frame))
	equal(t, "rewards", frame.Reward, []float32{10, 0, 12, 21})
	infos, err := b.Infos(t.Context())
	check(t, err)
	equal(t, "infos", infos, []host.Info{{Env: 0, Name: "n", Sum: 1, Count: 1}, {Env: 2, Name: "n", Sum: 1, Count: 1}, {Env: 3, Name: "n", Sum: 1, Count: 1}})
}

func TestStepsDoNotAllocate(t *testing.T) {
	needPython(t)
	b, frame := solo(t, recipeOf("CartPole-v1", nil))
	check(t, b.Reset(t.Context(), frame))
	equal(t, "allocations", testing.AllocsPerRun(100, func() { check(t, b.Step(t.Context(), frame)) }), 0)
}

func TestDescriptionsHaveTheEnvironmentsOwnTimeLimit(t *testing.T) {
	needPython(t)
	for want, recipe := range map[int]host.Recipe{500: recipeOf("CartPole-v1", nil), 0: script{}.recipe()} {
		recipe.MaxEpisodeSteps = 7
		description, err := Maker{}.Describe(t.Context(), recipe)
		check(t, err)
		equal(t, recipe.ID, description.MaxEpisodeSteps, want)
	}
}

func TestOptionsArriveAsPythonsOwnTypes(t *testing.T) {
	needPython(t)
	recipe := script{reset: `assert repr(more) == "{'a': [9007199254740993, 1.0, 1e-07, True, 'é'], 'b': {'float': {}, 'table': []}}", more`}.recipe()
	recipe.Options["a"] = []any{int64(1<<53 + 1), 1.0, 1e-7, true, "é"}
	recipe.Options["b"] = options{"float": options{}, "table": []any{}}
	describe(t, recipe)
}

func TestActionsArriveInTheirSpacesTypeAndShape(t *testing.T) {
	for space, c := range map[string]struct {
		control []float32
		want    string
	}{
		"Box(-1, 1, ())":                      {[]float32{0.5}, "np.array(0.5, np.float32)"},
		"Box(-0.1, 0.1, (2, 1), np.float64)":  {[]float32{-0.1, 0.1}, "np.array([[-0.1], [0.1]])"},
		"Box(-3, 3, (3,), np.int8)":           {[]float32{-2.6, 0.5, 1.5}, "np.array([-3, 0, 2], np.int8)"},
		"MultiDiscrete([[2], [3]], np.uint8)": {[]float32{1, 2}, "np.array([[1], [2]], np.uint8)"},
	} {
		t.Run(space, func(t *testing.T) {
			needPython(t)
			b, frame := solo(t, script{actions: space, steps: []string{"np.testing.assert_array_equal(action, " + c.want + ", strict=True); action *= 2"}}.recipe())
			copy(frame.Control, c.control)
			check(t, b.Reset(t.Context(), frame))
			check(t, b.Step(t.Context(), frame))
		})
	}
}

func TestBoundsAreRoundedIntoTheSpace(t *testing.T) {
	needPython(t)
	recipe := script{actions: "Box(np.array([-0.1, 0.7, 0.1, -np.inf]), np.array([0.1, 1, 0.1, np.inf]), dtype=np.float64)"}.recipe()
	spaces := describe(t, recipe)
	tenth := math.Nextafter32(0.1, 0)
	equal(t, "the bounds", [][]float32{spaces.Action.Low, spaces.Action.High},
		[][]float32{{-tenth, math.Nextafter32(0.7, 1), 0.1, -math.MaxFloat32}, {tenth, 1, 0.1, math.MaxFloat32}})
	spaces.Action.High[0] = 0.1 // as a stored run may have it
	openAs(t, recipe, spaces, 1, 1)
}

func TestMasksAreReadInEachForm(t *testing.T) {
	for space, c := range map[string]struct {
		want  []float32
		forms []string
	}{
		"Discrete(3, start=5)": {[]float32{1, 0, 1}, []string{
			"np.array([1, 0, 1], np.int8)", "[True, False, True]", "(1, 0, 1)", "np.array([1.0, 0.0, 1.0])", "np.array([1, 9, 0, 9, 1], np.int8)[::2]",
		}},
		"MultiDiscrete([2, 3])":     {[]float32{0, 1, 1, 1, 0}, []string{"(np.array([0, 1], np.int8), np.array([1, 1, 0], np.int8))", "[0, 1, 1, 1, 0]"}},
		"MultiDiscrete([[2], [2]])": {[]float32{0, 1, 1, 1}, []string{"(([0, 1],), ([1, 1],))", "np.array([[[0, 1]], [[1, 1]]])"}},
		"MultiBinary(3)":            {[]float32{1, 0, 0, 1, 1, 1}, []string{"np.array([0, 1, 2], np.int8)", "[1, 0, 0, 1, 1, 1]", "[[1, 0], [0, 1], [1, 1]]"}},
	} {
		t.Run(space, func(t *testing.T) {
			needPython(t)
			s := script{actions: space, reset: "info['action_mask'] = " + c.forms[0]}
			for _, form := range c.forms {
				s.steps = append(s.steps, "info['action_mask'] = "+form)
			}
			s.steps = append(s.steps, "terminated = True") // which needs no mask, since the reset gives one
			b, frame := solo(t, s.recipe())
			check(t, b.Reset(t.Context(), frame))
			equal(t, "after the reset", frame.Mask, c.want)
			for _, step := range s.steps {
				clear(frame.Mask)
				check(t, b.Step(t.Context(), frame))
				equal(t, step, frame.Mask, c.want)
			}
		})
	}
}

func TestOutcomesOfAnyTypeArePassedOn(t *testing.T) {
	needPython(t)
	steps := [][2]string{ // the statements, and the reward, the flags and the observation that they give
		{"reward = 2; observation = [1, 0, True]", "2 0 0 [1 0 1]"},
		{"reward = np.ones(1); terminated = np.True_; observation = np.arange(3)", "1 1 0 [0 1 2]"},
		{"reward = np.float32(0.5); terminated = None; truncated = 1; observation = np.ones(3, '>f4')", "0.5 0 1 [1 1 1]"},
		{"reward = np.nan; observation[:] = np.nan, np.inf, 0", "NaN 0 0 [NaN +Inf 0]"},
		{"reward = -1e300; observation[:] = 0", "-Inf 0 0 [0 0 0]"},
	}
	var s script
	for _, step := range steps {
		s.steps = append(s.steps, step[0])
	}
	b, frame := solo(t, s.recipe())
	check(t, b.Reset(t.Context(), frame))
	for _, step := range steps {
		check(t, b.Step(t.Context(), frame))
		equal(t, step[0], fmt.Sprint(frame.Reward[0], frame.Terminated[0], frame.Truncated[0], frame.Next), step[1])
	}
}

func TestInfosAddUpTheFiniteNumbers(t *testing.T) {
	needPython(t)
	b, frame := solo(t, script{reset: "info['reset'] = 1", steps: []string{
		"info = {'n': 1, 'won': np.True_, 7: np.float16(0.5), 'one': np.array([3]), 'a': {'b': {'c': {'d': 4, 'e': {'f': 5}}}}}",
		"info = {'n': 2.5, 'won': False, 7: np.nan, 'inf': np.inf, 'huge': 10**400, 'text': '1', 'list': [1], 'two': np.ones(2), 'none': None}",
		"info = {'action_mask': 1, 'vast': 1e308}; terminated = True",
		"info = {'vast': 1e308}",
		// The longest names, in the characters that take the most room in JSON.
		"info = {chr(0x1F600 + i) * 1000: 1 for i in range(300)}",
		"info = {f'n{i}': 1 for i in range(4096 - 307)}",
		"info = {'one too many': 1}",
	}}.recipe())
	check(t, b.Reset(t.Context(), frame))
	after := func(steps int) []host.Info {
		for range steps {
			check(t, b.Step(t.Context(), frame))
		}
		infos, err := b.Infos(t.Context())
		check(t, err)
		return infos
	}
	want := []host.Info{
		{Name: "n", Sum: 3.5, Count: 2, FinalSum: 2.5, FinalCount: 1}, {Name: "won", Sum: 1, Count: 2, FinalCount: 1},
		{Name: "7", Sum: 0.5, Count: 1}, {Name: "one", Sum: 3, Count: 1, FinalSum: 3, FinalCount: 1},
		{Name: "a/b/c/d", Sum: 4, Count: 1, FinalSum: 4, FinalCount: 1}, {Name: "a/b/c/e/f", Sum: 5, Count: 1, FinalSum: 5, FinalCount: 1},
		{Name: "vast", Sum: math.MaxFloat64, Count: 2, FinalSum: 1e308, FinalCount: 1},
	}
	equal(t, "infos", after(4), want)
	equal(t, "infos with no step between", after(0), nil)
	equal(t, "further names", len(after(2)), host.MaxInfos-len(want))
	wantError(t, b.Step(t.Context(), frame), "info/one too many is past the limit of 4096 names")
}
