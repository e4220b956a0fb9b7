package backendtest

import (
	"fmt"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/kernels/random"
	"github.com/rltrain/rltrain/kernels/trace"
)

// manner is what a game does around its policy. Each is one kernel for a card's driver to compile, whatever the game's size.
type manner int

const (
	training   manner = iota // normalises what it sees, adds noise to its actions, and keeps every step
	raw                      // the same, without normalising
	evaluation               // takes the policy's output for its action, and works in place
)

const (
	gameSteps   = 6
	gameInputs  = 3
	gameOutputs = 2
)

// game is a loop in which a policy pushes a damped mass about.
type game backend.Rollout

func (g game) ops() []backend.Op { return []backend.Op{backend.Rollout(g)} }

func (r *rig) game(envs int, hidden []int, how manner) game {
	return r.gameOf(shape{envs, []backend.Activation{backend.Tanh, backend.ReLU, mixed}[envs%3], append([]int{gameInputs}, hidden...)}, how)
}

func (r *rig) gameOf(policy shape, how manner) game {
	envs := policy.rows
	g := game{Counter: r.plan.Counter(), Times: gameSteps}
	each := func(name string, elements backend.Type, width int) backend.Tensor {
		if how == evaluation {
			return r.tensor(name, elements, envs*width)
		}
		return r.tensor(name, elements, gameSteps*envs*width).Each(g.Counter, envs*width)
	}
	n := envs * gameInputs
	observations := r.floats("Observation", (gameSteps+1)*n, normal(0, 1))
	seen, next := observations.Each(g.Counter, n), observations.Slice(n, gameSteps*n).Each(g.Counter, n)
	if how == evaluation {
		seen, next = observations.Slice(0, n), observations.Slice(0, n)
	}
	forward := backend.Forward{
		Network: r.networks(policy, gameOutputs)[0],
		Input:   seen, Output: r.output("Output", envs*gameOutputs),
	}
	if how != raw {
		if how == training {
			forward.Input = each("Input", backend.Float32, gameInputs)
		}
		g.Body = append(g.Body, r.normalize(seen, forward.Input, envs))
	}
	g.Body = append(g.Body, forward)
	actions := forward.Output
	if how != evaluation {
		actions = each("Action", backend.Float32, gameOutputs)
		g.Body = append(g.Body, r.addNoise(forward.Output, actions, g.Counter))
	}
	g.Body = append(g.Body, r.push(actions, next, each("Reward", backend.Float32, 1), each("Ended", backend.Int32, 1)))
	return g
}

func (r *rig) addNoise(means, actions backend.Tensor, step backend.Counter) backend.Op {
	stream, spread := r.stream(random.Actions), r.floats("spread", gameOutputs, uniform(0.1, 1))
	return r.mapped("add noise", means.Len/gameOutputs, func(row *backend.Row) {
		for i, mean := range row.Own(means).Values() {
			noise := row.Stream(stream).Uniform(row.Row(), row.Turn(step).Times(gameOutputs).Plus(float64(i))).Plus(-0.5)
			row.Own(actions).Set(i, mean.Add(noise.Mul(row.Shared(spread).At(i))))
		}
	}, func(s *seed, env int) {
		for i, mean := range s.row(means, env, gameOutputs) {
			noise := float64(s.stream(stream).Uniform(uint32(env), uint32(s.counter(step)*gameOutputs+i))) - 0.5
			s.near(actions, env*gameOutputs+i, mean+noise*s.at(spread, i), single)
		}
	})
}

