package classic

import (
	"bytes"
	"compress/gzip"
	_ "embed" // a built test needs no files
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"os"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/backend/testbackends"
	"github.com/rltrain/rltrain/envs/task"
)

//go:embed testdata/gymnasium.json.gz
var committedRecording []byte

// recordedTask is what testdata/record_gymnasium.py writes about a task.
type recordedTask struct {
	ID                           string
	Observations, Choices, Limit int
	Low, High                    []float32
	Keywords                     map[string]any
	Resets                       [][]float64 // evenly spaced quantiles of each number of the first state
	Runs                         []struct {
		Options     map[string]any
		Transitions []transition
	}
}

type transition struct {
	State, Action, Next, Observation []float32
	Reward                           float32
	Terminated                       bool
}

// eachRecorded runs a subtest for each task. RLTRAIN_GYMNASIUM_RECORDING names a fresh recording to use.
func eachRecorded(t *testing.T, test func(t *testing.T, ours *task.Task, theirs recordedTask)) {
	data := committedRecording
	if path := os.Getenv("RLTRAIN_GYMNASIUM_RECORDING"); path != "" {
		var err error
		data, err = os.ReadFile(path)
		must(t, err)
	}
	text, err := gzip.NewReader(bytes.NewReader(data))
	must(t, err)
	var recording struct {
		Version int
		Tasks   []recordedTask
	}
	must(t, json.NewDecoder(text).Decode(&recording))
	if recording.Version != 1 {
		t.Fatalf("the recording has format version %d, and this test reads 1", recording.Version)
	}
	for _, ours := range Tasks() {
		i := slices.IndexFunc(recording.Tasks, func(theirs recordedTask) bool { return theirs.ID == ours.ID })
		if i < 0 || len(recording.Tasks[i].Runs) == 0 {
			t.Fatalf("the recording lacks %s", ours.ID)
		}
		t.Run(ours.ID, func(t *testing.T) { test(t, ours, recording.Tasks[i]) })
	}
}

func TestGymnasiumSpacesLimitsAndKeywords(t *testing.T) {
	eachRecorded(t, func(t *testing.T, ours *task.Task, theirs recordedTask) {
		shape := ours.Simulator.Shape()
		got := fmt.Sprint(shape.State, shape.Observation, shape.Control, ours.Choices, ours.Low, ours.High, ours.MaxEpisodeSteps)
		want := fmt.Sprint(len(theirs.Resets), theirs.Observations, max(len(theirs.Low), 1), theirs.Choices, theirs.Low, theirs.High, theirs.Limit)
		if got != want {
			t.Errorf("state, observation, control, choices, bounds and limit are %s, and Gymnasium's %s", got, want)
		}
		keywords := map[string]any{}
		for _, option := range ours.Options {
			keywords[option.Name] = option.Default
		}
		if !maps.Equal(keywords, theirs.Keywords) || shape.Options != len(keywords) {
			t.Errorf("the %d options are %v, and Gymnasium's keywords %v", shape.Options, keywords, theirs.Keywords)
		}
	})
}

func TestGymnasiumTransitions(t *testing.T) {
	eachRecorded(t, func(t *testing.T, ours *task.Task, theirs recordedTask) {
		testbackends.Each(t, func(t *testing.T, b backend.Backend) {
			for _, run := range theirs.Runs {
				distances := replay(t, newBatch(t, b, ours, run.Options, len(run.Transitions), true), run.Transitions)
				slices.Sort(distances)
				n := len(distances)
				median, high, worst := distances[n/2], distances[n*99/100], distances[n-1]
				t.Logf("%d transitions with options %v: median %.1e, 99th percentile %.1e, worst %.1e", n, run.Options, median, high, worst)
				// The percentiles alone would pass a rule that is wrong in one case of a hundred.
				if median > 1e-5 || high > 2e-4 || worst > 5e-3 {
					t.Errorf("want at most 1e-5, 2e-4 and 5e-3")
				}
			}
		})
	})
}

// replay returns each transition's largest distance over its state, observation, reward and termination.
func replay(t *testing.T, e *batch, transitions []transition) []float64 {
	var states, actions []float32
	for _, want := range transitions {
		states, actions = append(states, want.State...), append(actions, want.Action...)
	}
	write(e, e.Envs.State, states)
	write(e, e.Control, actions)
	e.run(e.step)

	next, observations := read[float32](e, e.Envs.State), read[float32](e, e.Next)
	rewards, terminated := read[float32](e, e.Reward), read[int32](e, e.Terminated)
	distances := make([]float64, len(transitions))
	for i, want := range transitions {
		distances[i] = max(
			distance(next[i*len(want.Next):][:len(want.Next)], want.Next),
			distance(observations[i*len(want.Observation):][:len(want.Observation)], want.Observation),
			distance(rewards[i:i+1], []float32{want.Reward}))
		if terminated[i] != flag(want.Terminated) {
			t.Errorf("terminated is %d for %+v", terminated[i], want)
		}
	}
	return distances
}

