package script

import (
	"fmt"
	"io/fs"
	"math"
	"testing"

	"github.com/rltrain/rltrain/envs/direct"
	"github.com/rltrain/rltrain/envs/script/table"
	"github.com/rltrain/rltrain/envs/task"
	"github.com/rltrain/rltrain/kernels"
	"github.com/rltrain/rltrain/kernels/random"
)

type folder map[string]string

func (f folder) ReadFile(name string) ([]byte, error) {
	text, ok := f[name]
	if !ok {
		return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrNotExist}
	}
	return []byte(text), nil
}

func (f folder) Column(file, header string, offset float64) ([]float64, error) {
	data, err := f.ReadFile(file)
	if err != nil {
		return nil, err
	}
	parsed, err := table.Parse(file, data)
	if err != nil {
		return nil, err
	}
	return parsed.Column(header, offset)
}

func mustLoad(t testing.TB, source string, options map[string]any) *task.Task {
	t.Helper()
	loaded, err := Load(folder{"a.star": source}, "a.star", options)
	if err != nil {
		t.Fatalf("%v\n%.200s", err, source)
	}
	return loaded
}

// rig steps some environments of a script on the host, with no resets between episodes.
type rig struct {
	*direct.Simulator
	task                          *task.Task
	envs                          int
	turn                          uint32
	states, observations, rewards []float32
	terminated                    []int32
}

func newRig(t testing.TB, of *task.Task, envs int) *rig {
	t.Helper()
	isa, err := kernels.Detect()
	if err != nil {
		t.Fatal(err)
	}
	r := &rig{Simulator: direct.New(isa, of.Simulator), task: of, envs: envs}
	r.Extras.Data = of.Script.Data
	r.states, r.observations = make([]float32, envs*r.State), make([]float32, envs*r.Observation)
	r.rewards, r.terminated = make([]float32, envs), make([]int32, envs)
	return r
}

func (r *rig) newKeys() []random.Key {
	r.turn++
	r.Extras.Keys = make([]random.Key, r.envs)
	for i := range r.Extras.Keys {
		r.Extras.Keys[i] = random.SeedKey(1).At(uint32(i), r.turn)
	}
	return r.Extras.Keys
}

func (r *rig) reset() { r.ResetEach(r.states, nil, r.newKeys()) }

func (r *rig) step(controls ...float32) {
	r.newKeys()
	r.Step(r.states, controls, nil, r.rewards, r.terminated)
}

func (r *rig) observe() []float32 {
	r.newKeys()
	r.Observe(r.observations, r.states, nil)
	return r.observations
}

// failure is empty if the environment has had none.
func (r *rig) failure(env int) string {
	if env >= len(r.Extras.Failures) || r.Extras.Failures[env].Code == 0 {
		return ""
	}
	return r.task.Script.Explain(r.Extras.Failures[env].Code, r.Extras.Failures[env].Detail)
}

// observing is a script that has the definitions, and observes an expression of its state x.
func observing(definitions, expression string, width int) string {
	return fmt.Sprintf(`%s
action_space = Discrete(2)
def reset(s): s.x = zeros(%d)
def step(s, action): return 0, False
def observe(s):
    x = s.x.copy()
    return %s
`, definitions, width, expression)
}

// evaluate gives such an expression's numbers for each input.
func evaluate(t testing.TB, definitions, expression string, inputs [][]float32) (r *rig, outputs [][]float32) {
	t.Helper()
	r = newRig(t, mustLoad(t, observing(definitions, expression, len(inputs[0])), nil), len(inputs))
	for i, input := range inputs {
		copy(r.states[i*r.State:], input)
	}
	for all := r.observe(); len(all) > 0; all = all[r.Observation:] {
		outputs = append(outputs, all[:r.Observation])
	}
	return r, outputs
}

func near(got, want []float32, tolerance float64) bool {
	for i := range min(len(got), len(want)) {
		if !(math.Abs(float64(got[i]-want[i])) <= tolerance*(1+math.Abs(float64(want[i])))) {
			return false
		}
	}
	return len(got) == len(want)
}
