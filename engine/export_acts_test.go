package engine_test

import (
	"errors"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine"
	"github.com/rltrain/rltrain/engine/internal/store/rundir"
	"github.com/rltrain/rltrain/engine/internal/store/tensorfile"
	"github.com/rltrain/rltrain/envs"
	"github.com/rltrain/rltrain/envs/host"
)

// doser observes a current in nanoamperes and a pressure near a million, and has actions with every kind of bounds.
type doser struct{}

var doserLow, doserHigh = []float32{0, -3e-6, 20, 7}, []float32{100, -1e-6, float32(math.Inf(1)), 7}

func init() {
	envs.Register(envs.Definition[struct{}]{ID: "Doser", New: func(struct{}) (envs.Env, error) { return doser{}, nil }})
}

func (doser) Spaces() envs.Spaces {
	return envs.Spaces{Observations: 2, Low: doserLow, High: doserHigh}
}

func (doser) Reset(random *rand.Rand, observation []float32) error {
	observation[0], observation[1] = float32(1e-9*random.NormFloat64()), float32(1e6+1e3*random.NormFloat64())
	return nil
}

func (doser) Step(action, _ []float32) (envs.Outcome, error) {
	for i, x := range action {
		if !(doserLow[i] <= x && x <= doserHigh[i]) {
			return envs.Outcome{}, errors.New("an action is out of bounds")
		}
	}
	return envs.Outcome{Reward: -math.Abs(float64(action[0]) - 70), Terminated: true}, nil
}

// plainly computes an action from a file of one seed as docs/export.md does, knowing nothing of how it was trained.
func plainly(file tensorfile.File, observation []float32) (x []float64) {
	tensors := map[string][]byte{}
	for _, array := range file.Arrays {
		tensors[array.Name] = array.Data
	}
	wide := func(name string) []float64 { return backend.Values[float64](tensors["observation."+name]) }
	for i, value := range observation {
		limit := must(strconv.ParseFloat(file.Metadata["clip_obs"], 64))
		if clips := wide("clip"); len(clips) > 0 {
			limit = clips[i]
		}
		x = append(x, min(max((float64(value)-wide("mean")[i])/math.Sqrt(wide("var")[i]+1e-8), -limit), limit))
	}
	for layer := 0; tensors["actor."+strconv.Itoa(layer)+".bias"] != nil; layer++ {
		name, y := "actor."+strconv.Itoa(layer), []float64(nil)
		for row, bias := range backend.Values[float32](tensors[name+".bias"]) {
			y = append(y, float64(bias))
			for i, value := range x {
				if layer > 0 {
					value = math.Tanh(value)
				}
				y[row] += value * float64(backend.Values[float32](tensors[name+".weight"])[row*len(x)+i])
			}
		}
		x = y
	}
	for i := range x {
		x[i] = min(max(x[i], float64(doserLow[i])), float64(doserHigh[i]))
	}
	return x
}

func TestAReaderOfAPolicyFileNeedNotKnowHowItWasTrained(t *testing.T) {
	run, policy := trainedPolicy(t, `preset = "sb3"
		steps = 256
		env = { id = "Doser", normalize_obs = true, rescale_actions = true }
		network = { hidden = [9, 5], ortho_init = false }
		ppo = { n_steps = 128, n_epochs = 2, learning_rate = 0.01 }`)
	path := filepath.Join(t.TempDir(), "doser.safetensors")
	if err := policy.WriteSafetensors(path); err != nil {
		t.Fatal(err)
	}
	exported, own := must(rundir.ReadPolicy(path)), must(rundir.ReadPolicy(filepath.Join(run.Dir, rundir.PolicyFile)))
	if i := slices.IndexFunc(exported.Arrays, func(a backend.Array) bool { return strings.HasPrefix(a.Name, "before") }); i >= 0 {
		t.Errorf("the export has %s", exported.Arrays[i].Name)
	}

	actor, action, widths := must(policy.NewActor()), make([]float32, 4), []float64{100, 2e-6, 2, 2}
	for _, c := range []struct {
		file        tensorfile.File
		observation []float32
	}{
		{own, []float32{2e-9, 999_000}}, {own, []float32{-1e-9, 1_002_000}},
		{exported, []float32{2e-9, 999_000}}, {exported, []float32{-1e-9, 1_002_000}}, {exported, []float32{1e-3, 0}},
	} {
		if err := actor.Act(c.observation, action); err != nil {
			t.Fatal(err)
		}
		for i, got := range plainly(c.file, c.observation) {
			if !(math.Abs(got-float64(action[i])) <= 1e-4*widths[i]) || action[0] < 5 || action[0] > 95 {
				t.Errorf("for %v the file gives %v, and the actor %v", c.observation, plainly(c.file, c.observation), action)
			}
		}
	}
}

func TestAnActorReadsAMaskThatIsObserved(t *testing.T) {
	run, policy := trainedPolicy(t, briefPPO+"env.id = 'HalfCheetah-v5'")
	observed := host.Space{Type: host.Dict, Keys: []string{"leg", "action_mask"}, Parts: []host.Space{
		{Type: host.Box, Shape: []int{11}}, {Type: host.MultiBinary, Shape: []int{6}},
	}}
	run.Config.Env.Spaces = host.Spaces{Observation: observed, Action: twoAndFour, Masked: true, MaskFrom: "observation"}.Text()
	actor, action := must(policy.NewActor()), make([]float32, 2)
	under := func(mask ...float32) []float32 { return append(make([]float32, 11), mask...) }
	for choice := range 4 {
		mask := make([]float32, 6)
		mask[choice%2], mask[2+choice] = 1, 1
		want := []float32{float32(choice%2 - 1), float32(10 + choice)}
		if err := actor.Act(under(mask...), action); err != nil || !slices.Equal(action, want) {
			t.Errorf("under %v: %v (%v), want %v", mask, action, err, want)
		}
	}
	if err := actor.ActMasked(under(1, 0, 0, 1, 1, 0), []bool{true, true, true, false, true, true}, action); err != nil || !slices.Equal(action, []float32{-1, 12}) {
		t.Errorf("under two masks: %v (%v)", action, err)
	}
	if err := actor.Act(under(1, 1, 0, 0, 0, 0), action); !errors.Is(err, engine.ErrInvalid) || !strings.Contains(err.Error(), "no choice for action[1]") {
		t.Errorf("under an empty mask: %v", err)
	}
}

// This sample has a last layer both folded and as it was trained, and reward statistics for each environment.
func TestTheSampleOfARescaledRun(t *testing.T) {
	checkOpens(t, "testdata/rescaled-v1")
	checkResumes(t, "testdata/rescaled-v1")
}
