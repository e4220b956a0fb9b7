package maze

import (
	"slices"
	"testing"

	"github.com/rltrain/rltrain/envs/direct"
	"github.com/rltrain/rltrain/envs/task"
	"github.com/rltrain/rltrain/kernels"
	"github.com/rltrain/rltrain/kernels/random"
)

type keys = map[string]any

const up, right, down, left = 0, 1, 2, 3

func static() *task.Task  { return Tasks()[0] }
func dynamic() *task.Task { return Tasks()[1] }

// game is one environment, driven through its simulator.
type game struct {
	simulator
	task           *task.Task
	compiled       *direct.Simulator
	state, options []float32
}

func newGame(t *testing.T, of *task.Task, options keys) *game {
	t.Helper()
	of, err := of.With(options)
	if err != nil {
		t.Fatal(err)
	}
	s := of.Simulator.(simulator)
	g := &game{s, of, direct.New(slices.Max(kernels.Supported()), s), make([]float32, s.Shape().State), of.OptionValues(options)}
	g.reset(0)
	return g
}

func (g *game) reset(episode int) {
	g.compiled.Reset(g.state, g.options, random.SeedKey(1).At(uint32(episode), 0))
}

func (g *game) act(action int) (reward float32, terminated bool) {
	rewards, ends := []float32{0}, []int32{0}
	g.compiled.Step(g.state, []float32{float32(action)}, g.options, rewards, ends)
	return rewards[0], ends[0] == 1
}

func (g *game) observation() []float32 {
	observation := make([]float32, g.Shape().Observation)
	g.compiled.Observe(observation, g.state, g.options)
	return observation
}

func (g *game) at(row int) cell { return g.cellAt(g.state, row) }

// distances is a plain breadth-first search from the agent.
func (g *game) distances() map[cell]int {
	m := board{g.simulator, g.state, g.options}
	distances, queue := map[cell]int{g.at(agentRow): 0}, []cell{g.at(agentRow)}
	for ; len(queue) > 0; queue = queue[1:] {
		for _, move := range moves {
			next := queue[0].plus(move)
			if _, seen := distances[next]; !seen && m.wall(next) == 0 {
				distances[next], queue = distances[queue[0]]+1, append(queue, next)
			}
		}
	}
	return distances
}
