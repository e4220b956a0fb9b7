package gym

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/rltrain/rltrain/envs/host"
)

var faultySpaces = host.Spaces{
	Observation: host.Space{Type: host.Box, Shape: []int{3}},
	Action:      host.Space{Type: host.Discrete, Counts: []int{2}},
}

func faulty(keywords options) host.Recipe { return recipeOf("faulty:Faulty-v0", keywords) }

func TestFailingWorkersAreExplained(t *testing.T) {
	for name, c := range map[string]struct {
		keywords options
		unix     bool
		mentions []string
	}{
		"exception":             {options{"fault": "exception"}, false, []string{"raised RuntimeError while stepping", "faulty.py", "the gearbox is jammed"}},
		"exception in a reset":  {options{"fault": "exception", "at": "reset", "after": 1}, false, []string{"raised RuntimeError while resetting"}},
		"sys.exit":              {options{"fault": "sys_exit"}, false, []string{"called sys.exit(3) while stepping", "faulty.py"}},
		"exit that leaves fork": {options{"fault": "exit", "child": "fork"}, true, []string{"exited with status 3 while stepping"}},
		"crash":                 {options{"fault": "crash"}, true, []string{"killed by SIGSEGV", "faulty.py", "in crash"}},
		"kill":                  {options{"fault": "kill"}, true, []string{"killed by SIGKILL", "memory"}},
		"stray write":           {options{"fault": "scribble"}, true, []string{"damaged reply", "file descriptor"}},
		"old step":              {options{"fault": "old_api"}, false, []string{"its step returned 4 values", "old Gym API"}},
	} {
		t.Run(name, func(t *testing.T) {
			if needPython(t); c.unix && runtime.GOOS == "windows" {
				t.Skip("it needs Unix")
			}
			b, frame := solo(t, faulty(c.keywords))
			err := b.Reset(t.Context(), frame)
			if err == nil {
				err = b.Step(t.Context(), frame)
			}
			wantError(t, err, append(c.mentions, "gym:faulty:Faulty-v0: ")...)
			equal(t, "the next error", b.Step(t.Context(), frame), err)
		})
	}
}

func TestAHangIsTracedInTheWorkerThatHangs(t *testing.T) {
	for _, fault := range []string{"hang", "spin"} {
		t.Run(fault, func(t *testing.T) {
			needPython(t)
			b, frame := openAs(t, faulty(options{"fault": fault, "after": 1}), faultySpaces, 2, 2)
			check(t, b.Reset(t.Context(), frame))
			frame.Active[0] = false
			check(t, b.Step(t.Context(), frame))
			frame.Active[0] = true
			b.(*batch).timeout = time.Second // only now, so that a busy machine may be slow to start
			err := b.Step(t.Context(), frame)
			if wantError(t, err, "no answer for 1s while stepping", "env.timeout"); runtime.GOOS != "windows" {
				wantError(t, err, "faulty.py", "in "+fault)
			}
		})
	}
}

func TestCancellingEndsAStepThatHasNoTimeout(t *testing.T) {
	needPython(t)
	recipe := faulty(options{"fault": "spin"})
	recipe.Timeout = 0
	b, frame := solo(t, recipe)
	check(t, b.Reset(t.Context(), frame))
	ctx, cancel := context.WithTimeout(t.Context(), 5*watchdogTick)
	defer cancel()
	if err := b.Step(ctx, frame); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}

func TestWrongValuesAreNamed(t *testing.T) {
	const parts = "Dict(arm=Tuple([Discrete(2, start=1), MultiDiscrete([2, 3])]))"
	for _, c := range []struct{ observations, step, want string }{
		{"", "observation = np.zeros((1, 3), np.float32)", "observation has the shape (1, 3), where its space has (3,)"},
		{"", "observation = None", "observation is None, where its space has numbers"},
		{parts, "observation = {}", `observation["arm"] is missing`},
		{parts, "observation['arm'] = (1,)", `observation["arm"] has 1 parts, where its space has 2`},
		{parts, "observation['arm'] = (0, [0, 0])", `observation["arm"][0] is 0, where its space goes from 1 to 2`},
		{parts, "observation['arm'] = (1, [0, 3])", `observation["arm"][1][1] is 3, where its space goes from 0 to 2`},
		{"", "reward = np.ones(2)", "its reward is an array of float64 with the shape (2,), and must be one number"},
		{"", "truncated = [False]", "its truncated flag is the list [False], and must be one bool"},
		{"", "result = observation, reward, terminated, info", "its step returned 4 values. That is the old Gym API"},
		{"", "result = observation, reward, terminated, truncated", "and not (observation, reward, terminated, truncated, info)"},
		{"", "info = None", "its step returned None as info, which must be a dict"},
		{"", "info['x' * 1001] = 1", "past the limit of 1000 characters"},
		{"", "info['me'] = info", "nested past the limit of 32 keys"},
		{"", "observation = None; truncated = True", "observation is None"},
		{"", "a, b, c, d, e = range(4)", "it raised ValueError while stepping"},
		{"", "pass", `info["action_mask"] is missing after step`},
		{"", "info['action_mask'] = [1, 1]", "is the list [1, 1] after step, where Discrete(3) needs 3 flags"},
		{"", "info['action_mask'] = np.int8([1, 2, 0])", "holds 2, and may hold only 0 and 1"},
	} {
		t.Run(c.step, func(t *testing.T) {
			needPython(t)
			b, frame := solo(t, script{observations: c.observations, reset: "info['action_mask'] = [1, 1, 1]", steps: []string{c.step}}.recipe())
			check(t, b.Reset(t.Context(), frame))
			wantError(t, b.Step(t.Context(), frame), c.want)
		})
	}
}

