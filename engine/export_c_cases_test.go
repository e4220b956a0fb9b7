package engine

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/envs/host"
)

// The policies that C headers are tried on, and the calls that each must answer as its Actor does.

// hostileText would end a comment, start one, continue a line or turn the text around, if it stood as it is.
const hostileText = "*/ #error out\n/* ??/\n\x00 \u202e é %d {{.Seed}} rltrain_act *\\\n/ \\"

type cCase struct {
	name   string
	policy *Policy
	// observe draws an observation.
	observe func(*rand.Rand) []float32
}

// madeUp describes a policy whose weights are drawn, and so are spread wider than a brief training leaves them.
type madeUp struct {
	spaces                        host.Spaces
	hidden                        []int
	algorithm, activation         string
	layerNorm, normalize, rescale bool
	frames                        int
	criticOnly                    []string
	// coarsely draws only -0.5, 0 and 0.5, so that ties and halves are common.
	coarsely bool
}

func (m madeUp) make(name string) cCase {
	cfg := &config.Config{Algorithm: m.algorithm}
	cfg.Env.ID, cfg.Env.Spaces = "gym:"+hostileText, m.spaces.Text()
	cfg.Env.NormalizeObs, cfg.Env.ClipObs, cfg.Env.RescaleActions = m.normalize, 2.5, m.rescale
	cfg.Network.Hidden, cfg.Network.Activation = m.hidden, cmp.Or(m.activation, "tanh")
	brief := config.OffPolicy{TrainFreq: 1, IterationSteps: 1}
	cfg.Env.NEnvs, cfg.SAC.OffPolicy, cfg.TD3.OffPolicy, cfg.DQN.OffPolicy = 1, brief, brief, brief
	cfg.Network.LayerNorm, cfg.Env.FrameStack, cfg.Env.CriticOnly = m.layerNorm, m.frames, m.criticOnly
	random, width := rand.New(rand.NewPCG(1, 2)), max(m.frames, 1)*m.spaces.Observation.Width()
	unseen := m.spaces.Observation.KeyColumns(m.criticOnly, max(m.frames, 1))
	draw := func(random *rand.Rand, deviation float64) float64 {
		if m.coarsely {
			return float64(random.IntN(3)-1) / 2
		}
		return deviation * random.NormFloat64()
	}

	var arrays []backend.Array
	add := func(name string, deviation float64, shape ...int) {
		values := make([]float32, host.Space{Shape: shape}.Columns())
		for i := range values {
			values[i] = float32(draw(random, deviation))
		}
		// The copy keeps the drawn weights from being taken for ones with the mapping of actions folded in.
		for _, prefix := range []string{"", "before_rescaling."} {
			arrays = append(arrays, backend.Array{Name: prefix + name, Type: backend.Float32, Shape: shape, Data: backend.Bytes(values)})
		}
	}
	in, outputs := width-len(unseen), max(m.spaces.Action.Columns(), host.Spaces{Action: m.spaces.Action, Masked: true}.MaskWidth())
	if m.algorithm == "sac" {
		outputs *= 2
	}
	for i, out := range append(slices.Clip(m.hidden), outputs) {
		add(fmt.Sprintf("actor.%d.weight", i), 1.5/math.Sqrt(float64(in)), out, in)
		add(fmt.Sprintf("actor.%d.bias", i), 0.2, out)
		if m.layerNorm && i < len(m.hidden) {
			add(fmt.Sprintf("actor.%d.norm.weight", i), 1, out)
			add(fmt.Sprintf("actor.%d.norm.bias", i), 0.2, out)
		}
		in = out
	}

	means, variances := make([]float64, width), slices.Repeat([]float64{1}, width)
	if m.normalize {
		// A pressure near a million, a current in nanoamperes, and a number that never changed.
		copy(means, []float64{1e6, 2e-9, 5})
		copy(variances, []float64{400, 1e-18, 0})
		for name, values := range map[string][]float64{"mean": means, "var": variances, "count": {1000}} {
			arrays = append(arrays, backend.Array{Name: "observation." + name, Type: backend.Float64, Shape: []int{len(values)}, Data: backend.Bytes(values)})
		}
	}
	return cCase{name, &Policy{run: &Run{Config: cfg}, seed: 1, arrays: arrays}, func(random *rand.Rand) (observation []float32) {
		for i, mean := range means {
			if !slices.Contains(unseen, i) {
				observation = append(observation, float32(mean+draw(random, 1.5*math.Sqrt(variances[i]))))
			}
		}
		return observation
	}}
}

