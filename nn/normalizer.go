package nn

import (
	"cmp"
	"math"

	"github.com/rltrain/rltrain/backend"
)

// usualPrior is Stable-Baselines3's and Gymnasium's.
const usualPrior = 1e-4

// Normalizer scales rows by their running statistics. Until it has tracked anything it only clips.
type Normalizer struct {
	// Stats is its whole state, laid out as backend.Track has it.
	Stats backend.Tensor
	// Prior is how many rows the first statistics count for: a mean of 0 and a variance of 1.
	Prior float64

	width   int
	center  bool
	scaling backend.Tensor
}

// NewNormalizer adds a normaliser to the plan. It subtracts the mean only if center is set.
func NewNormalizer(plan *backend.Plan, width int, center bool) Normalizer {
	return Normalizer{
		Stats:   plan.Tensor(backend.Float64, 1+2*width),
		Prior:   usualPrior,
		width:   width,
		center:  center,
		scaling: plan.Tensor(backend.Float32, 2*width),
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

// Track takes rows into the statistics. Apply does not see that before the next Freeze.
func (n Normalizer) Track(rows backend.Tensor) backend.Op {
	return backend.Track{Values: rows, Stats: n.Stats}
}

// Freeze fixes the statistics that Apply uses.
func (n Normalizer) Freeze() backend.Op {
	return backend.Scaling{Stats: n.Stats, Center: n.center, Out: n.scaling}
}

// Apply scales rows and clips them.
func (n Normalizer) Apply(in, out, clip backend.Tensor) backend.Op {
	return backend.Normalize{Scaling: n.scaling, Clip: clip, In: in, Out: out}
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
		shifts = append(shifts, float32(mean))
		factors = append(factors, float32(1/math.Sqrt(variances[i]+backend.Epsilon(count[0], mean, variances[i]))))
	}
	return shifts, factors, nil
}
