package settings

import (
	"errors"
	"strings"
	"testing"

	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/envs/host"
)

// swing stands in for Python. Its options set the bound of its action and its own time limit, and wrap it.
func swing(recipe host.Recipe) (host.Description, error) {
	described := host.Description{MaxEpisodeSteps: 77, Spaces: host.Spaces{
		Observation: host.Space{Type: host.Box, Shape: []int{3}},
		Action:      host.Space{Type: host.Box, Shape: []int{1}, Low: []float32{-2}, High: []float32{2}},
	}}
	for name, value := range recipe.Options {
		switch name {
		case "torque":
			described.Spaces.Action.High[0] = float32(value.(int64))
		case "horizon":
			described.MaxEpisodeSteps = int(value.(int64))
		case "wrapped":
			described.Normalizers = []host.Normalizer{{Wrapper: "NormalizeObservation", Key: "env.normalize_obs"}}
		case "unknown":
			if recipe.ID != "gym:Lenient-v0" {
				return described, errors.New("unexpected keyword")
			}
		}
	}
	return described, nil
}

func swinging(file string, sets ...string) Sources {
	s := sources(file, sets...)
	s.Ask = swing
	return s
}

func stored(t *testing.T, file string) config.Config {
	t.Helper()
	c, err := Resolve(swinging(file))
	if err != nil {
		t.Fatal(err)
	}
	return reopened(t, string(Format(c)))
}

// elsewhere resolves an evaluation of a run, and a run that starts from it.
func elsewhere(run config.Config, sets ...string) (played, tuned config.Config, errs [2]error) {
	s := swinging("", sets...)
	played, errs[0] = ResolveEval(run, s.Overrides, swing, nil)
	s.Origin = &run
	tuned, errs[1] = Resolve(s)
	return played, tuned, errs
}

func TestAPolicyTakesWhatTheUserChangedInItsWorld(t *testing.T) {
	const heavy, own = "env = {id = 'Pendulum-v1', options.g = 12, max_episode_steps = 50}", "env.id = 'gym:Swing-v0'\n"
	for _, c := range []struct{ file, sets, want string }{
		{heavy, "", "50 {g = 12.0}"},
		{heavy, "env.id=gym:Swing-v0", "50 {g = 12.0}"},
		{heavy, "env.options.g=3", "50 {g = 3.0}"},
		{heavy, "env.options={} env.max_episode_steps=9", "9 {g = 10.0}"},
		{"env.id = 'Pendulum-v1'", "env.id=gym:Swing-v0", "77 {}"},
		{own + "env.options.g = 4", "env.id=Pendulum-v1", "200 {g = 4.0}"},
		{own + "env.max_episode_steps = 200", "env.id=gym:Other-v0", "200 {}"},
		{own + "env.max_episode_steps = 0", "env.id=Pendulum-v1", "200 {g = 10.0}"},
		{own + "env.options.a = {b = 1, c = 2}", "env.options.a.c=3", "77 {a = {b = 1, c = 3}}"},
		{own, "env.options.horizon=500", "500 {horizon = 500}"},
	} {
		played, tuned, errs := elsewhere(stored(t, c.file), strings.Fields(c.sets)...)
		wantEqual(t, errs, [2]error{})
		for _, env := range []config.Env{played.Env, tuned.Env} {
			wantEqual(t, literal(env.MaxEpisodeSteps)+" "+literal(env.Options), c.want)
		}
	}
}

func TestAnOptionThatTheOtherEnvironmentLacksIsRefusedByName(t *testing.T) {
	run := stored(t, "env = {id = 'gym:Lenient-v0', options.unknown = 1}")
	for _, id := range []string{"env.id=Pendulum-v1", "env.id=gym:Swing-v0"} {
		_, _, errs := elsewhere(run, id)
		for _, err := range errs {
			wantError(t, err, "", "env.options.unknown", "--set 'env.options={}'")
		}
		_, _, errs = elsewhere(run, id, "env.options={}")
		wantEqual(t, errs, [2]error{})
	}
}

func TestEvalPlaysTheEvaluationsWorldUnlessAFlagChangesIt(t *testing.T) {
	run := stored(t, plainPendulum+"env.options.g = 5\neval.options.g = 7")
	for sets, want := range map[string]any{"": 7.0, "env.options.g=2": 2.0, "eval.options.g=3": 3.0, "eval.options={}": 5.0, "env.id=gym:Swing-v0": 7.0} {
		played, err := ResolveEval(run, sources("", strings.Fields(sets)...).Overrides, swing, nil)
		wantEqual(t, []any{played.EvalEnv().Options["g"], err}, []any{want, nil})
	}
	_, tuned, _ := elsewhere(run)
	wantEqual(t, []any{tuned.Env.Options["g"], tuned.Eval.Options["g"]}, []any{5.0, 7.0})
}

