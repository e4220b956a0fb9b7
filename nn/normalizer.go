package nn

import (
	"cmp"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/kernels/trace"
)

// The prior, and what is added to a variance, of Stable-Baselines3 and Gymnasium.
const (
	usualPrior   = 1e-4
	UsualEpsilon = 1e-8
)

// Moments is the statistics of some numbers, in Float64. The variance is the population's.
type Moments struct{ Count, Mean, Variance trace.Value }

// Merge is the statistics of both together (Chan et al., 1979).
func (m Moments) Merge(batch Moments) Moments {
	shift, total := batch.Mean.Sub(m.Mean), m.Count.Add(batch.Count)
	squares := m.Variance.Mul(m.Count).Add(batch.Variance.Mul(batch.Count)).Add(shift.Square().Mul(m.Count).Mul(batch.Count).Div(total))
	return Moments{Count: total, Mean: m.Mean.Add(shift.Mul(batch.Count).Div(total)), Variance: squares.Div(total)}
}

// epsilon keeps Factor from dividing by nothing. It shrinks to the variance where the usual one would outweigh that, unless
// the variance is no more than rounding errors give. Statistics that began from the usual prior, and so count no whole number
// of rows, always have the usual one.
func (m Moments) epsilon() trace.Value {
	usual, rounding := trace.Const(UsualEpsilon), m.Mean.Times(1e-12).Mul(m.Mean).Max(trace.Const(1e-24))
	return trace.Select(m.Variance.Greater(rounding).And(m.Count.Equal(m.Count.Floor())), usual.Min(m.Variance), usual)
}

// Factor is the Float32 that brings the numbers to a deviation of 1.
func (m Moments) Factor() trace.Value {
	return trace.Const(1).Div(m.Variance.Add(m.epsilon()).Sqrt()).To(trace.Float32)
}

// Epsilon is what a normaliser adds to such a variance.
func Epsilon(count, mean, variance float64) float64 {
	epsilon, _ := Moments{trace.Const(count), trace.Const(mean), trace.Const(variance)}.epsilon().Constant()
	return epsilon
}

// Normalizer scales rows by their running statistics. Until it has tracked anything it only clips.
type Normalizer struct {
	// Stats is its whole state: the count, the means and the variances, which the next three are views of.
	Stats                   backend.Tensor
	Count, Means, Variances backend.Tensor
	// Prior is how many rows the first statistics count for: a mean of 0 and a variance of 1.
	Prior float64

	plan            *backend.Plan
	width           int
	center          bool
	shifts, factors backend.Tensor
}

// NewNormalizer adds a normaliser to the plan. It subtracts the mean only if center is set.
func NewNormalizer(plan *backend.Plan, width int, center bool) Normalizer {
	stats := plan.Tensor(backend.Float64, 1+2*width)
	return Normalizer{
		Stats: stats, Count: stats.Slice(0, 1), Means: stats.Slice(1, width), Variances: stats.Slice(1+width, width), Prior: usualPrior,
		plan: plan, width: width, center: center,
		shifts: plan.Tensor(backend.Float32, width), factors: plan.Tensor(backend.Float32, width),
	}
}

// Initial returns one seed's first Stats.
func (n Normalizer) Initial() []float64 {
	stats := make([]float64, n.Stats.Len)
	stats[0] = n.Prior
	for i := range n.width {
		stats[1+n.width+i] = 1
	}
	return stats
}

// Column is the statistics of a column, in a Map that has a row for each.
func (n Normalizer) Column(r *backend.Row) Moments {
	return Moments{Count: r.Number(n.Count), Mean: r.Own(n.Means).At(0), Variance: r.Own(n.Variances).At(0)}
}

// SetColumn is the reverse of Column, but for the count, which the columns share. Counted must follow the Map.
func (n Normalizer) SetColumn(r *backend.Row, m Moments) {
	r.Own(n.Means).Set(0, m.Mean)
	r.Own(n.Variances).Set(0, m.Variance)
}

// Counted adds so many rows to the count.
func (n Normalizer) Counted(rows int) backend.Op {
	return n.plan.Map("count", 1, func(r *backend.Row) { r.Own(n.Count).Set(0, r.Number(n.Count).Plus(float64(rows))) })
}

// Track takes rows into the statistics. Apply does not see that before the next Freeze.
func (n Normalizer) Track(rows backend.Tensor) []backend.Op {
	batch := n.plan.Matrix(backend.Float64, n.width, 2)
	return []backend.Op{
		backend.Reduce{Kind: backend.MeanAndVariance, Values: rows, Out: batch},
		n.plan.Map("track", n.width, func(r *backend.Row) {
			own := r.Own(batch)
			n.SetColumn(r, n.Column(r).Merge(Moments{Count: trace.Const(float64(rows.Rows())), Mean: own.At(0), Variance: own.At(1)}))
		}),
		n.Counted(rows.Rows()),
	}
}

// Freeze fixes the statistics that Apply uses.
func (n Normalizer) Freeze() backend.Op {
	return n.plan.Map("freeze", n.width, func(r *backend.Row) {
		m := n.Column(r)
		if r.Own(n.factors).Set(0, m.Factor()); n.center {
			r.Own(n.shifts).Set(0, m.Mean.To(trace.Float32))
		}
	})
}

// Apply scales rows and clips them. A NaN stays NaN, and out may be in.
func (n Normalizer) Apply(in, out, clip backend.Tensor) backend.Op {
	if in.Rows() >= n.width {
		return n.ApplyByRows(in, out, clip)
	}
	return n.plan.Map("normalize", n.width, func(r *backend.Row) { // the columns are more to share out
		shift, factor, bound := r.Own(n.shifts).At(0), r.Own(n.factors).At(0), r.Number(clip)
		r.Each(in.Rows(), func(i trace.Value) { r.Column(out).Store(i, Scale(r.Column(in).Load(i), shift, factor, bound)) })
	})
}

// ApplyByRows is Apply as a Map of the same rows, which a backend.Rollout needs.
func (n Normalizer) ApplyByRows(in, out, clip backend.Tensor) backend.Op {
	return n.plan.Map("normalize", in.Rows(), func(r *backend.Row) {
		bound := r.Number(clip)
		r.Each(n.width, func(i trace.Value) { r.Own(out).Store(i, n.Scaled(r, i, r.Own(in).Load(i), bound)) })
	})
}

// Scaled is what Apply makes of a number in the given column.
func (n Normalizer) Scaled(r *backend.Row, column, x, bound trace.Value) trace.Value {
	return Scale(x, r.Shared(n.shifts).Load(column), r.Shared(n.factors).Load(column), bound)
}

// Scale is clip((x - shift) * factor, -bound, bound).
func Scale(x, shift, factor, bound trace.Value) trace.Value {
	return x.Sub(shift).Mul(factor).Clip(bound.Neg(), bound)
}

// FindScaling is what Freeze makes of one seed's centred statistics, which the arrays hold as Parts names them.
func FindScaling(arrays []backend.Array, name string, width int) (shifts, factors []float32, err error) {
	find := func(part string, size int) []float64 {
		data, missing := Find(arrays, name+part, backend.Float64, []int{size})
		err = cmp.Or(err, missing)
		return backend.Values[float64](data)
	}
	means, variances, count := find(".mean", width), find(".var", width), find(".count", 1)
	if err != nil {
		return nil, nil, err
	}
	for i, mean := range means {
		factor, _ := Moments{trace.Const(count[0]), trace.Const(mean), trace.Const(variances[i])}.Factor().Constant()
		shifts, factors = append(shifts, float32(mean)), append(factors, float32(factor))
	}
	return shifts, factors, nil
}
