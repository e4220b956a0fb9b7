package tabular

import (
	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/envs/builtin"
	"github.com/rltrain/rltrain/envs/task"
	"github.com/rltrain/rltrain/kernels/random"
)

// stepsUnwatched is how many steps are taken between two looks for a cancellation. A step can take milliseconds.
const stepsUnwatched = 16

// problem is what all seeds of a run share.
type problem struct {
	config  *config.Config
	task    *task.Task
	options []float32
	states  int
	shape   []int // of a table: an axis for each number of the observation, and one for the action

	evalProblem *problem // the same under eval.options
}

func newProblem(c *config.Config) (*problem, error) {
	p, err := problemIn(c, c.Env)
	if err == nil {
		p.evalProblem, err = problemIn(c, c.EvalEnv())
	}
	return p, err
}

func problemIn(c *config.Config, env config.Env) (*problem, error) {
	t, err := builtin.With(env.ID, env.Options)
	if err != nil {
		return nil, err
	}
	p := &problem{config: c, task: t, options: t.OptionValues(env.Options), states: 1}
	for _, levels := range t.Levels {
		p.states, p.shape = p.states*levels.Count, append(p.shape, levels.Count)
	}
	p.shape = append(p.shape, t.Choices)
	return p, nil
}

func (p *problem) newTable() table { return newTable(p.states, p.task.Choices) }

// world is one environment.
type world struct {
	*problem
	state, observation, control, reward []float32
	terminated                          []int32
}

func (p *problem) newWorld() world {
	shape := p.task.Simulator.Shape()
	return world{p, make([]float32, shape.State), make([]float32, shape.Observation), []float32{0}, []float32{0}, []int32{0}}
}

func (w *world) reset(key random.Key) { w.task.Simulator.Reset(w.state, w.options, key) }

func (w *world) step(action int) (reward float32, terminated bool) {
	w.control[0] = float32(action)
	w.task.Simulator.Step(w.state, w.control, w.options, w.reward, w.terminated)
	return w.reward[0], w.terminated[0] != 0
}

// observe returns the table's row.
func (w *world) observe() (row int) {
	w.task.Simulator.Observe(w.observation, w.state, w.options)
	for i, levels := range w.task.Levels {
		row = row*levels.Count + int(w.observation[i]) - levels.Low
	}
	return row
}

func (w *world) shortestPath() int { return int(w.state[0]) }
