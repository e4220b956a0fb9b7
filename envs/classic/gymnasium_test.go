package classic

import (
	_ "embed" // a built test needs no files
	"maps"
	"math"
	"slices"
	"testing"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/backend/testbackends"
	"github.com/rltrain/rltrain/envs/internal/envtest"
	"github.com/rltrain/rltrain/envs/task"
)

//go:embed testdata/gymnasium.json.gz
var committedRecording []byte

func eachRecorded(t *testing.T, test func(*testing.T, *task.Task, envtest.Recorded)) {
	envtest.EachRecorded(t, Tasks(), committedRecording, "RLTRAIN_GYMNASIUM_RECORDING", test)
}

func TestGymnasiumSpacesLimitsAndKeywords(t *testing.T) {
	eachRecorded(t, func(t *testing.T, ours *task.Task, theirs envtest.Recorded) { theirs.CheckDescription(t, ours) })
}

func TestGymnasiumTransitions(t *testing.T) {
	eachRecorded(t, func(t *testing.T, ours *task.Task, theirs envtest.Recorded) {
		testbackends.Each(t, func(t *testing.T, b backend.Backend) {
			for _, run := range theirs.Runs {
				median, high, worst := envtest.Spread(run.Replay(t, b, ours))
				t.Logf("%d transitions with options %v: median %.1e, 99th percentile %.1e, worst %.1e", len(run.Transitions), run.Options, median, high, worst)
				// The percentiles alone would pass a rule that is wrong in one case of a hundred.
				if median > 1e-5 || high > 2e-4 || worst > 5e-3 {
					t.Errorf("want at most 1e-5, 2e-4 and 5e-3")
				}
			}
		})
	})
}

// A recording that met none of these would replay well and prove little.
func TestGymnasiumRecordingMeetsEveryRule(t *testing.T) {
	type transition = envtest.Transition
	type rules = map[string]func(transition) bool
	abs := func(x float32) float32 { return max(x, -x) }
	next := func(s transition, i int) float32 { return float32(s.Next[i]) }
	valley := rules{
		"the goal":                   func(s transition) bool { return s.Terminated },
		"the goal, driving backward": func(s transition) bool { return !s.Terminated && next(s, 0) > 0.5 },
		"the left wall":              func(s transition) bool { return next(s, 0) == -1.2 && next(s, 1) == 0 },
		"the right wall":             func(s transition) bool { return next(s, 0) == 0.6 },
		"the top speed":              func(s transition) bool { return next(s, 1) == 0.07 },
		"the top speed backward":     func(s transition) bool { return next(s, 1) == -0.07 },
	}
	continuous := maps.Clone(valley)
	continuous["too much force"] = func(s transition) bool { return abs(s.Action[0]) > 1 }
	all := map[string]rules{
		"CartPole-v1": {
			"a fall":              func(s transition) bool { return s.Terminated && abs(next(s, 0)) < 2 },
			"the end of the rail": func(s transition) bool { return s.Terminated && abs(next(s, 2)) < 0.2 },
		},
		"Acrobot-v1": {
			"the goal":             func(s transition) bool { return s.Terminated },
			"a wrapped angle":      func(s transition) bool { return abs(next(s, 0)-s.State[0]) > 4 },
			"the first top speed":  func(s transition) bool { return abs(next(s, 2)) == 4*math.Pi },
			"the second top speed": func(s transition) bool { return abs(next(s, 3)) == 9*math.Pi },
		},
		"MountainCar-v0":           valley,
		"MountainCarContinuous-v0": continuous,
		"Pendulum-v1": {
			"many turns":      func(s transition) bool { return abs(s.State[0]) > 20 },
			"the top speed":   func(s transition) bool { return abs(next(s, 1)) == 8 },
			"too much torque": func(s transition) bool { return abs(s.Action[0]) > 2 },
		},
	}
	eachRecorded(t, func(t *testing.T, _ *task.Task, theirs envtest.Recorded) {
		for name, meets := range all[theirs.ID] {
			if !slices.ContainsFunc(theirs.Runs[0].Transitions, meets) {
				t.Errorf("no transition meets %s", name)
			}
		}
	})
}

func TestGymnasiumResets(t *testing.T) {
	eachRecorded(t, func(t *testing.T, ours *task.Task, theirs envtest.Recorded) {
		testbackends.Each(t, func(t *testing.T, b backend.Backend) {
			theirs.CheckResets(t, b, ours, func(_ int, x float64) float64 { return x })
		})
	})
}
