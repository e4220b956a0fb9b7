package maze

import (
	"hash/crc32"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/backend/testbackends"
	"github.com/rltrain/rltrain/envs/internal/envtest"
	"github.com/rltrain/rltrain/envs/task"
)

var small = []string{
	".S#.",
	"...G",
}

func TestMovesAndRewards(t *testing.T) {
	others := keys{"layout": small, "goal_reward": 5.0, "collision_reward": -3.0, "step_reward": -0.5, "progress_reward": 2.0}
	usual, other := newGame(t, static(), keys{"layout": small}), newGame(t, static(), others)
	for i, want := range []struct {
		action       int
		at           cell
		usual, other float32
	}{
		{up, cell{0, 1}, -1, -3}, {right, cell{0, 1}, -1, -3}, {left, cell{0, 0}, -1.1, -2.5}, {left, cell{0, 0}, -1, -3},
		{down, cell{1, 0}, 0.9, 1.5}, {down, cell{1, 0}, -1, -3}, {right, cell{1, 1}, 0.9, 1.5}, {right, cell{1, 2}, 0.9, 1.5},
		{right, cell{1, 3}, 10, 5},
	} {
		reward, terminated := usual.act(want.action)
		otherReward, _ := other.act(want.action)
		if reward != want.usual || otherReward != want.other || usual.at(agentRow) != want.at || terminated != (i == 8) || usual.state[shortestPath] != 3 {
			t.Fatalf("step %d gives %v, %v and %v in %v; want %+v", i, reward, otherReward, terminated, usual.state, want)
		}
	}
}

func TestObservations(t *testing.T) {
	for _, c := range []struct {
		options keys
		want    []float32
	}{
		{keys{"observation": "position", "layout": small}, []float32{0, 1}},
		{keys{"observation": "local", "layout": small}, []float32{1, 1, 1, 1, 0, 0}},
		{keys{"observation": "local", "layout": []string{"G.S", "..#"}}, []float32{0, -1, 1, 1, 1, 0}},
		{keys{"window_radius": int64(1), "layout": small}, []float32{1, 1, 0.5, 0.5, 1, 1, 1, 0, 0, 1, 0, 0, 0}},
		{nil, []float32{1, 1, 0.7, 0.7, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 0, 0, 1, 1, 1, 0, 0, 0, 1, 1, 0, 0, 1}},
	} {
		if got := newGame(t, static(), c.options).observation(); !slices.Equal(got, c.want) {
			t.Errorf("with %v the observation is %v, want %v", c.options, got, c.want)
		}
	}
}

func TestTheStaticMazeStaysAsItIs(t *testing.T) {
	g := newGame(t, static(), nil)
	first := slices.Clone(g.state[goalRow:])
	for range 100 {
		g.act(up)
	}
	if !slices.Equal(g.state[goalRow:], first) || g.state[shortestPath] != 14 || g.at(goalRow) != (cell{8, 8}) {
		t.Errorf("the state is %v", g.state)
	}
}

// variants covers every option that takes a path of its own.
var variants = []keys{
	nil,
	{"observation": "local", "placement": "near-corners", "change_every": int64(3), "goal_move_probability": 1.0},
	{"observation": "position", "size": int64(4), "density": 0.5, "change_every": int64(1), "max_flips": int64(64)},
	{"size": int64(64), "density": 0.5, "window_radius": int64(3), "change_every": int64(7)},
	{"layout": small, "change_every": int64(2), "min_flips": int64(0)},
	{"layout": []string{"SG"}, "change_every": int64(1)},
}

// A stored run resumes in the mazes that it would have met. The checksums are those of the released simulator.
func TestTheDrawsStayAsReleased(t *testing.T) {
	for i, want := range []uint32{0xbc24c0ca, 0x021771b7, 0xf142fba2, 0x74e1fbc5, 0xec6b97c0, 0x9e755f31} {
		g, sum := newGame(t, dynamic(), variants[i]), crc32.NewIEEE()
		for step := range 60 {
			reward, terminated := g.act([]int{right, down, left, down, right, up, right}[step%7])
			sum.Write(backend.Bytes(slices.Concat(g.observation(), g.state, []float32{reward})))
			if terminated {
				g.reset(step)
			}
		}
		if sum.Sum32() != want {
			t.Errorf("%v: the checksum is %#x, want %#x", variants[i], sum.Sum32(), want)
		}
	}
}

func TestBackendsInLockstep(t *testing.T) {
	testbackends.Each(t, func(t *testing.T, b backend.Backend) {
		play := func(of *task.Task, options keys, n, steps int) (terminated, truncated bool) {
			rng, controls := rand.New(rand.NewPCG(1, 2)), make([]float32, n)
			return envtest.Lockstep(t, b, of, options, n, steps, func([]float32) []float32 {
				for e := range controls {
					controls[e] = float32([]int{up, left, right, down, right, down}[rng.IntN(6-e%2*2)])
				}
				return controls
			})
		}
		for _, of := range Tasks() {
			if terminated, truncated := play(of, nil, 33, of.MaxEpisodeSteps+20); !terminated || !truncated {
				t.Errorf("%s: terminated is %v, and truncated %v", of.ID, terminated, truncated)
			}
		}
		for _, options := range variants[1:] {
			if options["size"] == int64(64) {
				play(dynamic(), options, 2, 15)
			} else {
				play(dynamic(), options, 17, 30)
			}
		}
	})
}

// Seeds whose shapes are equal share a trace.
func TestSimulatorsThatDifferHaveDifferentShapes(t *testing.T) {
	seen := map[task.Shape]task.Simulator{}
	for _, options := range []keys{
		{"layout": small}, {"layout": []string{"S.", "..", "..", ".G"}}, {"size": int64(4)}, {"layout": []string{"S...", "....", "....", "...G"}},
		{"window_radius": int64(1)}, {"observation": "local"}, {"observation": "local", "window_radius": int64(1)}, {"observation": "position"}, nil,
	} {
		of, err := dynamic().With(options)
		if err != nil {
			t.Fatal(err)
		}
		if other, found := seen[of.Simulator.Shape()]; found && other != of.Simulator {
			t.Errorf("%+v has the shape of %+v", of.Simulator, other)
		}
		seen[of.Simulator.Shape()] = of.Simulator
	}
}

// No number may make a step hang, or reach outside its state.
func TestWildNumbers(t *testing.T) {
	wild := []float32{float32(math.NaN()), float32(math.Inf(1)), float32(math.Inf(-1)), 1e20, -3, 0, 0.5}
	testbackends.Each(t, func(t *testing.T, b backend.Backend) {
		e := envtest.NewBatch(t, b, dynamic(), nil, len(wild), true)
		var states []float32
		for _, x := range wild {
			states = append(states, slices.Repeat([]float32{x}, dynamic().Simulator.Shape().State)...)
		}
		e.StepFrom(states, wild)
		if observed := e.Floats(e.Next); !(slices.Min(observed) >= -1 && slices.Max(observed) <= 1) {
			t.Errorf("the observations are %v", observed)
		}
	})
}
