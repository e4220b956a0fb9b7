package tabular

import (
	"context"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/learning"
	"github.com/rltrain/rltrain/envs/builtin"
	"github.com/rltrain/rltrain/envs/task"
	"github.com/rltrain/rltrain/kernels/random"
	"github.com/rltrain/rltrain/nn"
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
}

func newProblem(c *config.Config) (*problem, error) {
	t, err := builtin.With(c.Env.ID, c.Env.Options)
	if err != nil {
		return nil, err
	}
	p := &problem{config: c, task: t, options: t.OptionValues(c.Env.Options), states: 1}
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

// play evaluates a table by its greedy actions, from the same starts every time. watch may be nil.
func (p *problem) play(ctx context.Context, t table, seed int64, watch learning.Watch) (learning.Evaluation, error) {
	w, key, played := p.newWorld(), random.SeedKey(seed), learning.Evaluation{Returns: make([]float64, p.config.Eval.Episodes)}
	show := func(episode int) {
		if episode == 0 && watch != nil {
			watch(w.state)
		}
	}
	for episode := range played.Returns {
		w.reset(key.Stream(random.EvalResets, uint32(episode%learning.EvalEnvs)).At(uint32(episode/learning.EvalEnvs), 0))
		show(episode)
		ties := key.Stream(random.EvalActions, uint32(episode))
		for step := range p.config.Env.MaxEpisodeSteps {
			if step%stepsUnwatched == 0 && ctx.Err() != nil {
				return played, ctx.Err()
			}
			reward, terminated := w.step(t.greedy(w.observe(), ties.At(uint32(step), 0)[0]))
			played.Returns[episode] += float64(reward)
			show(episode)
			if terminated {
				played.Terminated++
				break
			}
		}
	}
	return played, nil
}

// Evaluate plays a stored policy. The arrays are one seed's share of Policies, with no seed axis. watch may be nil.
func Evaluate(ctx context.Context, c *config.Config, seed int64, arrays []backend.Array, watch learning.Watch) (learning.Evaluation, error) {
	p, err := newProblem(c)
	if err != nil {
		return learning.Evaluation{}, err
	}
	data, err := nn.Find(arrays, tableName, backend.Float64, p.shape)
	if err != nil {
		return learning.Evaluation{}, err
	}
	t := p.newTable()
	copy(backend.Bytes(t.learnt()), data)
	return p.play(ctx, t, seed, watch)
}
