package envtest

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/envs/task"
)

// Recorded is what a family's recording script writes about one of Gymnasium's tasks.
type Recorded struct {
	ID                           string
	Observations, Choices, Limit int
	Low, High                    []float32
	Keywords                     map[string]any
	Resets                       [][]float64 // evenly spaced quantiles of each number of the first state
	Runs                         []Run
}

// Run is transitions of one kind.
type Run struct {
	Name        string
	Options     map[string]any
	Transitions []Transition
}

// Transition is one step. It starts from numbers that float32 holds exactly.
type Transition struct {
	State, Action, Observation []float32
	Next                       []float64
	Reward                     float32
	Terminated                 bool
}

// EachRecorded runs a subtest for each task. The variable, if set, names a recording to use in the committed one's place.
func EachRecorded(t *testing.T, tasks []*task.Task, committed []byte, variable string, test func(*testing.T, *task.Task, Recorded)) {
	data := committed
	if path := os.Getenv(variable); path != "" {
		var err error
		data, err = os.ReadFile(path)
		must(t, err)
	}
	text, err := gzip.NewReader(bytes.NewReader(data))
	must(t, err)
	var recording struct {
		Version int
		Tasks   []Recorded
	}
	must(t, json.NewDecoder(text).Decode(&recording))
	if recording.Version != 1 {
		t.Fatalf("the recording has format version %d, and this test reads 1", recording.Version)
	}
	for _, ours := range tasks {
		i := slices.IndexFunc(recording.Tasks, func(theirs Recorded) bool { return theirs.ID == ours.ID })
		if i < 0 || len(recording.Tasks[i].Runs) == 0 {
			t.Fatalf("the recording lacks %s", ours.ID)
		}
		t.Run(ours.ID, func(t *testing.T) { test(t, ours, recording.Tasks[i]) })
	}
}

// CheckDescription compares the spaces, the time limit and the keywords.
func (r Recorded) CheckDescription(t *testing.T, ours *task.Task) {
	shape, keywords := ours.Simulator.Shape(), map[string]any{}
	for _, option := range ours.Options {
		keywords[option.Name] = option.Default
	}
	got := fmt.Sprint(shape.State, shape.Observation, shape.Control, ours.Choices, ours.Low, ours.High, ours.MaxEpisodeSteps, shape.Options, keywords)
	want := fmt.Sprint(len(r.Resets), r.Observations, max(len(r.Low), 1), r.Choices, r.Low, r.High, r.Limit, len(r.Keywords), r.Keywords)
	if got != want {
		t.Errorf("state, observation, control, choices, bounds, limit and keywords are %s, and Gymnasium's %s", got, want)
	}
}

// Replay returns each transition's largest distance over its state, observation and reward. Terminations must match.
func (r Run) Replay(t *testing.T, b backend.Backend, of *task.Task) []float64 {
	var states, actions []float32
	for _, want := range r.Transitions {
		states, actions = append(states, want.State...), append(actions, want.Action...)
	}
	e := NewBatch(t, b, of, r.Options, len(r.Transitions), true)
	e.StepFrom(states, actions)

	next, observations, rewards, terminated := e.States(), e.Floats(e.Next), e.Floats(e.Reward), e.Ints(e.Terminated)
	distances := make([]float64, len(r.Transitions))
	for i, want := range r.Transitions {
		distances[i] = max(
			Distance(next[i*len(want.Next):][:len(want.Next)], want.Next),
			Distance(observations[i*len(want.Observation):][:len(want.Observation)], want.Observation),
			Distance(rewards[i:i+1], []float32{want.Reward}))
		if (terminated[i] == 1) != want.Terminated {
			t.Errorf("terminated is %d for %+v", terminated[i], want)
		}
	}
	return distances
}

// CheckResets compares the distributions of first states. Each number must be uniform once flatten has mapped it.
func (r Recorded) CheckResets(t *testing.T, b backend.Backend, of *task.Task, flatten func(column int, x float64) float64) {
	const n = 20_000
	columns := make([][]float64, len(r.Resets))
	for i, x := range NewBatch(t, b, of, nil, n, false).States() {
		columns[i%len(columns)] = append(columns[i%len(columns)], float64(x))
	}
	for i, quantiles := range r.Resets {
		sorted, last := slices.Sorted(slices.Values(columns[i])), len(quantiles)-1
		width := flatten(i, quantiles[last]) - flatten(i, quantiles[0])
		for k, want := range quantiles {
			// Five standard errors of two samples of n, and far less at the ends.
			p := float64(k) / float64(last)
			slack := width * (1e-3 + 5*math.Sqrt(2*p*(1-p)/n))
			if got := sorted[k*(n-1)/last]; !(math.Abs(flatten(i, got)-flatten(i, want)) <= slack) {
				t.Errorf("quantile %v of number %d is %v, and Gymnasium's %v", p, i, got, want)
			}
		}
		// Gymnasium draws the numbers independently. One that never varies has no correlation.
		for j := range i {
			if c := stat.Correlation(columns[i], columns[j], nil); width > 0 && !(math.Abs(c) < 0.03) {
				t.Errorf("numbers %d and %d have a correlation of %v", j, i, c)
			}
		}
	}
}
