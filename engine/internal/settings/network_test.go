package settings

import (
	"regexp"
	"strings"
	"testing"

	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/envs/host"
)

// scouting stands in for Python, with a Dict observation that holds its mask.
func scouting(file string, sets ...string) Sources {
	s := sources(file, append([]string{"env.id=gym:Scout-v0"}, sets...)...)
	s.Ask = func(host.Recipe) (host.Description, error) {
		return host.Description{Spaces: host.Spaces{
			Observation: host.Space{Type: host.Dict, Keys: []string{"action_mask", "map", "odd, [key]", "terrain"}, Parts: []host.Space{
				{Type: host.MultiBinary, Shape: []int{2}}, {Type: host.Box, Shape: []int{100_000}}, {Type: host.Box}, {Type: host.Box},
			}},
			Action: host.Space{Type: host.Discrete, Counts: []int{2}}, Masked: !strings.Contains(file, "# unmasked"), MaskFrom: "observation",
		}}, nil
	}
	return s
}

func resolved(t *testing.T, s Sources) config.Config {
	t.Helper()
	c, err := Resolve(s)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestTheCriticFollowsTheActorUnlessItHasLayersOfItsOwn(t *testing.T) {
	for file, want := range map[string][]int{
		"": {7}, "preset = 'sb3'": {7}, "env.id = 'HalfCheetah-v5'": {7}, "network.critic_hidden = 'same'": {7},
		"network.critic_hidden = [64, 64]": {64, 64}, "network.critic_hidden = []": {},
	} {
		for _, text := range []string{file, string(Format(mustResolve(t, file)))} {
			c := mustResolve(t, text, "network.hidden=[7]")
			wantEqual(t, CriticLayers(&c), want)
		}
	}
	wantRefusal(t, sources("", "network.critic_hidden=64"), "--set: network.critic_hidden", "a list", `"same" follows network.hidden`)
}

func TestCriticOnlyKeysAreCheckedAgainstTheObservation(t *testing.T) {
	c := resolved(t, scouting("", `env.critic_only=["terrain", "odd, [key]", "terrain"]`))
	wantEqual(t, reopened(t, string(Format(c))).Env.CriticOnly, []string{"odd, [key]", "terrain"})

	const start = "--set: env.critic_only"
	wantRefusal(t, scouting("", `env.critic_only=["terain"]`), start, `no key "terain"`, `did you mean "terrain"?`)
	wantRefusal(t, scouting("", `env.critic_only=["map", "action_mask"]`), start, `"action_mask" holds the action mask`)
	wantRefusal(t, scouting("# unmasked", `env.critic_only=["action_mask", "map", "odd, [key]", "terrain"]`), start, "leaves the actor nothing")
	wantRefusal(t, scouting("", "env.critic_only=terrain"), start, `such as ["terrain"]`)
	wantRefusal(t, sources("", `env.critic_only=["pole"]`), start, "Dict", "CartPole-v1 is a Box")
}

func TestAStackHasALimit(t *testing.T) {
	resolved(t, scouting("", "env.frame_stack=41"))
	wantRefusal(t, scouting("", "env.frame_stack=42"), "--set: env.frame_stack", "42 frames of 100004 numbers", "4194304")
}

func TestAProgramNeedNotSetTheStack(t *testing.T) {
	c := mustResolve(t, "")
	c.Env.FrameStack = 0
	valid, err := Validate(c, nil)
	if err != nil || valid.Env.FrameStack != 1 {
		t.Errorf("%d frames: %v", valid.Env.FrameStack, err)
	}
}

func TestNetworkKeysThatNoRunReadsAreRefused(t *testing.T) {
	const linear, table = "network.hidden = []", "algorithm = 'q-learning'\nenv.id = 'Maze-Static-v0'"
	wantRefusal(t, sources(linear, "network.layer_norm=true"), "--set: network.layer_norm", "without hidden layers")
	mustResolve(t, linear, "network.critic_hidden=[8]", "network.layer_norm=true", "network.activation=silu")
	for _, set := range []string{"env.frame_stack=2", `env.critic_only=["a"]`, "network.layer_norm=true", "network.critic_hidden=[8]", "network.precision=bf16"} {
		name, _, _ := strings.Cut(set, "=")
		wantRefusal(t, sources(table, set), "--set: "+name, "has no effect", "q-learning")
	}
}

func TestAPolicyTakesItsNetworksWithIt(t *testing.T) {
	run := reopened(t, string(Format(resolved(t, scouting(`env = {frame_stack = 3, critic_only = ["map"]}
		network = {critic_hidden = [5], layer_norm = true, activation = "elu"}`)))))
	s := scouting("")
	played, err := ResolveEval(run, s.Overrides, s.Ask, nil)
	if err != nil {
		t.Fatal(err)
	}
	s.Origin = &run
	for _, c := range []config.Config{played, resolved(t, s)} {
		wantEqual(t, []any{c.Env.FrameStack, c.Env.CriticOnly, c.Network}, []any{3, []string{"map"}, run.Network})
	}

	s = scouting("", "env.frame_stack=2", "env.critic_only=[]", "network.critic_hidden=same", "network.layer_norm=false")
	s.Stored, s.Resume = &run, true
	wantError(t, CheckContinue(run, resolved(t, s)), "env.frame_stack: the run has 3", "env.critic_only", "network.critic_hidden", "network.layer_norm")
}

func TestARunKeepsItsPrecisionAndItsPolicyDoesNot(t *testing.T) {
	run := reopened(t, string(Format(mustResolve(t, "network.precision = 'bf16'"))))
	wantEqual(t, resolved(t, Sources{Origin: &run}).Network.Precision, "float32")
	s := sources("", "network.precision=float32")
	s.Stored, s.Resume = &run, true
	wantError(t, CheckContinue(run, resolved(t, s)), `network.precision: the run has "bf16"`)

	run.Network.Precision = "" // as a program older than the key has it
	valid, err := Validate(run, nil)
	wantEqual(t, []any{valid.Network.Precision, err}, []any{"float32", nil})
}

func TestRoundingRawObservationsOfAUsersEnvironmentGetsAWarning(t *testing.T) {
	const rounded = "network.precision = 'bf16'"
	for want, all := range map[bool][]Sources{
		true:  {scouting(rounded, "env.normalize_obs=false")},
		false: {scouting(rounded, "env.normalize_obs=true"), scouting("", "env.normalize_obs=false"), sources(rounded, "env.normalize_obs=false")},
	} {
		for _, s := range all {
			warned := false
			s.Warn = func(message string) { warned = warned || strings.Contains(message, "env.normalize_obs = true") }
			resolved(t, s)
			wantEqual(t, warned, want)
		}
	}
}

func TestARunStoredWithoutTheNetworkKeysGoesOn(t *testing.T) {
	c := mustResolve(t, "network.hidden = [8]")
	earlier := regexp.MustCompile(`(?m)^(frame_stack|critic_only|critic_hidden|layer_norm|precision) = .*\n`).ReplaceAllString(string(Format(c)), "")
	continued, err := Continue(reopened(t, earlier), c)
	if err != nil {
		t.Fatal(err)
	}
	wantEqual(t, string(Format(continued)), string(Format(c)))
	wantRefusal(t, sources(earlier, "preset=sb3"), "--set: preset", "sets every key")
}

func TestOtherLibrariesNamesForTheNetworkKeys(t *testing.T) {
	for name, want := range map[string]string{
		"n_stack": "env.frame_stack", "frame_stack": "env.frame_stack", "network.net_arch.vf": "network.critic_hidden",
		"policy_kwargs.net_arch.qf": "network.critic_hidden", "policy_kwargs.net_arch.pi": "network.hidden", "use_layer_norm": "network.layer_norm",
	} {
		wantRefusal(t, sources(name+" = 4"), "run.toml:1: "+name, want)
	}
}