// push is the environment's step. It forgets its past quickly and ends only at its time limit, so rounding decides nothing.
func (r *rig) push(actions, observations, rewards, ended backend.Tensor) backend.Op {
	envs := rewards.Len
	states, elapsed, limit := r.floats("State", 2*envs, normal(0, 1)), r.ints("Elapsed", envs, below(4)), r.ints("Limit", 1, bySeed(1, 500, 4))
	r.poisonable = append(r.poisonable, states)
	return r.mapped("push", envs, func(row *backend.Row) {
		state, force, steps := row.Own(states), row.Own(actions), row.Own(elapsed).At(0).Plus(1)
		velocity := state.At(1).Times(0.5).Add(force.At(0).Sub(force.At(1)).Times(0.1))
		state.SetValues(state.At(0).Times(0.5).Add(velocity), velocity)
		row.Own(rewards).Set(0, state.At(0).Abs().Neg())
		over := row.Number(limit).LessEqual(steps)
		row.Own(elapsed).Set(0, steps)
		row.Own(ended).Set(0, over.To(trace.Int32))
		row.If(over, func() {
			state.SetValues(row.Key().Uniform(row.Row(), steps), trace.Const(0))
			row.Own(elapsed).Set(0, trace.Integer(0))
		})
		row.Own(observations).SetValues(state.At(0), state.At(1), state.At(0).Sub(state.At(1)))
	}, func(s *seed, env int) {
		state, force, steps := s.row(states, env, 2), s.row(actions, env, gameOutputs), s.at(elapsed, env)+1
		velocity := state[1]/2 + (force[0]-force[1])/10
		position, over := state[0]/2+velocity, steps >= s.number(limit)
		s.near(rewards, env, min(position, -position), single)
		if over {
			position, velocity, steps = float64(s.key().Uniform(uint32(env), uint32(steps))), 0, 0
		}
		s.put(elapsed, env, steps, exact)
		s.put(ended, env, indicator(over), exact)
		s.set(rowOf(states, env, 2), single, position, velocity)
		s.set(rowOf(observations, env, gameInputs), single, position, velocity, position-velocity)
	})
}

func rolloutCases() []testCase {
	var cases []testCase
	for _, rounds := range []int{1, 2, gameSteps} {
		cases = append(cases, testCase{fmt.Sprintf("Rollout/in %d rounds", rounds), func(r *rig) []backend.Op { return rolloutInRounds(r, rounds) }})
	}
	for _, c := range []struct {
		seeds, envs int
		hidden      []int
		how         manner
	}{
		{4, 1, []int{33, 18}, training}, {4, 3, []int{33, 18}, training}, {4, 65, []int{33, 18, 5}, training},
		{4, 2, []int{130, 7}, training}, {3, 300, nil, training}, {3, 1100, []int{5}, training},
		{70, 1, []int{16, 16}, training}, {3, 70, []int{64, 64}, raw}, {4, 10, []int{64, 64}, evaluation},
	} {
		name := fmt.Sprintf("Rollout/%s %d seeds of %d envs %v", []string{"training", "raw", "evaluation"}[c.how], c.seeds, c.envs, c.hidden)
		cases = append(cases, testCase{name, func(r *rig) []backend.Op {
			r.plan.Seeds = c.seeds
			return r.game(c.envs, c.hidden, c.how).ops()
		}})
	}
	for _, policy := range []shape{{1, normalizedReLU, []int{gameInputs, 33, 18}}, {70, varied, []int{gameInputs, 33, 9, 18}}} {
		cases = append(cases, testCase{fmt.Sprint("Rollout/", policy), func(r *rig) []backend.Op { return r.gameOf(policy, training).ops() }})
	}
	return cases
}

// rolloutInRounds changes the policy between parts of a rollout, as an off-policy learner does.
func rolloutInRounds(r *rig, rounds int) []backend.Op {
	g, round := r.game(7, []int{9}, training), r.plan.Counter()
	policy := g.Body[1].(backend.Forward).Network
	biases := policy.Parameters.Slice(policy.Stages()[1].Bias, gameOutputs)
	change := backend.Copy{From: r.floats("biases", rounds*gameOutputs, normal(0, 1)).Each(round, gameOutputs), To: biases}
	g.Times, g.Within = gameSteps/rounds, round
	return []backend.Op{backend.Repeat{Counter: round, Times: rounds, Body: append(g.ops(), change)}}
}
