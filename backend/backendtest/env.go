package backendtest

import (
	"fmt"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/envs/builtin"
	"github.com/rltrain/rltrain/envs/task"
	"github.com/rltrain/rltrain/kernels/random"
)

// The reference for the dynamics is the Go simulator, an environment at a time. So on CUDA these cases also hold each
// twin to its Go source.

func (s *seed) setRow(t backend.Tensor, row int, values []float32) {
	for i, value := range values {
		s.near(t, row*len(values)+i, float64(value), single)
	}
}

// observe writes an environment's state, and its observation to each of the tensors.
func (s *seed) observe(envs backend.Envs, e int, state []float32, to ...backend.Tensor) {
	observation := make([]float32, envs.Simulator.Shape().Observation)
	envs.Simulator.Observe(observation, state, s.floats(envs.Options))
	s.setRow(envs.State, e, state)
	for _, t := range to {
		s.setRow(t, e, observation)
	}
}

func (s *seed) beginEpisode(envs backend.Envs, e int, observations backend.Tensor) {
	state, episode := make([]float32, envs.Simulator.Shape().State), s.at(envs.Episodes, e)
	envs.Simulator.Reset(state, s.floats(envs.Options), s.key().Stream(envs.Purpose, uint32(e)).At(uint32(episode), 0))
	s.observe(envs, e, state, observations)
	s.put(envs.Episodes, e, episode+1, exact)
	s.put(envs.Elapsed, e, 0, exact)
}

func (s *seed) reset(op backend.Reset) {
	for e := range op.Envs.Count() {
		s.beginEpisode(op.Envs, e, op.Observation)
	}
}

func (s *seed) step(op backend.Step) {
	envs, shape := op.Envs, op.Envs.Simulator.Shape()
	for e := range envs.Count() {
		state, control := s.floats(envs.State.Slice(e*shape.State, shape.State)), s.floats(op.Control.Slice(e*shape.Control, shape.Control))
		reward, terminated := []float32{0}, []int32{0}
		envs.Simulator.Step(state, control, s.floats(envs.Options), reward, terminated)
		elapsed := s.at(envs.Elapsed, e) + 1
		truncated := terminated[0] == 0 && elapsed >= s.number(envs.Limit)

		s.setRow(op.Reward, e, reward)
		if op.Readout.Present() {
			s.setRow(op.Readout, e, state[:1])
		}
		s.put(envs.Elapsed, e, elapsed, exact)
		s.put(op.Terminated, e, float64(terminated[0]), exact)
		s.put(op.Truncated, e, indicator(truncated), exact)
		s.observe(envs, e, state, op.Next, op.Observation)
		if (terminated[0] != 0 || truncated) && !op.NoReset {
			s.beginEpisode(envs, e, op.Observation)
		}
	}
}

func envCases() []testCase {
	var cases []testCase
	for i, t := range builtin.All() {
		n := sizes[(i+4)%len(sizes)]
		cases = append(cases,
			testCase{fmt.Sprintf("Reset/%s %d", t.ID, n), func(r *rig) []backend.Op {
				return []backend.Op{backend.Reset{Envs: r.envs(t, n), Observation: r.output("Observation", n*t.Simulator.Shape().Observation)}}
			}},
			testCase{fmt.Sprintf("Step/%s %d", t.ID, n), func(r *rig) []backend.Op { return stepCase(r, t, n, 3, false) }},
			testCase{fmt.Sprintf("Step/%s no reset", t.ID), func(r *rig) []backend.Op { return stepCase(r, t, 65, 1, true) }})
	}
	return cases
}

// envs starts environments far enough out that many terminate, some of them just as they reach the limit.
func (r *rig) envs(t *task.Task, n int) backend.Envs {
	shape := t.Simulator.Shape()
	options := func(s *seed, i int) float64 {
		value := float64(t.OptionValues(nil)[i])
		if i < len(t.Options) {
			switch t.Options[i].Default.(type) {
			case bool:
				return value + bySeed(0, 0, 1)(s, i)
			case float64: // the others can decide the shape
				return min(value+bySeed(0, 0.05, 1)(s, i), t.Options[i].Max)
			}
		}
		return value
	}
	return backend.Envs{
		Simulator: t.Simulator, Purpose: random.EvalResets,
		Options: r.floats("Options", shape.Options, options), Limit: r.ints("Limit", 1, bySeed(1, 500, 4)),
		State:   r.floats("State", n*shape.State, func(s *seed, i int) float64 { return uniform(-1, 1)(s, i) * cycle(2.5, 0.2, 0.2)(s, i) }),
		Elapsed: r.ints("Elapsed", n, below(4)), Episodes: r.ints("Episodes", n, below(1000)),
	}
}

func stepCase(r *rig, t *task.Task, n, steps int, noReset bool) []backend.Op {
	shape, step := t.Simulator.Shape(), r.plan.Counter()
	control := normal(0, 2)
	if t.Choices > 0 {
		control = below(t.Choices)
	}
	each := func(name string, elements backend.Type, width int) backend.Tensor {
		return r.tensor(name, elements, steps*n*width).Each(step, n*width)
	}
	envs := r.envs(t, n)
	r.poisonable = append(r.poisonable, envs.State)
	var readout backend.Tensor
	if !noReset {
		readout = each("Readout", backend.Float32, 1)
	}
	return []backend.Op{backend.Repeat{Counter: step, Times: steps, Body: []backend.Op{backend.Step{
		Envs: envs, Control: r.floats("Control", steps*n*shape.Control, control).Each(step, n*shape.Control),
		Reward: each("Reward", backend.Float32, 1), Readout: readout, NoReset: noReset,
		Terminated: each("Terminated", backend.Int32, 1), Truncated: each("Truncated", backend.Int32, 1),
		Next: each("Next", backend.Float32, shape.Observation), Observation: each("Observation", backend.Float32, shape.Observation),
	}}}}
}
