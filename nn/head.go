package nn

import (
	"maps"
	"slices"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/kernels/trace"
)

// Distribution is the kind of a segment.
type Distribution int32

// The distributions.
const (
	Categorical Distribution = iota // Size logits give one action column, the index as a float
	Gaussian                        // Size means give Size action columns
	// These give Size action columns within [-1, 1], of which the likeliest are the tanh of the first Size outputs. They
	// stand alone in a head, and a learner draws from them itself.
	SquashedGaussian // Size log-deviations follow the means
	Squashed
)

// Segment is a run of a policy network's outputs that describes one distribution.
type Segment struct {
	Distribution Distribution
	Size         int
}

// Head reads a network's outputs as independent distributions.
type Head struct {
	Segments []Segment
	LogStd   backend.Tensor // one for each Gaussian column, in order; absent if there is none
}

// Outputs is the width of the network's output.
func (h Head) Outputs() int { return h.end().output }

// Actions is the number of action columns.
func (h Head) Actions() int { return h.end().column }

// place is where a segment starts among the outputs, the action columns and the deviations.
type place struct{ output, column, logStd int }

func (p place) after(s Segment) place {
	switch s.Distribution {
	case Gaussian:
		return place{p.output + s.Size, p.column + s.Size, p.logStd + s.Size}
	case SquashedGaussian:
		return place{p.output + 2*s.Size, p.column + s.Size, p.logStd}
	case Squashed:
		return place{p.output + s.Size, p.column + s.Size, p.logStd}
	default:
		return place{p.output + s.Size, p.column + 1, p.logStd}
	}
}

func (h Head) end() (p place) {
	for _, s := range h.Segments {
		p = p.after(s)
	}
	return p
}

// group is segments that are alike, and so can share their code.
type group struct {
	Segment
	places []place
}

// writtenOut is the most segments that each get code of their own.
const writtenOut = 8

func (h Head) groups() (groups []group) {
	alike, next := map[int][]place{}, place{}
	for _, s := range h.Segments {
		if s.Distribution == Categorical && len(h.Segments) > writtenOut {
			alike[s.Size] = append(alike[s.Size], next)
		} else {
			groups = append(groups, group{s, []place{next}})
		}
		next = next.after(s)
	}
	for _, size := range slices.Sorted(maps.Keys(alike)) {
		groups = append(groups, group{Segment{Categorical, size}, alike[size]})
	}
	return groups
}

// lookup gives a number of the group's i-th place. It needs no table if they are evenly spaced.
func (g group) lookup(b *trace.Builder, number func(place) int) func(i trace.Value) trace.Value {
	first, stride, even := number(g.places[0]), 0, true
	for i, p := range g.places {
		if i == 1 {
			stride = number(p) - first
		}
		even = even && number(p) == first+i*stride
	}
	if even {
		return func(i trace.Value) trace.Value { return i.Mul(trace.Integer(stride)).Add(trace.Integer(first)) }
	}
	table := b.Local(trace.Int32, len(g.places))
	for i, p := range g.places {
		table.Set(i, trace.Integer(number(p)))
	}
	return table.Load
}

// Policy is a distribution over one row's actions. Sampling and a loss both go through it, and so a policy that has not
// changed has a ratio of exactly 1.
type Policy interface {
	// Sample draws an action. Column c uses the key's position (row, c).
	Sample(action trace.Array, key trace.Key, row trace.Value)
	// Mode writes the likeliest action: the means, and the first of the likeliest classes.
	Mode(action trace.Array)
	LogProb(action trace.Array) trace.Value
	Entropy() trace.Value
}

// Policy is the distribution that a row of outputs describes. The mask is as long as they are, or else empty.
func (h Head) Policy(r *backend.Row, output, mask trace.Array) Policy {
	var all independent
	for _, g := range h.groups() {
		if first := g.places[0]; g.Distribution == Gaussian {
			all = append(all, gaussian{r.Builder, output.Slice(first.output, g.Size), r.Shared(h.LogStd).Slice(first.logStd, g.Size), first.column})
			continue
		}
		start, column := g.lookup(r.Builder, func(p place) int { return p.output }), g.lookup(r.Builder, func(p place) int { return p.column })
		member := func(i trace.Value) Policy {
			return newCategorical(r.Builder, output.Window(start(i), g.Size), mask.Window(start(i), min(g.Size, mask.Len())), column(i))
		}
		if len(g.places) == 1 {
			all = append(all, member(trace.Integer(0)))
		} else {
			all = append(all, repeated{r.Builder, len(g.places), member})
		}
	}
	return all
}

// independent is distributions over different columns. Their log-probabilities and entropies add up.
type independent []Policy

func (all independent) Sample(action trace.Array, key trace.Key, row trace.Value) {
	for _, p := range all {
		p.Sample(action, key, row)
	}
}

func (all independent) Mode(action trace.Array) {
	for _, p := range all {
		p.Mode(action)
	}
}

func (all independent) LogProb(action trace.Array) trace.Value {
	return all.sum(func(p Policy) trace.Value { return p.LogProb(action) })
}

func (all independent) Entropy() trace.Value { return all.sum(Policy.Entropy) }

func (all independent) sum(term func(Policy) trace.Value) trace.Value {
	sum := term(all[0])
	for _, p := range all[1:] {
		sum = sum.Add(term(p))
	}
	return sum
}

// repeated is independent distributions in a loop.
type repeated struct {
	b      *trace.Builder
	n      int
	member func(i trace.Value) Policy
}

func (r repeated) Sample(action trace.Array, key trace.Key, row trace.Value) {
	r.b.Repeat(r.n, func(i trace.Value) { r.member(i).Sample(action, key, row) })
}

func (r repeated) Mode(action trace.Array) {
	r.b.Repeat(r.n, func(i trace.Value) { r.member(i).Mode(action) })
}

func (r repeated) LogProb(action trace.Array) trace.Value {
	return r.b.RepeatSum(r.n, func(i trace.Value) trace.Value { return r.member(i).LogProb(action) })
}

func (r repeated) Entropy() trace.Value {
	return r.b.RepeatSum(r.n, func(i trace.Value) trace.Value { return r.member(i).Entropy() })
}

// Features is how many numbers Encode writes.
func (h Head) Features() int { return h.end().output + h.end().logStd }

// Encode describes an action to a network, segment by segment: a categorical's class, one-hot, or a Gaussian's columns within
// their bounds, followed by their squares.
func (h Head) Encode(b *trace.Builder, features, action, low, high trace.Array) {
	for _, g := range h.groups() {
		start, column := g.lookup(b, func(p place) int { return p.output + p.logStd }), g.lookup(b, func(p place) int { return p.column })
		b.Repeat(len(g.places), func(i trace.Value) {
			b.Each(g.Size, func(j trace.Value) {
				if g.Distribution == Categorical {
					features.Store(start(i).Add(j), action.Load(column(i)).Equal(j.To(trace.Float32)).To(trace.Float32))
					return
				}
				c := column(i).Add(j)
				x := action.Load(c).Clip(low.Load(c), high.Load(c))
				features.Store(start(i).Add(j), x)
				features.Store(start(i).Add(j).Add(trace.Integer(g.Size)), x.Square())
			})
		})
	}
}
