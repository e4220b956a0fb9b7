package maze

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// checkWorld holds a maze to what must always be true of it, and returns the length of its path.
func checkWorld(t *testing.T, g *game) int {
	t.Helper()
	agent, goal := g.at(agentRow), g.at(goalRow)
	length := g.distances()[goal]
	if err := g.task.CheckState(g.state); err != nil || length <= 0 || g.state[firstCell+agent.row*g.width+agent.column] != 0 {
		t.Fatalf("the path is %d long in %v (%v)", length, g.state, err)
	}
	for i, levels := range g.task.Levels {
		if x := int(g.observation()[i]); x < levels.Low || x >= levels.Low+levels.Count {
			t.Fatalf("the observation %v is outside %v", g.observation(), g.task.Levels)
		}
	}
	return length
}

func flips(before, after []float32) (n int) {
	for i := firstCell; i < len(before); i++ {
		if before[i] != after[i] {
			n++
		}
	}
	return n
}

func TestAPathAlwaysRemains(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	for _, options := range variants {
		g := newGame(t, dynamic(), options)
		for episode := range min(30, 1+10_000/len(g.state)) {
			g.reset(episode)
			if length := checkWorld(t, g); g.state[shortestPath] != float32(length) {
				t.Fatalf("the shortest path is %d in %v", length, g.state)
			}
			walls := flips(make([]float32, len(g.state)), g.state)
			if want := int(g.options[density] * float32(g.height*g.width)); options["layout"] == nil && walls != want {
				t.Fatalf("%v gives %d obstacles, want %d", options, walls, want)
			}
			for range 200 {
				if _, terminated := g.act(rng.IntN(4)); terminated {
					break
				}
				checkWorld(t, g)
			}
		}
	}
}

// wantShare allows five standard errors.
func wantShare(t *testing.T, what string, count, of int, share float64) {
	t.Helper()
	if n := float64(of); !(math.Abs(float64(count)-n*share) <= 5*math.Sqrt(n*share*(1-share))) {
		t.Errorf("%s: %d of %d, want a share of %.3f", what, count, of, share)
	}
}

func TestChangesComeAsSpecified(t *testing.T) {
	g, counts, moved, changes := newGame(t, dynamic(), nil), map[int]int{}, 0, 0
	for episode := range 600 {
		if g.reset(episode); g.at(agentRow) != (cell{}) || g.at(goalRow) != (cell{9, 9}) {
			t.Fatalf("it begins as %v", g.state)
		}
		for step := 1; step <= 90; step++ {
			before, goal := slices.Clone(g.state), g.at(goalRow)
			g.act(up)
			if step%18 == 0 {
				counts[flips(before, g.state)]++
				changes++
				if g.at(goalRow) != goal {
					moved++
				}
			} else if flips(before, g.state) > 0 || g.at(goalRow) != goal {
				t.Fatalf("the maze changed at step %d", step)
			}
		}
	}
	if counts[1]+counts[2]+counts[3] != changes {
		t.Errorf("the numbers of flips are %v", counts)
	}
	for _, count := range counts {
		wantShare(t, "changes with the same number of flips", count, changes, 1.0/3)
	}
	wantShare(t, "changes that move the goal", moved, changes, 0.3)
}

func TestTheGoalMovesEvenlyOverWhatCanBeReached(t *testing.T) {
	const n = 4000
	g := newGame(t, dynamic(), keys{
		"layout": []string{"S.#.", "G..#", ".#.."}, "change_every": int64(1), "min_flips": int64(0), "max_flips": int64(0), "goal_move_probability": 1.0,
	})
	counts := map[cell]int{}
	for episode := range n {
		g.reset(episode)
		g.act(up)
		counts[g.at(goalRow)]++
	}
	for _, p := range []cell{{0, 1}, {1, 1}, {1, 2}, {2, 0}, {2, 2}, {2, 3}} {
		wantShare(t, "goals in one cell", counts[p], n, 1.0/6)
	}
	if len(counts) != 6 {
		t.Errorf("the goal went to %v", counts)
	}
}

func TestObstaclesFallEvenly(t *testing.T) {
	const n = 7000
	g := newGame(t, dynamic(), keys{"size": int64(4), "density": 0.04}) // 0.64 of an obstacle is one
	counts := map[int]int{}
	for episode := range n {
		g.reset(episode)
		counts[slices.Index(g.state[firstCell:], 1)]++
	}
	for i := 1; i < 15; i++ {
		wantShare(t, "obstacles in one cell", counts[i], n, 1.0/14)
	}
}

func TestPlacementNearTheCorners(t *testing.T) {
	g, starts, goals, nearest := newGame(t, dynamic(), keys{"placement": "near-corners"}), map[cell]bool{}, map[cell]bool{}, 99
	for episode := range 1000 {
		g.reset(episode)
		start, goal := g.at(agentRow), g.at(goalRow)
		if max(start.row, start.column) > 3 || min(goal.row, goal.column) < 6 {
			t.Fatalf("from %v to %v", start, goal)
		}
		starts[start], goals[goal], nearest = true, true, min(nearest, start.distance(goal))
	}
	if len(starts) != 16 || len(goals) != 16 || nearest != 10 {
		t.Errorf("%d starts and %d goals, as near as %d", len(starts), len(goals), nearest)
	}
}