func TestEvalOptionsAreCheckedBeforeTraining(t *testing.T) {
	const own, maze = "env.id = 'gym:Swing-v0'\n", "env.id = 'Maze-Dynamic-v0'\n"
	for file, want := range map[string]string{
		plainPendulum + "eval.options.mass = 1":     "Pendulum-v1 has g",
		plainPendulum + "eval.options.g = 'high'":   "must be a number",
		maze + "eval.options.observation = 'local'": "cannot be evaluated with",
		maze + "eval.options.corner_size = 2":       "is only for placement",
		tabular + "eval.options.size = 12":          "states: 12x12",
		own + "eval.options.torque = 3":             "the bounds -2 and 3",
		own + "eval.options.unknown = 3":            "unexpected keyword",
		own + "eval.options.horizon = 500":          "from 77 to 500",
	} {
		wantRefusal(t, swinging(file), "run.toml:", "eval.options", want)
	}
	run := stored(t, own+"env.max_episode_steps = 500\neval.options = {horizon = 500, a = {b = 1}}")
	wantEqual(t, run.Eval.Options, map[string]any{"horizon": int64(500), "a": map[string]any{"b": int64(1)}})
	wantError(t, CheckContinue(run, stored(t, own+"env.max_episode_steps = 500")), "eval.options: the run has")
}

func TestChangedBoundsAreAnotherMeaning(t *testing.T) {
	run := stored(t, "env.id = 'Pendulum-v1'")
	for file, want := range map[string]string{"env.id = 'gym:Swing-v0'": "", "env = {id = 'gym:Swing-v0', options.torque = 1}": "gym:Swing-v0 (the bounds -2 and 1 for action[0])"} {
		_, _, got := ChangedMeaning(&run, new(stored(t, file)))
		wantEqual(t, got, want)
	}
}

func TestTheCriticsScaleGoesWithIt(t *testing.T) {
	run := stored(t, "preset = 'cleanrl'\nenv = {id = 'Pendulum-v1', clip_reward = 3, rescale_actions = true}\nppo.gamma = 0.8")
	_, tuned, _ := elsewhere(run, "preset=sb3")
	env := tuned.Env
	wantEqual(t, []any{env.NormalizeReward, env.ClipReward, env.RewardNormalizer, env.RewardGamma, tuned.PPO.Gamma, env.RescaleActions},
		[]any{true, 3.0, "gymnasium", 0.0, 0.8, true})
	wantEqual(t, CriticChanges(&run, &tuned), []string(nil))
	_, tuned, _ = elsewhere(run, "env.normalize_reward=false", "ppo.gamma=0.9")
	wantEqual(t, CriticChanges(&run, &tuned), []string{"env.normalize_reward", "ppo.gamma"})
}

func TestAProgramsLateInitFromLeavesNoOptionBehind(t *testing.T) {
	c := mustResolve(t, plainPendulum)
	c.InitFrom = "a"
	wantError(t, CheckCarried(new(stored(t, plainPendulum+"env.options.g = 4")), &c), "the policy's run: env.options.g", "LoadConfig")
	c.Env.Options["g"] = 5.0
	wantEqual(t, CheckCarried(new(stored(t, plainPendulum+"env.options.g = 4")), &c), nil)
}

func TestANewRunIsRefusedANormaliserThatItCannotSave(t *testing.T) {
	for _, table := range []string{optionsTable, evalOptionsTable} {
		wantError(t, CheckNew(stored(t, "env.id = 'gym:Swing-v0'\n"+table+".wrapped = true"), swing), "env.id", "NormalizeObservation", "env.normalize_obs = true")
	}
	wantEqual(t, CheckNew(stored(t, "env.id = 'gym:Swing-v0'"), swing), nil)
}

func TestAChosenLimitOutlastsAChainOfFineTunings(t *testing.T) {
	for file, want := range map[string]int{"env.max_episode_steps = 50": 50, "": 77} {
		run := stored(t, plainPendulum+file)
		for range 2 {
			_, tuned, _ := elsewhere(run, "init_from=a")
			run = reopened(t, string(Format(tuned)))
		}
		played, tuned, errs := elsewhere(run, "env.id=gym:Swing-v0", "env.options.g=3")
		wantEqual(t, []any{played.Env.MaxEpisodeSteps, tuned.Env.MaxEpisodeSteps, errs}, []any{want, want, [2]error{}})
		wantEqual(t, again(run, sources("init_from = 'a'")), nil)
	}
}

func TestAnEarlierRunsOwnLimitIsNotCarriedWithinItsModule(t *testing.T) {
	run := withoutNewKeys(t, stored(t, "preset = 'sb3'\nenv.id = 'gym:own:Swing-v0'"))
	played, tuned, errs := elsewhere(run, "env.id=gym:own:Other-v0", "env.options.horizon=500")
	wantEqual(t, []any{played.Env.MaxEpisodeSteps, tuned.Env.MaxEpisodeSteps, errs}, []any{500, 500, [2]error{}})

	for _, sets := range [][]string{nil, {"env.id=Pendulum-v1"}} {
		s := sources("", sets...)
		s.Origin, s.Ask = &run, func(recipe host.Recipe) (host.Description, error) {
			t.Errorf("%s was made, and nobody named it", recipe.ID)
			return swing(recipe)
		}
		_, _ = Resolve(s)
	}
}

func TestAFineTunedRunsConfigDoesNotBringBackWhatWasLeftBehind(t *testing.T) {
	origin := stored(t, "env = {id = 'gym:Swing-v0', options.a = 1}")
	_, tuned, _ := elsewhere(origin, "init_from=a", "env.options={}")
	for sets, want := range map[string]string{"": "{}", "init_from=b": "{a = 1}"} {
		s := swinging(string(Format(tuned)), strings.Fields(sets)...)
		s.Origin = &origin
		repeated, err := Resolve(s)
		wantEqual(t, []any{literal(repeated.Env.Options), err}, []any{want, nil})
	}
}
