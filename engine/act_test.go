package engine_test

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/rltrain/rltrain/engine"
	"github.com/rltrain/rltrain/envs/builtin"
	"github.com/rltrain/rltrain/envs/direct"
	"github.com/rltrain/rltrain/envs/host"
	"github.com/rltrain/rltrain/kernels"
	"github.com/rltrain/rltrain/kernels/random"
)

// briefPPO trains at a rate that takes the outputs far from zero, and past the bounds of actions.
const briefPPO = `
	preset = "sb3"
	steps = 256
	env.max_episode_steps = 60
	ppo = { n_steps = 64, n_epochs = 4, learning_rate = 0.1 }
`

func briefReplay(algorithm string) string {
	return fmt.Sprintf(`
		algorithm = %q
		preset = "sb3"
		steps = 256
		env.max_episode_steps = 60
		network.hidden = [19, 5]
		%[1]s = { learning_starts = 64, batch_size = 32, learning_rate = 0.01 }
	`, algorithm)
}

const briefTable = `
	algorithm = "q-learning"
	env.id = "Maze-Static-v0"
	q.episodes = 300
`

func trainedPolicy(t testing.TB, toml string) (*engine.Run, *engine.Policy) {
	cfg := must(engine.LoadConfig([]byte("backend = 'cpu'\nthreads = 1\neval.episodes = 0\n" + toml)))
	run := must(engine.TrainBatch(t.Context(), []engine.Job{{Config: cfg, Dir: t.TempDir()}}, engine.Monitor{}))[0]
	return run, must(run.Policy(cfg.Seed))
}

func TestAnActorEarnsWhatAnEvaluationDoes(t *testing.T) {
	for name, toml := range map[string]string{
		"discrete":   briefPPO + "env.id = 'CartPole-v1'",
		"normalised": briefPPO + "env.id = 'Pendulum-v1'\nenv.normalize_obs = true\nenv.clip_obs = 1.2\nnetwork.hidden = [19, 5]",
		"rescaled":   briefPPO + "env.id = 'Pendulum-v1'\nenv.rescale_actions = true\nnetwork.ortho_init = false",
		"relu":       briefPPO + "env.id = 'HalfCheetah-v5'\nnetwork.activation = 'relu'",
		"table":      briefTable,
		"sac":        briefReplay("sac") + "env.id = 'Pendulum-v1'\nenv.normalize_obs = true",
		"td3":        briefReplay("td3") + "env.id = 'HalfCheetah-v5'",
		"dqn":        briefReplay("dqn") + "env.id = 'CartPole-v1'\nenv.normalize_obs = true",
		"layers":     briefPPO + "env.id = 'Pendulum-v1'\nnetwork = { activation = 'silu', layer_norm = true, critic_hidden = [] }",
		"bf16":       briefPPO + "env.id = 'Pendulum-v1'\nnetwork.precision = 'bf16'",
		"stacked":    briefPPO + "env.id = 'Pendulum-v1'\nenv.frame_stack = 3\nenv.normalize_obs = true\nnetwork.activation = 'elu'",
	} {
		t.Run(name, func(t *testing.T) {
			run, policy := trainedPolicy(t, toml)
			cfg := run.Config
			cfg.Eval.Episodes = 9
			want := must(policy.Evaluate(t.Context(), cfg, engine.EvalOptions{}, engine.Monitor{})).Returns

			actor, env := must(policy.NewActor()), must(builtin.With(cfg.Env.ID, cfg.Env.Options))
			simulator, options := direct.New(kernels.Portable, env.Simulator), env.OptionValues(cfg.Env.Options)
			state, reward, terminated := make([]float32, simulator.State), []float32{0}, []int32{0}
			observation, action := make([]float32, actor.Sizes().Observation), make([]float32, actor.Sizes().Action)
			got, frame := make([]float64, len(want)), make([]float32, len(observation)/actor.Frames())
			for episode := range got {
				simulator.Reset(state, options, random.SeedKey(cfg.Seed).Stream(random.EvalResets, uint32(episode)).At(0, 0))
				for step := range cfg.Env.MaxEpisodeSteps {
					if simulator.Observe(frame, state, options); step == 0 {
						observation = slices.Repeat(frame, actor.Frames())
					}
					observation = append(observation[len(frame):], frame...)
					if err := actor.Act(observation, action); err != nil {
						t.Fatal(err)
					}
					simulator.Step(state, action, options, reward, terminated)
					if got[episode] += float64(reward[0]); terminated[0] != 0 {
						break
					}
				}
			}
			if !slices.Equal(got, want) {
				t.Errorf("the actor earned %v, and the evaluation %v", got, want)
			}
			if n := testing.AllocsPerRun(10, func() { _ = actor.Act(observation, action) }); n != 0 {
				t.Errorf("Act allocates %v times", n)
			}
		})
	}
}

// sixOutputs gives actors that read one network's six outputs as actions of any space.
func sixOutputs(t *testing.T) func(action host.Space, masked bool) (*engine.Actor, error) {
	run, policy := trainedPolicy(t, briefPPO+"env.id = 'HalfCheetah-v5'\nnetwork.activation = 'relu'")
	return func(action host.Space, masked bool) (*engine.Actor, error) {
		observation := host.Space{Type: host.Dict, Keys: []string{"leg", "arm"}, Parts: []host.Space{
			{Type: host.Box, Shape: []int{10}}, {Type: host.Box, Shape: []int{7}},
		}}
		run.Config.Env.Spaces = host.Spaces{Observation: observation, Action: action, Masked: masked}.Text()
		return policy.NewActor()
	}
}

