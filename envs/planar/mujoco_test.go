package planar

import (
	_ "embed" // a built test needs no files
	"slices"
	"testing"
	"unsafe"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/backend/testbackends"
	"github.com/rltrain/rltrain/envs/internal/envtest"
	"github.com/rltrain/rltrain/envs/task"
	"github.com/rltrain/rltrain/kernels/trace"
)

//go:embed testdata/mujoco.json.gz
var committedRecording []byte

func eachRecorded(t *testing.T, test func(*testing.T, *task.Task, envtest.Recorded)) {
	envtest.EachRecorded(t, Tasks(), committedRecording, "RLTRAIN_MUJOCO_RECORDING", test)
}

func TestMuJoCoSpacesLimitsAndKeywords(t *testing.T) {
	eachRecorded(t, func(t *testing.T, ours *task.Task, theirs envtest.Recorded) { theirs.CheckDescription(t, ours) })
}

// advance64 steps a robot's physics in float64.
func advance64(l *locomotion) func(state, control []float64) {
	step := compilePhysics(l, trace.Float64)
	return func(state, control []float64) { step(1, unsafe.Pointer(&state[0]), unsafe.Pointer(&control[0])) }
}

func widen(values []float32) (wide []float64) {
	for _, x := range values {
		wide = append(wide, float64(x))
	}
	return wide
}

func TestMuJoCoInDoublePrecision(t *testing.T) {
	eachRecorded(t, func(t *testing.T, ours *task.Task, theirs envtest.Recorded) {
		var distances []float64
		advance := advance64(ours.Simulator.(*locomotion))
		for _, run := range theirs.Runs {
			for _, want := range run.Transitions {
				state := widen(want.State)
				advance(state, widen(want.Action))
				distance := envtest.Distance(state, want.Next)
				if distances = append(distances, distance); distance > 1e-7 {
					t.Errorf("%s: the state is off by %.1e after %+v", run.Name, distance, want)
				}
			}
		}
		median, _, worst := envtest.Spread(distances)
		t.Logf("%d transitions: median %.1e, worst %.1e", len(distances), median, worst)
	})
}

// In this step the torso's core and the shin's stop crossing, and for a moment are 4 µm apart.
func TestMuJoCoContactBeginsWhereCoresPart(t *testing.T) {
	state := widen([]float32{
		1.6811489, 1.0736128, -1.5595435, -2.72244, -2.068123, 0.7891572, 1.1248089, -1.5942415, -8.286081, -4.724245, 3.6629715, -0.006624447,
	})
	advance64(hopper(v5))(state, []float64{-1, 1, 1})
	want := []float64{1.483071602627, -1.192580027577, -1.937880335474, -0.5717072618099, 6.334017935545, -0.004940594938806}
	if envtest.Distance(state[6:], want) > 1e-7 {
		t.Errorf("the velocities are %v, and MuJoCo's %v", state[6:], want)
	}
}

func TestMuJoCoTransitions(t *testing.T) {
	eachRecorded(t, func(t *testing.T, ours *task.Task, theirs envtest.Recorded) {
		testbackends.Each(t, func(t *testing.T, b backend.Backend) {
			var all []float64
			for _, run := range theirs.Runs {
				distances := run.Replay(t, b, ours)
				if median, high, _ := envtest.Spread(distances); median > 1e-4 || high > 1e-2 {
					t.Errorf("%s: the median is %.1e and the 99th percentile %.1e; want at most 1e-4 and 1e-2", run.Name, median, high)
				}
				all = append(all, distances...)
			}
			median, high, worst := envtest.Spread(all)
			t.Logf("%d transitions: median %.1e, 99th percentile %.1e, worst %.1e", len(all), median, high, worst)
		})
	})
}

// A recording that met none of these would replay well and prove little.
func TestMuJoCoRecordingMeetsEveryRule(t *testing.T) {
	eachRecorded(t, func(t *testing.T, ours *task.Task, theirs envtest.Recorded) {
		l := ours.Simulator.(*locomotion)
		meets := func(run, rule string, holds func(envtest.Transition) bool) {
			i := slices.IndexFunc(theirs.Runs, func(r envtest.Run) bool { return r.Name == run })
			if i < 0 || !slices.ContainsFunc(theirs.Runs[i].Transitions, holds) {
				t.Errorf("no transition of %q meets %s", run, rule)
			}
		}
		meets("trained gait", "a run", func(s envtest.Transition) bool { return s.State[l.robot.Coordinates()+rootX] > 1 })
		meets("1,000 m away", "the distance", func(s envtest.Transition) bool { return max(s.State[rootX], -s.State[rootX]) > 900 })
		meets("joint limits", "too much force", func(s envtest.Transition) bool { return slices.Max(s.Action) > 1 })
		meets("falls", "the floor", func(s envtest.Transition) bool { return s.State[rootZ] < float32(l.robot.ReferenceZ)-0.4 })
		if l.healthy != nil {
			meets("random play", "a termination", func(s envtest.Transition) bool { return s.Terminated })
			meets("healthy bounds", "a step outside", func(s envtest.Transition) bool { return s.Terminated })
			meets("healthy bounds", "a step inside", func(s envtest.Transition) bool { return !s.Terminated })
			meets("other options", "a fall that goes on", func(s envtest.Transition) bool {
				var state []trace.Value
				for _, x := range s.State {
					state = append(state, trace.Const(float64(x)))
				}
				return l.healthy(state).IsZero() && !s.Terminated
			})
			meets("joint limits", "a clipped velocity", func(s envtest.Transition) bool { return slices.Max(s.Next[l.robot.Coordinates():]) > 10 })
		}
	})
}

func TestMuJoCoResets(t *testing.T) {
	eachRecorded(t, func(t *testing.T, ours *task.Task, theirs envtest.Recorded) {
		testbackends.Each(t, func(t *testing.T, b backend.Backend) {
			theirs.CheckResets(t, b, ours, func(column int, x float64) float64 {
				if l := ours.Simulator.(*locomotion); l.normalVelocityNoise && column >= l.robot.Coordinates() {
					return distuv.Normal{Sigma: l.resetNoise}.CDF(x)
				}
				return x
			})
		})
	})
}

func TestResetNoiseScales(t *testing.T) {
	testbackends.Each(t, func(t *testing.T, b backend.Backend) {
		for _, of := range Tasks() {
			first := func(scale float64) []float32 {
				return envtest.NewBatch(t, b, of, map[string]any{"reset_noise_scale": scale}, 1, false).States()
			}
			rest, halfway := first(0), first(1)
			for i := range halfway {
				halfway[i] = (rest[i] + halfway[i]) / 2
			}
			if got := first(0.5); envtest.Distance(got, halfway) > 1e-6 || envtest.Distance(got, rest) < 0.1 {
				t.Errorf("%s: got %v, want %v", of.ID, got, halfway)
			}
		}
	})
}
