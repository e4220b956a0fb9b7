package tabular

import (
	"sync"

	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/envs/builtin"
	"github.com/rltrain/rltrain/envs/direct"
	"github.com/rltrain/rltrain/envs/task"
	"github.com/rltrain/rltrain/kernels"
	"github.com/rltrain/rltrain/kernels/random"
)

// stepsUnwatched is how many steps are taken between two looks for a cancellation. A step can take milliseconds.
const stepsUnwatched = 16

// mostLanes keeps the tables of the seeds that take turns within the cache.
const mostLanes = 16

// problem is what all seeds of a run share.
type problem struct {
	config  *config.Config
	task    *task.Task
	options []float32
	states  int
	shape   []int // of a table: an axis for each number of the observation, and one for the action

	simulator func() *direct.Simulator // to be cloned
	idle      sync.Pool                // of *worlds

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
	isa, err := kernels.Detect()
	if err != nil {
		return nil, err
	}
	p := &problem{config: c, task: t, options: t.OptionValues(env.Options), states: 1, simulator: compiledOnce(isa, t)}
	for _, levels := range t.Levels {
		p.states, p.shape = p.states*levels.Count, append(p.shape, levels.Count)
	}
	p.shape = append(p.shape, t.Choices)
	return p, nil
}

func (p *problem) newTable() table { return newTable(p.states, p.task.Choices) }

var compiled sync.Map

// compiledOnce shares code among problems of one shape, since compiling can take longer than a play or a short run.
func compiledOnce(isa kernels.ISA, t *task.Task) func() *direct.Simulator {
	simulator := t.Simulator
	get, _ := compiled.LoadOrStore([...]any{isa, t.ID, simulator.Shape()}, sync.OnceValue(func() *direct.Simulator { return direct.New(isa, simulator) }))
	return get.(func() *direct.Simulator)
}

// byHand is a simulator with a form in Go, which for a few environments is much faster than the interpreter.
type byHand interface {
	ResetByHand(state, options []float32, key random.Key)
	StepByHand(state, options []float32, action int) (reward float32, terminated int32)
	ObserveByHand(observation, state []float32)
}

// worlds are environments that step together, a lane each. One that ends gives its lane to the last, so that no lane idles
// among the others.
type worlds struct {
	*problem
	simulator *direct.Simulator
	byHand    byHand // if it takes the simulator's place
	players   []int  // the caller's number for each lane in use

	keys                                    []random.Key
	states, observations, controls, rewards []float32
	terminated                              []int32
}

// width is the most worlds that step together.
func (p *problem) width() int { return min(p.simulator().Lanes(), mostLanes) }

// borrow returns worlds with no lane in use, for the caller to put back among the idle.
func (p *problem) borrow() *worlds {
	if w, found := p.idle.Get().(*worlds); found {
		w.players, w.keys = w.players[:0], w.keys[:0]
		return w
	}
	s, n := p.simulator().Clone(), p.width()
	w := &worlds{
		problem: p, simulator: s, states: make([]float32, n*s.State), observations: make([]float32, n*s.Observation),
		controls: make([]float32, n), rewards: make([]float32, n), terminated: make([]int32, n),
	}
	if s.Interpreted() {
		w.byHand, _ = p.task.Simulator.(byHand)
	}
	return w
}

// join gives a player the next lane, and the key from which reset will begin its episode.
func (w *worlds) join(player int, key random.Key) {
	w.players, w.keys = append(w.players, player), append(w.keys[:len(w.players)], key)
}

func (w *worlds) leave(lane int) {
	last := len(w.players) - 1
	copy(w.state(lane), w.state(last))
	copy(w.observation(lane), w.observation(last))
	w.players[lane], w.players = w.players[last], w.players[:last]
}

func (w *worlds) reset() {
	if w.byHand == nil {
		w.simulator.ResetEach(w.states, w.options, w.keys)
		return
	}
	for lane, key := range w.keys {
		w.byHand.ResetByHand(w.state(lane), w.options, key)
	}
}

func (w *worlds) step() {
	if w.byHand == nil {
		w.simulator.Step(w.states, w.controls, w.options, w.rewards[:len(w.players)], w.terminated)
		return
	}
	for lane := range w.players {
		w.rewards[lane], w.terminated[lane] = w.byHand.StepByHand(w.state(lane), w.options, int(w.controls[lane]))
	}
}

func (w *worlds) observe() {
	if w.byHand == nil {
		w.simulator.Observe(w.observations, w.states[:len(w.players)*w.simulator.State], w.options)
		return
	}
	for lane := range w.players {
		w.byHand.ObserveByHand(w.observation(lane), w.state(lane))
	}
}

func (w *worlds) state(lane int) []float32 {
	return w.states[lane*w.simulator.State:][:w.simulator.State]
}

func (w *worlds) observation(lane int) []float32 {
	return w.observations[lane*w.simulator.Observation:][:w.simulator.Observation]
}

// row is the table's, for what a lane last observed.
func (w *worlds) row(lane int) (row int) {
	observation := w.observation(lane)
	for i, levels := range w.task.Levels {
		row = row*levels.Count + int(observation[i]) - levels.Low
	}
	return row
}

func shortestPath(state []float32) int { return int(state[0]) }