func sixWithin(bound float32, integer bool) host.Space {
	six := func(value float32) []float32 { return slices.Repeat([]float32{value}, 6) }
	return host.Space{Type: host.Box, Shape: []int{6}, Low: six(-bound), High: six(bound), Integer: integer}
}

var twoAndFour = host.Space{Type: host.MultiDiscrete, Shape: []int{2}, Counts: []int{2, 4}, Starts: []int64{-1, 10}}

func TestAnActorGivesWhatEachSpaceTakes(t *testing.T) {
	actorOf := sixOutputs(t)
	for draw := range uint32(20) {
		observation := make([]float32, 17)
		for i := range observation {
			observation[i] = random.SeedKey(1).Normal(draw, uint32(i))
		}
		act := func(space host.Space, allowed ...bool) []float32 {
			actor := must(actorOf(space, allowed != nil))
			action := make([]float32, actor.Sizes().Action)
			call := func() error {
				if allowed == nil {
					return actor.Act(observation, action)
				}
				return actor.ActMasked(observation, allowed, action)
			}
			if err := call(); err != nil || testing.AllocsPerRun(1, func() { _ = call() }) != 0 {
				t.Fatalf("%v: it allocates, or fails: %v", space, err)
			}
			return action
		}
		outputs := act(sixWithin(math.MaxFloat32, false))
		best := func(among ...int) float32 {
			return float32(slices.MaxFunc(among, func(a, b int) int { return int(math.Copysign(1, float64(outputs[a]-outputs[b]))) }))
		}
		var rounded []float32
		for _, output := range outputs {
			rounded = append(rounded, float32(math.Round(float64(min(max(output, -3), 3)))))
		}
		for name, c := range map[string]struct{ got, want []float32 }{
			"integer":  {act(sixWithin(3, true)), rounded},
			"discrete": {act(host.Space{Type: host.Discrete, Counts: []int{6}, Starts: []int64{-2}}), []float32{best(0, 1, 2, 3, 4, 5) - 2}},
			"multi":    {act(twoAndFour), []float32{best(0, 1) - 1, best(2, 3, 4, 5) - 2 + 10}},
			"masked":   {act(twoAndFour, false, true, true, false, false, true), []float32{0, best(2, 5) - 2 + 10}},
			"binary":   {act(host.Space{Type: host.MultiBinary, Shape: []int{3}}), []float32{best(0, 1), best(2, 3) - 2, best(4, 5) - 4}},
		} {
			if !slices.Equal(c.got, c.want) {
				t.Errorf("%s: the outputs %v gave %v, want %v", name, outputs, c.got, c.want)
			}
		}
	}
}

func TestAnActorNamesWhatIsWrong(t *testing.T) {
	actorOf := sixOutputs(t)
	box, masked := must(actorOf(sixWithin(1, false), false)), must(actorOf(twoAndFour, true))
	_, policy := trainedPolicy(t, briefTable)
	table := must(policy.NewActor())
	_, inexact := actorOf(host.Space{Type: host.Discrete, Counts: []int{6}, Starts: []int64{1<<24 - 4}}, false)

	filled := func(value float32) []float32 { return slices.Repeat([]float32{value}, 17) }
	with := func(i int, value float64) []float32 { return slices.Replace(filled(0), i, i+1, float32(value)) }
	cell := func(first float32) []float32 {
		return append([]float32{first}, filled(0)[:table.Sizes().Observation-1]...)
	}
	action, all := filled(7)[:6], slices.Repeat([]bool{true}, 6)
	for mention, err := range map[string]error{
		"has 16 numbers, and the policy takes 17":    box.Act(filled(0)[1:], action),
		"room for 5 numbers, and the policy gives 6": box.Act(filled(0), action[1:]),
		`observation["arm"][2] is NaN`:               box.Act(with(12, math.NaN()), action),
		`observation["leg"][0] is -Inf`:              box.Act(with(0, math.Inf(-1)), action),
		"output for this observation is not finite":  box.Act(filled(math.MaxFloat32), action),
		"a mask needs discrete actions":              box.ActMasked(filled(0), nil, action),
		"call ActMasked":                             masked.Act(filled(0), action[:2]),
		"has 5 entries, and the policy has 6":        masked.ActMasked(filled(0), all[1:], action[:2]),
		"allows no choice for action[1]":             masked.ActMasked(filled(0), []bool{true, true, false, false, false, false}, action[:2]),
		"observation[0] is 0.5":                      table.Act(cell(0.5), action[:1]),
		"observation[0] is -1":                       table.Act(cell(-1), action[:1]),
		"observation[0] is 1000":                     table.Act(cell(1000), action[:1]),
		"do not all fit in a float32":                inexact,
	} {
		if !errors.Is(err, engine.ErrInvalid) || !strings.Contains(err.Error(), mention) {
			t.Errorf("got %v, want ErrInvalid with %q", err, mention)
		}
	}
	if !slices.Equal(action, filled(7)[:6]) {
		t.Errorf("a call that failed wrote %v", action)
	}
	if _, err := actorOf(host.Space{Type: host.Discrete, Counts: []int{5}}, false); err == nil || !strings.Contains(err.Error(), "actor.2.weight") {
		t.Errorf("weights of another shape gave %v", err)
	}
}

func BenchmarkAct(b *testing.B) {
	for _, width := range []int{64, 256} {
		b.Run(fmt.Sprint(width), func(b *testing.B) {
			_, policy := trainedPolicy(b, briefPPO+fmt.Sprintf("env.id = 'HalfCheetah-v5'\nenv.normalize_obs = true\nnetwork.hidden = [%d, %[1]d]", width))
			actor, observation, action := must(policy.NewActor()), make([]float32, 17), make([]float32, 6)
			b.ReportAllocs()
			for b.Loop() {
				if err := actor.Act(observation, action); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
