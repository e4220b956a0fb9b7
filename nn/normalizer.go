package nn

import "github.com/rltrain/rltrain/backend"

// priorCount is the weight of the first statistics, a mean of 0 and a variance of 1. It is Stable-Baselines3's.
const priorCount = 1e-4

// Normalizer scales rows by their running statistics. Until it has tracked anything it only clips.
type Normalizer struct {
	// Stats is its whole state, laid out as backend.Track has it.
	Stats backend.Tensor

	width   int
	center  bool
	scaling backend.Tensor
}

// NewNormalizer adds a normaliser to the plan. It subtracts the mean only if center is set.
func NewNormalizer(plan *backend.Plan, width int, center bool) Normalizer {
	return Normalizer{
		Stats:   plan.Tensor(backend.Float64, 1+2*width),
		width:   width,
		center:  center,
		scaling: plan.Tensor(backend.Float32, 2*width),
	}
}

// Initial returns one seed's first Stats.
func (n Normalizer) Initial() []float64 {
	stats := make([]float64, n.Stats.Len)
	stats[0] = priorCount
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
