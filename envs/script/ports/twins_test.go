package ports

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/backend/testbackends"
	"github.com/rltrain/rltrain/envs/internal/envtest"
)

// twins are the scripts that have a Gymnasium class beside them, by whether their episodes can terminate.
var twins = map[string]bool{"battery": false, "ports/epidemic": true, "ports/factory": false, "ports/game2048": true, "ports/quadrotor": true}

// loadedDice replaces a script's random functions by formulas, as record_twin.py does NumPy's. A whole step can then be compared, with
// the arguments of every draw.
const loadedDice = `
LUCK = %v
def uniform(low, high, n=None): return (low + LUCK * (high - low)) * (ones(n) if n else 1)
def integers(low, high, n=None): return floor(uniform(low, high, n))
def normal(mean, std, n=None): return uniform(mean - std, mean + std, n)
def exponential(scale): return LUCK * scale
def bernoulli(p): return LUCK < p
def binomial(trials, p): return LUCK * trials * p
def choice(weights): return argmax(cumsum(weights) > LUCK * sum(weights))
`

type twinRun struct {
	Luck        float64
	First       []float64
	Transitions []envtest.Transition
	Masks       []float32 // after each transition that did not terminate
}

func TestGymTwinsTakeTheSameSteps(t *testing.T) {
	python := os.Getenv("RLTRAIN_TEST_PYTHON")
	if python == "" {
		t.Skip("set RLTRAIN_TEST_PYTHON to an interpreter with gymnasium")
	}
	for name, terminates := range twins {
		t.Run(filepath.Base(name), func(t *testing.T) {
			arguments := []string{"-B", "testdata/record_twin.py", filepath.Join(examples, name+".py")}
			for _, part := range load(t, name+".star", "", nil).Script.State {
				arguments = append(arguments, part.Name)
			}
			var stderr bytes.Buffer
			record := exec.CommandContext(t.Context(), python, arguments...)
			record.Stderr = &stderr
			output, err := record.Output()
			var runs []twinRun
			if err != nil || json.Unmarshal(output, &runs) != nil || len(runs) == 0 {
				t.Fatalf("record_twin.py: %v\n%s", err, &stderr)
			}
			met := false
			for _, run := range runs {
				met = met || slices.ContainsFunc(run.Transitions, func(s envtest.Transition) bool { return s.Terminated })
				run.check(t, name)
			}
			if met != terminates {
				t.Errorf("whether a recorded step terminates is %v", met)
			}
		})
	}
}

func (r twinRun) check(t *testing.T, name string) {
	const tolerance = 2e-5
	ours := load(t, name+".star", fmt.Sprintf(loadedDice, r.Luck), nil)
	testbackends.Each(t, func(t *testing.T, b backend.Backend) {
		if first := envtest.NewBatch(t, b, ours, nil, 1, true).States(); envtest.Distance(first, r.First) > tolerance {
			t.Errorf("with a luck of %v the first state is %v, and the twin's %v", r.Luck, first, r.First)
		}
		distances := envtest.Run{Transitions: r.Transitions}.Replay(t, b, ours)
		worst := slices.Max(distances)
		t.Logf("%d transitions with a luck of %v: worst %.1e", len(distances), r.Luck, worst)
		if worst > tolerance {
			t.Errorf("it does not follow %+v", r.Transitions[slices.Index(distances, worst)])
		}
		if ours.Simulator.Shape().Mask == 0 && len(r.Masks) == 0 {
			return
		}
		var states, actions []float32
		going := slices.DeleteFunc(slices.Clone(r.Transitions), func(s envtest.Transition) bool { return s.Terminated })
		for _, s := range going {
			states, actions = append(states, s.State...), append(actions, s.Action...)
		}
		batch := envtest.NewBatch(t, b, ours, nil, len(going), true)
		if batch.StepFrom(states, actions); !slices.Equal(batch.Floats(batch.NextMask), r.Masks) {
			t.Errorf("with a luck of %v the masks differ", r.Luck)
		}
	})
}

func TestNoPortIsLongerThanItsTwin(t *testing.T) {
	// What only Python needs does not count against it: imports, aliases of types and the registration.
	code, plumbing := regexp.MustCompile(`(?m)^ *[^#"\s].*`), regexp.MustCompile(`(?m)^(import|from|Array|Info|gymnasium)\b.*`)
	lines := func(name string) int {
		return len(code.FindAll(plumbing.ReplaceAll(must(os.ReadFile(filepath.Join(examples, name))), nil), -1))
	}
	for name := range twins {
		if filepath.Dir(name) != "ports" {
			continue // its script also has a heuristic
		}
		ours, theirs := lines(name+".star"), lines(name+".py")
		if t.Logf("%s has %d lines, and its twin %d", name, ours, theirs); ours > theirs {
			t.Fail()
		}
	}
}
