package tabular

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/internal/learn"
)

const (
	tableName, memoryName = "q", "memory"
	// transitionNumbers is a row of the checkpoint's memory: the pair, the next state and the reward. The oldest is first.
	transitionNumbers = 3
)

// Snapshot copies all that resuming needs, with the seed axis first.
func (l *Learner) Snapshot() ([]backend.Array, error) {
	longest := 0
	for _, s := range l.seeds {
		longest = max(longest, len(s.memory.all))
	}
	rows := make([]float64, transitionNumbers*longest)
	arrays := learn.Gather(l.seeds, func(s *seed, v learn.Visitor) {
		clear(rows)
		rows := rows[:0]
		for _, t := range s.memory.all {
			rows = append(rows, float64(t.pair), float64(t.next), float64(t.reward))
		}
		size := float64(len(s.memory.all))
		s.visit(v, rows[:cap(rows)], &size)
	})
	return append(arrays, learn.GatherScorecards(l.seeds, (*seed).scorecard)...), nil
}

// Restore continues from a snapshot of the same seeds.
func (l *Learner) Restore(arrays []backend.Array) error {
	misfit := cmp.Or(
		learn.CheckCount(arrays, "episodes", len(l.seeds), learn.MaxCount),
		learn.CheckCount(arrays, "open.steps", len(l.seeds), float64(l.config.Env.MaxEpisodeSteps)),
	)
	if misfit != nil {
		return misfit
	}
	var rows []float64
	if i := slices.IndexFunc(arrays, func(a backend.Array) bool { return a.Name == memoryName }); i >= 0 {
		rows = make([]float64, len(arrays[i].Data)/backend.Float64.Size()/len(l.seeds)/transitionNumbers*transitionNumbers)
	}
	err := learn.Scatter(arrays, l.seeds, func(s *seed, v learn.Visitor) {
		var size float64
		s.visit(v, rows, &size)
		for pair := range s.visits {
			s.damp(pair)
		}
		for row := range slices.Chunk(rows, transitionNumbers) {
			if float64(len(s.memory.all)) >= size {
				break
			}
			if !(row[0] >= 0 && row[0] < float64(len(s.visits)) && row[1] >= 0 && row[1] <= float64(s.states)) {
				misfit = errors.New("a remembered transition lies outside the table")
				break
			}
			s.memory.add(transition{int32(row[0]), int32(row[1]), float32(row[2])})
		}
	})
	err = cmp.Or(err, learn.ScatterScorecards(arrays, l.seeds, (*seed).scorecard))
	l.beginRound()
	l.findWork()
	return errors.Join(err, misfit)
}

// visit shows the seed's whole state, with its memory laid out as rows. Checkpoints hold these names.
func (s *seed) visit(v learn.Visitor, rows []float64, size *float64) {
	list := func(name string, values []float64) {
		if len(values) > 0 {
			v(name, values, len(values))
		}
	}
	flag := func(name string, set *bool) {
		number := count(*set)
		v.Number(name, &number)
		*set = number != 0
	}
	list(tableName, s.table.learnt())
	list("best."+tableName, s.best)
	list("visits", s.visits)
	list(memoryName, rows)
	list("recent.returns", s.returns[:])
	list("recent.lengths", s.lengths[:])
	flag("failed", &s.failed)
	flag("open.ended", &s.open.ended)
	flag("open.succeeded", &s.open.succeeded)

	state := make([]float64, len(s.state))
	for i, x := range s.state {
		state[i] = float64(x)
	}
	list("env.state", state)
	for i, x := range state {
		s.state[i] = float32(x)
	}

	episodes := float64(s.episodes)
	for _, number := range []struct {
		name  string
		value *float64
	}{
		{"episodes", &episodes}, {"memory.size", size}, {"epsilon", &s.rates.Epsilon}, {"alpha", &s.rates.Alpha},
		{"open.steps", &s.open.steps}, {"open.reward", &s.open.reward}, {"open.last_reward", &s.open.lastReward}, {"open.jumps", &s.open.jumps},
		{"total.reward", &s.totals.reward}, {"total.steps", &s.totals.steps}, {"total.success", &s.totals.success},
		{"total.efficiency", &s.totals.efficiency}, {"total.stability", &s.totals.stability},
	} {
		v.Number(number.name, number.value)
	}
	s.episodes = int64(episodes)
	for _, variable := range s.variables {
		v.Number(variable.Name, variable.Value)
	}
}

// Policies copies every seed's latest or best table. Before its first evaluation the best is the latest.
func (l *Learner) Policies(best bool) ([]backend.Array, error) {
	return learn.Gather(l.seeds, func(s *seed, v learn.Visitor) {
		switch {
		case !best || s.best != nil && math.IsNaN(s.card.Best):
			v(tableName, s.table.learnt(), s.shape...)
		case s.best != nil:
			v(tableName, s.best, s.shape...)
		}
	}), nil
}
