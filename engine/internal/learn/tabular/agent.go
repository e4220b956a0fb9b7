// Package tabular is Q-learning with a table, on the host, for any number of seeds.
//
// This file is the algorithm, and replay.go its memory. learner.go takes the seeds through their episodes.
package tabular

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/kernels/random"
	"github.com/rltrain/rltrain/regulate"
)

// agent is one seed's learning.
type agent struct {
	*config.Q
	table     table
	visits    []float64 // of each state and action, in the environment: a replay is no visit
	shares    []float64 // of alpha, that those visits leave for an update
	rates     regulate.Rates
	regulator regulate.Tabular // nil if there is none
	damping   float64
	memory    *memory
	batch     []transition
}

// table has a row of values for each state, and after them a row of zeros that terminations lead to.
type table struct {
	values  []float64
	actions int
}

func newTable(states, actions int) table { return table{make([]float64, (states+1)*actions), actions} }

func (t table) terminal() int           { return len(t.values)/t.actions - 1 }
func (t table) row(state int) []float64 { return t.values[state*t.actions:][:t.actions] }
func (t table) learnt() []float64       { return t.values[:len(t.values)-t.actions] }

func (t table) best(state int) float64 {
	row := t.row(state)
	least := -row[0] // Go computes each max as the min of two negations
	for _, value := range row[1:] {
		least = min(least, -value)
	}
	return -least
}

// greedy breaks ties by a random word.
func (t table) greedy(state int, word uint32) int {
	row, best, ties := t.row(state), t.best(state), 0
	for _, value := range row {
		if value == best {
			ties++
		}
	}
	skipped := below(ties, word)
	for action, value := range row {
		if value == best {
			if skipped--; skipped < 0 {
				return action
			}
		}
	}
	return 0 // only a stored table can hold a NaN
}

func below(n int, word uint32) int { return int(uint64(word) * uint64(n) >> 32) }

// transition is a step: the place of its state and action in the table, and the state that it led to.
type transition struct {
	pair, next int32
	reward     float32
}

// choose is epsilon-greedy.
func (a *agent) choose(state int, words random.Key) int {
	if float64(random.Unit(words[0])) < a.rates.Epsilon {
		return below(a.table.actions, words[1])
	}
	return a.table.greedy(state, words[1])
}

// learn takes in a step. It returns false if the regulator has put a rate out of its range.
func (a *agent) learn(t transition, step regulate.Step, replayKey random.Key) bool {
	a.visits[t.pair]++
	a.damp(int(t.pair))
	a.update(t)
	if a.regulator == nil {
		a.rates.Epsilon = max(a.EpsilonMin, a.EpsilonDecay*a.rates.Epsilon)
		return true
	}

	a.memory.add(t)
	replays := a.regulator.AfterStep(step, &a.rates)
	if r := a.rates; !(r.Epsilon >= 0 && r.Epsilon <= 1 && r.Alpha >= 0 && r.Alpha <= 1) {
		return false
	}
	if replays > 0 && len(a.memory.buckets) > 0 {
		words := replayKey.At(uint32(step.Steps), 0)
		a.batch = slices.Grow(a.batch[:0], replays)[:replays]
		a.memory.sample(a.batch, rand.NewPCG(uint64(words[0]), uint64(words[1])))
		a.update(a.batch...)
	}
	return true
}

func (a *agent) damp(pair int) {
	a.shares[pair] = 1 / (1 + float64(a.damping*math.Sqrt(a.visits[pair])))
}

func (a *agent) update(transitions ...transition) {
	table, shares, alpha, gamma := a.table, a.shares, a.rates.Alpha, a.Gamma
	for _, t := range transitions {
		target := float64(t.reward) + float64(gamma*table.best(int(t.next)))
		value := &table.values[t.pair]
		*value += float64(alpha * shares[t.pair] * (target - *value))
	}
}
