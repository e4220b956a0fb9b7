package cohort

import (
	"errors"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/internal/learn"
)

// A checkpoint holds each of these arrays only if a seed needs it, so one that lacks them has nothing pending.
const (
	cutName = "eval.cut"
	// pendingName has whether an evaluation is owed, whether a line is held, and then the line's numbers.
	pendingName = "eval.pending"
	// valuePrefix begins the name of one of the line's Values. The array has its place among them, from 1, and its value.
	valuePrefix = "eval.pending/"
)

// pendingNames lists the arrays that the seeds need.
func pendingNames(seeds []*Seed) []string {
	names := map[string]bool{}
	for _, s := range seeds {
		if s.cut {
			names[cutName] = true
		}
		if s.waiting() {
			names[pendingName] = true
		}
		for i := 0; s.held && i < len(s.line.Values); i++ {
			names[valuePrefix+s.line.Values[i].Name] = true
		}
	}
	return slices.Sorted(maps.Keys(names))
}

func gatherPending(seeds []*Seed, figures int) []backend.Array {
	names := pendingNames(seeds)
	return learn.Gather(seeds, func(s *Seed, v learn.Visitor) {
		for _, name := range names {
			valueName, isValue := strings.CutPrefix(name, valuePrefix)
			if !isValue {
				s.visitPending(v, name, figures)
				continue
			}
			pair := []float64{0, 0}
			if i := slices.IndexFunc(s.line.Values, func(value learn.Value) bool { return value.Name == valueName }); s.held && i >= 0 {
				pair = []float64{float64(i + 1), s.line.Values[i].Value}
			}
			v(name, pair, len(pair))
		}
	})
}

// scatterPending follows the rest of the seeds' state.
func (p *part) scatterPending(arrays []backend.Array) error {
	err := learn.Scatter(arrays, p.Seeds, func(s *Seed, v learn.Visitor) {
		s.standing = standing{line: learn.Metrics{Slot: s.Slot, Seed: s.Seed, Iteration: s.Iterations - 1, Step: s.Steps(), EvalReturn: math.NaN()}}
		values := map[float64]learn.Value{}
		for _, array := range arrays {
			valueName, isValue := strings.CutPrefix(array.Name, valuePrefix)
			if !isValue {
				s.visitPending(v, array.Name, p.whole.shape.Figures)
				continue
			}
			pair := []float64{0, 0}
			if v(array.Name, pair, len(pair)); pair[0] > 0 {
				values[pair[0]] = learn.Value{Name: valueName, Value: pair[1]}
			}
		}
		for _, place := range slices.Sorted(maps.Keys(values)) {
			s.line.Values = append(s.line.Values, values[place])
		}
	})
	if err == nil && p.whole.shape.EvalEpisodes <= 0 && slices.ContainsFunc(p.Seeds, (*Seed).owes) {
		return errors.New("it owes an evaluation, and the run has none")
	}
	return err
}

// visitPending shows the seed's share of the named array, if that is one of the above.
func (s *Seed) visitPending(v learn.Visitor, name string, figures int) {
	switch name {
	case cutName:
		cut := oneIf(s.cut)
		v.Number(name, &cut)
		s.cut = cut != 0
	case pendingName:
		m, numbers := &s.line, []float64{oneIf(s.owed), oneIf(s.held)}
		fields := []*float64{&m.EpisodeReturn, &m.EpisodeLength}
		for i := range figures {
			fields = append(fields, &m.Figures[i])
		}
		fields = append(fields, &m.LearningRate)
		for _, field := range fields {
			numbers = append(numbers, *field)
		}
		v(name, numbers, len(numbers))
		s.owed, s.held = numbers[0] != 0, numbers[1] != 0
		for i, field := range fields {
			*field = numbers[2+i]
		}
	}
}

func oneIf(set bool) float64 {
	if set {
		return 1
	}
	return 0
}