// A recording that met none of these would replay well and prove little.
func TestGymnasiumRecordingMeetsEveryRule(t *testing.T) {
	type rules = map[string]func(transition) bool
	abs := func(x float32) float32 { return max(x, -x) }
	valley := rules{
		"the goal":                   func(s transition) bool { return s.Terminated },
		"the goal, driving backward": func(s transition) bool { return !s.Terminated && s.Next[0] > 0.5 },
		"the left wall":              func(s transition) bool { return s.Next[0] == -1.2 && s.Next[1] == 0 },
		"the right wall":             func(s transition) bool { return s.Next[0] == 0.6 },
		"the top speed":              func(s transition) bool { return s.Next[1] == 0.07 },
		"the top speed backward":     func(s transition) bool { return s.Next[1] == -0.07 },
	}
	continuous := maps.Clone(valley)
	continuous["too much force"] = func(s transition) bool { return abs(s.Action[0]) > 1 }
	all := map[string]rules{
		"CartPole-v1": {
			"a fall":              func(s transition) bool { return s.Terminated && abs(s.Next[0]) < 2 },
			"the end of the rail": func(s transition) bool { return s.Terminated && abs(s.Next[2]) < 0.2 },
		},
		"Acrobot-v1": {
			"the goal":             func(s transition) bool { return s.Terminated },
			"a wrapped angle":      func(s transition) bool { return abs(s.Next[0]-s.State[0]) > 4 },
			"the first top speed":  func(s transition) bool { return abs(s.Next[2]) == 4*math.Pi },
			"the second top speed": func(s transition) bool { return abs(s.Next[3]) == 9*math.Pi },
		},
		"MountainCar-v0":           valley,
		"MountainCarContinuous-v0": continuous,
		"Pendulum-v1": {
			"many turns":      func(s transition) bool { return abs(s.State[0]) > 20 },
			"the top speed":   func(s transition) bool { return abs(s.Next[1]) == 8 },
			"too much torque": func(s transition) bool { return abs(s.Action[0]) > 2 },
		},
	}
	eachRecorded(t, func(t *testing.T, _ *task.Task, theirs recordedTask) {
		for name, meets := range all[theirs.ID] {
			if !slices.ContainsFunc(theirs.Runs[0].Transitions, meets) {
				t.Errorf("no transition meets %s", name)
			}
		}
	})
}

func TestGymnasiumResets(t *testing.T) {
	const n = 20_000
	eachRecorded(t, func(t *testing.T, ours *task.Task, theirs recordedTask) {
		testbackends.Each(t, func(t *testing.T, b backend.Backend) {
			e := newBatch(t, b, ours, nil, n, false)
			columns := make([][]float64, len(theirs.Resets))
			for i, x := range read[float32](e, e.Envs.State) {
				columns[i%len(columns)] = append(columns[i%len(columns)], float64(x))
			}
			for i, quantiles := range theirs.Resets {
				checkQuantiles(t, i, columns[i], quantiles)
				// Gymnasium draws the numbers independently. One that never varies has no correlation.
				for j := range i {
					if r := stat.Correlation(columns[i], columns[j], nil); quantiles[0] != quantiles[1] && !(math.Abs(r) < 0.03) {
						t.Errorf("numbers %d and %d have a correlation of %v", j, i, r)
					}
				}
			}
		})
	})
}

// checkQuantiles allows five standard errors of two uniform samples of 20,000, and far less at the ends.
func checkQuantiles(t *testing.T, column int, values, quantiles []float64) {
	sorted, last := slices.Sorted(slices.Values(values)), len(quantiles)-1
	for k, want := range quantiles {
		p := float64(k) / float64(last)
		slack := (quantiles[last] - quantiles[0]) * (1e-3 + 5*math.Sqrt(2*p*(1-p)/float64(len(sorted))))
		if got := sorted[k*(len(sorted)-1)/last]; !(math.Abs(got-want) <= slack) {
			t.Errorf("quantile %v of number %d is %v, and Gymnasium's %v", p, column, got, want)
		}
	}
}