func boxOf(low, high []float32) host.Space {
	return host.Space{Type: host.Box, Shape: []int{len(low)}, Low: low, High: high}
}

// everyPart flattens to 17 numbers.
var everyPart = host.Space{Type: host.Dict, Keys: []string{hostileText, "gear", "none"}, Parts: []host.Space{
	{Type: host.Tuple, Parts: []host.Space{
		{Type: host.Box, Shape: []int{2, 2}}, {Type: host.MultiBinary, Shape: []int{3}}, {Type: host.Box},
		{Type: host.MultiDiscrete, Shape: []int{2}, Counts: []int{2, 3}},
	}},
	{Type: host.Discrete, Counts: []int{4}, Starts: []int64{-1}},
	{Type: host.Box, Shape: []int{0}},
}}

func madeUpCases() []cCase {
	const none = math.MaxFloat32
	acting := func(action host.Space) host.Spaces { return host.Spaces{Observation: everyPart, Action: action} }
	wide := acting(boxOf([]float32{0, -3e-6, 20, 7, -none, -none}, []float32{1000, -1e-6, none, 7, none, 0.5}))
	bounded := acting(boxOf([]float32{0, -3e-6, 7, -2}, []float32{1000, -1e-6, 7, 2}))
	whole := acting(boxOf([]float32{-9, 0, -2}, []float32{9, 300, 2}))
	whole.Action.Integer = true
	discrete := acting(host.Space{Type: host.Discrete, Counts: []int{300}, Starts: []int64{-2}})
	matrix := acting(host.Space{Type: host.MultiDiscrete, Shape: []int{2, 2}, Counts: []int{4, 1, 7, 3}, Starts: []int64{0, -5, 1, exactWhole - 2}})
	matrix.Masked = true
	maskedChoice := discrete
	maskedChoice.Masked = true
	bits := acting(host.Space{Type: host.MultiBinary, Shape: []int{3}})
	observed := host.Spaces{
		Observation: host.Space{Type: host.Dict, Keys: []string{"a", "action_mask"}, Parts: []host.Space{everyPart, {Type: host.MultiBinary, Shape: []int{5}}}},
		Action:      host.Space{Type: host.MultiDiscrete, Shape: []int{2}, Counts: []int{2, 3}}, Masked: true, MaskFrom: "observation",
	}
	return []cCase{
		madeUp{spaces: wide, hidden: []int{64, 64}, normalize: true, rescale: true}.make("wide bounds"),
		madeUp{spaces: wide, hidden: []int{9, 33, 5}, activation: "relu"}.make("relu"),
		madeUp{spaces: whole, coarsely: true}.make("halves"),
		madeUp{spaces: whole, hidden: []int{3}, rescale: true}.make("whole numbers"),
		madeUp{spaces: discrete, coarsely: true}.make("ties"),
		madeUp{spaces: matrix, hidden: []int{7, 20}, activation: "relu", normalize: true}.make("a mask"),
		madeUp{spaces: bits, normalize: true}.make("bits"),
		madeUp{spaces: observed, hidden: []int{8}, activation: "relu", coarsely: true}.make("an observed mask"),
		madeUp{spaces: wide, hidden: []int{33, 20}, activation: "elu", normalize: true, rescale: true}.make("elu"),
		madeUp{spaces: wide, hidden: []int{33, 20}, activation: "silu"}.make("silu"),
		madeUp{spaces: wide, hidden: []int{64, 7, 19}, activation: "silu", layerNorm: true, normalize: true, rescale: true}.make("layer norm"),
		madeUp{spaces: wide, hidden: []int{8}, normalize: true, frames: 3, criticOnly: []string{hostileText}}.make("a stack"),
		madeUp{spaces: observed, hidden: []int{8}, coarsely: true, frames: 2}.make("a stack of masks"),
		madeUp{algorithm: "sac", spaces: bounded, hidden: []int{16, 5}, activation: "silu", layerNorm: true, normalize: true}.make("sac"),
		madeUp{algorithm: "td3", spaces: bounded}.make("td3"),
		madeUp{algorithm: "td3", spaces: whole, hidden: []int{8}, activation: "relu"}.make("squashed whole numbers"),
		madeUp{algorithm: "dqn", spaces: maskedChoice, hidden: []int{8}, activation: "relu", normalize: true}.make("dqn"),
	}
}