func TestSpacesThatCannotBeTrainedOnAreRefused(t *testing.T) {
	for want, s := range map[string]script{
		"the observation space holds a Text":       {observations: "Tuple([Text(5)])"},
		`the action space is a "Dict"`:             {actions: "Dict(a=Discrete(2))"},
		"more than the limit of 4194304 numbers":   {observations: "Discrete(10**12)"},
		"its spaces are too large to describe":     {actions: "Box(-np.inf, np.inf, (200, 200))"},
		"its action_space must be made of spaces ": {actions: "3"},
	} {
		t.Run(want, func(t *testing.T) {
			needPython(t)
			_, err := Maker{}.Describe(t.Context(), s.recipe())
			wantError(t, err, want)
		})
	}
}

func TestOpenRefusesOtherSpacesThanWereExpected(t *testing.T) {
	needPython(t)
	_, err := Maker{}.Open(t.Context(), script{}.recipe(), faultySpaces, 1, 1)
	wantError(t, err, "it has observations Box(3), actions Discrete(3), where observations Box(3), actions Discrete(2) were expected")

	spaces := faultySpaces
	spaces.Action = host.Space{Type: host.Box, Shape: []int{1}, Low: []float32{-1}, High: []float32{1}}
	_, err = Maker{}.Open(t.Context(), script{actions: "Box(-2, 2, (1,))"}.recipe(), spaces, 1, 1)
	wantError(t, err, "other bounds")
}

func TestAnInnerTimeLimitIsNotLiftedInSilence(t *testing.T) {
	needPython(t)
	recipe := recipeOf("faulty:Wrapped-v0", nil)
	recipe.MaxEpisodeSteps = 21
	_, err := Maker{}.Open(t.Context(), recipe, faultySpaces, 1, 1)
	wantError(t, err, "env.max_episode_steps is 21", "time limit of 20", "max_episode_steps=-1")

	recipe.Options = options{"inner": -1}
	b, frame := openAs(t, recipe, faultySpaces, 1, 1)
	check(t, b.Reset(t.Context(), frame))
	equal(t, "steps", playOut(t, b, frame, 0).steps, 21)
}

func TestMistakesInAModuleGetHints(t *testing.T) {
	const (
		class    = "import gymnasium\nclass Shop(gymnasium.Env):\n    observation_space = action_space = gymnasium.spaces.Discrete(2)\n"
		register = "gymnasium.register('Shop-v0', entry_point=Shop, max_episode_steps=5)\n"
	)
	for name, c := range map[string]struct{ id, source, want string }{
		"unknown name":         {"CartPol-v1", "", "Did you mean: `CartPole`?\nIf a module or a package registers it, name that too"},
		"a module alone":       {"my_pkg.envs", "", "as in gym:my_pkg.envs:NAME-v0"},
		"missing module":       {"absent.envs:Shop-v0", "", "there is no module absent in the current folder"},
		"missing dependency":   {"shop:Shop-v0", "import absent", "raised ModuleNotFoundError while being imported"},
		"syntax":               {"shop:Shop-v0", "def (", `shop.py", line 1`},
		"another name":         {"shop:Mall-v0", class + register, "does not register Mall-v0; it registers gym:shop:Shop-v0"},
		"unregistered":         {"shop:Shop", class, `gymnasium.register(id="Shop-v0", entry_point=Shop)`},
		"imported class":       {"shop:Mall-v0", "from gymnasium.wrappers import TimeLimit\n" + class, `gymnasium.register(id="Mall-v0", entry_point=Shop)`},
		"reset with no seed":   {"shop:Shop-v0", class + "    def reset(self): return 0\n" + register, "does not take both seed and options. That is the old Gym API"},
		"reset with no return": {"shop:Shop-v0", class + "    def reset(self, **_): pass\n" + register, "its reset returned None, and must return (observation, info)"},
		"reset with no info":   {"shop:Shop-v0", class + "    def reset(self, **_): return 0\n" + register, "its reset returned the int 0, and not an observation with a dict"},
	} {
		t.Run(name, func(t *testing.T) {
			needPython(t)
			t.Chdir(t.TempDir())
			check(t, os.WriteFile("shop.py", []byte(c.source), 0o600))
			_, err := Maker{}.Describe(t.Context(), recipeOf(c.id, nil))
			wantError(t, err, c.want)
		})
	}
}

func TestPrintingGoesToStandardErrorAndDisturbsNothing(t *testing.T) {
	needPython(t)
	file, err := os.Create(filepath.Join(t.TempDir(), "stderr"))
	check(t, err)
	defer func(stderr *os.File) {
		os.Stderr = stderr
		check(t, file.Close())
	}(os.Stderr)
	os.Stderr = file

	b, frame := solo(t, faulty(options{"fault": "chatter"}))
	check(t, b.Reset(t.Context(), frame))
	for range 3 {
		check(t, b.Step(t.Context(), frame))
		equal(t, "the reward", frame.Reward[0], 1)
	}
	check(t, b.Close())
	text, err := os.ReadFile(file.Name())
	check(t, err)
	for _, line := range []string{"chatter from Python", "chatter from a descriptor"} {
		equal(t, line, strings.Count(string(text), line), 3)
	}
}
