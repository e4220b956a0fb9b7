package settings

import (
	"context"
	"errors"
	"math"
	"strings"
	"testing"

	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/envs/host"
)

const warehouse = "gym:my_pkg.envs:Warehouse-v0"

// asker stands in for Python. The option "shelves" is the size of an observation.
type asker struct{ asked []host.Recipe }

func (a *asker) ask(recipe host.Recipe) (host.Description, error) {
	a.asked = append(a.asked, recipe)
	shelves, _ := recipe.Options["shelves"].(int64)
	return host.Description{MaxEpisodeSteps: 77, Spaces: host.Spaces{
		Observation: host.Space{Type: host.Box, Shape: []int{max(int(shelves), 1)}},
		Action:      host.Space{Type: host.MultiBinary, Shape: []int{2}},
	}}, nil
}

func asking(s Sources) Sources {
	s.Ask = new(asker).ask
	return s
}

func gymConfig(t *testing.T, file string, sets ...string) config.Config {
	t.Helper()
	c, err := Resolve(asking(sources(file, append([]string{"env.id=" + warehouse}, sets...)...)))
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestAnEnvironmentIsAskedUnderItsOptionsBeforeThePresetApplies(t *testing.T) {
	c := gymConfig(t, "preset = 'cleanrl'\nenv.spaces = 'stale'\nenv.options.shelves = 3", "env.options.shelves=4")
	wantEqual(t, c.Env.Spaces, `{"observation":{"type":"Box","shape":[4]},"action":{"type":"MultiBinary","shape":[2]}}`)
	wantEqual(t, []int{c.Env.MaxEpisodeSteps, c.PPO.NSteps}, []int{77, 128})
	wantEqual(t, gymConfig(t, "env.max_episode_steps = 0").Env.MaxEpisodeSteps, 0)
	wantEqual(t, gymConfig(t, "", "env.id=GYM:Ant-v5").Env.ID, "gym:Ant-v5")
	wantRefusal(t, sources("", "env.max_episode_steps=0"), "--set: env.max_episode_steps", "from 1")
	wantRefusal(t, sources("", "env.id=LunarLander-v3"), "--set: env.id", "write gym:LunarLander-v3")
	wantRefusal(t, asking(sources("algorithm = 'q-learning'", "env.id=gym:Taxi-v3")), "--set: env.id", "built-in mazes only")
}

func TestKeywordsKeepTheirTypesAndTextThroughAStoredConfig(t *testing.T) {
	c := gymConfig(t, `[env.options]
whole = 3
real = 3.0
tiny = 1e-300
text = " it's \"C:\\new\"\n\u0007\u007f é "
rows = ["a, b", "[c]"]
mixed = [[1, 2.5], {on = true}]
empty = {}
prices = {"a.csv" = 1, "" = 2, deep = {x = 1, y = 2}}
`, "env.options.prices.deep.x=9", "env.options.flag=True", "env.options.half=.5", "env.options.map=4x4", "env.options.word=infinity")
	wantEqual(t, c.Env.Options, map[string]any{
		"whole": int64(3), "real": 3.0, "tiny": 1e-300, "text": " it's \"C:\\new\"\n\a\x7f é ", "rows": []any{"a, b", "[c]"},
		"mixed": []any{[]any{int64(1), 2.5}, map[string]any{"on": true}}, "empty": map[string]any{},
		"prices": map[string]any{"a.csv": int64(1), "": int64(2), "deep": map[string]any{"x": int64(9), "y": int64(2)}},
		"flag":   true, "half": 0.5, "map": "4x4", "word": "infinity",
	})
	wantEqual(t, mustResolve(t, string(Format(c))), c)
}

func TestKeywordsThatCannotReachPythonAsMeantAreRefused(t *testing.T) {
	for set, want := range map[string]string{
		"env.options.a=None": "TOML has no None", "env.options.a=(1, 2)": "square brackets", "env.options.a={'b': 1}": "not valid TOML",
		"env.options.a=[1, inf]": "finite", "env.options.a=2024-01-01": "in quotes", "env.options.a b=1": "only the letters",
		"env.options.max_episode_steps=5":               "use env.max_episode_steps",
		"env.options" + strings.Repeat(".a", 20) + "=1": "nest at most",
	} {
		wantRefusal(t, asking(sources("", "env.id="+warehouse, set)), "", "env.options", want)
	}
	c := gymConfig(t, "")
	c.Env.Options = map[string]any{"sizes": []int{1, 2}, "rate": float32(0.5)}
	valid, err := Validate(c, nil)
	wantEqual(t, err, nil)
	wantEqual(t, valid.Env.Options, map[string]any{"sizes": []any{int64(1), int64(2)}, "rate": 0.5})
	c.Env.Options["rate"] = math.NaN()
	_, err = Validate(c, nil)
	wantError(t, err, "env.options.rate", "finite")
}

func TestAStoredModuleIsImportedOnlyIfTheUserNamesIt(t *testing.T) {
	stored, plain := gymConfig(t, ""), gymConfig(t, "", "env.id=gym:Ant-v5")
	for name, test := range map[string]struct {
		Sources
		allowed bool
	}{
		"a resume":                {Sources{Stored: &stored, Resume: true}, false},
		"a start from its policy": {Sources{Origin: &stored}, false},
		"a file of other keys":    {Sources{Stored: &stored, Resume: true, File: sources("steps = 5").File}, false},
		"a flag":                  {Sources{Stored: &stored, Overrides: sources("", "env.id="+warehouse).Overrides}, true},
		"the user's file":         {Sources{Stored: &stored, File: sources("env.id = '" + warehouse + "'").File}, true},
		"no module":               {Sources{Stored: &plain, Resume: true}, true},
	} {
		var python asker
		test.Ask = python.ask
		_, err := Resolve(test.Sources)
		if (err == nil) != test.allowed || (len(python.asked) > 0) != test.allowed {
			t.Errorf("%s: asked %v, and got %v", name, python.asked, err)
		}
		if !test.allowed {
			wantError(t, err, "", "--env "+warehouse)
		}
	}
}

func TestARecordStandsInForAnEnvironmentThatIsNotAsked(t *testing.T) {
	text := string(Format(gymConfig(t, "env.options.shelves = 2")))
	elsewhere := reopened(t, strings.Replace(text, warehouse, "OfAnotherProgram-v0", 1))
	wantEqual(t, elsewhere.Env.Options, map[string]any{"shelves": int64(2)})
	wantRefusal(t, sources("env.id = '"+warehouse+"'"), "run.toml:1: env.id", "env.spaces")
	wantRefusal(t, sources(strings.Replace(text, `"Box"`, `"Graph"`, 1)), "run.toml:", "env.spaces", "Graph")
	wantRefusal(t, sources(text, "env.id=CartPol"), "--set: env.id", "did you mean")

	builtIn, err := Resolve(Sources{Stored: &elsewhere, Resume: true, Overrides: sources("", "env.id=Pendulum-v1").Overrides})
	wantEqual(t, err, nil)
	wantEqual(t, []any{builtIn.Env.Spaces, builtIn.Env.MaxEpisodeSteps, builtIn.Env.Options}, []any{"", 200, map[string]any{"g": 10.0}})
}

func TestAContinuedRunKeepsItsKeywordsAndSpacesButNotItsTimeout(t *testing.T) {
	stored := gymConfig(t, "env.options.a = 1")
	wantEqual(t, CheckContinue(stored, gymConfig(t, "env.options.a = 1\nenv.timeout = '1h'")), nil)
	for _, file := range []string{"", "env.options.a = 2", "env.options = {a = 1, b = 1}"} {
		wantError(t, CheckContinue(stored, gymConfig(t, file)), "env.options", "{a = 1}")
	}
	changed := stored
	changed.Env.Spaces = gymConfig(t, "env.options.shelves = 2").Env.Spaces
	wantError(t, CheckContinue(stored, changed), "env.spaces")
}

func TestACancelledQuestionIsNoFaultOfTheSettings(t *testing.T) {
	s := sources("", "env.id="+warehouse)
	s.Ask = func(host.Recipe) (host.Description, error) { return host.Description{}, context.Canceled }
	if _, err := Resolve(s); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestAGridGivesKeywordsAsTheyAreWritten(t *testing.T) {
	file := sources("base.env.id = 'gym:A-v0'\n[[arm]]\nname = 'plain'\n[grid.env.options]\nspeed = [2.0]\nwind = [[{x = 1.0}]]\nmap = ['a-b', 'A_b']").File
	s, err := ResolveStudy(file, nil, new(asker).ask, nil, nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	wantEqual(t, s.Arms[1].Config.Env.Options, map[string]any{"speed": 2.0, "wind": []any{map[string]any{"x": 1.0}}, "map": "A_b"})
	wantEqual(t, s.Arms[1].Cell["env.options.speed"], int64(2))
}