func madeUpCase(name string) cCase {
	cases := madeUpCases()
	return cases[slices.IndexFunc(cases, func(c cCase) bool { return c.name == name })]
}

// sampleCase is the trained policy of a stored run.
func sampleCase(t *testing.T, name string) cCase {
	run, err := Open("testdata/" + name)
	stopOn(t, err)
	policy, err := run.Policy(run.Config.Seed)
	stopOn(t, err)
	env := taskOf(run.Config)
	actor, err := policy.NewActor()
	stopOn(t, err)
	return cCase{name, policy, func(random *rand.Rand) (observation []float32) {
		for i := range actor.Sizes().Observation {
			if observation = append(observation, float32(random.NormFloat64())); run.Config.Algorithm == "q-learning" {
				observation[i] = float32(env.Levels[i].Low + random.IntN(env.Levels[i].Count))
			}
		}
		return observation
	}}
}

func stopOn(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// The flags of a request to testdata/c/driver.c.
const (
	withMask = 1 << iota
	nullObservation
	nullAction
	inPlace
)

// cErrors is the header's code for each of the Actor's complaints. Users' programs rely on the numbers.
var cErrors = map[string]int32{
	"is NaN": 2, "Inf": 2, "the table has": 2, "call ActMasked": 3, "a mask needs discrete": 4, "allows no choice": 5, "output for this": 6,
}

type cCall struct {
	of          *cCase
	policy      int32
	flags       int32
	observation []float32
	allowed     []byte
	// What the Actor does.
	code   int32
	action []float32
}

func (c *cCase) calls(t *testing.T, number int) (calls []cCall) {
	actor, err := c.policy.NewActor()
	stopOn(t, err)
	random, sizes := rand.New(rand.NewPCG(3, 4)), actor.Sizes()
	odd := []float32{float32(math.NaN()), float32(math.Inf(1)), float32(math.Inf(-1)), math.MaxFloat32, -math.MaxFloat32, 0.5, -2, 1000}
	for i := range 600 {
		call := cCall{of: c, policy: int32(number), observation: c.observe(random), action: slices.Repeat([]float32{77}, sizes.Action)}
		kinds := 4 // of the bytes of a mask
		switch {
		case i%10 == 0:
			call.observation[random.IntN(sizes.Observation)] = odd[i/10%len(odd)]
		case i%20 == 1:
			kinds = 3 // none forbids, since which of two errors comes back is no promise
			for j := range call.observation {
				call.observation[j] = odd[3+random.IntN(2)]
			}
		}
		switch {
		case sizes.Mask > 0 && random.IntN(3) > 0 || i == 2:
			allowed := make([]bool, sizes.Mask)
			for j := range allowed {
				call.allowed = append(call.allowed, []byte{1, 2, 255, 0}[random.IntN(kinds)])
				allowed[j] = call.allowed[j] != 0
			}
			call.flags, err = withMask, actor.ActMasked(call.observation, allowed, call.action)
		default:
			err = actor.Act(call.observation, call.action)
		}
		for mention, code := range cErrors {
			if err != nil && strings.Contains(err.Error(), mention) {
				call.code = code
			}
		}
		if err == nil && i%7 == 0 && sizes.Action <= sizes.Observation {
			call.flags |= inPlace
		}
		calls = append(calls, call)
	}
	if !slices.ContainsFunc(calls, func(a cCall) bool {
		return a.code == 0 && slices.ContainsFunc(calls, func(b cCall) bool { return b.code == 0 && !slices.Equal(a.action, b.action) })
	}) {
		t.Errorf("%s always takes one action, so the comparison shows little", c.name)
	}
	for _, flag := range []int32{nullObservation, nullAction} {
		calls = append(calls, cCall{
			of: c, policy: int32(number), flags: flag, observation: c.observe(random), code: 1, action: slices.Repeat([]float32{77}, sizes.Action),
		})
	}
	return calls
}
